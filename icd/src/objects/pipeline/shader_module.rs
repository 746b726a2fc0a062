//! Shader modules.

use std::sync::Arc;

use ash::vk;
use hornito_runtime::limits::MODULE_BYTES;
use hornito_runtime::{Module, Shader};
use hornito_tools::line_marks;
use hornito_tools::modules;
use hornito_tools::settings::Settings;

use super::stage::Choices;
use crate::abi::{Allocator, New, Valid, object};
use crate::error::{Error, Result};
use crate::host;
use crate::objects::audit::PipelineNotes;
use crate::objects::device::Device;

/// The bytes that the runtime allocates for each byte of code, to parse it or to lower an entry
/// point. Inlining can take more, which comes out of the driver's reserve.
const EXPANSION: usize = 16;

pub(crate) struct ShaderModule {
    module: Arc<Module>,
    code_size: usize,
}

object!(ShaderModule, vk::ShaderModule);

impl ShaderModule {
    pub(super) fn new(code: &[u8]) -> Result<Self> {
        expect_work(code.len())?;
        Ok(Self {
            module: Arc::new(line_marks::resolve(Module::parse(code)?)?),
            code_size: code.len(),
        })
    }

    pub(super) fn shader(&self, device: &Device, choices: &Choices) -> Result<Judged> {
        let options = choices.options(device, &self.module)?;
        expect_work(self.code_size)?;
        modules::save(Settings::get(), &self.module);
        let mut made = Shader::new(self.module.clone(), options.clone()).map_err(Error::from);
        let notes = device
            .audit()
            .map(|audit| audit.shader(choices.subgroups, &self.module, &options, &mut made));
        Ok(Judged {
            shader: made?,
            notes: notes.unwrap_or_default(),
        })
    }
}

/// A shader that has been compared with the device, if that is asked for.
pub(super) struct Judged {
    pub(super) shader: Shader,
    pub(super) notes: PipelineNotes,
}

fn expect_work(code_size: usize) -> Result {
    // Larger code is refused unread.
    if code_size as u64 > MODULE_BYTES {
        Ok(())
    } else {
        host::memory::expect(code_size * EXPANSION)
    }
}

/// The shader of a stage, whose code is in a module or in the stage's own chain.
pub(super) fn shader(
    device: &Device,
    stage: &Valid<vk::PipelineShaderStageCreateInfo>,
    choices: &Choices,
) -> Result<Judged> {
    let module = stage.module();
    if module.optional().is_none()
        && let Some(code) = stage.next::<vk::ShaderModuleCreateInfo>()
    {
        return ShaderModule::new(code.p_code()?)?.shader(device, choices);
    }
    let module = module.get()?;
    module
        .shader(device, choices)
        .map_err(|error| error.about(module))
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::ShaderModuleCreateInfo>,
    allocator: Allocator,
    module: New<ShaderModule>,
) -> Result {
    module.create(allocator, ShaderModule::new(info.p_code()?)?)
}
