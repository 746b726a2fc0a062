//! Named resources, and the commands that make memory and fill it.

use std::fmt;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::sync::Arc;

use hornito_base::text::quoted;
use hornito_checker::ShadowedRange;
use hornito_memory::image::Image;
use hornito_memory::{Descriptor, Memory, MemoryRange};
use hornito_spirv::scalar::ScalarType;

use super::scalar::NUMBERS;
use super::words::{alternatives, meaning};
use super::{Result, Run, cannot, mistake};

/// Memory is filled and read this many bytes at a time.
pub(super) const BLOCK: usize = 64 << 10;

const INITIALIZERS: &str = "FILL, SERIES, DATA, BINFILE or UNINITIALIZED";

pub(super) struct Resource {
    /// Counts from 1, in the order of declaration.
    pub number: usize,
    pub descriptor: Descriptor,
    /// Views and samplers have none of their own.
    pub memory: Option<MemoryRange>,
    pub image: Option<Image>,
    /// Tells the checker that a buffer lives.
    life: Arc<()>,
}

/// The offset and the size of each piece of at most `block` bytes.
pub(super) fn pieces(size: u64, block: usize) -> impl Iterator<Item = (u64, usize)> {
    (0..size)
        .step_by(block)
        .map(move |offset| (offset, (size - offset).min(block as u64) as usize))
}

/// Memory that no device address reaches.
pub(super) fn scratch(size: u64) -> Result<MemoryRange> {
    Ok(Memory::new(&Arc::default(), size)?.range(0, size))
}

impl Run<'_> {
    pub(super) fn new_name(&mut self) -> Result<String> {
        let name = self.words.word("a name")?;
        if self.resources.contains_key(&name) {
            return Err(mistake!("the name {} is already taken", quoted(&name)));
        }
        Ok(name)
    }

    pub(super) fn declare(
        &mut self,
        name: String,
        descriptor: Descriptor,
        memory: Option<MemoryRange>,
    ) -> &mut Resource {
        let resource = Resource {
            number: self.resources.len() + 1,
            descriptor,
            memory,
            image: None,
            life: Arc::default(),
        };
        self.resources.entry(name).insert_entry(resource).into_mut()
    }

    /// Reads the name of a resource, and gives it with what `pick` finds in the resource.
    pub(super) fn resource<T>(
        &mut self,
        what: &str,
        pick: impl FnOnce(&Resource) -> Option<T>,
    ) -> Result<(String, T)> {
        let what = format_args!("the name of {what} that is declared above");
        self.words.parse(what, |name| {
            Some((name.into(), pick(self.resources.get(name)?)?))
        })
    }

    pub(super) fn memory(&mut self) -> Result<(String, MemoryRange)> {
        self.resource("a buffer or image", |it| it.memory.clone())
    }

    /// Reads a name, an offset and a size.
    fn part(&mut self) -> Result<MemoryRange> {
        let (name, memory) = self.memory()?;
        let offset = self.words.number("an offset in bytes")?;
        part(
            &name,
            &memory,
            offset,
            self.words.number("a size in bytes")?,
        )
    }

    /// Reads what ends the declaration of a resource of `size` bytes: an initialiser, or its place
    /// in another.
    pub(super) fn storage(&mut self, size: u64) -> Result<MemoryRange> {
        if self.words.option(&["IN"]).is_some() {
            let (name, memory) = self.memory()?;
            return part(
                &name,
                &memory,
                self.words.number("an offset in bytes")?,
                size,
            );
        }
        let memory = Memory::new(&self.addresses, size)?.range(0, size);
        self.initialize(&memory)?;
        Ok(memory)
    }

    /// Reads an initialiser. Where the size is no multiple of the type's, the last value is cut.
    pub(super) fn initialize(&mut self, memory: &MemoryRange) -> Result {
        match self
            .words
            .option(&["FILL", "SERIES", "DATA", "BINFILE", "UNINITIALIZED"])
        {
            Some("BINFILE") => self.load(memory),
            Some("UNINITIALIZED") => {
                memory.assume_unwritten();
                Ok(())
            }
            Some(form) => self.write_values(form, memory),
            None => self.words.parse(INITIALIZERS, |_| None),
        }
    }

    /// Reads the rest of a `FILL`, `SERIES` or `DATA`, as `form` says, and writes its values.
    fn write_values(&mut self, form: &str, memory: &MemoryRange) -> Result {
        let is_address = self.words.option(&["ADDRESS"]).is_some();
        let numbers = alternatives(NUMBERS);
        let types = format_args!("a type, which is ADDRESS, {numbers}");
        let (name, ty) = match is_address {
            true => (String::new(), ScalarType::Unsigned(8)),
            false => self.words.parse(types, |word| {
                Some((word.to_owned(), meaning(NUMBERS, word)?))
            })?,
        };
        let mut read = |role: fmt::Arguments<'_>| match is_address {
            true => self.memory().map(|(_, memory)| memory.address()),
            false => self
                .words
                .parse(format_args!("{role}, of type {name}"), |word| {
                    ty.parse(word)
                }),
        };
        let (mut next, step) = match form {
            "FILL" => (read(format_args!("the value to fill with"))?, None),
            "SERIES" => (
                read(format_args!("the first value"))?,
                Some(read(format_args!("the step"))?),
            ),
            _ => (0, None),
        };
        let count = memory.size().div_ceil(ty.size() as u64);
        let mut index = 0;
        let mut block = Vec::new();
        for (offset, size) in pieces(memory.size(), BLOCK) {
            // Each block of a fill is like the first.
            block.truncate(if form == "FILL" { BLOCK } else { 0 });
            while block.len() < size {
                index += 1;
                let value = if form == "DATA" {
                    read(format_args!("value {index} of {count}"))?
                } else {
                    next
                };
                block.extend(&value.to_le_bytes()[..ty.size()]);
                next = step.map_or(next, |step| ty.add(next, step));
            }
            memory.write(offset, &block);
        }
        Ok(())
    }

    fn load(&mut self, memory: &MemoryRange) -> Result {
        let path = self.input_path("the name of a binary file")?;
        let mut file = File::open(&path).map_err(|error| cannot("open", &path, &error))?;
        let mut block = vec![0; BLOCK];
        for (offset, size) in pieces(memory.size(), BLOCK) {
            file.read_exact(&mut block[..size])
                .map_err(|error| match error.kind() {
                    ErrorKind::UnexpectedEof => {
                        mistake!(
                            "{} has fewer than {} bytes",
                            quoted(&path.to_string_lossy()),
                            memory.size()
                        )
                    }
                    _ => cannot("read", &path, &error),
                })?;
            memory.write(offset, &block[..size]);
        }
        Ok(())
    }
}

