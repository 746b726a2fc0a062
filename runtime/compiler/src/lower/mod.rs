//! From a module and its specialisation to IR.
//!
//! Calls are inlined, composites are split into scalars and access chains become offsets.
//! Variables, phis and return values all become local memory, which a later pass turns into SSA
//! values.
//!
//! Each file lowers one family of instructions and lists them in its `handler` function. An
//! instruction is supported exactly if one of those knows it.
//!
//! Three short names recur: `l` is the lowering, `i` the SPIR-V instruction that is being lowered,
//! and `b` the builder of the IR.

mod address;
mod arithmetic;
mod atomic;
mod budget;
mod builtin;
mod composite;
mod control;
mod convert;
mod cooperative;
mod coverage;
mod derivative;
mod encoded;
mod glsl;
mod heap;
mod image;
mod interface;
mod matrix;
mod memory;
mod number;
mod objects;
mod observe;
mod order;
mod pointer;
mod probe;
mod ray_query;
mod specialized;
mod step;
mod subgroup;
mod survey;
#[cfg(test)]
mod tests;
pub mod trail;
mod types;
mod variables;
mod wave;
mod worst;

use hornito_base::options::ShaderOptions;
use hornito_base::{Error, Result, invalid, unsupported};
use hornito_ir as ir;
use hornito_ir::{Builder, Function, Kind, Site, SiteId, Value, Values};
use hornito_spirv::{Id, Instruction, InstructionSet, Module, Op};
use rustc_hash::FxHashMap;

pub use self::interface::Interface;
use self::objects::{Object, Objects};
pub use self::observe::{Observed, lower_observed};
use self::pointer::Provenance;
pub use self::pointer::space_of;
pub use self::specialized::Specialized;
pub use self::step::{Step, Traffic};
pub use self::types::{Layout, MatrixLayout, Placed, Shape, Types};
pub use self::wave::Wave;

/// Checks what can be checked without lowering.
pub fn interface(module: &Module, options: &ShaderOptions) -> Result<Interface> {
    Interface::new(module, options)
}

/// Fails for a type error. It also fails past a limit on its own work, unless the interface
/// [has been admitted](Interface::is_admitted).
pub fn lower(module: &Module, options: &ShaderOptions, interface: &Interface) -> Result<Function> {
    let mut lowering = Lowering::new(module, options, interface)?;
    if !interface.is_admitted {
        lowering.forecast(interface)?;
    }
    lowering.entry_point(interface)?;
    lowering.finish()
}

/// Names a site for a message, with the innermost of the calls that lead to it.
pub fn describe(module: &Module, sites: &[Site], site: SiteId) -> String {
    site.describe(sites, |instruction| module.describe(instruction))
}

/// Lowers one instruction.
type Handler = fn(&mut Lowering<'_>, Instruction<'_>) -> Result<()>;

fn handler(module: &Module, instruction: Instruction<'_>) -> Result<Handler> {
    const FAMILIES: &[fn(Op) -> Option<Handler>] = &[
        memory::handler,
        pointer::handler,
        heap::handler,
        arithmetic::handler,
        composite::handler,
        convert::handler,
        variables::handler,
        matrix::handler,
        atomic::handler,
        ray_query::handler,
        subgroup::handler,
        derivative::handler,
        image::handler,
        cooperative::handler,
    ];
    let nothing: Handler = |_, _| Ok(());
    match instruction.op {
        Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge => Ok(nothing),
        // Only the checker uses the condition, but a wrong one must be refused before any check is
        // compiled.
        Op::AssumeTrueKHR => Ok(|l, i| {
            let condition = l.scalar(i.operand(0))?;
            if l.b.ty(condition) == ir::Ty::Bool {
                Ok(())
            } else {
                Err(invalid!("the condition is not a boolean"))
            }
        }),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
            match module.instruction_set(instruction.operand(0)) {
                InstructionSet::Glsl => glsl::handler(instruction.operand(1)),
                InstructionSet::DebugPrintf => Ok(|l, i| l.print(i)),
                InstructionSet::ShaderDebugInfo | InstructionSet::NonSemantic => Ok(nothing),
                InstructionSet::Unknown => Err(unsupported!(
                    "the instruction set {:?}",
                    module.definition(instruction.operand(0))?.string(0)
                )),
            }
        }
        op => FAMILIES
            .iter()
            .find_map(|family| family(op))
            .ok_or_else(|| unsupported!("the instruction Op{op:?}")),
    }
}

