//! Vulkan's stage and access masks, in the checker's terms.

use ash::vk::{AccessFlags2 as AccessMask, PipelineStageFlags2 as Mask};
use hornito_registry::vk;
use hornito_runtime::Shader;
use hornito_runtime::check::{Dependency, Stages};

const FRAGMENT_TESTS: Mask =
    Mask::from_raw(Mask::EARLY_FRAGMENT_TESTS.as_raw() | Mask::LATE_FRAGMENT_TESTS.as_raw());

/// One side of a barrier.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub stages: Mask,
    pub access: AccessMask,
}

impl Scope {
    pub fn of_older(stages: vk::PipelineStageFlags, access: vk::AccessFlags) -> Self {
        Self {
            stages: widen(stages),
            access: AccessMask::from_raw(access.as_raw().into()),
        }
    }

    /// The stages of this scope whose kind of access is in the scope too. `table` gives the access
    /// of each stage, and `any` is the flag that stands for all of them.
    fn accessing(self, any: AccessMask, table: &[(Stages, AccessMask)]) -> Stages {
        let rows = table
            .iter()
            .filter(|(_, access)| self.access.intersects(any | *access));
        named(self.stages) & rows.map(|&(stages, _)| stages).collect()
    }
}

/// The older flags have the values of their successors.
pub(crate) fn widen(stages: vk::PipelineStageFlags) -> Mask {
    Mask::from_raw(stages.as_raw().into())
}

/// The stages that a mask itself names.
fn named(mask: Mask) -> Stages {
    let table = [
        (Mask::ALL_COMMANDS, Stages::all()),
        (Mask::ALL_TRANSFER, Stages::TRANSFER),
        (
            Mask::ACCELERATION_STRUCTURE_BUILD_KHR,
            Stages::BUILDS | Stages::STRUCTURE_COPY,
        ),
        (
            Mask::ACCELERATION_STRUCTURE_COPY_KHR,
            Stages::STRUCTURE_COPY,
        ),
        (Mask::COPY, Stages::COPY),
        (Mask::BLIT, Stages::BLIT),
        (Mask::RESOLVE, Stages::RESOLVE),
        (Mask::CLEAR, Stages::CLEAR),
        (Mask::DRAW_INDIRECT, Stages::INDIRECT),
        (Mask::CONDITIONAL_RENDERING_EXT, Stages::PREDICATE),
        (Mask::COMMAND_PREPROCESS_NV, Stages::PREPROCESS),
        (
            vk::PIPELINE_STAGE_2_COPY_INDIRECT_BIT_KHR,
            Stages::COPY_INDIRECT,
        ),
        (
            Mask::ALL_GRAPHICS,
            Stages::INDIRECT | Stages::COPY_INDIRECT | Stages::PREDICATE | Stages::OTHER,
        ),
        (Mask::ALL_GRAPHICS, Stages::ATTACHMENTS),
        (FRAGMENT_TESTS, Stages::FRAGMENT_TESTS | Stages::OTHER),
        (
            Mask::COLOR_ATTACHMENT_OUTPUT,
            Stages::COLOR_OUTPUT | Stages::OTHER,
        ),
        (Mask::COMPUTE_SHADER, Stages::SHADERS),
        (Mask::TOP_OF_PIPE | Mask::BOTTOM_OF_PIPE, Stages::empty()),
    ];
    let mut stages = Stages::empty();
    let mut rest = mask;
    for (bits, row) in table.into_iter().filter(|&(bits, _)| mask.intersects(bits)) {
        stages |= row;
        rest &= !bits;
    }
    if rest.is_empty() {
        stages
    } else {
        stages | Stages::OTHER
    }
}

/// The stages that have finished when those of `mask` have: they, and the ones that come logically
/// earlier.
pub(crate) fn finished_by(mask: Mask) -> Stages {
    let mut stages = if mask.contains(Mask::BOTTOM_OF_PIPE) {
        Stages::all()
    } else {
        named(mask) | Stages::TOP
    };
    if stages.contains(Stages::COLOR_OUTPUT) {
        stages |= Stages::FRAGMENT_TESTS;
    }
    stages.set(
        Stages::INDIRECT,
        stages.intersects(Stages::INDIRECT | Stages::COMPUTE | Stages::OTHER),
    );
    if stages.intersects(Stages::TRANSFER | Stages::COMPUTE) {
        stages |= Stages::COPY_INDIRECT;
    }
    stages
}

/// Whether `mask` has a stage of drawing that comes no later than the tests of fragments.
fn precedes_attachments(mask: Mask) -> bool {
    mask.intersects(
        Mask::DRAW_INDIRECT
            | Mask::VERTEX_INPUT
            | Mask::INDEX_INPUT
            | Mask::VERTEX_ATTRIBUTE_INPUT
            | Mask::VERTEX_SHADER
            | Mask::PRE_RASTERIZATION_SHADERS
            | Mask::FRAGMENT_SHADER
            | FRAGMENT_TESTS,
    )
}

