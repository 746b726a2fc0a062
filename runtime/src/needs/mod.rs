//! What a shader needs of a device, and the findings where a device falls short.
//!
//! A driver describes its device as [`Limits`] and as a [`Target`], in Vulkan's words. All that is
//! SPIR-V stays here. The rules are those of the specification's appendix "Vulkan Environment for
//! SPIR-V". They are about a shader's text, so code that never runs counts too.
//!
//! | Module | Job |
//! |---|---|
//! | `condition`, `tables` | What Vulkan asks for each version, capability and extension of SPIR-V. |
//! | `types` | The scalars in each type, its size, and the rules that its layout keeps. |
//! | `uses`, `rules`, `texels` | One walk over the entry point, to find what it uses and where. |
//! | `limits`, `features`, `matrices` | Compare that with the device. |
//! | `sites` | The lines that findings show. |

mod condition;
mod features;
mod limits;
mod matrices;
mod rules;
mod sites;
mod tables;
mod texels;
mod types;
mod uses;

use hornito_base::error::guard;
use hornito_base::options::ShaderOptions;
use hornito_checker::Finding;
use hornito_compiler::lower::Specialized;
use hornito_simd::FloatMode;
use hornito_spirv::Module;

pub use hornito_base::encoding::Encoding;

pub use self::condition::{Condition, Status, Target, unmet};
pub use self::limits::{Grid, Limits, past_limit};
pub use self::matrices::{Component, MatrixProduct};
pub use self::texels::{TexelAccess, TexelUse};
use self::uses::Uses;

/// What one entry point needs, under one specialisation.
pub struct Needs<'m> {
    module: &'m Module,
    /// Absent if the entry point is beyond Hornito. The module's declarations are still judged.
    uses: Option<Uses<'m>>,
}

impl<'m> Needs<'m> {
    /// Takes time linear in the module. The shader need not be one that Hornito can run.
    pub fn new(module: &'m Module, options: &ShaderOptions) -> Self {
        let _mode = FloatMode::enter(true);
        let specialized = guard(|| Specialized::new(module, options)).ok();
        Self {
            module,
            uses: specialized.map(|specialized| Uses::new(module, specialized)),
        }
    }

    /// A finding of kind `limit` for each of `limits` that the shader is past.
    pub fn past(&self, limits: &Limits) -> Vec<Finding> {
        let uses = self.uses.iter();
        uses.flat_map(|uses| limits::judge(uses, limits)).collect()
    }

    /// A finding of kind `feature` for each thing that the shader needs and `target` lacks.
    pub fn lacking(&self, target: &dyn Target) -> Vec<Finding> {
        features::judge(self.module, self.uses.as_ref(), target)
    }

    /// What the shader does with images that not every format allows.
    pub fn texel_uses(&self) -> Vec<TexelUse> {
        self.uses.as_ref().map(texels::list).unwrap_or_default()
    }
}
