//! Acceleration structures. The object only names bytes of a buffer: all that a build makes lies in
//! those bytes.
//!
//! | Module | Job |
//! |---|---|
//! | [`build`] | A build as the app describes it, and the sizes that it needs. |
//! | [`inputs`] | How a queue reaches the memory behind a command's device addresses. |
//! | [`host`] | The commands that the host runs itself, and deferred operations. |

pub(crate) mod build;
pub(crate) mod host;
pub(crate) mod inputs;

use std::sync::{Arc, Weak};

use hornito_registry::vk::{self, CopyAccelerationStructureModeKHR as CopyMode, QueryType};
use hornito_runtime::MemoryRange;
use hornito_runtime::check::{Finding, Kind, ShadowedRange};
use hornito_runtime::rays::{self, Defect, Header};
use hornito_tools::policy::{self, Life};

use crate::abi::{Allocator, New, Object, Out, Valid, object};
use crate::error::{Error, Result, defect, refusal};
use crate::host::messengers::Messengers;
use crate::objects::buffer::Buffer;
use crate::objects::device::Device;
use crate::objects::memory::Span;

pub(crate) struct AccelerationStructure {
    home: Home,
    life: Life,
}

/// Where a structure's bytes are.
enum Home {
    /// The buffer may be bound to memory later.
    Buffer {
        buffer: Weak<Object<Buffer>>,
        offset: u64,
        size: u64,
    },
    Addresses(Span),
}

object!(AccelerationStructure, vk::AccelerationStructureKHR);

impl AccelerationStructure {
    fn new(home: Home) -> Self {
        Self {
            home,
            life: Life::default(),
        }
    }

    /// Its bytes. There are none unless its buffer lives and is bound to memory.
    pub(crate) fn span(&self) -> Span {
        match &self.home {
            Home::Buffer {
                buffer,
                offset,
                size,
            } => {
                let buffer = buffer.upgrade();
                buffer.map_or_else(Span::default, |it| it.span(*offset, *size))
            }
            Home::Addresses(span) => span.clone(),
        }
    }

    /// Its bytes, for a command that cannot do without them.
    pub(crate) fn bytes(&self) -> Result<Span> {
        let span = self.span();
        if span.address() == 0 {
            return Err(defect!(
                OutOfBounds,
                "the buffer of an acceleration structure has been destroyed, or has no memory"
            ));
        }
        Ok(span)
    }

    /// The checker's tokens, which die with the structure, its buffer and its memory.
    pub(crate) fn tokens(&self) -> Box<[Weak<()>]> {
        let of_buffer = match &self.home {
            Home::Buffer { buffer, .. } => buffer.upgrade().map(|it| it.backing.tokens()),
            Home::Addresses(_) => None,
        };
        let own = self.life.token();
        of_buffer.into_iter().flatten().chain(own).collect()
    }
}

impl From<rays::Error> for Error {
    fn from(error: rays::Error) -> Self {
        match error {
            rays::Error::OutOfMemory => Self::out_of_host_memory(),
            rays::Error::Defect(Defect { kind, message }) => Self {
                defect: Some(kind),
                ..refusal!("{message}")
            },
        }
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::AccelerationStructureCreateInfoKHR>,
    allocator: Allocator,
    out: New<AccelerationStructure>,
) -> Result {
    let buffer = info.buffer().get()?;
    let (offset, size) = (info.offset, info.size);
    let room = buffer.range_from(offset, vk::WHOLE_SIZE);
    if size > room {
        return Err(defect!(
            OutOfBounds,
            "an acceleration structure of {size} bytes overruns the {room} that {buffer} has from offset {offset} on"
        ));
    }
    let buffer = Arc::downgrade(buffer);
    out.create(
        allocator,
        AccelerationStructure::new(Home::Buffer {
            buffer,
            offset,
            size,
        }),
    )
}

pub(crate) fn create_at_address(
    device: &Device,
    info: &Valid<vk::AccelerationStructureCreateInfo2KHR>,
    allocator: Allocator,
    out: New<AccelerationStructure>,
) -> Result {
    let vk::DeviceAddressRangeKHR { address, size } = info.address_range;
    let memory = device.context.address_space.allocation_at(address);
    let span = memory.map(|it| Span::whole(&it).slice(address - it.address(), size));
    let span = span.filter(|span| span.size() == size).ok_or_else(|| {
        defect!(
            OutOfBounds,
            "{size} bytes at the device address {address:#x} are not in one allocation"
        )
    })?;
    out.create(allocator, AccelerationStructure::new(Home::Addresses(span)))
}

pub(crate) fn get_device_address(
    _: &Device,
    info: &Valid<vk::AccelerationStructureDeviceAddressInfoKHR>,
) -> vk::DeviceAddress {
    let structure = info.acceleration_structure().optional();
    structure.map_or(0, |it| it.span().address())
}

pub(crate) fn get_compatibility(
    _: &Device,
    info: &Valid<vk::AccelerationStructureVersionInfoKHR>,
    out: Out<vk::AccelerationStructureCompatibilityKHR>,
) -> Result {
    out.set(if info.p_version_data()? == rays::VERSION {
        vk::AccelerationStructureCompatibilityKHR::COMPATIBLE
    } else {
        vk::AccelerationStructureCompatibilityKHR::INCOMPATIBLE
    });
    Ok(())
}

/// Reports the defects that one command goes on after, and only the first of each kind.
pub(crate) struct Reporter<'a> {
    messengers: &'a Messengers,
    command: &'static str,
    reported: Vec<Kind>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(messengers: &'a Messengers, command: &'static str) -> Self {
        Self {
            messengers,
            command,
            reported: Vec::new(),
        }
    }