/// The stages that wait when those of `mask` do: they, and the ones that come logically later.
pub(crate) fn blocked_by(mask: Mask) -> Stages {
    let mut stages = if mask.contains(Mask::TOP_OF_PIPE) {
        Stages::all()
    } else if precedes_attachments(mask) {
        named(mask) | Stages::ATTACHMENTS | Stages::BOTTOM
    } else {
        named(mask) | Stages::BOTTOM
    };
    if mask.contains(vk::PIPELINE_STAGE_2_COPY_INDIRECT_BIT_KHR) {
        stages |= Stages::TRANSFER | Stages::SHADERS;
    }
    if stages.contains(Stages::INDIRECT) {
        stages | Stages::SHADERS | Stages::OTHER
    } else {
        stages
    }
}

/// The stages of a dispatch of `shader`.
pub(super) fn of_shader(shader: &Shader) -> Stages {
    let mut stages = Stages::COMPUTE;
    stages.set(Stages::STRUCTURE_READS, shader.module().has_ray_queries());
    let bindings = shader.bindings().iter();
    bindings
        .map(|binding| Stages::reading(binding.kind))
        .fold(stages, Stages::union)
}

pub(super) fn dependency(source: Scope, target: Scope) -> Dependency {
    let writes = [
        (Stages::COLOR_OUTPUT, AccessMask::COLOR_ATTACHMENT_WRITE),
        (
            Stages::FRAGMENT_TESTS,
            AccessMask::DEPTH_STENCIL_ATTACHMENT_WRITE,
        ),
        (Stages::TRANSFER, AccessMask::TRANSFER_WRITE),
        (Stages::PREPROCESS, AccessMask::COMMAND_PREPROCESS_WRITE_NV),
        (
            Stages::BUILDS | Stages::STRUCTURE_COPY,
            AccessMask::ACCELERATION_STRUCTURE_WRITE_KHR,
        ),
        (
            Stages::COMPUTE,
            AccessMask::SHADER_WRITE | AccessMask::SHADER_STORAGE_WRITE,
        ),
    ];
    // Apps rely on `SHADER_READ` for uniform buffers too, which drivers allow.
    let reads = [
        (Stages::COLOR_OUTPUT, AccessMask::COLOR_ATTACHMENT_READ),
        (
            Stages::FRAGMENT_TESTS,
            AccessMask::DEPTH_STENCIL_ATTACHMENT_READ,
        ),
        (Stages::TRANSFER, AccessMask::TRANSFER_READ),
        (
            Stages::INDIRECT | Stages::COPY_INDIRECT,
            AccessMask::INDIRECT_COMMAND_READ,
        ),
        (
            Stages::PREDICATE,
            AccessMask::CONDITIONAL_RENDERING_READ_EXT,
        ),
        (Stages::PREPROCESS, AccessMask::COMMAND_PREPROCESS_READ_NV),
        (
            Stages::BUILD | Stages::STRUCTURE_COPY | Stages::STRUCTURE_READS,
            AccessMask::ACCELERATION_STRUCTURE_READ_KHR,
        ),
        (
            Stages::BUILD_INPUTS,
            AccessMask::SHADER_READ | AccessMask::INDIRECT_COMMAND_READ,
        ),
        (
            Stages::COMPUTE,
            AccessMask::SHADER_READ | AccessMask::SHADER_STORAGE_READ,
        ),
        (
            Stages::UNIFORM_READS,
            AccessMask::SHADER_READ | AccessMask::UNIFORM_READ,
        ),
        (
            Stages::DESCRIPTOR_BUFFER_READS,
            AccessMask::DESCRIPTOR_BUFFER_READ_EXT,
        ),
        (
            Stages::RESOURCE_HEAP_READS,
            vk::ACCESS_2_RESOURCE_HEAP_READ_BIT_EXT,
        ),
        (
            Stages::SAMPLER_HEAP_READS,
            vk::ACCESS_2_SAMPLER_HEAP_READ_BIT_EXT,
        ),
        (
            Stages::SAMPLED_READS,
            AccessMask::SHADER_READ | AccessMask::SHADER_SAMPLED_READ,
        ),
    ];
    let waits_for = finished_by(source.stages);
    Dependency {
        waits_for,
        // What a transition writes is made available without an access mask.
        flushes: source.accessing(AccessMask::MEMORY_WRITE, &writes)
            | (waits_for & Stages::TRANSITION),
        blocks: blocked_by(target.stages),
        shows: target.accessing(AccessMask::MEMORY_READ, &reads),
    }
}
