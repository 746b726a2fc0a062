//! An entry point with its specialisation.
//!
//! Creating a shader lowers it and holds it to the limits, which is all that can refuse it. The
//! rest of compiling takes far longer, and waits for its first dispatch.

mod admission;
mod excerpt;
mod listing;
mod shelf;

use std::sync::Arc;

use hornito_base::error::guard;
use hornito_base::options::{Checks, Detail, Engine, Kind, PushWords, ShaderOptions};
use hornito_base::{Binding, Error, Result, limits, unsupported};
use hornito_compiler::lower::{self, Interface};
use hornito_compiler::passes;
use hornito_engine::{Launch, Program, Traits};
use hornito_ir::Function;
use hornito_memory::Resources;
use hornito_memory::image::{Style, spell_out};
use hornito_simd::{FloatMode, Isa};
use hornito_spirv::Module;
use once_cell::sync::OnceCell;

use self::excerpt::Excerpts;
pub use self::excerpt::{Excerpt, Pace, Reach, Selection};
pub use self::listing::Listing;
use self::shelf::Ticket;
use crate::observe::{Outline, Wave};

/// A compute shader that is ready to dispatch.
#[derive(Debug)]
pub struct Shader {
    module: Arc<Module>,
    options: ShaderOptions,
    interface: Interface,
    /// Stands for the IR that was lowered to create it.
    lowered: Option<Ticket>,
    general: OnceCell<General>,
    /// Forms for the first few sets of styles that it is dispatched with.
    fitted: [OnceCell<Box<Fitted>>; 16],
    /// What its hooks show, and once it is compiled what they mean.
    detail: Detail,
    outline: OnceCell<Arc<Outline>>,
    /// Its copy for observers of blocks.
    blocks_copy: OnceCell<Box<Self>>,
    /// Its copy for observers of events.
    events_copy: OnceCell<Box<Self>>,
    /// If it is that copy, its programs that have only some of its hooks.
    excerpts: Excerpts,
    /// The push constants that it may read. Only worked out if uninitialised values are looked for.
    push_words: OnceCell<PushWords>,
    /// The next in a list of its copies, one for each set of those that a dispatch has left
    /// undefined.
    unpushed_copy: OnceCell<Box<Self>>,
    attempt: Attempt,
    /// The copy that runs in its place, once one of its own programs has outgrown the engine.
    substitute: OnceCell<Box<Self>>,
}

/// Packing and optimising can make a program larger, and so can leaving it unoptimised. A shader
/// that has been created must run, so one that outgrows the engine is compiled in the next of these
/// ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Attempt {
    AsAsked,
    /// With one workgroup in a batch, and not fitted to its images.
    General,
    /// The same, with the optimiser switched the other way.
    OtherOptimization,
}

/// Optimised IR, and its programs.
#[derive(Debug)]
struct Form {
    function: Function,
    traits: Traits,
    /// For each axis, the program whose batches are workgroups along that axis.
    packed: [OnceCell<Program>; 3],
    /// The program whose batch is one workgroup.
    unpacked: OnceCell<Program>,
}

/// The form that suits any descriptors.
#[derive(Debug)]
struct General {
    form: Form,
    /// The keys of the images and samplers that it could be fitted to.
    image_keys: Vec<u32>,
}

/// A form whose image instructions are ordinary code for one [`Style`] of each descriptor.
#[derive(Debug)]
struct Fitted {
    form: Form,
    styles: Vec<Style>,
}

impl Form {
    fn new(function: Function) -> Self {
        Self {
            traits: Traits::new(&function),
            function,
            packed: Default::default(),
            unpacked: OnceCell::new(),
        }
    }
}

impl Shader {
    /// Selects and specialises an entry point, and checks it against the limits.
    pub fn new(module: Arc<Module>, options: ShaderOptions) -> Result<Self> {
        if !limits::SUBGROUP_SIZES.contains(&options.subgroup_size) {
            return Err(unsupported!("the subgroup size {}", options.subgroup_size));
        }
        let interface = compile(|| lower::interface(&module, &options))?;
        Self::admit(module, options, interface)
    }

    /// A shader whose workgroup is one wave that runs any function. The options' entry point and
    /// subgroup size are ignored.
    pub fn for_wave(module: Arc<Module>, options: ShaderOptions, wave: Wave) -> Result<Self> {
        let subgroup_size = wave
            .subgroup_size()
            .ok_or_else(|| unsupported!("a wave of {} lanes", wave.width))?;
        let options = ShaderOptions {
            entry_point: wave.function.clone(),
            subgroup_size,
            ..options
        };
        let interface = compile(|| Interface::of_wave(&module, wave))?;
        Self::admit(module, options, interface)
    }

