//! The `HORNITO_*` environment variables. They are read here, once, and nowhere else.

use std::num::NonZero;
use std::sync::OnceLock;
use std::time::Duration;

use crate::limits::SUBGROUP_SIZES;
use crate::{Engine, ShaderOptions, Vectors};

/// What the user asked for through the environment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The only subgroup size to offer, if the user chose one.
    pub subgroup_size: Option<u32>,
    /// How many threads run a dispatch.
    pub threads: usize,
    /// What runs shaders.
    pub engine: Engine,
    /// The widest vectors to use.
    pub vectors: Vectors,
    /// Whether shaders are optimised.
    pub optimize: bool,
    /// How long one dispatch may take.
    pub timeout: Option<Duration>,
    /// Whether to describe a pure compute device, with no accommodation for any app.
    pub strict: bool,
    /// An `env_logger` filter.
    pub log: String,
    /// One message for each variable that was set and has no effect. The caller shows them once it has a logger.
    pub complaints: Vec<String>,
}

/// One environment variable.
#[derive(Debug)]
pub struct Variable {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub meaning: &'static str,
    /// The values that it takes, as a phrase.
    pub values: &'static str,
    /// Stores a value, or gives `None` for one that is not valid.
    apply: fn(&mut Settings, &str) -> Option<Effect>,
}

/// What came of a valid value.
enum Effect {
    Applied,
    /// The value asks for a part of Hornito, named here, that does not exist yet.
    Missing(&'static str),
}

const SWITCH: &str = "0 or 1";

const FINDING_KINDS: [&str; 9] = [
    "out-of-bounds",
    "misaligned",
    "descriptor",
    "data-race",
    "uninitialized",
    "barrier-divergence",
    "undefined-operation",
    "missing-barrier",
    "timeout",
];

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|choice| choice.0 == text).map(|choice| choice.1)
}

/// Every variable.
pub const VARIABLES: &[Variable] = &[
    Variable {
        name: "HORNITO_SUBGROUP_SIZE",
        meaning: "Offer this subgroup size alone",
        values: "4, 8, 16, 32, 64 or 128",
        apply: |settings, text| {
            store(&mut settings.subgroup_size, Some(text.parse().ok().filter(|size| SUBGROUP_SIZES.contains(size))?))
        },
    },
    Variable {
        name: "HORNITO_THREADS",
        meaning: "Threads that run a dispatch; with 1, runs repeat bit for bit",
        values: "a whole number from 1 to 1024",
        apply: |settings, text| store(&mut settings.threads, text.parse().ok().filter(|n| (1..=1024).contains(n))?),
    },
    Variable {
        name: "HORNITO_ENGINE",
        meaning: "What runs shaders",
        values: "auto, interpreter or native",
        apply: |settings, text| {
            store(
                &mut settings.engine,
                choice(
                    text,
                    &[("auto", Engine::Auto), ("interpreter", Engine::Interpreter), ("native", Engine::Native)],
                )?,
            )
        },
    },
    Variable {
        name: "HORNITO_VECTORS",
        meaning: "The widest vector instructions to use",
        values: "avx512, avx2 or portable",
        apply: |settings, text| {
            store(
                &mut settings.vectors,
                choice(text, &[("avx512", Vectors::Avx512), ("avx2", Vectors::Avx2), ("portable", Vectors::Portable)])?,
            )
        },
    },
    Variable {
        name: "HORNITO_OPTIMIZE",
        meaning: "Whether to optimise shaders",
        values: "on or off",
        apply: |settings, text| store(&mut settings.optimize, choice(text, &[("on", true), ("off", false)])?),
    },
    Variable {
        name: "HORNITO_CHECK",
        meaning: "Defects to look for; the checker is not built yet",
        values: "all, or a comma-separated list of out-of-bounds, misaligned, descriptor, data-race, uninitialized, \
                 barrier-divergence, undefined-operation, missing-barrier and timeout",
        apply: |_, text| {
            let known = text == "all" || text.split(',').all(|kind| FINDING_KINDS.contains(&kind.trim()));
            known.then_some(Effect::Missing("the checker"))
        },
    },
    Variable {
        name: "HORNITO_REPORT",
        meaning: "Where to append findings; the checker is not built yet",
        values: "the path of a file",
        apply: |_, _| Some(Effect::Missing("the checker")),
    },
    Variable {
        name: "HORNITO_TIMEOUT",
        meaning: "Lose the device when one dispatch takes longer than this",
        values: "a positive number of seconds",
        apply: |settings, text| {
            let limit = Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|limit| !limit.is_zero())?;
            // A longer limit is never reached, and could overflow the clock that it is added to.
            store(&mut settings.timeout, Some(limit.min(Duration::from_secs(u32::MAX.into()))))
        },
    },
    Variable {
        name: "HORNITO_SEED",
        meaning: "Seed for shuffling the schedule; shuffling is not built yet",
        values: "a whole number below 2^64",
        apply: |_, text| text.parse::<u64>().ok().map(|_| Effect::Missing("schedule shuffling")),
    },
    Variable {
        name: "HORNITO_STRICT",
        meaning: "Describe a pure compute device, with no accommodation for any app",
        values: SWITCH,
        apply: |settings, text| store(&mut settings.strict, choice(text, &[("0", false), ("1", true)])?),
    },
    Variable {
        name: "HORNITO_LOG",
        meaning: "What to log besides errors and warnings",
        values: "an env_logger filter, such as info or debug",
        apply: |settings, text| store(&mut settings.log, text.into()),
    },
];

