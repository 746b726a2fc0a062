//! One descriptor: what it holds, how it is written, and what a shader gets from it.

use std::sync::{Arc, Weak};

use ash::vk::{self, DescriptorType as Type};
use hornito_runtime::check::DescriptorFault;
use hornito_runtime::image::{ImageView, Sampler};
use hornito_runtime::{BindingKind, Descriptor};

use crate::abi::{Shared, Valid};

use crate::objects::acceleration::AccelerationStructure;
use crate::objects::image::sampler;
use crate::objects::image::view::View;
use crate::objects::memory::Span;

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
    AccelerationStructure {
        bytes: Span,
        /// They die with the structure, its buffer and its memory. Only the checker needs them.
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
    pub(super) fn texels(view: Option<&View>, sampler: Option<&Shared<sampler::Sampler>>) -> Self {
        Self::Texels {
            view: view
                .map(|view| Arc::downgrade(&view.texels))
                .unwrap_or_default(),
            sampler: sampler.map(|sampler| SamplerUse::new(sampler)),
            immutable: false,
            tokens: view.map(|view| view.tokens.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn buffer(info: &Valid<vk::DescriptorBufferInfo>) -> Self {
        let Some(buffer) = info.buffer().optional() else {
            return Self::Null;
        };
        Self::Buffer {
            rest: buffer.span(info.offset, vk::WHOLE_SIZE),
            range: info.range,
            buffer: buffer.token(),
        }
    }

    pub(super) fn acceleration_structure(
        structure: Option<&Shared<AccelerationStructure>>,
    ) -> Self {
        structure.map_or(Self::Null, |it| Self::AccelerationStructure {
            bytes: it.span(),
            tokens: it.tokens(),
        })
    }

    pub(super) fn has_immutable_sampler(&self) -> bool {
        matches!(
            self,
            Self::Texels {
                immutable: true,
                ..
            }
        )
    }

    /// Takes the value of another descriptor of the same type. An immutable sampler stays, and none
    /// is passed on as immutable.
    pub(super) fn store(&mut self, mut source: Self) {
        if let Self::Texels {
            view,
            tokens,
            immutable: true,
            ..
        } = self
        {
            (*view, *tokens) = match source {
                Self::Texels { view, tokens, .. } => (view, tokens),
                _ => Default::default(),
            };
            return;
        }
        if let Self::Texels { immutable, .. } = &mut source {
            *immutable = false;
        }
        *self = source;
    }

    /// Why a shader's variable of this `kind` must not use the descriptor. A null descriptor may be
    /// used.
    pub(crate) fn fault(&self, kind: BindingKind) -> Option<DescriptorFault> {
        let wants_buffer = matches!(
            kind,
            BindingKind::UniformBuffer | BindingKind::StorageBuffer
        );
        let wants_structure = kind == BindingKind::AccelerationStructure;
        let is_gone = match self {
            Self::Unwritten => return Some(DescriptorFault::Unwritten),
            Self::Null => false,
            Self::AccelerationStructure { bytes, tokens } if wants_structure => {
                bytes.resolve().is_none() || tokens.iter().any(|token| token.strong_count() == 0)
            }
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
            } if !wants_buffer && !wants_structure => {
                let sampler_token = sampler.iter().flat_map(|sampler| &sampler.token);
                let had_view = kind != BindingKind::Sampler && !view.ptr_eq(&Weak::new());
                let mut tokens = tokens.iter().chain(sampler_token);
                (had_view && view.strong_count() == 0)
                    || tokens.any(|token| token.strong_count() == 0)
            }
            _ => return Some(DescriptorFault::WrongType),
        };
        is_gone.then_some(DescriptorFault::Destroyed)
    }

    /// What a shader gets from the descriptor. It is null if the resource is gone.
    pub(crate) fn resolve(&self, dynamic_offset: u32) -> Descriptor {
        match self {
            Self::Unwritten | Self::Null => None,
            Self::AccelerationStructure { bytes, .. } => bytes
                .resolve()
                .map(|bytes| Descriptor::AccelerationStructure(bytes.address())),
            Self::Buffer { rest, range, .. } => rest
                .resolve_slice(dynamic_offset.into(), *range)
                .map(Descriptor::Buffer),
            Self::Texels { view, sampler, .. } => {
                let sampler = sampler.as_ref().map(|sampler| *sampler.state);
                Some(Descriptor::of_texels(view.upgrade(), sampler))
            }
        }
        .unwrap_or_default()
    }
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
        BindingKind::AccelerationStructure => &[Type::ACCELERATION_STRUCTURE_KHR],
        BindingKind::StorageImage => &[Type::STORAGE_IMAGE],
        BindingKind::UniformTexelBuffer => &[Type::UNIFORM_TEXEL_BUFFER],
        BindingKind::StorageTexelBuffer => &[Type::STORAGE_TEXEL_BUFFER],
    };
    // Any slot can hold any type of descriptor.
    types.contains(&ty) || ty == Type::MUTABLE_EXT
}
