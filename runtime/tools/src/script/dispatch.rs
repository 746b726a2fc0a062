//! The commands that set up a pipeline and dispatch it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hornito_base::Error;
use hornito_base::limits::{PUSH_CONSTANTS, SUBGROUP_SIZES};
use hornito_base::options::{Precision, PushWords, ShaderOptions};
use hornito_checker::Inspection;
use hornito_engine::WorkerPool;
use hornito_runtime::needs::Grid;
use hornito_runtime::{Dispatch, Executor, Shader};
use hornito_spirv::scalar::ScalarType;
use hornito_spirv::{Decoration, Module};
use rustc_hash::FxHashMap;

use super::bindings::Bound;
use super::buffers::scratch;
use super::device::ScriptDevice;
use super::limits::Judged;
use super::scalar::SCALARS;
use super::words::keyword;
use super::{Input, Recording, Result, Run, Stop, cannot, mistake};

use crate::coverage;
use crate::session::{self, Count};
use crate::settings::Settings;

/// What tells one shader of a script from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Choice {
    module: Option<PathBuf>,
    entry_point: Option<String>,
    specialization: BTreeMap<u32, u64>,
    subgroup_size: Option<u32>,
    seed: Option<u64>,
    has_worst_precision: bool,
    has_maintenance8: bool,
    has_heap_mappings: bool,
}

#[derive(Default)]
pub(super) struct Pipeline {
    choice: Choice,
    /// Kept so that a loop reads and compiles each only once.
    modules: FxHashMap<PathBuf, Arc<Module>>,
    shaders: FxHashMap<Choice, Arc<Shader>>,
    device: ScriptDevice,
    judged: Judged,
    name: Option<String>,
    push_constants: Vec<u8>,
    timeout: Option<Duration>,
    executor: Option<Executor>,
    dispatches: u64,
}

impl Pipeline {
    pub fn set_device(&mut self, device: ScriptDevice) {
        self.device = device;
        self.shaders.clear();
    }

    fn module(&self, command: &str) -> Result<&Arc<Module>> {
        let path = self
            .choice
            .module
            .as_ref()
            .ok_or_else(|| mistake!("{command} needs a MODULE before it"))?;
        Ok(&self.modules[path])
    }

    fn shader(&mut self, module: Arc<Module>, settings: &Settings) -> Result<Arc<Shader>, Error> {
        if let Some(shader) = self.shaders.get(&self.choice) {
            return Ok(shader.clone());
        }
        let choice = self.choice.clone();
        let options = ShaderOptions {
            entry_point: choice.entry_point.unwrap_or_default(),
            specialization: choice.specialization.into_iter().collect(),
            subgroup_size: self.device.subgroup_size(settings, choice.subgroup_size),
            optimize: settings.optimize,
            engine: settings.engine,
            vectors: settings.vectors,
            checks: self.device.checks(settings),
            seed: settings.seed.or(choice.seed),
            precision: match choice.has_worst_precision {
                true => Precision::Worst,
                false => settings.precision,
            },
            has_maintenance8: choice.has_maintenance8,
            has_heap_mappings: choice.has_heap_mappings,
            coverage: coverage::flags_for(&module),
        };
        crate::modules::save(settings, &module);
        let shader = Arc::new(Shader::new(module, options)?);
        coverage::record(&shader);
        self.shaders.insert(self.choice.clone(), shader.clone());
        Ok(shader)
    }
}

/// The type of the specialisation constant whose `SpecId` is `id`.
pub(super) fn constant_type(module: &Module, id: u32) -> Option<ScalarType> {
    let constant = module
        .globals()
        .find(|it| module.decoration(it.result, Decoration::SpecId) == Some(id))?;
    ScalarType::of(module, constant.result_type)
}

pub(super) fn module(run: &mut Run<'_>) -> Result {
    let path = run.input_path("the name of a SPIR-V file")?;
    if !run.pipeline.modules.contains_key(&path) {
        let Input { name, bytes } =
            Input::file(&path).map_err(|error| cannot("read", &path, &error))?;
        run.pipeline
            .modules
            .insert(path.clone(), Module::read(&name, &bytes)?.into());
    }
    run.pipeline.choice.module = Some(path);
    Ok(())
}

