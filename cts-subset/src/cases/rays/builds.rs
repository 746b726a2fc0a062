//! What a build reads, and the ways to start one.

use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags, Format, Handle, IndexType};

use super::scene::{Builder, Instance, Part, at, cube, triangle};
use super::tracing::{NEAREST, Ray, ensure_nearest, ensure_rows, trace};
use crate::harness::{Case, Gpu, Outcome, Stop, ensure_eq};

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new(
            "rays.build.inactive_primitives_keep_their_indices",
            inactive,
        ),
        Case::new("rays.build.boxes_with_a_stride_and_an_offset", boxes),
        Case::new("rays.build.pointers_to_instances", pointers),
        Case::new("rays.build.empty_structures", empty),
        Case::new("rays.build.updates_in_place_and_into_another", updates),
        Case::raw("rays.build.indirect", indirect),
        Case::raw("rays.build.on_the_host", on_the_host),
    ];
    for vertices in VERTICES {
        let name = format!("rays.build.vertices.{:?}", vertices.format).to_lowercase();
        cases.push(Case::new(name, move |gpu| with_vertices(gpu, vertices)));
    }
    cases
}

/// A format, and how it stores -1, 0 and 1.
struct Vertices {
    format: Format,
    component_size: usize,
    components: usize,
    /// A format with no sign has 0 for -1.
    values: [u32; 3],
}

const fn vertices(
    format: Format,
    component_size: usize,
    components: usize,
    values: [u32; 3],
) -> Vertices {
    Vertices {
        format,
        component_size,
        components,
        values,
    }
}

const SINGLES: [u32; 3] = [0xbf80_0000, 0, 0x3f80_0000];
const HALVES: [u32; 3] = [0xbc00, 0, 0x3c00];
/// The least integer stands for -1 as the one above it does.
const SIGNED_16: [u32; 3] = [0x8000, 0, 0x7fff];
const VERTICES: &[Vertices] = &[
    vertices(Format::R32G32_SFLOAT, 4, 2, SINGLES),
    vertices(Format::R32G32B32_SFLOAT, 4, 3, SINGLES),
    vertices(Format::R32G32B32A32_SFLOAT, 4, 4, SINGLES),
    vertices(Format::R16G16_SFLOAT, 2, 2, HALVES),
    vertices(Format::R16G16B16A16_SFLOAT, 2, 4, HALVES),
    vertices(Format::R16G16_SNORM, 2, 2, SIGNED_16),
    vertices(Format::R16G16B16A16_SNORM, 2, 4, SIGNED_16),
    vertices(Format::R16G16B16A16_UNORM, 2, 4, [0, 0, 0xffff]),
    vertices(Format::R8G8B8A8_SNORM, 1, 4, [0x81, 0, 0x7f]),
    vertices(Format::R8G8_UNORM, 1, 2, [0, 0, 0xff]),
];

/// One triangle for each type of index, which its transform moves to its own ray.
fn with_vertices(gpu: &Gpu, vertices: &Vertices) -> Outcome {
    const STRIDE: usize = 20;
    let builder = Builder::new(gpu)?;
    // SAFETY: the physical device is live.
    let support = unsafe {
        gpu.instance
            .get_physical_device_format_properties(gpu.physical, vertices.format)
    };
    if !support
        .buffer_features
        .contains(vk::FormatFeatureFlags::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR)
    {
        return Err(Stop::Lacks(format!(
            "vertices of format {:?}",
            vertices.format
        )));
    }
    let [least, zero, one] = vertices.values;
    let mut bytes = [0x55; 5 * STRIDE];
    let corners = [
        [zero, zero, least, one],
        [one, zero, least, one],
        [zero, one, one, one],
    ];
    for (vertex, corner) in bytes.chunks_mut(STRIDE).skip(2).zip(corners) {
        let fields = vertex
            .chunks_mut(vertices.component_size)
            .take(vertices.components);
        for (field, value) in fields.zip(corner) {
            field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
        }
    }
    let transforms = [0.0, 1.0, 2.0].map(|x| Instance::of(0).moved(x, 5.0).transform);
    let data = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vertices.format)
        .vertex_data(at(builder.upload(&bytes)?))
        .vertex_stride(STRIDE as u64)
        .max_vertex(4)
        .transform_data(at(builder.upload(&transforms)?));
    let indices = [
        (IndexType::NONE_KHR, 0, STRIDE as u32),
        (IndexType::UINT16, builder.upload(&[9u16, 1, 2, 3])?, 2),
        (IndexType::UINT32, builder.upload(&[9u32, 9, 1, 2, 3])?, 8),
    ];
    let parts = (0..).zip(indices).map(|(number, (ty, address, offset))| {
        let mut part = Part::triangles(data.index_type(ty).index_data(at(address)), 1);
        part.range = part
            .range
            .primitive_offset(offset)
            .first_vertex(1)
            .transform_offset(48 * number);
        part
    });
    let scene = builder.scene(&parts.collect::<Vec<_>>())?;
    // A ray meets the triangle halfway between its least z and 1.
    let t = if vertices.components > 2 && least == zero {
        5.5
    } else {
        5.0
    };
    ensure_nearest(
        gpu,
        &scene,
        &[
            &[t, 0.0, 0.0, 0.0],
            &[t, 0.0, 1.0, 0.0],
            &[t, 0.0, 2.0, 0.0],
            &[],
        ],
    )
}