    /// The verdict is on the shader without checks, so that no setting changes it.
    fn admit(
        module: Arc<Module>,
        options: ShaderOptions,
        mut interface: Interface,
    ) -> Result<Self> {
        let plain_options = ShaderOptions {
            checks: Checks::default(),
            ..options.clone()
        };
        let function = compile(|| lower::lower(&module, &plain_options, &interface))?;
        compile(|| admission::judge(&function))?;
        interface.workgroup_size = function.context.workgroup_size;
        interface.is_admitted = true;
        let lowered = (!options.checks.any()).then(|| Ticket::keep(function));
        Ok(Self {
            lowered,
            ..Self::assemble(module, options, interface, Detail::Commands)
        })
    }

    fn assemble(
        module: Arc<Module>,
        options: ShaderOptions,
        interface: Interface,
        detail: Detail,
    ) -> Self {
        Self {
            module,
            options,
            interface,
            lowered: None,
            general: OnceCell::new(),
            fitted: Default::default(),
            detail,
            outline: OnceCell::new(),
            blocks_copy: OnceCell::new(),
            events_copy: OnceCell::new(),
            excerpts: Excerpts::default(),
            push_words: OnceCell::new(),
            unpushed_copy: OnceCell::new(),
            attempt: Attempt::AsAsked,
            substitute: OnceCell::new(),
        }
    }

    /// The same entry point, to be compiled in another way.
    fn copy(&self, options: ShaderOptions, detail: Detail) -> Self {
        // The copy is what will be dispatched, and it is lowered anew.
        drop(self.take_lowered());
        Self::assemble(self.module.clone(), options, self.interface.clone(), detail)
    }

    fn take_lowered(&self) -> Option<Function> {
        self.lowered.as_ref().and_then(Ticket::take)
    }

    /// The bindings that the entry point uses, ordered by set and binding.
    pub fn bindings(&self) -> &[Binding] {
        &self.interface.bindings
    }

