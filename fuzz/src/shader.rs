//! Takes a module as far as it goes: through lowering, the passes and a short dispatch.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use hornito_runtime::check::{Checks, Inspection};
use hornito_runtime::observe::{Detail, Observer, Outline, Watcher};
use hornito_runtime::{
    Dispatch, Engine, Error, Executor, Launch, Module, Shader, ShaderOptions, Vectors, WorkerPool,
    limits,
};
use hornito_tools::Reporter;
use hornito_tools::settings::Settings;

use crate::random::pick;
use crate::resources::Arena;

pub(crate) const TIMEOUT: Duration = Duration::from_millis(5);

/// The header's generator word, which means nothing to Hornito, chooses the settings.
pub fn spirv_binary(input: &[u8]) -> bool {
    judge(Module::parse(input).and_then(|module| run(module, input.get(8..12))))
}

/// The first line chooses the settings.
pub fn spirv_text(input: &[u8]) -> bool {
    judge(
        Module::read("fuzz.spvasm", input)
            .and_then(|module| run(module, input.split(|&byte| byte == b'\n').next())),
    )
}

/// Any refusal is fine, but for the one that stands for a caught panic.
pub(crate) fn judge<T>(outcome: Result<T, Error>) -> bool {
    if let Err(error @ Error::Internal(_)) = &outcome {
        panic!("{error}");
    }
    outcome.is_ok()
}

fn run(module: Module, settings: Option<&[u8]>) -> Result<(), Error> {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    let random = &mut Rng::with_seed(hasher.finish());
    let shader = Shader::new(Arc::new(module), options(random))?;
    let arena = Arena::new(shader.bindings(), random);
    let inspection = Inspection::new(random.bool());
    let observer =
        (random.u8(..8) == 0).then(|| Idle(pick(random, &[Detail::Blocks, Detail::Events])));
    let workgroups = pick(random, &[[1, 1, 1], [3, 1, 1], [1, 2, 2]]);
    let outcome = Executor::new(WorkerPool::new(1)).dispatch(&Dispatch {
        push_constants: &arena.push_constants,
        timeout: Some(TIMEOUT),
        inspection: Some(&inspection),
        observer: observer.as_ref().map(|observer| observer as _),
        ..Dispatch::new(&shader, workgroups, &arena, &arena.addresses)
    });
    let is_refused = matches!(
        outcome,
        Err(Error::Invalid(_) | Error::Unsupported(_) | Error::Limit { .. })
    );
    assert!(
        !is_refused,
        "only creating a shader may refuse it: {outcome:?}"
    );
    arena.assert_gaps_untouched();
    let reporter = Reporter::open(Settings::get()).unwrap();
    inspection
        .finish()
        .findings
        .iter()
        .for_each(|finding| _ = reporter.submit(finding));
    outcome
}

fn options(random: &mut Rng) -> ShaderOptions {
    ShaderOptions {
        specialization: (0..random.u32(..2) * 16)
            .map(|id| (id, 1 << random.u32(..6)))
            .collect(),
        subgroup_size: pick(random, &limits::SUBGROUP_SIZES),
        optimize: random.u8(..4) > 0,
        engine: pick(
            random,
            &[Engine::Interpreter, Engine::Native, Engine::Native],
        ),
        vectors: pick(random, &[Vectors::Portable, Vectors::Avx2, Vectors::Avx512]),
        checks: Checks::parse("all")
            .filter(|_| random.u8(..3) == 0)
            .unwrap_or_default(),
        seed: (random.u8(..8) == 0).then(|| random.u64(..)),
        ..ShaderOptions::default()
    }
}

/// Makes the shader report to an observer, and ignores what it says.
struct Idle(Detail);

impl Observer for Idle {
    fn detail(&self) -> Detail {
        self.0
    }

    fn watch<'a>(&'a self, _: &'a Launch<'a>, _: &'a Arc<Outline>) -> Box<dyn Watcher + 'a> {
        Box::new(Self(self.0))
    }
}

impl Watcher for Idle {}