fn inactive(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let mut triangles = [
        triangle(0.0, 1.0),
        triangle(0.0, 2.0),
        triangle(1.0, 3.0),
        triangle(0.0, 4.0),
    ];
    triangles[0][2][0] = f32::NAN;
    // Its corners lie on a line that the first ray crosses.
    triangles[1] = [[0.25, 0.0, 2.0], [0.25, 1.0, 2.0], [0.25, 2.0, 2.0]];
    let mut boxes = [cube(2.0, 6.5), cube(3.0, 6.5)];
    boxes[0][0][0] = f32::NAN;
    let scene = builder.top(&[
        Instance::of(0),
        Instance::of(builder.build(&[builder.triangles(&triangles)?])?.address),
        Instance::of(builder.build(&[builder.boxes(&boxes)?])?.address),
    ])?;
    ensure_nearest(
        gpu,
        &scene,
        &[
            &[4.0, 1.0, 0.0, 3.0],
            &[3.0, 1.0, 0.0, 2.0],
            &[],
            &[7.0, 2.0, 0.0, 1.0],
        ],
    )
}

fn boxes(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let boxes = [0.0, 1.0, 2.0, 3.0].map(|x| cube(x, 6.5));
    let mut part = Part::boxes(builder.upload(&boxes)?, 48, 2);
    part.range.primitive_offset = 24;
    let scene = builder.scene(&[part])?;
    ensure_nearest(
        gpu,
        &scene,
        &[&[], &[7.0, 0.0, 0.0, 0.0], &[], &[7.0, 0.0, 0.0, 1.0]],
    )
}

fn pointers(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let bottom = builder.build(&[builder.triangles(&[triangle(0.0, 1.0)])?])?;
    let pointer = |x: f32| builder.upload(&Instance::of(bottom.address).moved(x, x).words());
    let pointers = [0, 0, pointer(1.0)?, pointer(0.0)?];
    let mut part = Part::instances(builder.upload(&pointers)?, true, 2);
    part.range.primitive_offset = 16;
    let scene = builder.build(&[part])?;
    ensure_nearest(
        gpu,
        &scene,
        &[&[1.0, 1.0, 0.0, 0.0], &[2.0, 0.0, 0.0, 0.0], &[]],
    )
}

fn empty(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let mut nothing = builder.triangles(&[triangle(0.0, 1.0)])?;
    nothing.range.primitive_count = 0;
    let hollow = builder.build(&[nothing])?;
    let mut no_instances = builder.instances(&[Instance::of(hollow.address)])?;
    ensure_nearest(gpu, &builder.build(&[no_instances])?, &[&[]])?;
    no_instances.range.primitive_count = 0;
    ensure_nearest(gpu, &builder.build(&[no_instances])?, &[&[]])
}

