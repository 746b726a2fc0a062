//! Defects in ray queries, and in the builds of their acceleration structures.

use ash::vk::{
    self, AccessFlags2 as Access, BuildAccelerationStructureFlagsKHR as Flags,
    PipelineStageFlags2 as Stage,
};

use super::shaders::wgsl::{WGPU, naga_module, with_naga};
use super::twins::expect_silence;
use super::{BarrierScope, pair, scope};
use crate::cases::rays::scene::{Builder, Instance, Part, Plan, Structure, cube, triangle};
use crate::cases::rays::tracing::{NEAREST, Ray, Tracing, ensure_rows, trace};
use crate::harness::{Case, Gpu, Outcome, barrier};

/// A shader with different text in place of its `@`. Its ray meets a triangle, and then a box.
struct Forms {
    name: &'static str,
    source: &'static str,
    defective: &'static str,
    corrected: &'static str,
}

const WITH_RAY: &str = "@; START(q); rayQueryProceedEXT(q);";
const AT_TRIANGLE: &str = "ray.t_max = 2; START(q); rayQueryProceedEXT(q); @;";
const AT_BOX: &str = "ray.t_min = 2; START(q); rayQueryProceedEXT(q); @;";

#[rustfmt::skip]
const SHADERS: &[Forms] = &[
    Forms { name: "undefined_operation.ray_direction", source: WITH_RAY,
        defective: "ray.direction.y /= ray.t_min", corrected: "ray.direction.y /= ray.t_max" },
    Forms { name: "undefined_operation.ray_range", source: WITH_RAY,
        defective: "ray.t_min = 101", corrected: "ray.t_min = 100" },
    Forms { name: "undefined_operation.ray_flags", source: WITH_RAY,
        defective: "ray.flags |= 0x30", corrected: "ray.flags |= 0x15" },
    Forms { name: "uninitialized.ray_origin", source: "vec3 origin; @; ray.origin = origin; START(q); put(float(rayQueryProceedEXT(q)));",
        defective: "origin.xy = vec2(0)", corrected: "origin = vec3(0)" },
    Forms { name: "uninitialized.ray_query", source: "if (@) START(q); put(float(rayQueryProceedEXT(q)));",
        defective: "ray.mask == 0", corrected: "ray.mask != 0" },
    Forms { name: "out_of_bounds.ray_query_index", source: "rayQueryEXT two[2]; START(two[ray.flags + @]);",
        defective: "2", corrected: "1" },
    Forms { name: "undefined_operation.ray_finished", source: "START(q); while (rayQueryProceedEXT(q)) {} @;",
        defective: "rayQueryProceedEXT(q)", corrected: "START(q); rayQueryProceedEXT(q)" },
    Forms { name: "undefined_operation.ray_nothing_committed", source: AT_TRIANGLE,
        defective: "put(rayQueryGetIntersectionPrimitiveIndexEXT(q, true))",
        corrected: "int index = rayQueryGetIntersectionPrimitiveIndexEXT(q, true);
            if (rayQueryGetIntersectionTypeEXT(q, true) != 0) put(index)" },
    Forms { name: "undefined_operation.ray_getter_of_triangle", source: AT_BOX,
        defective: "put(rayQueryGetIntersectionTEXT(q, false))", corrected: "put(rayQueryGetIntersectionTEXT(q, true))" },
    Forms { name: "undefined_operation.ray_confirmed_box", source: AT_BOX,
        defective: "rayQueryConfirmIntersectionEXT(q)", corrected: "rayQueryGenerateIntersectionEXT(q, 4)" },
    Forms { name: "undefined_operation.ray_generated_in_triangle", source: AT_TRIANGLE,
        defective: "rayQueryGenerateIntersectionEXT(q, 1)", corrected: "rayQueryConfirmIntersectionEXT(q)" },
    Forms { name: "undefined_operation.ray_generated_range", source: AT_BOX,
        defective: "rayQueryGenerateIntersectionEXT(q, 1)", corrected: "rayQueryGenerateIntersectionEXT(q, 2)" },
];

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        pair("missing_barrier.structure_to_query", |gpu, is_bad| {
            ordered(gpu, is_bad.then_some(Gap::Query))
        }),
        pair("missing_barrier.structure_to_build", |gpu, is_bad| {
            ordered(gpu, is_bad.then_some(Gap::Top))
        }),
        pair("missing_barrier.structure_inputs", |gpu, is_bad| {
            ordered(gpu, is_bad.then_some(Gap::Bottom))
        }),
        pair("missing_barrier.structure_scratch", shared_scratch),
        pair(
            "missing_barrier.structure_rebuilt_under_query",
            rebuilt_under_query,
        ),
        pair("uninitialized.structure_of_query", unbuilt_top),
        pair("uninitialized.structure_of_instance", unbuilt_bottom),
        pair("out_of_bounds.structure_max_vertex", max_vertex),
        pair("out_of_bounds.structure_inputs", |gpu, is_bad| {
            overrun(gpu, is_bad.then_some(2))
        }),
        pair(
            "out_of_bounds.structure_inputs_past_memory",
            |gpu, is_bad| overrun(gpu, is_bad.then_some(3)),
        ),
        pair("undefined_operation.structure_update", update),
        pair("undefined_operation.structure_level", wrong_level),
        pair("descriptor.structure_destroyed", destroyed),
        with_naga("wgsl.ray_query", "all", of_naga),
    ];
    cases.extend(SHADERS.iter().map(|forms| {
        pair(forms.name, move |gpu, is_bad| {
            let scene = triangle_and_box(gpu)?;
            let body = forms.source.replace(
                '@',
                if is_bad {
                    forms.defective
                } else {
                    forms.corrected
                },
            );
            let source = format!(
                "void trace() {{ rayQueryEXT q;\n{}\n}}",
                body.replace("; ", ";\n")
            );
            trace(gpu, &scene, &source, &[Ray::at(0.0)]).map(drop)
        })
    }));
    cases
}

