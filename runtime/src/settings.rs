//! The `HORNITO_*` environment variables. They are read here, once, and nowhere else.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use crate::limits::SUBGROUP_SIZES;
use crate::options::{Checks, Engine, ShaderOptions, Vectors};

/// The variable that names the directory of a [session](crate::session).
pub const SESSION_VARIABLE: &str = "HORNITO_SESSION";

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
    /// The defects to look for.
    pub checks: Checks,
    /// Names of the pipelines to check. If there is none, all are checked.
    pub check_pipelines: Vec<String>,
    /// The file that findings are appended to.
    pub report: Option<PathBuf>,
    /// The file of suppressions.
    pub suppress: Option<PathBuf>,
    /// The most findings to show.
    pub max_findings: usize,
    /// Shuffles the schedule and fills undefined memory.
    pub seed: Option<u64>,
    /// The libraries of plugins.
    pub plugins: Vec<PathBuf>,
    /// The file that the profile is appended to.
    pub profile_data: Option<PathBuf>,
    /// Whether the profile counts instructions, besides timing dispatches.
    pub profile_counts: bool,
    /// The directory that dispatches are saved in.
    pub capture: Option<PathBuf>,
    /// Numbers of dispatches to save, or names of pipelines. If there is none, those with findings are saved.
    pub capture_dispatch: Vec<String>,
    /// The directory of the [session](crate::session) that this process belongs to.
    pub session: Option<PathBuf>,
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
    apply: fn(&mut Settings, &str) -> Option<()>,
}

const SWITCH: &str = "0 or 1";

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|choice| choice.0 == text).map(|choice| choice.1)
}

