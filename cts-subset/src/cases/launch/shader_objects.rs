//! Shader objects, and their binaries.

use hornito_registry::vk;

use super::rig::{Rig, command};
use crate::harness::{Case, Gpu, Outcome, barrier, ensure_eq};

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "launch.shader_object.takes_turns_with_a_pipeline",
            take_turns,
        )
        .newer_than_layer(),
        Case::new("launch.shader_object.a_binary_keeps_its_constants", binary).newer_than_layer(),
        Case::new(
            "launch.shader_object.a_damaged_binary_is_incompatible",
            damaged_binary,
        )
        .invalid_usage(),
        Case::new("bad_input.shader_object_for_drawing", for_drawing)
            .invalid_usage()
            .with_message(&["vkCreateShadersEXT", "compute-only", "VERTEX"]),
        Case::new("bad_input.dispatch_after_unbinding_a_shader", unbound)
            .invalid_usage()
            .with_message(&["vkCmdDispatch", "no compute pipeline"]),
    ]
}

/// Adds with the pipeline to counter 0, with each of `shaders` to the next, and with the pipeline
/// again.
fn run(rig: &Rig<'_>, shaders: &[vk::ShaderEXT]) -> Outcome<Vec<u32>> {
    let device = &rig.gpu.device;
    let bind = command!(rig.gpu, PFN_vkCmdBindShadersEXT);
    // SAFETY: the buffer is being recorded, and the shaders have the pipeline's layout.
    rig.gpu.execute(|commands| unsafe {
        rig.count(commands, 0);
        for (slot, shader) in (1u32..).zip(shaders) {
            bind(commands, 1, &COMPUTE, shader);
            rig.pipeline.push(device, commands, 0, &[slot]);
            device.cmd_dispatch(commands, 1, 1, 1);
            barrier(device, commands);
        }
        rig.count(commands, 0);
    })?;
    Ok(rig.counters()[..=shaders.len()].to_vec())
}

fn take_turns(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    ensure_eq!(run(&rig, &[rig.shader(5)?, rig.shader(7)?])?, [2, 5, 7]);
    Ok(())
}

/// Its elements have the alignment that Vulkan asks of a binary.
struct Binary {
    blocks: Vec<u128>,
    size: usize,
}

impl Binary {
    fn of(gpu: &Gpu, shader: vk::ShaderEXT) -> Outcome<Self> {
        let get = command!(gpu, PFN_vkGetShaderBinaryDataEXT);
        let device = gpu.device.handle();
        let mut size = 0;
        // SAFETY: each call has as much room as its size says, or none.
        unsafe {
            get(device, shader, &mut size, std::ptr::null_mut()).result()?;
            let mut blocks = vec![0u128; size.div_ceil(16)];
            let room = blocks.as_mut_ptr().cast();
            ensure_eq!(
                get(device, shader, &mut (size - 1), room),
                vk::Result::INCOMPLETE
            );
            get(device, shader, &mut size, room).result()?;
            Ok(Self { blocks, size })
        }
    }

    fn info(&self) -> vk::ShaderCreateInfoEXT<'_> {
        vk::ShaderCreateInfoEXT::default()
            .stage(COMPUTE)
            .code_type(vk::ShaderCodeTypeEXT::BINARY)
            .code(&bytemuck::cast_slice(&self.blocks)[..self.size])
    }
}

fn binary(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let binary = Binary::of(gpu, rig.shader(9)?)?;
    ensure_eq!(run(&rig, &[rig.try_shader(binary.info())??])?, [2, 9]);
    Ok(())
}

fn damaged_binary(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let mut binary = Binary::of(gpu, rig.shader(9)?)?;
    binary.blocks[binary.size / 32] ^= 1;
    let incompatible = vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT;
    ensure_eq!(rig.try_shader(binary.info())?, Err(incompatible));
    Ok(())
}

fn for_drawing(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let info = vk::ShaderCreateInfoEXT::default()
        .stage(vk::ShaderStageFlags::VERTEX)
        .code_type(vk::ShaderCodeTypeEXT::SPIRV)
        .code(bytemuck::cast_slice(&rig.code));
    ensure_eq!(rig.try_shader(info)?, Err(vk::Result::ERROR_UNKNOWN));
    Ok(())
}

fn unbound(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let bind = command!(gpu, PFN_vkCmdBindShadersEXT);
    // SAFETY: the buffer is being recorded, and is never submitted.
    let recorded = gpu.record(|commands| unsafe {
        rig.bind(commands, 0, 1);
        bind(commands, 1, &COMPUTE, std::ptr::null());
        gpu.device.cmd_dispatch(commands, 1, 1, 1);
    });
    ensure_eq!(recorded.is_err(), true);
    Ok(())
}