pub(super) fn entry(run: &mut Run<'_>) -> Result {
    let module = run.pipeline.module("ENTRY")?.clone();
    run.pipeline.choice.entry_point = Some(run.words.word("the name of an entry point")?);
    // Any other fault may yet be cured by a SPECIALIZE.
    match run.pipeline.shader(module, run.settings) {
        Err(error @ Error::UnknownEntryPoint { .. }) => Err(error.into()),
        _ => Ok(()),
    }
}

pub(super) fn specialize(run: &mut Run<'_>) -> Result {
    let module = run.pipeline.module("SPECIALIZE")?;
    let id = run.words.number("the constant's SpecId")?;
    let own = constant_type(module, id)
        .ok_or_else(|| mistake!("the module has no constant with the SpecId {id}"))?;
    let ty = run.words.choice(SCALARS)?;
    let [own_name, name] = [own, ty].map(|it| keyword(SCALARS, it));
    if own.size() != ty.size() {
        return Err(mistake!(
            "constant {id} has the type {own_name}, whose size is not that of {name}"
        ));
    }
    let value = run
        .words
        .parse(format_args!("a value of type {name}"), |word| {
            ty.parse(word)
        })?;
    run.pipeline.choice.specialization.insert(id, value);
    Ok(())
}

pub(super) fn subgroup_size(run: &mut Run<'_>) -> Result {
    let size = |word: &str| {
        word.parse()
            .ok()
            .filter(|size| SUBGROUP_SIZES.contains(size))
    };
    run.pipeline.choice.subgroup_size = Some(
        run.words
            .parse(format_args!("one of {SUBGROUP_SIZES:?}"), size)?,
    );
    Ok(())
}

pub(super) fn seed(run: &mut Run<'_>) -> Result {
    run.pipeline.choice.seed = Some(run.words.number("a seed")?);
    // Threads would make a shuffled run differ from the last.
    run.pipeline.executor = Some(Executor::new(WorkerPool::new(1)));
    Ok(())
}

pub(super) fn precision(run: &mut Run<'_>) -> Result {
    let choices = [("default", false), ("worst", true)];
    run.pipeline.choice.has_worst_precision = run.words.choice(&choices)?;
    Ok(())
}

pub(super) fn feature(run: &mut Run<'_>) -> Result {
    type Switch = fn(&mut Choice) -> &mut bool;
    let features: [(_, Switch); 2] = [
        ("maintenance8", |choice| &mut choice.has_maintenance8),
        ("descriptorHeap", |choice| &mut choice.has_heap_mappings),
    ];
    *run.words.choice(&features)?(&mut run.pipeline.choice) = true;
    Ok(())
}

pub(super) fn timeout(run: &mut Run<'_>) -> Result {
    let seconds = |word: &str| {
        Duration::try_from_secs_f64(word.parse().ok()?)
            .ok()
            .filter(|it| !it.is_zero())
    };
    run.pipeline.timeout = Some(run.words.parse("a positive number of seconds", seconds)?);
    Ok(())
}

pub(super) fn name(run: &mut Run<'_>) -> Result {
    run.pipeline.name = Some(run.words.word("the pipeline's name")?);
    Ok(())
}

pub(super) fn push_constants(run: &mut Run<'_>) -> Result {
    let [offset, size] = run
        .words
        .numbers(["an offset in bytes", "a size in bytes"])?;
    if offset.saturating_add(size) > PUSH_CONSTANTS {
        return Err(mistake!(
            "{size} bytes at offset {offset} exceed the limit of {PUSH_CONSTANTS}"
        ));
    }
    let values = scratch(size.into())?;
    run.initialize(&values)?;
    run.pipeline
        .push_constants
        .resize(PUSH_CONSTANTS as usize, 0);
    values.read(
        0,
        &mut run.pipeline.push_constants[offset as usize..][..size as usize],
    );
    let pushed = PushWords::of_bytes(offset.into()..(offset + size).into());
    run.bindings.unpushed = run.bindings.unpushed.intersection(pushed.complement());
    Ok(())
}