fn list(text: &str) -> Option<Vec<String>> {
    text.split(',').map(|name| Some(name.trim().to_owned()).filter(|name| !name.is_empty())).collect()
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
        meaning: "Defects to look for",
        values: Checks::VALUES,
        apply: |settings, text| store(&mut settings.checks, Checks::parse(text)?),
    },
    Variable {
        name: "HORNITO_CHECK_PIPELINES",
        meaning: "Check these pipelines alone",
        values: "a comma-separated list of parts of debug names or source files, or of modules' fingerprints",
        apply: |settings, text| store(&mut settings.check_pipelines, list(text)?),
    },
    Variable {
        name: "HORNITO_REPORT",
        meaning: "Append findings here, one JSON object a line",
        values: "the path of a file",
        apply: |settings, text| store(&mut settings.report, Some(text.into())),
    },
    Variable {
        name: "HORNITO_SUPPRESS",
        meaning: "Leave out the findings that this file lists",
        values: "the path of a file",
        apply: |settings, text| store(&mut settings.suppress, Some(text.into())),
    },
    Variable {
        name: "HORNITO_MAX_FINDINGS",
        meaning: "The most findings to show",
        values: "a whole number",
        apply: |settings, text| store(&mut settings.max_findings, text.parse().ok()?),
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
        meaning: "Shuffle workgroups and subgroups and fill undefined memory, repeatably",
        values: "a whole number below 2^64",
        apply: |settings, text| store(&mut settings.seed, Some(text.parse().ok()?)),
    },
    Variable {
        name: "HORNITO_PLUGINS",
        meaning: "Load these plugins",
        values: "paths of shared libraries, with colons between them",
        apply: |settings, text| {
            store(&mut settings.plugins, text.split([':', ';']).filter(|it| !it.is_empty()).map(Into::into).collect())
        },
    },
    Variable {
        name: "HORNITO_PROFILE_DATA",
        meaning: "Append a raw profile here, one JSON object a line",
        values: "the path of a file",
        apply: |settings, text| store(&mut settings.profile_data, Some(text.into())),
    },
    Variable {
        name: "HORNITO_PROFILE_COUNTS",
        meaning: "Whether a profile counts each line's work, which slows what it times",
        values: "on or off",
        apply: |settings, text| store(&mut settings.profile_counts, choice(text, &[("on", true), ("off", false)])?),
    },
    Variable {
        name: "HORNITO_CAPTURE",
        meaning: "Save each dispatch that has a finding here, as a script",
        values: "the path of a directory",
        apply: |settings, text| store(&mut settings.capture, Some(text.into())),
    },
    Variable {
        name: "HORNITO_CAPTURE_DISPATCH",
        meaning: "Save these dispatches instead",
        values: "a comma-separated list of dispatches' numbers, or of names of pipelines to save the first dispatch of",
        apply: |settings, text| store(&mut settings.capture_dispatch, list(text)?),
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

fn store<T>(setting: &mut T, value: T) -> Option<()> {
    *setting = value;
    Some(())
}

impl Variable {
    /// Whether the variable is simply off or on.
    pub fn is_switch(&self) -> bool {
        self.values == SWITCH
    }

    /// Whether the variable names a file or a directory.
    pub fn is_path(&self) -> bool {
        self.values.starts_with("the path of")
    }

    /// Whether `text` is one of this variable's values.
    pub fn accepts(&self, text: &str) -> bool {
        (self.apply)(&mut Settings::read(|_| None), text.trim()).is_some()
    }
}

impl Settings {
    /// The settings of this process.
    pub fn get() -> &'static Self {
        Self::get_with(&[])
    }

    /// The same, with `values` in place of the variables that they name. Only the first call reads anything.
    pub fn get_with(values: &[(&str, String)]) -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        let given = |name: &str| values.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        let inherited = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        SETTINGS.get_or_init(|| Self::read(|name| given(name).or_else(|| inherited(name))))
    }

    /// A variable that is unset, empty or not valid keeps its default.
    fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let mut settings = Self {
            subgroup_size: None,
            threads: 0,
            engine: Engine::default(),
            vectors: ShaderOptions::default().vectors,
            optimize: true,
            timeout: None,
            checks: Checks::default(),
            check_pipelines: Vec::new(),
            report: None,
            suppress: None,
            max_findings: 100,
            seed: None,
            plugins: Vec::new(),
            profile_data: None,
            profile_counts: true,
            capture: None,
            capture_dispatch: Vec::new(),
            session: lookup(SESSION_VARIABLE).filter(|path| !path.is_empty()).map(Into::into),
            strict: false,
            log: String::new(),
            complaints: Vec::new(),
        };
        for Variable { name, values, apply, .. } in VARIABLES {
            let Some(text) = lookup(name).filter(|text| !text.trim().is_empty()) else { continue };
            // The text of a value that is not UTF-8 would name another file.
            if text.contains(char::REPLACEMENT_CHARACTER) {
                settings.complaints.push(format!("{name}={text:?} is ignored: it is not UTF-8"));
            } else if apply(&mut settings, text.trim()).is_none() {
                settings.complaints.push(format!("{name}={text:?} is ignored: it must be {values}"));
            }
        }
        if settings.threads == 0 {
            // Threads would make a shuffled run differ from the last.
            let cores = std::thread::available_parallelism().ok().filter(|_| settings.seed.is_none());
            settings.threads = cores.map_or(1, NonZero::get);
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Kind;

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
            ("HORNITO_REPORT", &String::from_utf8_lossy(b"caf\xe9.jsonl"), "UTF-8"),
        ] {
            let mut settings = with(name, value);
            let complaint = settings.complaints.pop().unwrap();
            assert!(complaint.contains(name) && complaint.contains(hint), "{complaint}");
            assert_eq!(settings, Settings::read(|_| None));
        }
    }

    #[test]
    fn checks_are_chosen_by_name() {
        let chosen = with("HORNITO_CHECK", "data-race, timeout").checks;
        assert!(chosen.has(Kind::DataRace) && !chosen.has(Kind::OutOfBounds));
        assert!(with("HORNITO_CHECK", "all").checks.has(Kind::MissingBarrier));
        assert!(!with("HORNITO_CHECK", "timeout").checks.any());
    }

    #[test]
    fn a_seed_means_one_thread_unless_more_are_asked_for() {
        assert_eq!(with("HORNITO_SEED", "7").threads, 1);
        let both = Settings::read(|name| matches!(name, "HORNITO_SEED" | "HORNITO_THREADS").then(|| "3".into()));
        assert_eq!((both.seed, both.threads), (Some(3), 3));
        let ignored = Settings::read(|name| matches!(name, "HORNITO_SEED" | "HORNITO_THREADS").then(|| "0".into()));
        assert_eq!((ignored.seed, ignored.threads), (Some(0), 1));
    }
}
