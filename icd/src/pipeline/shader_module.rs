//! Shader modules.

use std::sync::Arc;

use ash::vk;
use hornito_runtime::{Module, Shader, ShaderOptions};

use crate::abi::{Allocator, New, Valid, field, object};
use crate::device::Device;
use crate::error::{Error, Result};

pub(crate) struct ShaderModule(Arc<Module>);

object!(ShaderModule, vk::ShaderModule);

fn parse(info: &Valid<vk::ShaderModuleCreateInfo>) -> Result<Arc<Module>> {
    Ok(Arc::new(Module::parse(field!(info.p_code[code_size] as bytes))?))
}

/// The shader of a stage, whose code is in a module or in the stage's own chain.
pub(super) fn shader(stage: &Valid<vk::PipelineShaderStageCreateInfo>, options: ShaderOptions) -> Result<Shader> {
    let module = field!(stage.module);
    if let (None, Some(code)) = (module.optional(), stage.next()) {
        return Ok(Shader::new(parse(code)?, options)?);
    }
    let module = module.get()?;
    Shader::new(module.0.clone(), options).map_err(|error| Error::from(error).about(module))
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::ShaderModuleCreateInfo>,
    allocator: Allocator,
    module: New<ShaderModule>,
) -> Result {
    module.create(allocator, ShaderModule(parse(info)?))
}