    /// The number of invocations in a workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size().iter().product()
    }

    /// The size of a workgroup along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.interface.workgroup_size
    }

    /// The same shader, looking for other defects.
    pub fn with_checks(&self, checks: Checks) -> Self {
        self.copy(
            ShaderOptions {
                checks,
                ..self.options.clone()
            },
            self.detail,
        )
    }

    /// Whether it may call `debugPrintfEXT`, which needs an inspection.
    pub fn prints(&self) -> bool {
        self.module.prints()
    }

    /// Whether `name` is its module's fingerprint, or part of the name of one of the module's
    /// source files.
    pub fn answers_to(&self, name: &str) -> bool {
        self.module.fingerprint() == name
            || self.module.source_files().any(|file| file.contains(name))
    }

    /// The module that it was made from.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The options that it was made with.
    pub fn options(&self) -> &ShaderOptions {
        &self.options
    }

    /// Itself, or the copy that follows the push constants which it reads and `resources` leaves
    /// undefined.
    pub fn for_push_constants(&self, resources: &dyn Resources) -> &Self {
        let checks = self.options.checks;
        if !checks.has(Kind::Uninitialized) {
            return self;
        }
        let read = || {
            self.general().map_or(PushWords::ALL, |general| {
                passes::push_words_read(&general.form.function)
            })
        };
        let unpushed = resources
            .unpushed()
            .intersection(*self.push_words.get_or_init(read));
        let mut shader = self;
        while shader.options.checks.unpushed() != unpushed {
            shader = shader
                .unpushed_copy
                .get_or_init(|| Box::new(self.with_checks(checks.with_unpushed(unpushed))));
        }
        shader
    }

    /// The copy that has the hooks for an observer.
    pub(crate) fn observed(&self, detail: Detail) -> &Self {
        if detail <= self.detail {
            return self;
        }
        let copy = match detail {
            Detail::Events => &self.events_copy,
            _ => &self.blocks_copy,
        };
        copy.get_or_init(|| {
            let optimize = self.options.optimize && detail < Detail::Events;
            // Between the hooks of each instruction there is nothing worth machine code.
            let engine = if detail < Detail::Events {
                self.options.engine
            } else {
                Engine::Interpreter
            };
            let options = ShaderOptions {
                optimize,
                engine,
                ..self.options.clone()
            };
            Box::new(self.copy(options, detail))
        })
    }

    /// Present once a shader with hooks has been compiled.
    pub(crate) fn outline(&self) -> Option<&Arc<Outline>> {
        self.outline.get()
    }

    fn lower(&self) -> Result<Function> {
        if self.detail == Detail::Commands {
            return self.take_lowered().map_or_else(
                || lower::lower(&self.module, &self.options, &self.interface),
                Ok,
            );
        }
        let (mut function, lowered) =
            lower::lower_observed(&self.module, &self.options, &self.interface, self.detail)?;
        if self.detail == Detail::Events {
            passes::hook_events(&mut function, &self.module);
        }
        self.outline.get_or_init(|| {
            Arc::new(Outline::new(
                self.module.clone(),
                self.bindings().to_vec(),
                lowered,
            ))
        });
        Ok(function)
    }

    fn general(&self) -> Result<&General> {
        self.general.get_or_try_init(|| {
            compile(|| {
                let mut function = self.lower()?;
                passes::prepare(&mut function, &self.module, &self.options)?;
                // Checks and observers need image instructions to stay as they are.
                let may_fit = self.options.optimize
                    && function.context.plan.is_none()
                    && self.detail == Detail::Commands;
                let keys = if may_fit && self.attempt == Attempt::AsAsked {
                    passes::image_keys(&function)
                } else {
                    Vec::new()
                };
                Ok(General {
                    form: Form::new(function),
                    image_keys: keys,
                })
            })
        })
    }

    /// The form that suits a dispatch's images and samplers.
    fn form(&self, launch: &Launch<'_>) -> Result<&Form> {
        let General {
            form: general,
            image_keys: keys,
        } = self.general()?;
        let styles: Vec<Style> = keys
            .iter()
            .map(|&key| launch.descriptor(key).style())
            .collect();
        let fit = || {
            let mut function = general.function.clone();
            let style = |key| Some(styles[keys.binary_search(&key).ok()?]);
            passes::fit_to_images(&mut function, &|builder, call, args| {
                spell_out(builder, call, args, style)
            });
            Ok(Box::new(Fitted {
                form: Form::new(function),
                styles: styles.clone(),
            }))
        };
        for slot in self.fitted.iter().take_while(|_| !keys.is_empty()) {
            let fitted = slot.get_or_try_init(|| compile(fit))?;
            if fitted.styles == styles {
                return Ok(&fitted.form);
            }
        }
        Ok(general)
    }

    /// The program that suits a dispatch's descriptors and its grid of workgroups.
    pub(crate) fn program(&self, launch: &Launch<'_>) -> Result<&Program> {
        if let Some(substitute) = self.substitute.get() {
            return substitute.program(launch);
        }
        let program = self.own_program(launch);
        let (attempt, optimize) = match (&program, self.attempt) {
            (Err(Error::Limit { .. }), Attempt::AsAsked) => {
                (Attempt::General, self.options.optimize)
            }
            (Err(Error::Limit { .. }), Attempt::General) => {
                (Attempt::OtherOptimization, !self.options.optimize)
            }
            _ => return program,
        };
        let options = ShaderOptions {
            optimize,
            ..self.options.clone()
        };
        self.substitute
            .get_or_init(|| {
                Box::new(Self {
                    attempt,
                    ..self.copy(options, self.detail)
                })
            })
            .program(launch)
    }

    /// Whether several workgroups may share a batch.
    fn may_pack(&self) -> bool {
        self.options.seed.is_none()
            && self.detail < Detail::Events
            && self.attempt == Attempt::AsAsked
    }

    fn own_program(&self, launch: &Launch<'_>) -> Result<&Program> {
        let form = self.form(launch)?;
        let packing = form
            .traits
            .packing(&form.function, launch.workgroup_count)
            .filter(|_| self.may_pack());
        let slot = match packing {
            Some(axis) => &form.packed[usize::from(axis)],
            None => &form.unpacked,
        };
        slot.get_or_try_init(|| {
            let function = form.function.clone();
            compile(|| {
                let verified = passes::specialize(function, packing, self.options.optimize)?;
                Program::new(
                    verified,
                    Isa::up_to(self.options.vectors),
                    self.options.engine,
                )
            })
        })
    }
}

/// Runs a stage of compiling, and turns a panic in it into an error.
///
/// Folding computes with floats, so it must not depend on the mode that the caller's thread is in.
fn compile<T>(stage: impl FnOnce() -> Result<T>) -> Result<T> {
    let _mode = FloatMode::enter(true);
    guard(stage)
}
