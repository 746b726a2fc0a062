//! Runs a shader once for each of some rays, and compares the numbers that it puts out.

use ash::vk::{self, DescriptorType as Type};

use super::scene::Structure;
use crate::harness::{
    Buffer, Gpu, Outcome, Pipeline, PipelineOptions, binding, compile, ensure, ensure_eq,
};

/// Each invocation runs `trace` for its own `ray`. `START` initialises a query with that ray, and
/// `put` adds to its row of results.
const PRELUDE: &str = "#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_spirv_intrinsics : require
#line 900
layout(local_size_x = 16) in;
struct Ray { vec3 origin; float t_min; vec3 direction; float t_max; uint flags; uint mask; uvec2 address; };
layout(binding = 0) readonly buffer Rays { Ray rays[]; };
layout(binding = 1) writeonly buffer Results { float results[][64]; };
layout(binding = 2) uniform accelerationStructureEXT scenes[2];
Ray ray;
uint count = 0;
void put(float x) { results[gl_GlobalInvocationID.x][++count] = x; }
void put(vec3 v) { put(v.x); put(v.y); put(v.z); }
#define START_IN(q, s) rayQueryInitializeEXT(q, s, ray.flags, ray.mask, ray.origin, ray.t_min, ray.direction, ray.t_max)
#define START(q) START_IN(q, scenes[0])
void trace();
void main() {
    if (gl_GlobalInvocationID.x >= rays.length()) return;
    ray = rays[gl_GlobalInvocationID.x];
    trace();
    results[gl_GlobalInvocationID.x][0] = count;
}
#line 1
";
const ROW: usize = 64;

/// Takes every candidate, and a box at t = 7. Puts `t` and the indices of the nearest hit, if any.
pub const NEAREST: &str = "void trace() {
    rayQueryEXT q;
    START(q);
    while (rayQueryProceedEXT(q)) {
        if (rayQueryGetIntersectionTypeEXT(q, false) == gl_RayQueryCandidateIntersectionTriangleEXT)
            rayQueryConfirmIntersectionEXT(q);
        else if (rayQueryGetIntersectionTypeEXT(q, true) == gl_RayQueryCommittedIntersectionNoneEXT)
            rayQueryGenerateIntersectionEXT(q, 7.0);
    }
    if (rayQueryGetIntersectionTypeEXT(q, true) == gl_RayQueryCommittedIntersectionNoneEXT) return;
    put(rayQueryGetIntersectionTEXT(q, true));
    put(rayQueryGetIntersectionInstanceIdEXT(q, true));
    put(rayQueryGetIntersectionGeometryIndexEXT(q, true));
    put(rayQueryGetIntersectionPrimitiveIndexEXT(q, true));
}";

#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    pub t_max: f32,
    pub flags: u32,
    pub mask: u32,
    /// For the shader's own use.
    pub address: u64,
}

impl Ray {
    /// Along +z from z = 0, through the triangles and cubes of [`super::scene`] that are at `x`.
    pub fn at(x: f32) -> Self {
        Self {
            origin: [x + 0.25, 0.5, 0.0],
            t_min: 0.0,
            direction: [0.0, 0.0, 1.0],
            t_max: 100.0,
            flags: 0,
            mask: 0xff,
            address: 0,
        }
    }

    /// Those at 0, 1 and so on.
    pub fn row(count: u16) -> Vec<Self> {
        (0..count).map(|x| Self::at(x.into())).collect()
    }

    fn words(&self) -> Vec<u32> {
        let floats = [
            &self.origin[..],
            &[self.t_min],
            &self.direction,
            &[self.t_max],
        ]
        .concat();
        let rest = [
            self.flags,
            self.mask,
            self.address as u32,
            (self.address >> 32) as u32,
        ];
        floats.into_iter().map(f32::to_bits).chain(rest).collect()
    }
}

pub fn shader(source: &str) -> Outcome<Vec<u32>> {
    compile::glsl_with(
        &["--target-env", "vulkan1.2", "-g"],
        &format!("{PRELUDE}{source}"),
    )
}

/// A pipeline with its buffers.
pub struct Tracing {
    pub pipeline: Pipeline,
    pub layout: vk::DescriptorSetLayout,
    pub rays: Buffer,
    pub results: Buffer,
    count: u32,
}

