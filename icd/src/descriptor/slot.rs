//! One descriptor: what it holds, how it is written, and what a shader gets from it.

use std::sync::{Arc, Weak};

use ash::vk::{
    DescriptorType as Type, {self},
};
use hornito_runtime::check::DescriptorFault;
use hornito_runtime::image::{ImageView, Sampler};
use hornito_runtime::{BindingKind, Descriptor};

use super::update::Infos;
use crate::abi::{Shared, field};
use crate::error::{Result, refusal};
use crate::image::sampler;
use crate::image::view::View;
use crate::memory::Span;

/// No slot keeps memory alive, so a stale descriptor costs nothing and reads as null.
#[derive(Clone)]
pub(crate) enum Slot {
    Unwritten,
    Null,
    Buffer {
        /// From the descriptor's offset to the end of the buffer, which is as far as a dynamic
        /// offset can move it.
        rest: Span,
        range: u64,
        /// Dies with the buffer. Only the checker needs it.
        buffer: Option<Weak<()>>,
    },
    /// An image, a texel buffer, a sampler, or an image with a sampler.
    Texels {
        view: Weak<ImageView>,
        sampler: Option<SamplerUse>,
        /// The sampler is the layout's, and no update changes it.
        immutable: bool,
        /// They die with the resource and the memory behind the view. Only the checker needs them.
        tokens: Box<[Weak<()>]>,
    },
}

/// A sampler as a descriptor or a layout holds it, which may outlive the app's.
#[derive(Clone)]
pub(crate) struct SamplerUse {
    state: Arc<Sampler>,
    /// Dies with the app's sampler. Only the checker needs it.
    token: Option<Weak<()>>,
}

impl SamplerUse {
    pub(super) fn new(sampler: &sampler::Sampler) -> Self {
        Self {
            state: sampler.state.clone(),
            token: sampler.life.token(),
        }
    }
}

impl PartialEq for SamplerUse {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl Slot {
    fn texels(view: Option<&View>, sampler: Option<&Shared<sampler::Sampler>>) -> Self {
        Self::Texels {
            view: view
                .map(|view| Arc::downgrade(&view.texels))
                .unwrap_or_default(),
            sampler: sampler.map(|sampler| SamplerUse::new(sampler)),
            immutable: false,
            tokens: view.map(|view| view.tokens.clone()).unwrap_or_default(),
        }
    }

    /// Stores element `index` of an update.
    pub(super) fn write(&mut self, ty: Type, infos: &Infos, index: usize) -> Result {
        let is_immutable = matches!(
            self,
            Self::Texels {
                immutable: true,
                ..
            }
        );
        let written = match ty {
            Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC => {
                // SAFETY: this is the structure that describes descriptors of these types.
                let info = &unsafe { infos.get::<vk::DescriptorBufferInfo>(index) }?;
                field!(info.buffer)
                    .optional()
                    .map_or(Self::Null, |buffer| Self::Buffer {
                        rest: buffer.span(info.offset, vk::WHOLE_SIZE),
                        range: info.range,
                        buffer: buffer.token(),
                    })
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                // SAFETY: a handle alone describes descriptors of these types.
                let handle = unsafe { infos.get::<vk::BufferView>(index) }?;
                Self::texels(handle.optional().map(|view| &view.0), None)
            }
            // Pushing an immutable sampler takes no description at all.
            Type::SAMPLER if is_immutable => return Ok(()),
            Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT => {
                // SAFETY: this is the structure that describes descriptors of these types.
                let info = &unsafe { infos.get::<vk::DescriptorImageInfo>(index) }?;
                // A handle that the descriptor does not take is ignored, and may be anything.
                let view = if ty == Type::SAMPLER {
                    None
                } else {
                    field!(info.image_view).optional()
                };
                let sampler = if has_sampler(ty) && !is_immutable {
                    field!(info.sampler).optional()
                } else {
                    None
                };
                Self::texels(view.map(|view| &view.0), sampler)
            }
            _ => return Err(refusal!("descriptors of type {ty:?} are not supported")),
        };
        self.copy(written);
        Ok(())
    }

