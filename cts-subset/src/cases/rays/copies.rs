//! Clones, compaction and serialisation, and structures that are overwritten.

use ash::vk::{
    self, AccelerationStructureTypeKHR as Level, BuildAccelerationStructureFlagsKHR as Flags,
    CopyAccelerationStructureModeKHR as Mode, QueryType,
};

use super::scene::{Builder, Instance, Structure, at, triangle};
use super::tracing::{NEAREST, Ray, ensure_nearest, trace};
use crate::harness::{Case, Gpu, Outcome, ensure, ensure_eq, noise};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("rays.copy.clones_and_compacted_copies_stand_alone", copies),
        Case::new(
            "rays.copy.a_serialised_scene_takes_new_addresses",
            serialization,
        ),
        Case::new("rays.copy.properties_of_maintenance1", properties).newer_than_layer(),
        Case::new("rays.garbage.rays_end_in_an_overwritten_structure", garbage).invalid_usage(),
    ]
}

fn property(builder: &Builder<'_>, structure: &Structure, ty: QueryType) -> Outcome<u64> {
    let device = &builder.gpu.device;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(ty)
        .query_count(2);
    let mut value = [0u64];
    // SAFETY: the pool is new, the query is reset before it is written, and the structure is built.
    unsafe {
        let pool = builder.gpu.own(
            device.create_query_pool(&info, None)?,
            ash::Device::destroy_query_pool,
        );
        builder.gpu.execute(|commands| {
            device.cmd_reset_query_pool(commands, pool, 0, 2);
            let handles = [structure.handle];
            builder
                .api
                .cmd_write_acceleration_structures_properties(commands, &handles, ty, pool, 1);
        })?;
        device.get_query_pool_results(pool, 1, &mut value, vk::QueryResultFlags::TYPE_64)?;
    }
    Ok(value[0])
}

fn copy(builder: &Builder<'_>, source: &Structure, level: Level, mode: Mode) -> Outcome<Structure> {
    let size = match mode {
        Mode::COMPACT => property(
            builder,
            source,
            QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
        )?,
        _ => source.buffer.size,
    };
    ensure!(
        size <= source.buffer.size,
        "compaction makes the structure larger"
    );
    let target = builder.structure(level, size)?;
    let info = vk::CopyAccelerationStructureInfoKHR::default()
        .src(source.handle)
        .dst(target.handle)
        .mode(mode);
    // SAFETY: the buffer is being recorded, and the target is large enough.
    builder.gpu.execute(|commands| unsafe {
        builder.api.cmd_copy_acceleration_structure(commands, &info)
    })?;
    wipe(source);
    Ok(target)
}

fn wipe(structure: &Structure) {
    structure
        .buffer
        .write(&vec![0u8; structure.buffer.size as usize]);
}

fn row_of_triangles(builder: &Builder<'_>, z: f32) -> Outcome<Structure> {
    let triangles: Vec<_> = (0..100u8).map(|x| triangle(x.into(), z)).collect();
    builder.build_with(&[builder.triangles(&triangles)?], Flags::ALLOW_COMPACTION)
}

fn copies(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    for mode in [Mode::CLONE, Mode::COMPACT] {
        let bottom = copy(
            &builder,
            &row_of_triangles(&builder, 2.0)?,
            Level::BOTTOM_LEVEL,
            mode,
        )?;
        let instances = builder.instances(&[Instance::of(bottom.address).moved(-98.0, 0.0)])?;
        let top = builder.build_with(&[instances], Flags::ALLOW_COMPACTION)?;
        let top = copy(&builder, &top, Level::TOP_LEVEL, mode)?;
        ensure_nearest(
            gpu,
            &top,
            &[&[2.0, 0.0, 0.0, 98.0], &[2.0, 0.0, 0.0, 99.0], &[]],
        )?;
    }
    Ok(())
}

/// The serialised form is read as 64-bit numbers. These are the places of those that Vulkan fixes.
const SERIALIZED_SIZE: usize = 4;
const SIZE: usize = 5;
const ADDRESS_COUNT: usize = 6;

fn serialize(builder: &Builder<'_>, source: &Structure) -> Outcome<Vec<u64>> {
    let size = property(
        builder,
        source,
        QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR,
    )?;
    let buffer = builder
        .gpu
        .buffer(&vec![0u64; size.div_ceil(8) as usize + 32])?;
    let address = buffer.address.next_multiple_of(256);
    let info = vk::CopyAccelerationStructureToMemoryInfoKHR::default()
        .src(source.handle)
        .dst(vk::DeviceOrHostAddressKHR {
            device_address: address,
        })
        .mode(Mode::SERIALIZE);
    // SAFETY: the buffer is being recorded, and the memory is large enough.
    builder.gpu.execute(|commands| unsafe {
        builder
            .api
            .cmd_copy_acceleration_structure_to_memory(commands, &info)
    })?;
    let numbers = buffer
        .read::<u64>()
        .split_off((address - buffer.address) as usize / 8);
    ensure_eq!(numbers[SERIALIZED_SIZE], size);
    Ok(numbers)
}

