//! An entry point with its specialisation: checked when it is made, compiled when it is first dispatched.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use crate::Module;
use crate::check::Checks;
use crate::error::{Result, guard, unsupported};
use crate::exec::{Dispatch, FloatMode, Program, Traits};
use crate::image::Style;
use crate::ir::Function;
use crate::lower::{self, Interface};
use crate::observe::{Detail, Outline, Wave};
use crate::passes;
use crate::simd::Isa;

/// The largest shaders and allocations that the runtime accepts.
pub mod limits {
    /// Invocations in a workgroup, in total and along each axis.
    pub const WORKGROUP_INVOCATIONS: u32 = 1024;
    /// Bytes of shared memory in a workgroup.
    pub const SHARED_MEMORY: u32 = 64 << 10;
    /// Bytes of an invocation's own variables, apart from those that become registers.
    pub const PRIVATE_MEMORY: u32 = 1 << 20;
    /// Bytes of push constants.
    pub const PUSH_CONSTANTS: u32 = 256;
    /// Bytes in one allocation. Offsets are 32 bits wide.
    pub const ALLOCATION_SIZE: u64 = (4 << 30) - (64 << 10);
    /// The bytes in a block of sparse memory: whole pages on any processor.
    pub const SPARSE_BLOCK: u64 = 64 << 10;
    /// Texels along each axis of an image.
    pub const IMAGE_EXTENT: u32 = 16384;
    /// Array layers in an image.
    pub const IMAGE_LAYERS: u32 = 2048;
    /// Samples in a texel.
    pub const IMAGE_SAMPLES: u32 = 8;
    /// The subgroup sizes on offer.
    pub const SUBGROUP_SIZES: [u32; 6] = [4, 8, 16, 32, 64, 128];
}

/// What runs a shader. Both engines give the same bits, apart from the payloads of NaNs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The interpreter, with machine code for the parts that turn out to be hot.
    #[default]
    Auto,
    /// The interpreter alone.
    Interpreter,
    /// Machine code for every part that can have it, hot or not.
    Native,
}

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vectors {
    /// What every processor of the target has. No machine code is generated for it.
    Portable,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512.
    Avx512,
}

/// How to make a [`Shader`] from a module.
#[derive(Clone, Debug)]
pub struct ShaderOptions {
    /// The name of a `GLCompute` entry point.
    pub entry_point: String,
    /// Specialisation constants: the `SpecId`, and the value's bytes as a little-endian number.
    pub specialization: Vec<(u32, u64)>,
    /// One of [`limits::SUBGROUP_SIZES`].
    pub subgroup_size: u32,
    /// Whether the optimising passes run. A shader means the same without them.
    pub optimize: bool,
    /// Where machine code cannot be had, every choice means the interpreter.
    pub engine: Engine,
    /// The widest vectors to use, if the processor has them.
    pub vectors: Vectors,
    /// The defects to look for, in dispatches that have an inspection.
    pub checks: Checks,
    /// Shuffles the order of workgroups and subgroups, and fills undefined memory.
    pub seed: Option<u64>,
}

impl Default for ShaderOptions {
    fn default() -> Self {
        Self {
            entry_point: "main".into(),
            specialization: Vec::new(),
            subgroup_size: 32,
            optimize: true,
            engine: Engine::Auto,
            vectors: Vectors::Avx512,
            checks: Checks::default(),
            seed: None,
        }
    }
}

/// What a shader expects of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BindingKind {
    /// A uniform buffer or inline uniform block.
    UniformBuffer,
    /// A storage buffer.
    StorageBuffer,
    /// A sampler alone.
    Sampler,
    /// An image for sampling, alone.
    SampledImage,
    /// An image with its sampler.
    CombinedImageSampler,
    /// An image for reads, writes and atomics.
    StorageImage,
    /// A buffer of texels to fetch.
    UniformTexelBuffer,
    /// A buffer of texels for reads, writes and atomics.
    StorageTexelBuffer,
}

/// A descriptor binding that an entry point uses. Variables that alias one binding with different kinds are
/// listed once for each kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set's number.
    pub set: u32,
    /// The binding's number in that set.
    pub binding: u32,
    /// The kind of descriptor.
    pub kind: BindingKind,
    /// The variable's name, or its id where the module has no name for it.
    pub name: String,
}

/// A compute shader that is ready to dispatch.
#[derive(Debug)]
pub struct Shader {
    module: Arc<Module>,
    options: ShaderOptions,
    interface: Interface,
    /// The form that suits any descriptors, and the keys of those whose styles could make it faster.
    general: OnceCell<(Form, Vec<u32>)>,
    /// Forms for the first few sets of styles that it is dispatched with.
    fitted: [OnceCell<Box<Fitted>>; 16],
    /// What its hooks show, and once it is compiled what they mean.
    detail: Detail,
    outline: OnceCell<Arc<Outline>>,
    /// Its copies for observers of blocks and of events.
    observed: [OnceCell<Box<Self>>; 2],
}

/// Optimised IR, and its programs.
#[derive(Debug)]
struct Form {
    function: Function,
    traits: Traits,
    /// One for each way of packing workgroups into a batch.
    programs: [OnceCell<Program>; 4],
}

#[derive(Debug)]
struct Fitted {
    form: Form,
    styles: Vec<Style>,
}

impl Form {
    fn new(function: Function) -> Self {
        Self { traits: Traits::new(&function), function, programs: Default::default() }
    }
}