fn store<T>(setting: &mut T, value: T) -> Option<Effect> {
    *setting = value;
    Some(Effect::Applied)
}

impl Variable {
    /// Whether the variable is simply off or on.
    pub fn is_switch(&self) -> bool {
        self.values == SWITCH
    }

    /// Whether `text` is one of this variable's values.
    pub fn accepts(&self, text: &str) -> bool {
        (self.apply)(&mut Settings::read(|_| None), text.trim()).is_some()
    }
}

impl Settings {
    /// The settings of this process.
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| Self::read(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned())))
    }

    /// A variable that is unset, empty or not valid keeps its default.
    fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let mut settings = Self {
            subgroup_size: None,
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            engine: Engine::default(),
            vectors: ShaderOptions::default().vectors,
            optimize: true,
            timeout: None,
            strict: false,
            log: String::new(),
            complaints: Vec::new(),
        };
        for Variable { name, values, apply, .. } in VARIABLES {
            let Some(text) = lookup(name).filter(|text| !text.trim().is_empty()) else { continue };
            let reason = match apply(&mut settings, text.trim()) {
                Some(Effect::Applied) => continue,
                Some(Effect::Missing(part)) => format!("{part} is not built yet"),
                None => format!("it must be {values}"),
            };
            settings.complaints.push(format!("{name}={text:?} is ignored: {reason}"));
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Settings {
        Settings::read(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn valid_values_are_stored() {
        assert_eq!(with("HORNITO_SUBGROUP_SIZE", " 64 ").subgroup_size, Some(64));
        assert_eq!(with("HORNITO_THREADS", "3").threads, 3);
        assert_eq!(with("HORNITO_TIMEOUT", "0.25").timeout, Some(Duration::from_millis(250)));
        assert!(with("HORNITO_STRICT", "1").strict);
        assert_eq!(with("HORNITO_LOG", "debug").log, "debug");
    }

    #[test]
    fn values_that_mean_the_default_change_nothing() {
        for (name, value) in [("HORNITO_STRICT", "0"), ("HORNITO_THREADS", ""), ("HORNITO_ENGINE", "auto")] {
            assert_eq!(with(name, value), Settings::read(|_| None), "{name}");
        }
    }

    #[test]
    fn a_bad_value_keeps_the_default_and_names_the_valid_ones() {
        for (name, value, hint) in [
            ("HORNITO_SUBGROUP_SIZE", "48", "4, 8, 16, 32, 64 or 128"),
            ("HORNITO_THREADS", "0", "from 1"),
            ("HORNITO_ENGINE", "jit", "interpreter"),
            ("HORNITO_CHECK", "data-race,races", "out-of-bounds"),
            ("HORNITO_TIMEOUT", "-1", "seconds"),
            ("HORNITO_TIMEOUT", "nan", "seconds"),
            ("HORNITO_SEED", "x", "whole number"),
            ("HORNITO_STRICT", "yes", "0 or 1"),
        ] {
            let mut settings = with(name, value);
            let complaint = settings.complaints.pop().unwrap();
            assert!(complaint.contains(name) && complaint.contains(hint), "{complaint}");
            assert_eq!(settings, Settings::read(|_| None));
        }
    }

    #[test]
    fn asking_for_a_missing_part_gets_one_message() {
        for (name, value) in
            [("HORNITO_CHECK", "data-race, timeout"), ("HORNITO_REPORT", "findings.json"), ("HORNITO_SEED", "7")]
        {
            let complaints = with(name, value).complaints;
            assert!(matches!(&complaints[..], [only] if only.ends_with("is not built yet")), "{complaints:?}");
        }
    }
}
