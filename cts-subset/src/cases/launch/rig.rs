//! A shader that counts its dispatches, and ways to launch it.

use std::ffi::CString;

use hornito_registry::vk;

use crate::harness::{Buffer, Gpu, Kernel, Outcome, Pipeline, PipelineOptions, Stop, barrier};

/// The device's command that has this type, as in `command!(gpu, PFN_vkCmdFillMemoryKHR)`.
macro_rules! command {
    ($gpu:expr, $type:ident) => {
        // SAFETY: a command has the type that is named after it.
        $crate::cases::launch::rig::find($gpu, stringify!($type)).map(|found| unsafe {
            std::mem::transmute::<unsafe extern "system" fn(), vk::$type>(found)
        })?
    };
}
pub(crate) use command;

pub fn find(gpu: &Gpu, type_name: &str) -> Outcome<unsafe extern "system" fn()> {
    let name = type_name.trim_start_matches("PFN_");
    let text = CString::new(name).expect("an identifier has no nul");
    // SAFETY: the device is live, and the name ends in a nul.
    let found = unsafe {
        gpu.instance
            .get_device_proc_addr(gpu.device.handle(), text.as_ptr())
    };
    found.ok_or(Stop::Lacks(name.into()))
}

/// Each workgroup adds `amount` times the constant with id 0 to the counter `slot`.
const COUNTER: &str = "layout(constant_id = 0) const uint FACTOR = 1;
    layout(push_constant) uniform Pushed { uint slot; uint amount; };
    void main() { atomicAdd(dst[slot], amount * FACTOR); }";

pub const COUNTERS: usize = 8;

pub struct Rig<'a> {
    pub gpu: &'a Gpu,
    pub code: Vec<u32>,
    set_layout: vk::DescriptorSetLayout,
    set: vk::DescriptorSet,
    /// Its factor is 1.
    pub pipeline: Pipeline,
    counters: Buffer,
}

impl<'a> Rig<'a> {
    pub fn new(gpu: &'a Gpu) -> Outcome<Self> {
        Self::with_code(gpu, Kernel::glsl(1, COUNTER)?.words)
    }

    /// `code` has the push constants and the bindings of the counting shader.
    pub fn with_code(gpu: &'a Gpu, code: Vec<u32>) -> Outcome<Self> {
        let counters = gpu.buffer(&[0u32; COUNTERS])?;
        let bound = (vk::DescriptorType::STORAGE_BUFFER, counters.whole());
        let (set_layout, set) = gpu.buffer_set(&[bound; 2])?;
        Ok(Self {
            pipeline: gpu.pipeline(&code, &[set_layout], &PipelineOptions::default())?,
            gpu,
            code,
            set_layout,
            set,
            counters,
        })
    }

    pub fn counters(&self) -> Vec<u32> {
        self.counters.read()
    }

    /// Binds the pipeline and its set, and pushes the slot and the amount.
    ///
    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn bind(&self, commands: vk::CommandBuffer, slot: u32, amount: u32) {
        // SAFETY: the set and the two words fit the layout.
        unsafe {
            self.pipeline.bind(&self.gpu.device, commands, &[self.set]);
            self.pipeline
                .push(&self.gpu.device, commands, 0, &[slot, amount]);
        }
    }

    /// Adds 1 to the counter `slot`, and then waits for that.
    ///
    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn count(&self, commands: vk::CommandBuffer, slot: u32) {
        // SAFETY: all that the dispatch needs is bound before it.
        unsafe {
            self.bind(commands, slot, 1);
            self.gpu.device.cmd_dispatch(commands, 1, 1, 1);
            barrier(&self.gpu.device, commands);
        }
    }

    /// A shader object from the SPIR-V, with a `factor`.
    pub fn shader(&self, factor: u32) -> Outcome<vk::ShaderEXT> {
        let data = factor.to_ne_bytes();
        let entries = [vk::SpecializationMapEntry::default().size(data.len())];
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let info = vk::ShaderCreateInfoEXT::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .code(bytemuck::cast_slice(&self.code))
            .specialization_info(&constants);
        Ok(self.try_shader(info)??)
    }

    /// Adds the entry point and the layout to `info`, and gives the driver's answer to that.
    pub fn try_shader(
        &self,
        info: vk::ShaderCreateInfoEXT<'_>,
    ) -> Outcome<Result<vk::ShaderEXT, vk::Result>> {
        let gpu = self.gpu;
        let create = command!(gpu, PFN_vkCreateShadersEXT);
        let destroy = command!(gpu, PFN_vkDestroyShaderEXT);
        let sets = [self.set_layout];
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(gpu.properties.limits.max_push_constants_size)];
        let info = info
            .name(c"main")
            .set_layouts(&sets)
            .push_constant_ranges(&ranges);
        let mut shader = vk::ShaderEXT::null();
        // SAFETY: the structure is complete, and there is room for one handle.
        let result =
            unsafe { create(gpu.device.handle(), 1, &info, std::ptr::null(), &mut shader) };
        // SAFETY: the shader is new, or null.
        unsafe { gpu.own_by_command(shader, destroy) };
        Ok(result.result_with_success(shader))
    }
}

/// The bytes of `buffer` from `offset` on.
pub fn range_of(buffer: &Buffer, offset: u64) -> vk::DeviceAddressRangeKHR {
    vk::DeviceAddressRangeKHR {
        address: buffer.address + offset,
        size: buffer.size - offset,
    }
}

/// A command that copies `count` regions, each of which is three 64-bit numbers in `regions`.
pub fn indirect_copy(
    gpu: &Gpu,
    regions: &Buffer,
    count: u32,
) -> Outcome<impl Fn(vk::CommandBuffer) + use<>> {
    let copy = command!(gpu, PFN_vkCmdCopyMemoryIndirectKHR);
    let info = vk::CopyMemoryIndirectInfoKHR {
        copy_count: count,
        copy_address_range: vk::StridedDeviceAddressRangeKHR {
            address: regions.address,
            size: regions.size,
            stride: regions.size / u64::from(count),
        },
        ..Default::default()
    };
    // SAFETY: cases call this while they record, and the buffer lasts until they end.
    Ok(move |commands| unsafe { copy(commands, &info) })
}