fn is_compatible(builder: &Builder<'_>, serialized: &[u64]) -> bool {
    let version: [u8; 32] = bytemuck::cast([0, 1, 2, 3].map(|at| serialized[at]));
    let info = vk::AccelerationStructureVersionInfoKHR::default().version_data(&version);
    // SAFETY: the version has both of its parts.
    let answer = unsafe {
        builder
            .api
            .get_device_acceleration_structure_compatibility(&info)
    };
    answer == vk::AccelerationStructureCompatibilityKHR::COMPATIBLE
}

fn deserialize(builder: &Builder<'_>, serialized: &[u64], level: Level) -> Outcome<Structure> {
    ensure!(
        is_compatible(builder, serialized),
        "the driver disowns its data"
    );
    let target = builder.structure(level, serialized[SIZE])?;
    let buffer = builder.gpu.buffer(&vec![0u64; serialized.len() + 32])?;
    let address = buffer.address.next_multiple_of(256);
    buffer.write(
        &[
            &vec![0; (address - buffer.address) as usize / 8],
            serialized,
        ]
        .concat(),
    );
    let info = vk::CopyMemoryToAccelerationStructureInfoKHR::default()
        .src(at(address))
        .dst(target.handle)
        .mode(Mode::DESERIALIZE);
    // SAFETY: the buffer is being recorded, and the target has the size that the data asks for.
    builder.gpu.execute(|commands| unsafe {
        builder
            .api
            .cmd_copy_memory_to_acceleration_structure(commands, &info)
    })?;
    Ok(target)
}

fn serialization(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let old = [
        row_of_triangles(&builder, 2.0)?,
        row_of_triangles(&builder, 3.0)?,
    ];
    let top = builder.top(&[
        Instance::of(old[0].address).moved(1.0, 0.0),
        Instance::of(old[1].address).moved(-99.0, 0.0),
    ])?;
    let mut serialized = serialize(&builder, &top)?;
    let count = serialized[ADDRESS_COUNT] as usize;
    for bottom in &old {
        let new = deserialize(&builder, &serialize(&builder, bottom)?, Level::BOTTOM_LEVEL)?;
        for address in &mut serialized[ADDRESS_COUNT + 1..][..count] {
            if *address == bottom.address {
                *address = new.address;
            }
        }
        wipe(bottom);
    }
    let top = deserialize(&builder, &serialized, Level::TOP_LEVEL)?;
    serialized[..SERIALIZED_SIZE].fill(u64::MAX);
    ensure!(
        !is_compatible(&builder, &serialized),
        "the driver takes foreign data"
    );
    ensure_nearest(gpu, &top, &[&[3.0, 1.0, 0.0, 99.0], &[2.0, 0.0, 0.0, 0.0]])
}

fn properties(gpu: &Gpu) -> Outcome {
    gpu.require("ray_tracing_maintenance1")?;
    let builder = Builder::new(gpu)?;
    let bottom = row_of_triangles(&builder, 2.0)?;
    let top = builder.top(&[Instance::of(bottom.address); 3])?;
    for structure in [&bottom, &top] {
        let serialized = serialize(&builder, structure)?;
        let pointers = QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR;
        ensure_eq!(
            property(&builder, structure, pointers)?,
            serialized[ADDRESS_COUNT]
        );
        let size = property(
            &builder,
            structure,
            QueryType::ACCELERATION_STRUCTURE_SIZE_KHR,
        )?;
        ensure!(
            (1..=structure.buffer.size).contains(&size),
            "the size is {size}"
        );
    }
    Ok(())
}

/// The device survives, and a structure that is whole again gives its hits again.
fn garbage(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let bottom = row_of_triangles(&builder, 2.0)?;
    let top = builder.top(&[Instance::of(bottom.address); 20])?;
    let rays = Ray::row(100);
    let whole = trace(gpu, &top, NEAREST, &rays)?;
    for (structure, kept, period) in [
        (&bottom, 0, 1),
        (&bottom, 16, 1),
        (&bottom, 16, 7),
        (&top, 0, 1),
        (&top, 16, 5),
    ] {
        let words = structure.buffer.read::<u32>();
        let mut broken = words.clone();
        for (word, random) in broken
            .iter_mut()
            .zip(noise(words.len()))
            .skip(kept)
            .step_by(period)
        {
            *word = random >> (random % 32);
        }
        structure.buffer.write(&broken);
        ensure!(
            trace(gpu, &top, NEAREST, &rays)? != whole,
            "the garbage changes nothing"
        );
        structure.buffer.write(&words);
    }
    ensure_eq!(trace(gpu, &top, NEAREST, &rays)?, whole);
    Ok(())
}