fn triangle_and_box(gpu: &Gpu) -> Outcome<Structure> {
    let builder = Builder::new(gpu)?;
    let parts = [
        builder.triangles(&[triangle(0.0, 1.0)])?,
        builder.boxes(&[cube(0.0, 3.0)])?,
    ];
    let [near, far] = parts.map(|part| builder.build(&[part]));
    builder.top(&[Instance::of(near?.address), Instance::of(far?.address)])
}

/// Takes every candidate, and a box at t = 4. Puts `t` and the instance of the nearest hit, if any.
const WGSL: &str = "enable wgpu_ray_query;
struct Ray { origin: vec3f, t_min: f32, direction: vec3f, t_max: f32, flags: u32, mask: u32 }
@group(0) @binding(0) var<storage> rays: array<Ray>;
@group(0) @binding(1) var<storage, read_write> results: array<array<f32, 64>>;
@group(0) @binding(2) var scene: acceleration_structure;
@compute @workgroup_size(3) fn main(@builtin(local_invocation_index) lid: u32) {
    let ray = rays[lid];
    var q: ray_query;
    rayQueryInitialize(&q, scene, RayDesc(ray.flags, ray.mask, ray.t_min, ray.t_max, ray.origin, ray.direction));
    while rayQueryProceed(&q) {
        if rayQueryGetCandidateIntersection(&q).kind == RAY_QUERY_INTERSECTION_TRIANGLE {
            rayQueryConfirmIntersection(&q);
        } else {
            rayQueryGenerateIntersection(&q, 4.0);
        }
    }
    let hit = rayQueryGetCommittedIntersection(&q);
    if hit.kind == RAY_QUERY_INTERSECTION_NONE { return; }
    results[lid][0] = 2;
    results[lid][1] = hit.t;
    results[lid][2] = f32(hit.instance_index);
}";

