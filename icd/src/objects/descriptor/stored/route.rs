//! Where in device memory a pipeline finds the descriptors of each of its shader's bindings.

use std::sync::Arc;

use ash::vk;
use hornito_runtime::check::{DeclaredUse, DescriptorHome, Stages};
use hornito_runtime::heap::{Heap, HeapPart};
use hornito_runtime::{Binding, BindingKind, Shader};

use super::{Catalog, Mapping};
use crate::error::{Result, refusal};
use crate::objects::descriptor::BindingLayout;
use crate::objects::device::Device;
use crate::objects::pipeline::layout::PipelineLayout;

pub(super) enum Way {
    /// In a descriptor buffer, at the address that is bound for the binding's set.
    Buffer(BindingLayout),
    Mapped(Box<Mapping>),
    /// The shader indexes a heap itself.
    Direct(HeapPart),
}

pub(super) struct Route {
    pub(super) way: Way,
    /// Whether the shader may write the resources that it leads to.
    pub(super) may_write: bool,
}

/// The routes of a pipeline that has descriptors in device memory.
pub(crate) struct Routes {
    pub(super) catalog: Arc<Catalog>,
    /// One for each of the shader's bindings, but for those whose descriptors a command buffer
    /// holds itself.
    pub(super) routes: Vec<Option<Route>>,
    /// The stages that read descriptors in a dispatch.
    pub(crate) stages: Stages,
}

impl Way {
    /// What a variable of this `kind` reads on this way.
    fn homes(&self, kind: BindingKind) -> Vec<DescriptorHome> {
        match self {
            Self::Buffer(_) => vec![DescriptorHome::Buffer],
            Self::Direct(HeapPart::Descriptors(heap) | HeapPart::Data(heap)) => {
                vec![DescriptorHome::Heap(*heap)]
            }
            Self::Mapped(mapping) => {
                let has_sampler = matches!(
                    kind,
                    BindingKind::Sampler | BindingKind::CombinedImageSampler
                );
                let has_resource = kind != BindingKind::Sampler && mapping.has_descriptor();
                let homes = [
                    has_sampler.then_some(DescriptorHome::Heap(Heap::Sampler)),
                    has_resource.then_some(DescriptorHome::Heap(Heap::Resource)),
                    mapping.is_indirect().then_some(DescriptorHome::Indirection),
                ];
                homes.into_iter().flatten().collect()
            }
        }
    }
}

impl Routes {
    /// Gives `None` unless some of the shader's bindings are in descriptor buffers.
    pub(crate) fn to_buffers(
        device: &Device,
        shader: &Shader,
        layout: &PipelineLayout,
    ) -> Option<Self> {
        use vk::DescriptorSetLayoutCreateFlags as Flags;
        let way = |binding: &Binding| {
            let set = layout.set(binding.set)?;
            let is_recorded = set
                .flags
                .intersects(Flags::PUSH_DESCRIPTOR_KHR | Flags::EMBEDDED_IMMUTABLE_SAMPLERS_EXT);
            let is_stored = set.flags.contains(Flags::DESCRIPTOR_BUFFER_EXT) && !is_recorded;
            set.binding(binding.binding)
                .filter(|_| is_stored)
                .copied()
                .map(Way::Buffer)
        };
        let ways = || shader.bindings().iter().map(way);
        ways()
            .any(|way| way.is_some())
            .then(|| Self::new(device, shader, ways()))
    }

    /// Fails unless each of the shader's bindings has a mapping that suits it.
    pub(crate) fn to_heaps(device: &Device, shader: &Shader, mappings: &[Mapping]) -> Result<Self> {
        let way = |wanted: &Binding| {
            if let Some(part) = wanted.heap_part() {
                return Ok(Some(Way::Direct(part)));
            }
            let Binding {
                set,
                binding,
                kind,
                name,
                ..
            } = wanted;
            let mapping = mappings.iter().find(|mapping| mapping.covers(wanted));
            let mapping = mapping.ok_or_else(|| {
                refusal!(
                    "the shader uses {name:?}, a {kind:?} at set {set}, binding {binding}, but no \
                     mapping to a heap covers that"
                )
            })?;
            mapping.check(wanted)?;
            Ok(Some(Way::Mapped(mapping.clone().into())))
        };
        let ways: Vec<_> = shader.bindings().iter().map(way).collect::<Result<_>>()?;
        Ok(Self::new(device, shader, ways.into_iter()))
    }

    fn new(device: &Device, shader: &Shader, ways: impl Iterator<Item = Option<Way>>) -> Self {
        let declared = DeclaredUse::of(shader.module());
        let mut stages = Stages::empty();
        let route = |(way, binding): (Option<Way>, &Binding)| {
            let way = way?;
            stages.extend(way.homes(binding.kind).into_iter().map(Stages::fetching));
            Some(Route {
                way,
                may_write: declared.may_write(binding) && !binding.is_read_only,
            })
        };
        let routes = ways.zip(shader.bindings()).map(route).collect();
        Self {
            catalog: device.context.catalog.clone(),
            routes,
            stages,
        }
    }

    /// Whether the binding at this position is in device memory.
    pub(crate) fn has(&self, binding: usize) -> bool {
        self.get(binding).is_some()
    }

    pub(super) fn get(&self, binding: usize) -> Option<&Route> {
        self.routes.get(binding)?.as_ref()
    }
}
