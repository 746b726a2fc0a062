//! The binaries of shader objects.
//!
//! Machine code depends on the dispatch and on the settings, so a binary holds none. It holds the
//! module and what was chosen with it, and is lowered again like any other shader. So no binary can
//! do what SPIR-V cannot.
//!
//! | Part | Bytes, with numbers in little-endian order |
//! |---|---|
//! | Header | [`UUID`], [`VERSION`], and the CRC-32 of all that follows |
//! | Choices | The required subgroup size or 0, then flags: 1 if that may vary, 2 for full subgroups, 4 for heaps |
//! | Four sections, each after its length in 32 bits | The entry point's name, the constants, the mappings to heaps, the module |
//!
//! A constant is an id of 32 bits and a value of 64.

use ash::vk;

use super::stage::{Choices, Subgroups};
use crate::description::properties::{
    SHADER_BINARY_UUID as UUID, SHADER_BINARY_VERSION as VERSION,
};
use crate::error::{Error, Result};
use crate::host;
use crate::objects::descriptor::stored::Mapping;

const MAY_VARY: u32 = 1;
const ARE_FULL: u32 = 2;
const USES_HEAPS: u32 = 4;
const CONSTANT_BYTES: usize = 12;

/// What a binary holds.
#[derive(Debug, PartialEq)]
pub(super) struct Contents<'a> {
    pub(super) choices: Choices,
    pub(super) code: &'a [u8],
}

impl<'a> Contents<'a> {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let Choices {
            entry_point,
            specialization,
            subgroups,
            heap_mappings,
        } = &self.choices;
        let mut constants = Vec::new();
        host::memory::grow(&mut constants, specialization.len() * CONSTANT_BYTES)?;
        for (id, value) in specialization {
            constants.extend(id.to_le_bytes());
            constants.extend(value.to_le_bytes());
        }
        let flags = u32::from(subgroups.may_vary) * MAY_VARY
            + u32::from(subgroups.are_full) * ARE_FULL
            + u32::from(heap_mappings.is_some()) * USES_HEAPS;
        let mappings = Mapping::encode_all(heap_mappings.as_deref().unwrap_or_default());

        let mut body = Vec::new();
        body.extend(subgroups.required_size.unwrap_or(0).to_le_bytes());
        body.extend(flags.to_le_bytes());
        for section in [entry_point.as_bytes(), &constants, &mappings, self.code] {
            host::memory::grow(&mut body, size_of::<u32>() + section.len())?;
            body.extend((section.len() as u32).to_le_bytes());
            body.extend(section);
        }
        let checksum = crc32fast::hash(&body);
        let header = [&UUID[..], &VERSION.to_le_bytes(), &checksum.to_le_bytes()].concat();
        host::memory::grow(&mut body, header.len())?;
        body.splice(..0, header);
        Ok(body)
    }

    /// An app is expected to try stale binaries and then fall back on SPIR-V, so a refusal has no
    /// message.
    pub(super) fn decode(binary: &'a [u8]) -> Result<Self> {
        Self::read(binary).map_err(|problem| {
            log::info!("a shader's binary cannot be used: {problem}");
            Error::from(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)
        })
    }

    fn read(binary: &'a [u8]) -> std::result::Result<Self, &'static str> {
        let mut reader = Reader(binary);
        if reader.bytes() != Some(UUID) {
            return Err("it is not Hornito's");
        }
        if reader.word() != Some(VERSION) {
            return Err("it is of another version");
        }
        let checksum = reader.word();
        let is_intact = checksum == Some(crc32fast::hash(reader.0));
        let contents = is_intact.then(|| reader.contents()).flatten();
        contents.ok_or("it is damaged")
    }
}

/// The bytes that are left to read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn word(&mut self) -> Option<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn section(&mut self) -> Option<&'a [u8]> {
        let length = self.word()? as usize;
        self.0.split_off(..length)
    }

    fn contents(&mut self) -> Option<Contents<'a>> {
        let required_size = Some(self.word()?).filter(|&size| size != 0);
        let flags = self.word()?;
        let entry_point = str::from_utf8(self.section()?).ok()?.into();
        let mut constants = Self(self.section()?);
        let mut specialization = Vec::new();
        while !constants.0.is_empty() {
            specialization.push((constants.word()?, u64::from_le_bytes(constants.bytes()?)));
        }
        let mappings = Mapping::decode_all(self.section()?)?;
        let subgroups = Subgroups {
            required_size,
            may_vary: flags & MAY_VARY != 0,
            are_full: flags & ARE_FULL != 0,
        };
        Some(Contents {
            choices: Choices {
                entry_point,
                specialization,
                subgroups,
                heap_mappings: (flags & USES_HEAPS != 0).then_some(mappings),
            },
            code: self.section()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Contents<'static> {
        let choices = Choices {
            entry_point: "main".into(),
            specialization: vec![(7, u64::MAX), (0, 3)],
            subgroups: Subgroups {
                required_size: Some(16),
                may_vary: false,
                are_full: true,
            },
            heap_mappings: Some(Vec::new()),
        };
        let code = b"any bytes";
        Contents { choices, code }
    }

    #[test]
    fn a_binary_holds_all_that_was_chosen() {
        let binary = example().encode().unwrap();
        assert_eq!(Contents::read(&binary), Ok(example()));
    }

    #[test]
    fn a_binary_that_is_cut_short_or_has_any_byte_changed_is_refused() {
        let binary = example().encode().unwrap();
        for position in 0..binary.len() {
            let mut changed = binary.clone();
            changed[position] ^= 1;
            assert!(Contents::read(&changed).is_err());
            assert!(Contents::read(&binary[..position]).is_err());
        }
    }
}
