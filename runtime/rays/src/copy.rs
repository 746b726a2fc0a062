//! Copies of a structure, and its serialised form.
//!
//! ```text
//! VERSION | serialised size | size | number of addresses | addresses... | the structure
//! ```
//!
//! Vulkan fixes all but the last part. There is an address for each instance, in the app's order,
//! and the app may replace them.

use hornito_base::options::Kind;
use hornito_memory::MemoryRange;

use crate::build::{Inputs, Place};
use crate::layout::{Header, halves, instance, long};
use crate::{Defect, Result, filled, with_room};

/// The driver's UUID, and then the one that stands for the layout.
pub const VERSION: &[u8; 32] = b"Hornito driver\0\0Hornito layout 1";

/// The words before the addresses.
const PREAMBLE: usize = VERSION.len() / 4 + 6;

impl Header {
    /// The bytes that [`serialize`] gives.
    pub fn serialized_size(&self) -> u64 {
        4 * PREAMBLE as u64 + 8 * u64::from(self.references()) + self.size()
    }
}

/// Fails unless `target` has room for a structure of `size` bytes.
pub(crate) fn require_room(target: &MemoryRange, size: u64) -> Result {
    if size <= target.size() {
        return Ok(());
    }
    let message = format!(
        "the acceleration structure to write has {} bytes, and needs {size}",
        target.size()
    );
    Err(Defect::new(Kind::OutOfBounds, message).into())
}

/// Clones or compacts. A structure has no gaps, so the two are the same.
pub fn copy(source: &MemoryRange, target: &MemoryRange) -> Result {
    let size = Header::of_source(source)?.size();
    require_room(target, size)?;
    target.copy_from(&source.slice(0, size));
    Ok(())
}

/// The place of each instance's address among the `words` of a structure, in the app's order.
fn addresses<'a>(
    header: &Header,
    words: &'a mut [u32],
) -> Result<impl Iterator<Item = &'a mut [u32]> + use<'a>> {
    let count = header.references() as usize;
    let mut instances = with_room(count)?;
    instances.extend(
        words[header.items_start()..]
            .chunks_exact_mut(instance::WORDS)
            .take(count),
    );
    instances.sort_unstable_by_key(|item| item[instance::INDEX]);
    Ok(instances
        .into_iter()
        .map(|item| &mut item[instance::ADDRESS..][..2]))
}

/// The serialised form of a structure.
pub struct Serialized(Vec<u32>);

impl Serialized {
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

pub fn serialize(source: &MemoryRange) -> Result<Serialized> {
    let header = Header::of_source(source)?;
    let mut words = filled(0u32, header.serialized_size() as usize / 4)?;
    let (preamble, rest) = words.split_at_mut(PREAMBLE);
    let (version, numbers) = preamble.split_at_mut(VERSION.len() / 4);
    bytemuck::cast_slice_mut(version).copy_from_slice(VERSION);
    let count = header.references();
    let sizes = [header.serialized_size(), header.size(), count.into()];
    numbers.copy_from_slice(sizes.map(halves).as_flattened());
    let (listed, structure) = rest.split_at_mut(2 * count as usize);
    source.read(0, bytemuck::cast_slice_mut(structure));
    for (listed, own) in listed.chunks_mut(2).zip(addresses(&header, structure)?) {
        listed.copy_from_slice(own);
    }
    Ok(Serialized(words))
}

/// Makes `target` the structure whose serialised form is at `address`.
pub fn deserialize(inputs: &mut dyn Inputs, address: u64, target: &MemoryRange) -> Result {
    let mut read = |first_word: u64, words: &mut [u32]| {
        let place = Place::new("serialised data", address, 4 * first_word);
        inputs.read(place, bytemuck::cast_slice_mut(words))
    };
    let foreign = || {
        let message = "the data is not an acceleration structure that this driver has serialised";
        Defect::new(Kind::UndefinedOperation, message)
    };
    let mut preamble = [0; PREAMBLE];
    read(0, &mut preamble)?;
    let (version, numbers) = preamble.split_at(VERSION.len() / 4);
    let [_, size, count] = [0, 2, 4].map(|at| long([numbers[at], numbers[at + 1]]));
    if bytemuck::cast_slice::<_, u8>(version) != VERSION || count > size {
        return Err(foreign().into());
    }
    require_room(target, size)?;

    let mut structure = filled(0, size as usize / 4)?;
    read(PREAMBLE as u64 + 2 * count, &mut structure)?;
    let header = structure
        .first_chunk()
        .and_then(|&words| Header::from_words(words))
        .filter(|header| header.size() == size && u64::from(header.references()) == count)
        .ok_or_else(foreign)?;
    let mut listed = filled(0, 2 * count as usize)?;
    read(PREAMBLE as u64, &mut listed)?;
    for (own, listed) in addresses(&header, &mut structure)?.zip(listed.chunks(2)) {
        own.copy_from_slice(listed);
    }
    target.write(0, bytemuck::cast_slice(&structure));
    Ok(())
}