pub(super) fn unpushed(run: &mut Run<'_>) -> Result {
    let [offset, size] = run
        .words
        .numbers(["an offset in bytes", "a size in bytes"])?
        .map(u64::from);
    run.bindings.unpushed = run
        .bindings
        .unpushed
        .union(PushWords::of_bytes(offset..offset + size));
    Ok(())
}

pub(super) fn dispatch(run: &mut Run<'_>) -> Result {
    dispatch_from(run, [0; 3])
}

pub(super) fn dispatch_base(run: &mut Run<'_>) -> Result {
    let base = run.words.numbers([
        "the first workgroup's x",
        "the first workgroup's y",
        "the first workgroup's z",
    ])?;
    dispatch_from(run, base)
}

fn dispatch_from(run: &mut Run<'_>, base: [u32; 3]) -> Result {
    let Run {
        words,
        pipeline,
        settings,
        reporter,
        host,
        ..
    } = run;
    let module = pipeline.module("DISPATCH")?.clone();
    if pipeline.choice.entry_point.is_none() {
        return Err(mistake!("DISPATCH needs an ENTRY before it"));
    }
    let count = words.numbers([
        "the workgroup count in x",
        "the workgroup count in y",
        "the workgroup count in z",
    ])?;
    if (0..3).any(|axis| base[axis].checked_add(count[axis]).is_none()) {
        return Err(mistake!("the last workgroup's id does not fit 32 bits"));
    }
    let shader = pipeline.shader(module, settings)?;
    let inspection = Inspection::new(false);
    let resources = Bound {
        bindings: &run.bindings,
        variables: shader.bindings(),
    };
    pipeline.push_constants.resize(PUSH_CONSTANTS as usize, 0);
    let tools = host.tools();
    let observer = tools.map(|tools| tools.observer(pipeline.name.as_deref().map(Into::into)));
    let dispatch = Dispatch {
        observer: observer.as_ref().map(|observer| observer as _),
        base_workgroup: base,
        push_constants: &pipeline.push_constants,
        timeout: settings.timeout.or(pipeline.timeout),
        ..Dispatch::new(&shader, count, &resources, &run.addresses)
    };
    pipeline.dispatches += 1;
    session::count(Count::Dispatches);
    if settings.checks.any() {
        reporter.count_dispatch();
    }
    let name = pipeline.name.as_deref();
    let number = pipeline.dispatches;
    let device = pipeline.device.in_force(settings);
    let recording = Recording::start(settings, dispatch, name, number).map(|it| it.on(device));
    let resources = recording
        .as_ref()
        .map_or(dispatch.resources, |recording| recording);
    let executor = pipeline
        .executor
        .get_or_insert_with(|| Executor::new(WorkerPool::new(settings.threads)));
    let result = host.dispatch(
        words.line(),
        executor,
        Dispatch {
            resources,
            inspection: Some(&inspection),
            ..dispatch
        },
    );

    coverage::record(&shader);
    let outcome = inspection.finish();
    outcome
        .printouts()
        .for_each(|line| host.show(&format!("printf: {line}")));
    let grid = Grid { base, count };
    let of_device = device.map(|device| pipeline.judged.dispatch(device, &shader, grid));
    let findings = (of_device.into_iter().flatten())
        .chain(outcome.findings)
        .map(|finding| finding.in_dispatch(name, number));
    let shown: Vec<_> = findings
        .filter(|finding| reporter.admit(finding))
        .inspect(|finding| host.show_finding(finding))
        .collect();
    if let Some(recording) = recording
        && let Some(message) = recording.finish(&shown, result.as_ref().err())
    {
        host.show(&message);
    }
    if result?.is_break() {
        Err(Stop::Quit)
    } else {
        Ok(())
    }
}
