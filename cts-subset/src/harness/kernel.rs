//! The usual shape of a shader case: one dispatch that reads `src` at binding 0 and writes `dst` at
//! binding 1.

use ash::vk;
use bytemuck::Pod;

use super::{Gpu, Outcome, PipelineOptions, compile, ensure_same};

/// What `dst` holds where the shader has not written.
const UNTOUCHED: u32 = 0xdead_beef;

/// The same `count` arbitrary words on every call.
pub fn noise(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| random.u32(..)).collect()
}

/// A module, and all that one dispatch of it needs apart from its buffers.
pub struct Kernel {
    /// The SPIR-V.
    pub words: Vec<u32>,
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    /// The push constants.
    pub push: Vec<u32>,
    pub options: PipelineOptions,
}

impl Kernel {
    pub fn new(words: Vec<u32>) -> Self {
        Self {
            words,
            groups: [1; 3],
            push: Vec::new(),
            options: PipelineOptions::default(),
        }
    }

    /// Compiles GLSL with `size` invocations in a workgroup. `uint src[]` and `uint dst[]` are
    /// declared for it, and `gid`, `lid` and `wid` stand for the x parts of the global, local and
    /// workgroup ids.
    pub fn glsl(size: u32, source: &str) -> Outcome<Self> {
        Self::glsl_3d([size, 1, 1], source)
    }

    pub fn glsl_3d([x, y, z]: [u32; 3], source: &str) -> Outcome<Self> {
        Ok(Self::new(compile::glsl(&format!(
            "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
            layout(binding = 0) readonly buffer Source {{ uint src[]; }};
            layout(binding = 1) buffer Destination {{ uint dst[]; }};
            {source}"
        ))?))
    }

    pub fn groups(self, count: u32) -> Self {
        Self {
            groups: [count, 1, 1],
            ..self
        }
    }

    pub fn subgroup_size(mut self, size: u32) -> Self {
        self.options.subgroup_size = Some(size);
        self
    }

    /// Dispatches with the buffers at bindings 0, 1 and so on.
    pub fn dispatch(
        &self,
        gpu: &Gpu,
        buffers: &[(vk::DescriptorType, vk::DescriptorBufferInfo)],
    ) -> Outcome {
        let (layout, set) = gpu.buffer_set(buffers)?;
        gpu.dispatch(
            gpu.pipeline(&self.words, &[layout], &self.options)?,
            &[set],
            &self.push,
            self.groups,
        )
    }

    /// Returns what the shader makes of `dst`.
    pub fn run<S: Pod, D: Pod>(&self, gpu: &Gpu, src: &[S], dst: &[D]) -> Outcome<Vec<D>> {
        let src = gpu.buffer(src)?;
        let dst = gpu.buffer(dst)?;
        self.dispatch(
            gpu,
            &[&src, &dst].map(|buffer| (vk::DescriptorType::STORAGE_BUFFER, buffer.whole())),
        )?;
        Ok(dst.read())
    }

    /// Checks that the shader writes `expected` to `dst`, and nothing after it.
    pub fn check(
        &self,
        gpu: &Gpu,
        src: &[u32],
        expected: impl IntoIterator<Item = u32>,
    ) -> Outcome {
        let expected: Vec<u32> = expected.into_iter().chain([UNTOUCHED; 64]).collect();
        ensure_same(
            &self.run(gpu, src, &vec![UNTOUCHED; expected.len()])?,
            &expected,
        )
    }
}
