//! The bytes of a descriptor in device memory.
//!
//! | Word | A buffer, texel buffer or acceleration structure | An image, a sampler, or both |
//! |---|---|---|
//! | 0 | The `VkDescriptorType` | The same |
//! | 1, 2 | The device address | The view's number, then the sampler's |
//! | 3, 4 | The size, and the texels' format | The sampler's bias, and its least level |
//! | 5, 6 | Zero | Its greatest level, and the number of its life |
//! | 7 | A checksum of the other words, and of the device | The same |
//!
//! A null descriptor has 0 as its address or its view. The checksum only tells the checker of
//! garbage. Safety does not rest on it.

use ash::vk::{self, DescriptorType as Type};
use hornito_runtime::check::DescriptorFault;
use hornito_runtime::heap::DESCRIPTOR_BYTES;

pub(super) type Bytes = [u8; DESCRIPTOR_BYTES as usize];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stored {
    pub(super) ty: Type,
    pub(super) content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Memory {
        address: vk::DeviceAddress,
        /// No allocation has more bytes than fit here.
        size: u32,
        format: vk::Format,
    },
    /// Its numbers are the catalog's, and 0 stands for none.
    Texels { view: u32, sampler: StoredSampler },
}

/// The levels of detail are kept out of the catalog, which would grow for ever if an app varied
/// them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct StoredSampler {
    pub(super) number: u32,
    pub(super) lod_bias: f32,
    pub(super) min_lod: f32,
    pub(super) max_lod: f32,
    /// Lets the checker tell when the app's sampler has been destroyed.
    pub(super) life: u32,
}

/// Whether descriptors of a type hold [`Content::Texels`].
pub(super) fn names_texels(ty: Type) -> bool {
    matches!(
        ty,
        Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT
    )
}

/// `device` tells the device from the others of its process.
fn checksum(bytes: &Bytes, device: u32) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(device);
    hasher.update(&bytes[..bytes.len() - 4]);
    hasher.finalize().to_le_bytes()
}

impl Stored {
    pub(super) fn encode(self, device: u32) -> Bytes {
        let content = match self.content {
            Content::Memory {
                address,
                size,
                format,
            } => [
                address as u32,
                (address >> 32) as u32,
                size,
                format.as_raw() as u32,
                0,
                0,
            ],
            Content::Texels { view, sampler } => [
                view,
                sampler.number,
                sampler.lod_bias.to_bits(),
                sampler.min_lod.to_bits(),
                sampler.max_lod.to_bits(),
                sampler.life,
            ],
        };
        let mut bytes = Bytes::default();
        let words = [self.ty.as_raw() as u32].into_iter().chain(content);
        for (place, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *place = word.to_le_bytes();
        }
        let sum = checksum(&bytes, device);
        bytes[DESCRIPTOR_BYTES as usize - sum.len()..].copy_from_slice(&sum);
        bytes
    }

    pub(super) fn decode(bytes: &Bytes, device: u32) -> Result<Self, DescriptorFault> {
        if *bytes == Bytes::default() {
            return Err(DescriptorFault::Unwritten);
        }
        if !bytes.ends_with(&checksum(bytes, device)) {
            return Err(DescriptorFault::Garbage);
        }
        let word = |position: usize| u32::from_le_bytes(bytes.as_chunks().0[position]);
        let ty = Type::from_raw(word(0) as i32);
        let content = if names_texels(ty) {
            let sampler = StoredSampler {
                number: word(2),
                lod_bias: f32::from_bits(word(3)),
                min_lod: f32::from_bits(word(4)),
                max_lod: f32::from_bits(word(5)),
                life: word(6),
            };
            Content::Texels {
                view: word(1),
                sampler,
            }
        } else {
            Content::Memory {
                address: u64::from(word(2)) << 32 | u64::from(word(1)),
                size: word(3),
                format: vk::Format::from_raw(word(4) as i32),
            }
        };
        Ok(Self { ty, content })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn examples() -> [Stored; 2] {
        let memory = Content::Memory {
            address: 0x1234_5678_9abc_def0,
            size: 77,
            format: vk::Format::R32_UINT,
        };
        let sampler = StoredSampler {
            number: 2,
            lod_bias: -0.5,
            min_lod: 1.0,
            max_lod: 7.25,
            life: 3,
        };
        [
            Stored {
                ty: Type::STORAGE_TEXEL_BUFFER,
                content: memory,
            },
            Stored {
                ty: Type::COMBINED_IMAGE_SAMPLER,
                content: Content::Texels { view: 1, sampler },
            },
        ]
    }

    #[test]
    fn a_descriptor_decodes_only_on_its_own_device() {
        for stored in examples() {
            assert_eq!(Stored::decode(&stored.encode(1), 1), Ok(stored));
            assert_eq!(
                Stored::decode(&stored.encode(1), 2),
                Err(DescriptorFault::Garbage)
            );
        }
    }

    #[test]
    fn a_descriptor_with_any_bit_changed_is_garbage() {
        for bit in 0..8 * DESCRIPTOR_BYTES as usize {
            let mut bytes = examples()[bit % 2].encode(1);
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Stored::decode(&bytes, 1), Err(DescriptorFault::Garbage));
        }
    }
}