fn updates(gpu: &Gpu) -> Outcome {
    const COUNT: u16 = 50;
    let builder = Builder::new(gpu)?;
    let row = |place: fn(f32) -> f32, z| {
        (0..COUNT)
            .map(|at| triangle(place(at.into()), z))
            .collect::<Vec<_>>()
    };
    // A degenerate triangle may become a real one.
    let mut before = row(|at| at, 1.0);
    before[7] = [[0.0; 3]; 3];
    let first = builder.build_with(&[builder.triangles(&before)?], Flags::ALLOW_UPDATE)?;
    let reversed = builder.triangles(&row(|at| f32::from(COUNT - 1) - at, 2.0))?;
    let mut second = builder.plan(&[reversed], Flags::ALLOW_UPDATE)?;
    second.source = Some(first.handle);
    builder.run(&second)?;

    let mut top = builder.plan(
        &[builder.instances(&[Instance::of(first.address)])?],
        Flags::ALLOW_UPDATE,
    )?;
    builder.run(&top)?;
    ensure_nearest(
        gpu,
        &top.target,
        &[&[1.0, 0.0, 0.0, 0.0], &[1.0, 0.0, 0.0, 1.0]],
    )?;
    top.parts = vec![builder.instances(&[Instance::of(second.target.address).moved(0.0, 3.0)])?];
    top.source = Some(top.target.handle);
    builder.run(&top)?;
    let expected: Vec<_> = (0..COUNT)
        .rev()
        .map(|index| [5.0, 0.0, 0.0, index.into()])
        .collect();
    ensure_rows(
        &trace(gpu, &top.target, NEAREST, &Ray::row(COUNT))?,
        &expected,
    )
}

unsafe fn indirect(gpu: &Gpu) -> Outcome {
    gpu.require("acceleration_structure_indirect_build")?;
    let builder = Builder::new(gpu)?;
    let part = |z| builder.triangles(&[triangle(0.0, z), triangle(1.0, z)]);
    let plan = builder.plan(&[part(1.0)?, part(2.0)?], Flags::empty())?;
    // The first geometry has only its second triangle. The ranges are five words apart.
    let ranges = builder.upload(&[1u32, 0, 3, 0, 99, 2, 0, 0, 0])?;
    // SAFETY: the buffer is being recorded, and there is a count and a range for each geometry.
    gpu.execute(|commands| unsafe {
        plan.with_info(|info, _| {
            let api = &builder.api;
            api.cmd_build_acceleration_structures_indirect(
                commands,
                &[info],
                &[ranges],
                &[20],
                &[&[2, 2]],
            )
        })
    })?;
    let scene = builder.top(&[Instance::of(plan.target.address)])?;
    ensure_nearest(gpu, &scene, &[&[2.0, 0.0, 1.0, 0.0], &[1.0, 0.0, 0.0, 0.0]])
}

unsafe fn on_the_host(gpu: &Gpu) -> Outcome {
    gpu.require("acceleration_structure_host_commands")?;
    let builder = Builder::new(gpu)?;
    let deferred = ash::khr::deferred_host_operations::Device::new(&gpu.instance, &gpu.device);
    let mut scratch = vec![0u64; 1 << 12];
    let scratch = scratch.as_mut_ptr() as u64;
    // SAFETY: the geometry and the scratch memory outlive the builds, and the operation is done
    // before it is destroyed.
    let build = |part: Part| unsafe {
        let mut plan = builder.plan(&[part], Flags::empty())?;
        plan.scratch = scratch;
        let operation = deferred.create_deferred_operation(None)?;
        let api = &builder.api;
        match plan.with_info(|info, ranges| {
            api.build_acceleration_structures(operation, &[info], &[ranges])
        }) {
            Err(vk::Result::OPERATION_DEFERRED_KHR) => {
                deferred.deferred_operation_join(operation)?
            }
            other => ensure_eq!(other, Err(vk::Result::OPERATION_NOT_DEFERRED_KHR)),
        }
        deferred.get_deferred_operation_result(operation)?;
        deferred.destroy_deferred_operation(operation, None);
        Outcome::Ok(plan.target)
    };
    let triangles = [triangle(1.0, 3.0)];
    let bottom = build(Part::plain_triangles(triangles.as_ptr() as u64, 1))?;
    let instance = Instance::of(bottom.handle.as_raw()).words();
    let scene = build(Part::instances(instance.as_ptr() as u64, false, 1))?;
    ensure_nearest(gpu, &scene, &[&[], &[3.0, 0.0, 0.0, 0.0]])
}
