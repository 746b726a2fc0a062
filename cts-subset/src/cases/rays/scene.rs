//! Makes acceleration structures that last until the end of a case.

use ash::khr::acceleration_structure::Device as Commands;
use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags};
use bytemuck::Pod;

use crate::harness::{Buffer, Gpu, Outcome};

pub type Triangle = [[f32; 3]; 3];
/// The low corner and the high one.
pub type Aabb = [[f32; 3]; 2];
pub type Transform = [[f32; 4]; 3];

pub const IDENTITY: Transform = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
];

/// A triangle at depth `z` whose right angle is at `(x, 0)`. A ray along +z sees its back.
pub fn triangle(x: f32, z: f32) -> Triangle {
    [[x, 0.0, z], [x + 1.0, 0.0, z], [x, 1.0, z]]
}

/// A unit cube from `(x, 0, z)` on.
pub fn cube(x: f32, z: f32) -> Aabb {
    [[x, 0.0, z], [x + 1.0, 1.0, z + 1.0]]
}

pub fn at(address: u64) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR {
        device_address: address,
    }
}

/// A `VkAccelerationStructureInstanceKHR`.
#[derive(Clone, Copy)]
pub struct Instance {
    pub transform: Transform,
    pub custom_index: u32,
    pub mask: u8,
    pub record_offset: u32,
    pub flags: vk::GeometryInstanceFlagsKHR,
    pub reference: u64,
}

impl Instance {
    pub fn of(reference: u64) -> Self {
        Self {
            transform: IDENTITY,
            custom_index: 0,
            mask: 0xff,
            record_offset: 0,
            flags: vk::GeometryInstanceFlagsKHR::empty(),
            reference,
        }
    }

    pub fn moved(mut self, x: f32, z: f32) -> Self {
        self.transform[0][3] += x;
        self.transform[2][3] += z;
        self
    }

    pub fn words(&self) -> Vec<u32> {
        let packed = [
            self.custom_index | u32::from(self.mask) << 24,
            self.record_offset | self.flags.as_raw() << 24,
            self.reference as u32,
            (self.reference >> 32) as u32,
        ];
        [bytemuck::cast_slice(&self.transform), &packed[..]].concat()
    }
}

/// A geometry with its range.
#[derive(Clone, Copy)]
pub struct Part {
    pub geometry: vk::AccelerationStructureGeometryKHR<'static>,
    pub range: vk::AccelerationStructureBuildRangeInfoKHR,
}

impl Part {
    fn new(
        ty: vk::GeometryTypeKHR,
        data: vk::AccelerationStructureGeometryDataKHR<'static>,
        count: usize,
    ) -> Self {
        Self {
            geometry: vk::AccelerationStructureGeometryKHR::default()
                .geometry_type(ty)
                .geometry(data)
                .flags(vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION),
            range: vk::AccelerationStructureBuildRangeInfoKHR::default()
                .primitive_count(count as u32),
        }
    }

    pub fn triangles(
        triangles: vk::AccelerationStructureGeometryTrianglesDataKHR<'static>,
        count: usize,
    ) -> Self {
        let data = vk::AccelerationStructureGeometryDataKHR { triangles };
        Self::new(vk::GeometryTypeKHR::TRIANGLES, data, count)
    }

    /// So many of [`Triangle`] at `address`.
    pub fn plain_triangles(address: u64, count: usize) -> Self {
        let data = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(at(address))
            .vertex_stride(12)
            .max_vertex(3 * count as u32 - 1)
            .index_type(vk::IndexType::NONE_KHR);
        Self::triangles(data, count)
    }

    pub fn boxes(address: u64, stride: u64, count: usize) -> Self {
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
            .data(at(address))
            .stride(stride);
        Self::new(
            vk::GeometryTypeKHR::AABBS,
            vk::AccelerationStructureGeometryDataKHR { aabbs },
            count,
        )
    }

    pub fn instances(address: u64, are_pointers: bool, count: usize) -> Self {
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(at(address))
            .array_of_pointers(are_pointers);
        let data = vk::AccelerationStructureGeometryDataKHR { instances };
        Self::new(vk::GeometryTypeKHR::INSTANCES, data, count)
    }

    pub fn opaque(mut self) -> Self {
        self.geometry.flags |= vk::GeometryFlagsKHR::OPAQUE;
        self
    }
}

pub struct Structure {
    pub handle: vk::AccelerationStructureKHR,
    pub address: u64,
    pub buffer: Buffer,
}

/// A build that has its memory.
pub struct Plan {
    pub target: Structure,
    pub scratch: u64,
    pub flags: Flags,
    pub parts: Vec<Part>,
    /// Makes it an update.
    pub source: Option<vk::AccelerationStructureKHR>,
}

fn level(parts: &[Part]) -> vk::AccelerationStructureTypeKHR {
    match parts.first().map(|part| part.geometry.geometry_type) {
        Some(vk::GeometryTypeKHR::INSTANCES) => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
        _ => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
    }
}

