//! Compares what a shader declares and uses with what a device has enabled.
//!
//! One cause gives one finding. The narrowest need is judged first: a rule, then a capability, and
//! then the extension that brings the capability.

use hornito_base::options::Kind;
use hornito_checker::finding::{Finding, Site};
use hornito_spirv::{Instruction, Module, Op};
use rspirv::dr::Operand;
use rspirv::spirv::Capability;
use rustc_hash::FxHashSet;

use super::uses::{Thing, Uses};
use super::{Condition, Target, matrices, sites, tables, unmet};

/// Showing a line takes a pass over the module, and a module may have any number of needs.
const MOST_FINDINGS: usize = 100;

struct Judge<'a> {
    module: &'a Module,
    uses: Option<&'a Uses<'a>>,
    target: &'a dyn Target,
    findings: Vec<Finding>,
    /// The conditions that findings have named.
    named: FxHashSet<Condition>,
    /// The capabilities that are declared and not allowed.
    refused: FxHashSet<Capability>,
}

pub(super) fn judge(module: &Module, uses: Option<&Uses<'_>>, target: &dyn Target) -> Vec<Finding> {
    let mut judge = Judge {
        module,
        uses,
        target,
        findings: Vec::new(),
        named: FxHashSet::default(),
        refused: FxHashSet::default(),
    };
    let declarations = |op| module.globals().filter(move |it| it.op == op);
    judge.version();
    judge.rules();
    declarations(Op::Capability).for_each(|it| judge.capability(it));
    declarations(Op::Extension).for_each(|it| judge.extension(it));
    judge.matrices();
    judge.findings
}

/// Whether [`Uses`] finds every use of a capability, so that finding none means that there is none.
fn is_traced(capability: Capability) -> bool {
    use Capability::*;
    !matches!(
        capability,
        VariablePointers
            | VariablePointersStorageBuffer
            | VulkanMemoryModelDeviceScope
            | FloatControls2
            | UntypedPointersKHR
            | Linkage
            | CooperativeMatrixConversionsNV
    )
}

impl Judge<'_> {
    fn add(&mut self, message: String, instruction: u32, action: &str) {
        if self.findings.len() < MOST_FINDINGS {
            self.add_at(message, sites::at(self.module, instruction, action));
        }
    }

    fn add_at(&mut self, message: String, site: Site) {
        let finding = sites::finding(self.module, Kind::Feature, message, vec![site]);
        self.findings.push(finding);
    }

    fn first_use(&self, capability: Capability) -> Option<u32> {
        self.uses?.witness(&Thing::Capability(capability))
    }

    fn version(&mut self) {
        let minor = self.module.minor_version();
        if let Some(needs) = unmet(self.target, tables::of_version(minor)) {
            let site = Site {
                instruction: "the module's header".into(),
                action: "declared here".into(),
                ..Site::default()
            };
            self.add_at(format!("SPIR-V 1.{minor} {needs}"), site);
        }
    }

    fn rules(&mut self) {
        for (thing, instruction) in self.uses.map(Uses::all).unwrap_or_default() {
            if let Thing::Rule(rule) = thing
                && let Some(needs) = unmet(self.target, &rule.any_of)
            {
                self.named.extend(&rule.any_of);
                let message = format!("{} {needs}", rule.what);
                self.add(message, instruction, "first used here");
            }
        }
    }

    fn capability(&mut self, declaration: Instruction<'_>) {
        let number = declaration.operand(0);
        let Some(capability) = Capability::from_u32(number) else {
            let message = format!("the device does not offer the unknown capability {number}");
            return self.add(message, declaration.number, "declared here");
        };
        let any_of = tables::of_capability(capability);
        let Some(needs) = unmet(self.target, any_of) else {
            return;
        };
        if !self.refused.insert(capability) || any_of.iter().any(|it| self.named.contains(it)) {
            return;
        }
        let what = format!("the capability {capability:?}");
        let message = if any_of.is_empty() {
            format!("the device does not offer {what}")
        } else {
            format!("{what} {needs}")
        };
        match self.first_use(capability) {
            Some(instruction) => self.add(message, instruction, "first used here"),
            None if self.uses.is_some() && is_traced(capability) => {
                let message = format!("{message}; the shader declares it, but never uses it");
                self.add(message, declaration.number, "declared here");
            }
            None => self.add(message, declaration.number, "declared here"),
        }
    }

    fn extension(&mut self, declaration: Instruction<'_>) {
        if self.findings.len() >= MOST_FINDINGS {
            return;
        }
        let name = declaration.string(0);
        let any_of = tables::of_extension(&name);
        let Some(needs) = unmet(self.target, any_of) else {
            return;
        };
        let is_brought = |capability: &Capability| {
            let extensions = Operand::Capability(*capability).required_extensions();
            extensions.contains(&name.as_str())
        };
        if self.refused.iter().any(is_brought) {
            return;
        }
        let what = format!("the SPIR-V extension {name}");
        let message = if any_of.is_empty() {
            format!("the device does not offer {what}")
        } else {
            format!("{what} {needs}")
        };
        let capabilities = self.uses.iter().flat_map(|uses| uses.capabilities());
        let uses = capabilities.filter(|it| is_brought(it));
        match uses.filter_map(|it| self.first_use(it)).min() {
            Some(instruction) => self.add(message, instruction, "first used here"),
            None => self.add(message, declaration.number, "declared here"),
        }
    }

    /// A product says more than the types of its operands, so those are judged only if no product
    /// is at fault.
    fn matrices(&mut self) {
        let is_allowed = !self.refused.contains(&Capability::CooperativeMatrixKHR);
        let Some(uses) = self.uses.filter(|_| is_allowed) else {
            return;
        };
        let Some(offered) = self.target.matrix_products() else {
            return;
        };
        let offer = matrices::Offer::new(uses, offered, self.target);
        let earlier = self.findings.len();
        for fault_of in [matrices::fault_of_product, matrices::fault_of_type] {
            for (thing, instruction) in uses.all() {
                if let Some(message) = fault_of(uses, thing, &offer) {
                    self.add(message, instruction, "first used here");
                }
            }
            if self.findings.len() > earlier {
                return;
            }
        }
    }
}
