//! Shader objects. One for compute is a pipeline whose layout came with it.

use hornito_registry::vk::{self, ShaderCreateFlagsEXT as Flags};

use super::Pipeline;
use super::binary::Contents;
use super::layout::PipelineLayout;
use super::shader_module::ShaderModule;
use super::stage::{Choices, Subgroups};
use crate::abi::{
    Allocator, Blob, BlobSize, Count, HandleOf, Kind, NewArray, Object, Owned, Shared, Tags, Valid,
};
use crate::error::{Result, refusal};
use crate::host;
use crate::objects::descriptor::stored::Mapping;
use crate::objects::device::Device;

pub(crate) struct ShaderObject {
    pub(crate) pipeline: Shared<Pipeline>,
    /// What its binary holds besides the module.
    choices: Choices,
}

impl Kind for ShaderObject {
    type Handle = vk::ShaderEXT;

    /// The settings choose a pipeline by its name, and findings give it.
    fn borrowed_tags(&self) -> Option<&Tags> {
        Some(self.pipeline.tags())
    }
}

impl HandleOf for vk::ShaderEXT {
    type Object = ShaderObject;
}

fn contents<'a>(device: &Device, info: &'a Valid<vk::ShaderCreateInfoEXT>) -> Result<Contents<'a>> {
    let code = info.p_code()?;
    match info.code_type {
        vk::ShaderCodeTypeEXT::BINARY => return Contents::decode(code),
        vk::ShaderCodeTypeEXT::SPIRV => {}
        other => return Err(refusal!("the type of code {other:?} is not known")),
    }
    let subgroups = Subgroups {
        required_size: Subgroups::size_required_by(info),
        may_vary: info.flags.contains(Flags::ALLOW_VARYING_SUBGROUP_SIZE),
        are_full: info.flags.contains(Flags::REQUIRE_FULL_SUBGROUPS),
    };
    let uses_heaps = info
        .flags
        .contains(vk::SHADER_CREATE_DESCRIPTOR_HEAP_BIT_EXT);
    let mappings = uses_heaps.then(|| Mapping::all_of(device, COMMAND, info));
    let constants = info.p_specialization_info();
    let choices = Choices::new(info.p_name(), constants, subgroups, mappings.transpose()?)?;
    Ok(Contents { choices, code })
}

impl ShaderObject {
    fn new(device: &Device, info: &Valid<vk::ShaderCreateInfoEXT>) -> Result<Self> {
        if info.stage != vk::ShaderStageFlags::COMPUTE {
            return Err(refusal!(
                "Hornito is compute-only, and cannot make a shader for the stage {:?}",
                info.stage
            ));
        }
        let Contents { choices, code } = contents(device, info)?;
        if let Some(audit) = device.audit() {
            audit.subgroups(COMMAND, choices.subgroups);
        }
        let ranges = info.p_push_constant_ranges()?;
        let layout = PipelineLayout::new(device, COMMAND, info.p_set_layouts()?, ranges)?;
        let judged = ShaderModule::new(code)?.shader(device, &choices)?;
        let pipeline = match &choices.heap_mappings {
            Some(mappings) => Pipeline::map(device, judged, mappings)?,
            None => Pipeline::link(device, judged, &layout)?,
        };
        Ok(Self {
            pipeline: Object::without_handle(pipeline),
            choices,
        })
    }
}

const COMMAND: &str = "vkCreateShadersEXT";

/// Stops at the first shader that fails, so the app finds that by the first null handle.
pub(crate) fn create(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::ShaderCreateInfoEXT>],
    allocator: Allocator,
    NewArray(handles): NewArray<vk::ShaderEXT>,
) -> Result {
    for (info, handle) in infos.iter().zip(handles) {
        *handle = Owned::new(allocator, ShaderObject::new(device, info)?)?.into_handle();
    }
    Ok(())
}

pub(crate) fn get_binary(
    _: &Device,
    shader: &ShaderObject,
    _: BlobSize,
    data: Blob,
) -> Result<vk::Result> {
    let module = shader.pipeline.shader().module();
    host::memory::expect(module.size())?;
    let contents = Contents {
        choices: shader.choices.clone(),
        code: &module.to_bytes(),
    };
    Ok(data.set(&contents.encode()?))
}
