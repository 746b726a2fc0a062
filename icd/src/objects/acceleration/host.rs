//! The commands that the host runs itself. Each is done before it returns, so a deferred operation
//! never has work.

use std::mem::MaybeUninit;

use ash::vk;
use hornito_runtime::check::Kind;
use hornito_runtime::rays::{self, Defect, Header, Inputs, Place};

use super::build::{Build, ranges, total};
use super::{Property, Reporter, StructureCopy, read_source};
use crate::abi::{
    Address, Allocator, BuildInfo, Count, HostAddresses, New, Parent, PerGeometry, Shared, Valid,
    object,
};
use crate::error::{Result, defect, refusal};
use crate::objects::device::Device;

pub(crate) struct DeferredOperation;

object!(DeferredOperation, vk::DeferredOperationKHR);

type Deferral<'a> = Option<&'a Shared<DeferredOperation>>;

pub(crate) fn create_operation(
    _: &Device,
    allocator: Allocator,
    out: New<DeferredOperation>,
) -> Result {
    out.create(allocator, DeferredOperation)
}

/// What a command returns once it is done.
fn done(deferral: Deferral<'_>) -> vk::Result {
    deferral.map_or(vk::Result::SUCCESS, |_| {
        vk::Result::OPERATION_NOT_DEFERRED_KHR
    })
}

/// Starts a host command.
fn begin<'a>(device: &'a Device, command: &'static str) -> Reporter<'a> {
    if let Some(audit) = device.audit() {
        audit.host_structure_command(command);
    }
    Reporter::new(device.messengers(), command)
}

struct HostInputs<'a> {
    addresses: HostAddresses,
    reporter: Reporter<'a>,
}

impl Inputs for HostInputs<'_> {
    fn read(&mut self, place: Place, bytes: &mut [u8]) -> rays::Result {
        if self.addresses.read(place.address, place.offset, bytes) {
            return Ok(());
        }
        let message = format!("the pointer to the {} is null", place.what);
        Err(Defect::new(Kind::OutOfBounds, message).into())
    }

    /// On the host, an instance names its structure by the handle.
    fn structure(&mut self, reference: u64) -> (u64, Option<Header>) {
        let handle = self
            .addresses
            .handle::<vk::AccelerationStructureKHR>(reference);
        let memory = handle.optional().and_then(|it| it.span().resolve());
        memory.map_or((0, None), |it| (it.address(), Header::of(&it)))
    }

    fn report(&mut self, defect: Defect) {
        self.reporter.report(defect);
    }
}

pub(crate) fn build(
    device: &Device,
    deferral: Deferral,
    _: Count,
    infos: &[BuildInfo],
    all_ranges: &[PerGeometry<vk::AccelerationStructureBuildRangeInfoKHR>],
) -> Result<vk::Result> {
    const NAME: &str = "vkBuildAccelerationStructuresKHR";
    let mut inputs = HostInputs {
        // SAFETY: a build reads only the geometry that it is given, and the handles in that.
        addresses: unsafe { HostAddresses::new() },
        reporter: begin(device, NAME),
    };
    for (info, given) in infos.iter().zip(all_ranges) {
        // SAFETY: the command's arrays pair their elements by position.
        let ranges = ranges(unsafe { given.of(info) }?)?;
        let count = total(ranges.iter().map(|range| range.count));
        let build = Build::new(info, count)?;
        if let Some(audit) = device.audit() {
            audit.structure_build(NAME, info, build.content, count);
        }
        build.run(&ranges, &mut inputs)?;
    }
    Ok(done(deferral))
}

pub(crate) fn copy(
    device: &Device,
    deferral: Deferral,
    info: &Valid<vk::CopyAccelerationStructureInfoKHR>,
) -> Result<vk::Result> {
    StructureCopy::new(info)?.run(begin(device, "vkCopyAccelerationStructureKHR"))?;
    Ok(done(deferral))
}

pub(crate) fn serialize(
    device: &Device,
    deferral: Deferral,
    info: &Valid<vk::CopyAccelerationStructureToMemoryInfoKHR>,
) -> Result<vk::Result> {
    begin(device, "vkCopyAccelerationStructureToMemoryKHR");
    let bytes = rays::serialize(&read_source(&info.src().get()?.bytes()?)?.0)?;
    // SAFETY: the app has room for the serialised size, which is what is written.
    if !unsafe { HostAddresses::new() }.write(info.dst.number(), bytes.as_bytes()) {
        return Err(refusal!("the pointer to the serialised data is null"));
    }
    Ok(done(deferral))
}

pub(crate) fn deserialize(
    device: &Device,
    deferral: Deferral,
    info: &Valid<vk::CopyMemoryToAccelerationStructureInfoKHR>,
) -> Result<vk::Result> {
    let mut inputs = HostInputs {
        // SAFETY: only the serialised data is read, as far as its own header says that it goes.
        addresses: unsafe { HostAddresses::new() },
        reporter: begin(device, "vkCopyMemoryToAccelerationStructureKHR"),
    };
    let target = info.dst().get()?.bytes()?.require()?;
    rays::deserialize(&mut inputs, info.src.number(), &target)?;
    Ok(done(deferral))
}

pub(crate) fn write_properties(
    device: &Device,
    _: Count,
    structures: &[Valid<vk::AccelerationStructureKHR>],
    ty: vk::QueryType,
    _: Count<usize>,
    data: &mut [MaybeUninit<u8>],
    stride: usize,
) -> Result {
    let mut reporter = begin(device, "vkWriteAccelerationStructuresPropertiesKHR");
    let property = Property::new(ty)?;
    let start = |index: usize| index.saturating_mul(stride);
    if let Some(last) = structures.len().checked_sub(1)
        && start(last).saturating_add(size_of::<u64>()) > data.len()
    {
        let room = data.len();
        return Err(defect!(
            OutOfBounds,
            "the results overrun the {room} bytes that there is room for"
        ));
    }
    for (index, structure) in structures.iter().enumerate() {
        let value = property.of(&structure.get()?.bytes()?, &mut reporter)?;
        for (target, byte) in data[start(index)..].iter_mut().zip(value.to_ne_bytes()) {
            target.write(byte);
        }
    }
    Ok(())
}