/// The state of lowering one entry point. Each family's file adds its own methods.
struct Lowering<'m> {
    module: &'m Module,
    options: &'m ShaderOptions,
    b: Builder,
    types: Types,
    objects: Objects,
    heaps: heap::HeapKeys,
    /// The factors of each float product that may be fused into an addition.
    products: FxHashMap<Id, [Values; 2]>,
    matrices: cooperative::Matrices,
    /// The value that the app gave for each `SpecId`.
    specialization: FxHashMap<u32, u64>,
    /// The fast-math flags that hold for every float type, where no decoration gives others.
    fast_math: u32,
    /// The quads that an execution mode has asked for. Without them, nothing may take a derivative.
    derivative_quads: Option<ir::Quads>,
    /// Present under the worst precision.
    worst: Option<worst::Worst>,
    sites: Vec<Site>,
    /// The call that is being inlined.
    caller: Option<SiteId>,
    /// The loops around the current instruction, in all of the functions that are being inlined.
    open_loops: u64,
    /// What [`Self::spend`] has counted.
    effort: u64,
    /// See [`Interface::is_admitted`].
    is_admitted: bool,
    /// Present if the shader is observed.
    notes: Option<observe::Notes>,
}

impl<'m> Lowering<'m> {
    /// A lowering that has seen no instruction yet.
    fn empty(module: &'m Module, options: &'m ShaderOptions, interface: &Interface) -> Self {
        let worst = worst::Worst::new(module, options, interface.function);
        let context = ir::Context {
            preserve_denormals: worst.is_some(),
            subgroup_size: options.subgroup_size,
            seed: options.seed,
            coverage: options.coverage.clone(),
            ..ir::Context::default()
        };
        Self {
            module,
            options,
            b: Builder::new(context),
            types: Types::default(),
            objects: Objects::new(module.instruction_count()),
            heaps: heap::HeapKeys::new(interface),
            specialization: options.specialization.iter().copied().collect(),
            products: FxHashMap::default(),
            matrices: cooperative::Matrices::default(),
            fast_math: u32::MAX,
            derivative_quads: None,
            worst,
            sites: Vec::new(),
            caller: None,
            open_loops: 0,
            effort: 0,
            is_admitted: interface.is_admitted,
            notes: None,
        }
    }

    /// Evaluates the types and constants, and lays out the entry point's resources.
    fn new(module: &'m Module, options: &'m ShaderOptions, interface: &Interface) -> Result<Self> {
        let mut lowering = Self::empty(module, options, interface);
        lowering.find_holders(interface);
        for instruction in module.globals() {
            lowering
                .global(instruction)
                .map_err(|error| lowering.locate(error, instruction))?;
            lowering.spend(1)?;
        }
        let context = &mut lowering.b.function.context;
        match &interface.wave {
            Some(wave) => {
                context.workgroup_size = [wave.width, 1, 1];
                context.is_wave = true;
            }
            None => lowering.execution_modes(interface.function)?,
        }
        lowering.declare_resources(interface)?;
        Ok(lowering)
    }

    fn finish(mut self) -> Result<Function> {
        let module = self.module;
        let mut function = std::mem::take(&mut self.b.function);
        function.context.sites = std::mem::take(&mut self.sites).into();
        // Verifying can then use the memory that the builder's tables took.
        drop(self);
        let Err(fault) = ir::verify(&function) else {
            return Ok(function);
        };
        Err(invalid!(
            "{}, at {}",
            fault.problem,
            describe(module, &function.context.sites, fault.site)
        ))
    }