fn part(name: &str, memory: &MemoryRange, offset: u64, size: u64) -> Result<MemoryRange> {
    if offset
        .checked_add(size)
        .is_none_or(|end| end > memory.size())
    {
        let name = quoted(name);
        let whole = memory.size();
        return Err(mistake!(
            "{size} bytes at offset {offset} do not fit in {name}, which has {whole}"
        ));
    }
    Ok(memory.slice(offset, size))
}

pub(super) fn buffer(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let size = run.words.number("the buffer's size in bytes")?;
    let memory = run.storage(size)?;
    let buffer = run.declare(
        name,
        Descriptor::Buffer(memory.clone()),
        Some(memory.clone()),
    );
    memory.note_buffer(Arc::downgrade(&buffer.life));
    Ok(())
}

pub(super) fn allocation(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let size = run.words.number("the allocation's size in bytes")?;
    let address: u64 = run.words.number("the allocation's device address")?;
    if !run.addresses.choose_next(address) {
        return Err(mistake!(
            "the address {address:#x} is taken, or is not one that an allocation can have"
        ));
    }
    let memory = Memory::new(&run.addresses, size)?.range(0, size);
    run.declare(name, Descriptor::Buffer(memory.clone()), Some(memory));
    Ok(())
}

/// Names the structure at a device address. Its bytes are those of an `ALLOCATION`.
pub(super) fn acceleration_structure(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let address = run.words.number("the structure's device address")?;
    run.declare(name, Descriptor::AccelerationStructure(address), None);
    Ok(())
}

pub(super) fn write(run: &mut Run<'_>) -> Result {
    let part = run.part()?;
    run.initialize(&part)
}

/// The initialiser gives a bit for each byte, from the lowest bit on.
pub(super) fn unwritten(run: &mut Run<'_>) -> Result {
    let part = run.part()?;
    let mask = scratch(part.size().div_ceil(8))?;
    run.initialize(&mask)?;
    let mut block = vec![0; BLOCK];
    for (offset, size) in pieces(mask.size(), BLOCK) {
        mask.read(offset, &mut block[..size]);
        let mut at = 8 * offset;
        for alike in block[..size].chunk_by(|a, b| a == b) {
            let bytes = 8 * alike.len() as u64;
            match alike[0] {
                0 => {}
                u8::MAX => part.slice(at, bytes).assume_unwritten(),
                bits => (at..at + bytes)
                    .filter(|byte| (bits >> (byte % 8)) & 1 != 0)
                    .for_each(|byte| part.slice(byte, 1).assume_unwritten()),
            }
            at += bytes;
        }
    }
    Ok(())
}