/// naga wraps each instruction in a function, and gathers all of an intersection at once.
fn of_naga(gpu: &Gpu) -> Outcome {
    let past_the_triangle = Ray {
        t_min: 2.0,
        ..Ray::at(0.0)
    };
    let rays = [Ray::at(0.0), past_the_triangle, Ray::at(5.0)];
    expect_silence(gpu, || {
        let scene = triangle_and_box(gpu)?;
        let tracing =
            Tracing::of_module(gpu, &naga_module(WGPU, WGSL)?, &rays, Default::default())?;
        let rows = tracing.run(gpu, tracing.set(gpu, &[scene.handle; 2])?)?;
        ensure_rows(&rows, &[&[1.0, 0.0][..], &[4.0, 1.0], &[]])
    })
}

const BUILD: Stage = Stage::ACCELERATION_STRUCTURE_BUILD_KHR;
const BUILT: BarrierScope = scope(BUILD, Access::ACCELERATION_STRUCTURE_WRITE_KHR);

/// # Safety
/// `commands` is being recorded.
unsafe fn order(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    source: BarrierScope,
    target: BarrierScope,
) {
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(source.stage)
        .src_access_mask(source.access)
        .dst_stage_mask(target.stage)
        .dst_access_mask(target.access)];
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    // SAFETY: as this function requires.
    unsafe { gpu.device.cmd_pipeline_barrier2(commands, &info) };
}

/// The two builds of a scene with one triangle, and a dispatch that uses it.
struct Frame<'a> {
    builder: Builder<'a>,
    vertices: vk::Buffer,
    bottom: Plan,
    top: Plan,
    tracing: Tracing,
    set: vk::DescriptorSet,
}

impl<'a> Frame<'a> {
    fn new(gpu: &'a Gpu) -> Outcome<Self> {
        let builder = Builder::new(gpu)?;
        let vertices = gpu.buffer(&triangle(0.0, 1.0))?;
        let bottom = builder.plan(
            &[Part::plain_triangles(vertices.address, 1)],
            Flags::empty(),
        )?;
        let instances = builder.instances(&[Instance::of(bottom.target.address)])?;
        let top = builder.plan(&[instances], Flags::empty())?;
        let tracing = Tracing::new(gpu, NEAREST, &[Ray::at(0.0)], Default::default())?;
        let set = tracing.set(gpu, &[top.target.handle; 2])?;
        Ok(Self {
            builder,
            vertices: vertices.handle,
            bottom,
            top,
            tracing,
            set,
        })
    }

    fn build(&self) -> Outcome {
        self.builder.run(&self.bottom)?;
        self.builder.run(&self.top)
    }

    fn trace(&self) -> Outcome {
        self.tracing.run(self.builder.gpu, self.set).map(drop)
    }
}

/// The barrier that has the wrong kind of read.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Bottom,
    Top,
    Query,
}

/// An upload, both builds and a query, with the least barriers that Vulkan allows.
fn ordered(gpu: &Gpu, gap: Option<Gap>) -> Outcome {
    let frame = Frame::new(gpu)?;
    let (structure, shader) = (Access::ACCELERATION_STRUCTURE_READ_KHR, Access::SHADER_READ);
    let access = |at, right, wrong| if gap == Some(at) { wrong } else { right };
    // SAFETY: the buffer is being recorded, and the frame's objects outlast it.
    gpu.execute(|commands| unsafe {
        gpu.device
            .cmd_fill_buffer(commands, frame.vertices, 0, 4, 0);
        let filled = scope(Stage::CLEAR, Access::TRANSFER_WRITE);
        order(
            gpu,
            commands,
            filled,
            scope(BUILD, access(Gap::Bottom, shader, structure)),
        );
        frame.builder.record(commands, &frame.bottom);
        order(
            gpu,
            commands,
            BUILT,
            scope(BUILD, access(Gap::Top, structure, shader)),
        );
        frame.builder.record(commands, &frame.top);
        let queries = scope(Stage::COMPUTE_SHADER, access(Gap::Query, structure, shader));
        order(gpu, commands, BUILT, queries);
        frame.tracing.record(gpu, commands, &[frame.set]);
    })
}

