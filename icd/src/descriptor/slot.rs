//! One descriptor: what it holds, how it is written, and what a shader gets from it.

use ash::vk::{self, DescriptorType as Type};
use hornito_runtime::{BindingKind, Descriptor};

use super::update::Infos;
use crate::abi::field;
use crate::error::{Result, unsupported};
use crate::memory::Span;

/// No slot keeps memory alive, so a stale descriptor costs nothing and reads as null.
#[derive(Clone)]
pub(crate) enum Slot {
    Null,
    Buffer {
        /// From the descriptor's offset to the end of the buffer, which is as far as a dynamic offset can move it.
        rest: Span,
        range: u64,
    },
}

impl Slot {
    /// Stores element `index` of an update.
    pub(super) fn write(&mut self, ty: Type, infos: &Infos, index: usize) -> Result {
        *self = match ty {
            Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC => {
                // SAFETY: this is the structure that describes descriptors of these types.
                let info = &unsafe { infos.get::<vk::DescriptorBufferInfo>(index) };
                field!(info.buffer).optional().map_or(Self::Null, |buffer| Self::Buffer {
                    rest: buffer.span(info.offset, vk::WHOLE_SIZE),
                    range: info.range,
                })
            }
            _ => return Err(unsupported!("descriptors of type {ty:?} are not supported")),
        };
        Ok(())
    }

    /// Stores a copy of another descriptor of the same type.
    pub(super) fn copy(&mut self, source: Self) {
        *self = source;
    }

    pub(crate) fn resolve(&self, dynamic_offset: u32) -> Descriptor {
        match self {
            Self::Null => None,
            Self::Buffer { rest, range } => rest.resolve_slice(dynamic_offset.into(), *range).map(Descriptor::Buffer),
        }
        .unwrap_or_default()
    }
}

/// Whether a descriptor of type `ty` can stand behind a shader's variable of this `kind`.
pub(crate) fn serves(ty: Type, kind: BindingKind) -> bool {
    let types: &[Type] = match kind {
        BindingKind::UniformBuffer => &[Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC, Type::INLINE_UNIFORM_BLOCK],
        BindingKind::StorageBuffer => &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC],
        BindingKind::Sampler => &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::SampledImage => &[Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::CombinedImageSampler => &[Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::StorageImage => &[Type::STORAGE_IMAGE],
        BindingKind::UniformTexelBuffer => &[Type::UNIFORM_TEXEL_BUFFER],
        BindingKind::StorageTexelBuffer => &[Type::STORAGE_TEXEL_BUFFER],
    };
    types.contains(&ty)
}