impl Shader {
    /// Selects and specialises an entry point, and checks it against the limits.
    pub fn new(module: Arc<Module>, options: ShaderOptions) -> Result<Self> {
        if !limits::SUBGROUP_SIZES.contains(&options.subgroup_size) {
            return Err(unsupported!("the subgroup size {}", options.subgroup_size));
        }
        let interface = compile(|| lower::interface(&module, &options))?;
        Ok(Self::assemble(module, options, interface, Detail::Commands))
    }

    /// A shader whose workgroup is one wave that runs any function. The options' entry point and subgroup size are
    /// ignored.
    pub fn for_wave(module: Arc<Module>, options: ShaderOptions, wave: Wave) -> Result<Self> {
        let subgroup_size = wave.subgroup_size().ok_or_else(|| unsupported!("a wave of {} lanes", wave.width))?;
        let options = ShaderOptions { entry_point: wave.function.clone(), subgroup_size, ..options };
        let interface = compile(|| lower::measure(&module, &options, Interface::of_wave(&module, wave)?))?;
        Ok(Self::assemble(module, options, interface, Detail::Commands))
    }

    fn assemble(module: Arc<Module>, options: ShaderOptions, interface: Interface, detail: Detail) -> Self {
        let (general, fitted, outline, observed) = Default::default();
        Self { module, options, interface, general, fitted, detail, outline, observed }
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
    pub fn with_checks(&self, checks: Checks) -> Result<Self> {
        let options = ShaderOptions { checks, ..self.options.clone() };
        Ok(Self::assemble(self.module.clone(), options, self.interface.clone(), self.detail))
    }

    /// Whether it may call `debugPrintfEXT`, which needs an inspection.
    pub fn prints(&self) -> bool {
        self.module.prints()
    }

    /// Whether `name` is its module's fingerprint, or part of the name of one of the module's source files.
    pub fn answers_to(&self, name: &str) -> bool {
        self.module.fingerprint() == name || self.module.source_files().any(|file| file.contains(name))
    }

    pub(crate) fn checks(&self) -> Checks {
        self.options.checks
    }

    pub(crate) fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub(crate) fn options(&self) -> &ShaderOptions {
        &self.options
    }

    /// The copy that has the hooks for an observer.
    pub(crate) fn observed(&self, detail: Detail) -> &Self {
        if detail <= self.detail {
            return self;
        }
        self.observed[usize::from(detail == Detail::Events)].get_or_init(|| {
            let optimize = self.options.optimize && detail < Detail::Events;
            // Between the hooks of each instruction there is nothing worth machine code.
            let engine = if detail < Detail::Events { self.options.engine } else { Engine::Interpreter };
            let options = ShaderOptions { optimize, engine, ..self.options.clone() };
            Box::new(Self::assemble(self.module.clone(), options, self.interface.clone(), detail))
        })
    }

    /// Present once a shader with hooks has been compiled.
    pub(crate) fn outline(&self) -> Option<&Arc<Outline>> {
        self.outline.get()
    }

    fn lower(&self) -> Result<Function> {
        if self.detail == Detail::Commands {
            return lower::lower(&self.module, &self.options, &self.interface);
        }
        let (mut function, lowered) = lower::lower_observed(&self.module, &self.options, &self.interface, self.detail)?;
        if self.detail == Detail::Events {
            passes::hook_events(&mut function, &self.module);
        }
        self.outline.get_or_init(|| Arc::new(Outline::new(self.module.clone(), self.bindings().to_vec(), lowered)));
        Ok(function)
    }

    fn general(&self) -> Result<&(Form, Vec<u32>)> {
        self.general.get_or_try_init(|| {
            compile(|| {
                let mut function = self.lower()?;
                passes::prepare(&mut function, &self.module, &self.options);
                // Checks and observers need image instructions to stay as they are.
                let may_fit =
                    self.options.optimize && function.context.plan.is_none() && self.detail == Detail::Commands;
                let keys = if may_fit { passes::image_keys(&function) } else { Vec::new() };
                Ok((Form::new(function), keys))
            })
        })
    }

    /// The form that suits a dispatch's images and samplers.
    fn form(&self, dispatch: &Dispatch<'_>) -> Result<&Form> {
        let (general, keys) = self.general()?;
        let styles: Vec<Style> = keys.iter().map(|&key| Style::of(&dispatch.descriptor(key))).collect();
        let fit = || {
            let mut function = general.function.clone();
            passes::fit_to_images(&mut function, keys, &styles);
            Ok(Box::new(Fitted { form: Form::new(function), styles: styles.clone() }))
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
    pub(crate) fn program(&self, dispatch: &Dispatch<'_>) -> Result<&Program> {
        let Form { function, traits, programs } = self.form(dispatch)?;
        let may_pack = self.options.seed.is_none() && self.detail < Detail::Events;
        let packing = traits.packing(function, dispatch.workgroup_count).filter(|_| may_pack);
        programs[packing.map_or(3, usize::from)].get_or_try_init(|| {
            let mut function = function.clone();
            compile(|| {
                let uniformity = passes::specialize(&mut function, packing, self.options.optimize);
                Program::new(function, &uniformity, packing, Isa::up_to(self.options.vectors), self.options.engine)
            })
        })
    }
}

/// Folding computes with floats, so it must not depend on the mode that the caller's thread is in.
fn compile<T>(stage: impl FnOnce() -> Result<T>) -> Result<T> {
    let _mode = FloatMode::enter(true);
    guard(stage)
}