fn shared_scratch(gpu: &Gpu, is_bad: bool) -> Outcome {
    let first = Frame::new(gpu)?;
    let mut second = Frame::new(gpu)?.bottom;
    if is_bad {
        second.scratch = first.bottom.scratch;
    }
    // SAFETY: the buffer is being recorded, and there is a list of ranges for each build.
    gpu.execute(|commands| unsafe {
        first.bottom.with_info(|one, ranges| {
            second.with_info(|other, _| {
                let api = &first.builder.api;
                api.cmd_build_acceleration_structures(commands, &[one, other], &[ranges; 2])
            })
        })
    })
}

/// The query reaches the bottom-level structure only through an instance.
fn rebuilt_under_query(gpu: &Gpu, is_bad: bool) -> Outcome {
    let frame = Frame::new(gpu)?;
    frame.build()?;
    // SAFETY: the buffer is being recorded, and the frame's objects outlast it.
    gpu.execute(|commands| unsafe {
        frame.tracing.record(gpu, commands, &[frame.set]);
        if !is_bad {
            barrier(&gpu.device, commands);
        }
        frame.builder.record(commands, &frame.bottom);
    })
}

fn unbuilt_top(gpu: &Gpu, is_bad: bool) -> Outcome {
    let frame = Frame::new(gpu)?;
    if !is_bad {
        frame.build()?;
    }
    frame.trace()
}

fn unbuilt_bottom(gpu: &Gpu, is_bad: bool) -> Outcome {
    let frame = Frame::new(gpu)?;
    if !is_bad {
        frame.builder.run(&frame.bottom)?;
    }
    frame.builder.run(&frame.top)?;
    frame.trace()
}

fn wrong_level(gpu: &Gpu, is_bad: bool) -> Outcome {
    let mut frame = Frame::new(gpu)?;
    frame.build()?;
    if is_bad {
        frame.set = frame.tracing.set(gpu, &[frame.bottom.target.handle])?;
    }
    frame.trace()
}

fn destroyed(gpu: &Gpu, is_bad: bool) -> Outcome {
    let mut frame = Frame::new(gpu)?;
    let level = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
    frame.top.target = frame.builder.unowned(level, frame.top.target.buffer.size)?;
    let handle = frame.top.target.handle;
    frame.set = frame.tracing.set(gpu, &[handle])?;
    frame.build()?;
    // SAFETY: it is called once, while the device is idle.
    let destroy = || unsafe {
        frame
            .builder
            .api
            .destroy_acceleration_structure(handle, None)
    };
    if is_bad {
        destroy();
    }
    frame.trace()?;
    if !is_bad {
        destroy();
    }
    Ok(())
}

fn max_vertex(gpu: &Gpu, is_bad: bool) -> Outcome {
    let builder = Builder::new(gpu)?;
    let address = builder.upload(&[triangle(0.0, 1.0); 2])?;
    let mut part = Part::plain_triangles(address, if is_bad { 1 } else { 2 });
    part.range.primitive_count = 2;
    builder.build(&[part]).map(drop)
}

/// Builds `count` boxes from a buffer that has one, in an allocation of 64 bytes.
fn overrun(gpu: &Gpu, count: Option<usize>) -> Outcome {
    let builder = Builder::new(gpu)?;
    let part = Part::boxes(builder.upload(&[cube(0.0, 1.0)])?, 24, count.unwrap_or(1));
    let outcome = builder.build(&[part]).map(drop);
    if count == Some(3) {
        super::commands::ensure_lost(outcome)
    } else {
        outcome
    }
}

fn update(gpu: &Gpu, is_bad: bool) -> Outcome {
    let builder = Builder::new(gpu)?;
    let mut triangles = [triangle(0.0, 1.0); 2];
    let mut plan = builder.plan(&[builder.triangles(&triangles)?], Flags::ALLOW_UPDATE)?;
    builder.run(&plan)?;
    triangles[1][0][0] = if is_bad { f32::NAN } else { -1.0 };
    plan.parts = vec![builder.triangles(&triangles)?];
    plan.source = Some(plan.target.handle);
    builder.run(&plan)
}