impl Plan {
    /// Calls `body` with the arguments of a command that builds it.
    pub fn with_info<T>(
        &self,
        body: impl FnOnce(
            vk::AccelerationStructureBuildGeometryInfoKHR<'_>,
            &[vk::AccelerationStructureBuildRangeInfoKHR],
        ) -> T,
    ) -> T {
        use vk::BuildAccelerationStructureModeKHR as Mode;
        let geometries: Vec<_> = self.parts.iter().map(|part| &part.geometry).collect();
        let ranges: Vec<_> = self.parts.iter().map(|part| part.range).collect();
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level(&self.parts))
            .flags(self.flags)
            .mode(self.source.map_or(Mode::BUILD, |_| Mode::UPDATE))
            .src_acceleration_structure(self.source.unwrap_or_default())
            .dst_acceleration_structure(self.target.handle)
            .geometries_ptrs(&geometries)
            .scratch_data(vk::DeviceOrHostAddressKHR {
                device_address: self.scratch,
            });
        body(info, &ranges)
    }
}

pub struct Builder<'a> {
    pub gpu: &'a Gpu,
    pub api: Commands,
}

impl<'a> Builder<'a> {
    pub fn new(gpu: &'a Gpu) -> Outcome<Self> {
        gpu.require("ray_query")?;
        let api = Commands::new(&gpu.instance, &gpu.device);
        Ok(Self { gpu, api })
    }

    /// The address of a new buffer with `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Outcome<u64> {
        Ok(self.gpu.buffer(data)?.address)
    }

    /// The address of `size` bytes that are aligned for any use.
    pub fn room(&self, size: u64) -> Outcome<u64> {
        Ok(self
            .upload(&vec![0u8; size as usize + 256])?
            .next_multiple_of(256))
    }

    pub fn triangles(&self, triangles: &[Triangle]) -> Outcome<Part> {
        Ok(Part::plain_triangles(
            self.upload(triangles)?,
            triangles.len(),
        ))
    }

    pub fn boxes(&self, boxes: &[Aabb]) -> Outcome<Part> {
        Ok(Part::boxes(self.upload(boxes)?, 24, boxes.len()))
    }

    pub fn instances(&self, instances: &[Instance]) -> Outcome<Part> {
        let words: Vec<u32> = instances.iter().flat_map(Instance::words).collect();
        Ok(Part::instances(
            self.upload(&words)?,
            false,
            instances.len(),
        ))
    }

    /// A structure in the whole of a new buffer, which the case must destroy itself.
    pub fn unowned(&self, ty: vk::AccelerationStructureTypeKHR, size: u64) -> Outcome<Structure> {
        let buffer = self.gpu.buffer(&vec![0u8; size as usize])?;
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer.handle)
            .size(size)
            .ty(ty);
        // SAFETY: the buffer has memory and the usage, and outlasts the structure.
        unsafe {
            let handle = self.api.create_acceleration_structure(&info, None)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default()
                .acceleration_structure(handle);
            let address = self.api.get_acceleration_structure_device_address(&info);
            Ok(Structure {
                handle,
                address,
                buffer,
            })
        }
    }

    pub fn structure(&self, ty: vk::AccelerationStructureTypeKHR, size: u64) -> Outcome<Structure> {
        let structure = self.unowned(ty, size)?;
        let destroy = self.api.fp().destroy_acceleration_structure_khr;
        // SAFETY: that is its command, and nothing else destroys it.
        unsafe { self.gpu.own_by_command(structure.handle, destroy) };
        Ok(structure)
    }

    pub fn plan(&self, parts: &[Part], flags: Flags) -> Outcome<Plan> {
        let geometries: Vec<_> = parts.iter().map(|part| part.geometry).collect();
        let counts: Vec<_> = parts
            .iter()
            .map(|part| part.range.primitive_count)
            .collect();
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level(parts))
            .flags(flags)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let by = vk::AccelerationStructureBuildTypeKHR::HOST_OR_DEVICE;
        // SAFETY: there is a count for each geometry.
        unsafe {
            self.api
                .get_acceleration_structure_build_sizes(by, &info, &counts, &mut sizes)
        };
        Ok(Plan {
            target: self.structure(level(parts), sizes.acceleration_structure_size)?,
            scratch: self.room(sizes.build_scratch_size.max(sizes.update_scratch_size))?,
            flags,
            parts: parts.into(),
            source: None,
        })
    }

    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn record(&self, commands: vk::CommandBuffer, plan: &Plan) {
        // SAFETY: there is a range for each geometry, and the plan's memory outlasts the commands.
        plan.with_info(|info, ranges| unsafe {
            self.api
                .cmd_build_acceleration_structures(commands, &[info], &[ranges])
        })
    }

    pub fn run(&self, plan: &Plan) -> Outcome {
        // SAFETY: the buffer is being recorded.
        self.gpu
            .execute(|commands| unsafe { self.record(commands, plan) })
    }

    pub fn build_with(&self, parts: &[Part], flags: Flags) -> Outcome<Structure> {
        let plan = self.plan(parts, flags)?;
        self.run(&plan)?;
        Ok(plan.target)
    }

    pub fn build(&self, parts: &[Part]) -> Outcome<Structure> {
        self.build_with(parts, Flags::empty())
    }

    pub fn top(&self, instances: &[Instance]) -> Outcome<Structure> {
        self.build(&[self.instances(instances)?])
    }

    /// A top-level structure with one plain instance of `parts`.
    pub fn scene(&self, parts: &[Part]) -> Outcome<Structure> {
        self.top(&[Instance::of(self.build(parts)?.address)])
    }
}