impl Tracing {
    pub fn new(
        gpu: &Gpu,
        source: &str,
        rays: &[Ray],
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Outcome<Self> {
        Self::of_module(gpu, &shader(source)?, rays, flags)
    }

    /// For a whole module that has the bindings of [`PRELUDE`].
    pub fn of_module(
        gpu: &Gpu,
        module: &[u32],
        rays: &[Ray],
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Outcome<Self> {
        let bindings = [
            binding(0, Type::STORAGE_BUFFER, 1),
            binding(1, Type::STORAGE_BUFFER, 1),
            binding(2, Type::ACCELERATION_STRUCTURE_KHR, 2),
        ];
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .flags(flags);
        let layout = gpu.set_layout_from(&info)?;
        Ok(Self {
            pipeline: gpu.pipeline(module, &[layout], &PipelineOptions::default())?,
            layout,
            rays: gpu.buffer(&rays.iter().flat_map(Ray::words).collect::<Vec<_>>())?,
            results: gpu.buffer(&vec![0f32; ROW * rays.len()])?,
            count: rays.len() as u32,
        })
    }

    /// A set with the buffers, and with as many of the scenes as are given.
    pub fn set(
        &self,
        gpu: &Gpu,
        scenes: &[vk::AccelerationStructureKHR],
    ) -> Outcome<vk::DescriptorSet> {
        let set = gpu.set(self.layout)?;
        gpu.write_set(set, 0, Type::STORAGE_BUFFER, &[self.rays.whole()]);
        gpu.write_set(set, 1, Type::STORAGE_BUFFER, &[self.results.whole()]);
        if !scenes.is_empty() {
            // SAFETY: the set is idle, and the structures are live or null.
            with_write(scenes, |write| unsafe {
                gpu.device
                    .update_descriptor_sets(&[write.dst_set(set)], &[])
            });
        }
        Ok(set)
    }

    /// # Safety
    /// `commands` is being recorded, and `sets` match the layout.
    pub unsafe fn record(
        &self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        sets: &[vk::DescriptorSet],
    ) {
        // SAFETY: as this function requires.
        unsafe {
            self.pipeline.bind(&gpu.device, commands, sets);
            gpu.device
                .cmd_dispatch(commands, self.count.div_ceil(16), 1, 1);
        }
    }

    pub fn run(&self, gpu: &Gpu, set: vk::DescriptorSet) -> Outcome<Vec<Vec<f32>>> {
        // SAFETY: the buffer is being recorded, and the set has the pipeline's layout.
        gpu.execute(|commands| unsafe { self.record(gpu, commands, &[set]) })?;
        Ok(self.rows())
    }

    /// What each invocation has put out.
    pub fn rows(&self) -> Vec<Vec<f32>> {
        let results = self.results.read::<f32>();
        results
            .chunks(ROW)
            .map(|row| row[1..][..row[0] as usize].into())
            .collect()
    }
}

/// Calls `body` with a write of `scenes` to their binding.
pub fn with_write<T>(
    scenes: &[vk::AccelerationStructureKHR],
    body: impl FnOnce(vk::WriteDescriptorSet<'_>) -> T,
) -> T {
    let mut list =
        vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(scenes);
    body(
        vk::WriteDescriptorSet::default()
            .dst_binding(2)
            .descriptor_type(Type::ACCELERATION_STRUCTURE_KHR)
            .descriptor_count(scenes.len() as u32)
            .push_next(&mut list),
    )
}

pub fn trace(gpu: &Gpu, scene: &Structure, source: &str, rays: &[Ray]) -> Outcome<Vec<Vec<f32>>> {
    let tracing = Tracing::new(gpu, source, rays, Default::default())?;
    tracing.run(gpu, tracing.set(gpu, &[scene.handle; 2])?)
}

pub fn ensure_rows(rows: &[Vec<f32>], expected: &[impl AsRef<[f32]>]) -> Outcome {
    ensure_eq!(rows.len(), expected.len());
    for (number, (row, expected)) in rows.iter().zip(expected).enumerate() {
        let expected = expected.as_ref();
        let is_close = |(got, wanted): (&f32, &f32)| (got - wanted).abs() <= 1e-4;
        ensure!(
            row.len() == expected.len() && row.iter().zip(expected).all(is_close),
            "ray {number} gives {row:?}, not {expected:?}"
        );
    }
    Ok(())
}

/// Runs [`NEAREST`] for the rays at 0, 1 and so on.
pub fn ensure_nearest(gpu: &Gpu, scene: &Structure, expected: &[&[f32]]) -> Outcome {
    ensure_rows(
        &trace(gpu, scene, NEAREST, &Ray::row(expected.len() as u16))?,
        expected,
    )
}