    /// Stores a copy of another descriptor of the same type.
    pub(super) fn copy(&mut self, source: Self) {
        match (self, source) {
            (
                Self::Texels {
                    view,
                    immutable: true,
                    tokens,
                    ..
                },
                source,
            ) => {
                (*view, *tokens) = if let Self::Texels { view, tokens, .. } = source {
                    (view, tokens)
                } else {
                    Default::default()
                };
            }
            (
                slot,
                Self::Texels {
                    view,
                    sampler,
                    tokens,
                    ..
                },
            ) => {
                *slot = Self::Texels {
                    view,
                    sampler,
                    immutable: false,
                    tokens,
                };
            }
            (slot, source) => *slot = source,
        }
    }

    /// Why a shader's variable of this `kind` must not use the descriptor. A null descriptor may be
    /// used.
    pub(crate) fn fault(&self, kind: BindingKind) -> Option<DescriptorFault> {
        let wants_buffer = matches!(
            kind,
            BindingKind::UniformBuffer | BindingKind::StorageBuffer
        );
        let is_gone = match self {
            Self::Unwritten => return Some(DescriptorFault::Unwritten),
            Self::Null => false,
            Self::Buffer { rest, buffer, .. } if wants_buffer => {
                rest.resolve().is_none()
                    || buffer
                        .as_ref()
                        .is_some_and(|token| token.strong_count() == 0)
            }
            Self::Texels {
                view,
                sampler,
                tokens,
                ..
            } if !wants_buffer => {
                let sampler_token = sampler.iter().flat_map(|sampler| &sampler.token);
                (kind != BindingKind::Sampler
                    && view.strong_count() == 0
                    && !view.ptr_eq(&Weak::new()))
                    || tokens
                        .iter()
                        .chain(sampler_token)
                        .any(|token| token.strong_count() == 0)
            }
            _ => return Some(DescriptorFault::WrongType),
        };
        is_gone.then_some(DescriptorFault::Destroyed)
    }

    pub(crate) fn resolve(&self, dynamic_offset: u32) -> Descriptor {
        match self {
            Self::Unwritten | Self::Null => None,
            Self::Buffer { rest, range, .. } => rest
                .resolve_slice(dynamic_offset.into(), *range)
                .map(Descriptor::Buffer),
            Self::Texels { view, sampler, .. } => {
                match (
                    view.upgrade(),
                    sampler.as_ref().map(|sampler| *sampler.state),
                ) {
                    (Some(view), Some(sampler)) => {
                        Some(Descriptor::CombinedImageSampler(view, sampler))
                    }
                    (view, sampler) => view
                        .map(Descriptor::Image)
                        .or(sampler.map(Descriptor::Sampler)),
                }
            }
        }
        .unwrap_or_default()
    }
}

pub(super) fn has_sampler(ty: Type) -> bool {
    matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER)
}

/// Whether a descriptor of type `ty` can stand behind a shader's variable of this `kind`.
pub(crate) fn serves(ty: Type, kind: BindingKind) -> bool {
    let types: &[Type] = match kind {
        BindingKind::UniformBuffer => &[
            Type::UNIFORM_BUFFER,
            Type::UNIFORM_BUFFER_DYNAMIC,
            Type::INLINE_UNIFORM_BLOCK,
        ],
        BindingKind::StorageBuffer => &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC],
        BindingKind::Sampler => &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::SampledImage => &[Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::CombinedImageSampler => &[Type::COMBINED_IMAGE_SAMPLER],
        BindingKind::StorageImage => &[Type::STORAGE_IMAGE],
        BindingKind::UniformTexelBuffer => &[Type::UNIFORM_TEXEL_BUFFER],
        BindingKind::StorageTexelBuffer => &[Type::STORAGE_TEXEL_BUFFER],
    };
    // Any slot can hold any type of descriptor.
    types.contains(&ty) || ty == Type::MUTABLE_EXT
}