    fn report(&mut self, Defect { kind, message }: Defect) {
        if policy::is_on(kind) && !self.reported.contains(&kind) {
            self.reported.push(kind);
            let finding = Finding::of_command(kind, self.command, "run", message);
            policy::report(self.messengers, &finding);
        }
    }

    fn require_compactable(&mut self, header: &Header) {
        if header.flags & Header::ALLOW_COMPACTION == 0 {
            let message =
                "the acceleration structure to compact was built without `ALLOW_COMPACTION`";
            self.report(Defect::new(Kind::UndefinedOperation, message));
        }
    }
}

/// The structure that a command reads from `span`, with its header.
pub(crate) fn read_source(span: &Span) -> Result<(MemoryRange, Header)> {
    let memory = span.require()?;
    let header = Header::of_source(&memory)?;
    memory.slice(0, header.size()).note_structure_read();
    Ok((memory, header))
}

/// A copy from one structure to another.
pub(crate) struct StructureCopy {
    pub(crate) source: Span,
    pub(crate) target: Span,
    compacts: bool,
}

impl StructureCopy {
    pub(crate) fn new(info: &Valid<vk::CopyAccelerationStructureInfoKHR>) -> Result<Self> {
        if ![CopyMode::CLONE, CopyMode::COMPACT].contains(&info.mode) {
            return Err(refusal!("the mode {:?} is none for this copy", info.mode));
        }
        Ok(Self {
            source: info.src().get()?.bytes()?,
            target: info.dst().get()?.bytes()?,
            compacts: info.mode == CopyMode::COMPACT,
        })
    }

    pub(crate) fn run(&self, mut reporter: Reporter<'_>) -> Result {
        let (source, header) = read_source(&self.source)?;
        if self.compacts {
            reporter.require_compactable(&header);
        }
        Ok(rays::copy(&source, &self.target.require()?)?)
    }
}

/// What a query asks about a structure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Property {
    CompactedSize,
    Size,
    SerializedSize,
    References,
}

impl Property {
    pub(crate) fn new(ty: QueryType) -> Result<Self> {
        Ok(match ty {
            QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR => Self::CompactedSize,
            QueryType::ACCELERATION_STRUCTURE_SIZE_KHR => Self::Size,
            QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => Self::SerializedSize,
            QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => {
                Self::References
            }
            _ => {
                return Err(refusal!(
                    "{ty:?} is no property of an acceleration structure"
                ));
            }
        })
    }

    pub(crate) fn of(self, structure: &Span, reporter: &mut Reporter<'_>) -> Result<u64> {
        let (_, header) = read_source(structure)?;
        if self == Self::CompactedSize {
            reporter.require_compactable(&header);
        }
        Ok(match self {
            Self::CompactedSize | Self::Size => header.size(),
            Self::SerializedSize => header.serialized_size(),
            Self::References => header.references().into(),
        })
    }
}