    /// Adds to an error the instruction at which it arose.
    fn locate(&self, error: Error, instruction: Instruction<'_>) -> Error {
        match error {
            Error::Invalid(problem) => {
                invalid!("{problem}, at {}", self.module.describe(instruction.number))
            }
            other => other,
        }
    }

    /// Attributes what is built from now on to `instruction`.
    fn mark(&mut self, instruction: Instruction<'_>) {
        self.b.site = SiteId(self.sites.len() as u32);
        self.sites.push(Site {
            instruction: instruction.number,
            caller: self.caller,
        });
    }

    /// An object that may be copied whole.
    fn object(&mut self, id: Id) -> Result<&Object> {
        let number = self.materialize(id)?;
        self.spend(self.objects[number].scalars.len() as u64)?;
        Ok(&self.objects[number])
    }

    /// Makes sure that `id` has an object, and gives the number of its instruction.
    fn materialize(&mut self, id: Id) -> Result<u32> {
        let number = self.module.position(id)?;
        if self.objects.get(number).is_none() {
            // These can be huge, and are often stored without being taken apart.
            let definition = self.module.definition(id)?;
            let kind = match definition.op {
                Op::ConstantNull => Kind::Const(0),
                Op::Undef => Kind::Undef,
                _ => {
                    return Err(invalid!(
                        "{} is not a value that is defined here",
                        self.module.name(id)
                    ));
                }
            };
            let tys = self.scalar_types(definition.result_type)?;
            let scalars = tys
                .into_iter()
                .map(|ty| self.b.emit(kind, ty, &[]))
                .collect();
            self.define(definition, scalars)?;
        }
        // The verifier would miss this where an earlier value happens to be reused, which depends
        // on the checks. Constants mean the same everywhere.
        let is_constant = |&value: &Value| self.b.function[value].kind.is_floating();
        let is_defined = self
            .objects
            .home(number)
            .is_some_and(|it| self.b.has_passed(it));
        if !is_defined && !self.objects[number].scalars.iter().all(is_constant) {
            return Err(invalid!(
                "{} is not defined on every path to its use",
                self.module.name(id)
            ));
        }
        Ok(number)
    }

    fn scalars(&mut self, id: Id) -> Result<Values> {
        Ok(self.object(id)?.scalars.clone())
    }

    /// The scalars of `id`, of which there must be exactly `N`.
    fn array<const N: usize>(&mut self, id: Id) -> Result<[Value; N]> {
        self.object(id)?.scalars[..]
            .try_into()
            .map_err(|_| invalid!("%{id} should have {N} components"))
    }

    fn scalar(&mut self, id: Id) -> Result<Value> {
        Ok(self.array::<1>(id)?[0])
    }

    fn constant(&mut self, id: Id) -> Result<u64> {
        let value = self.scalar(id)?;
        self.b
            .function
            .constant(value)
            .ok_or_else(|| invalid!("%{id} should be a constant"))
    }

    fn type_of(&self, id: Id) -> Result<Id> {
        match self.module.definition(id)?.result_type {
            0 => Err(invalid!("{} is not a value", self.module.name(id))),
            ty => Ok(ty),
        }
    }

    /// Makes `scalars` the result of `instruction`.
    fn define(&mut self, instruction: Instruction<'_>, scalars: Values) -> Result<()> {
        self.define_object(
            instruction,
            Object {
                scalars,
                provenance: Provenance::default(),
            },
        )
    }

    fn define_object(&mut self, instruction: Instruction<'_>, object: Object) -> Result<()> {
        if object.scalars.len() as u64 != self.types.get(instruction.result_type)?.scalars {
            return Err(invalid!("the operands do not fit the result type"));
        }
        self.objects
            .set(instruction.number, object, self.b.current());
        Ok(())
    }
}
