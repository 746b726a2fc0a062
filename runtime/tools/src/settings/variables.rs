//! The table of variables: what each is called, what it means, and how its value is read.

use std::time::Duration;

use hornito_base::limits::SUBGROUP_SIZES;
use hornito_base::options::{Checks, Engine, Kind, Precision, Vectors};
use log::LevelFilter;

use super::{COVERAGE_VARIABLE, Settings};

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
    pub(super) apply: fn(&mut Settings, &str) -> Option<()>,
}

const SWITCH: &str = "0 or 1";

pub(super) const DEVICE: &str = "HORNITO_DEVICE";
pub(super) const CHECK: &str = "HORNITO_CHECK";
pub(super) const CHECK_PIPELINES: &str = "HORNITO_CHECK_PIPELINES";

const ENGINES: [(&str, Engine); 3] = [
    ("auto", Engine::Auto),
    ("interpreter", Engine::Interpreter),
    ("native", Engine::Native),
];
const PRECISIONS: [(&str, Precision); 2] =
    [("default", Precision::Default), ("worst", Precision::Worst)];
const VECTORS: [(&str, Vectors); 3] = [
    ("avx512", Vectors::Avx512),
    ("avx2", Vectors::Avx2),
    ("portable", Vectors::Portable),
];

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map(|&(_, value)| value)
}

fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// A list of kinds, in which a word for "on" means all of them and one for "off" none.
pub(super) fn checks(text: &str) -> Option<Checks> {
    checks_with_all_as(text, "all")
}

/// The same list, on a device that starves waiting loops.
pub(super) fn checks_if_starving(text: &str) -> Option<Checks> {
    checks_with_all_as(text, &format!("all,{}", Kind::ForwardProgress.name()))
}

fn checks_with_all_as(text: &str, all: &str) -> Option<Checks> {
    let name = |word: String| match switch(&word) {
        Some(true) => all.into(),
        None if word.eq_ignore_ascii_case("all") => all.into(),
        Some(false) => "none".into(),
        None => word,
    };
    let names: Vec<String> = list(text, &[',', ' '])?.into_iter().map(name).collect();
    Checks::parse(&names.join(","))
}

/// The items of a list, which must have at least one.
fn list(text: &str, separators: &[char]) -> Option<Vec<String>> {
    let items: Vec<_> = text
        .split(separators)
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(Into::into)
        .collect();
    (!items.is_empty()).then_some(items)
}

/// A filter as `env_filter` needs it.
fn log_filter(text: &str) -> Option<String> {
    match switch(text) {
        Some(true) => return Some("info".into()),
        Some(false) if !text.eq_ignore_ascii_case("off") => return Some(String::new()),
        _ => {}
    }
    // What follows a slash is text to look for in the messages.
    let (directives, pattern) = text.split_at(text.find('/').unwrap_or(text.len()));
    let directives = directives
        .to_lowercase()
        .replace(' ', "")
        .replace("warning", "warn");
    // The parser takes any unknown word, such as `verbose`, for a module's name, and then logs
    // nothing more.
    let has_meaning = |word: &str| {
        word.is_empty() || word.parse::<LevelFilter>().is_ok() || word.starts_with("hornito")
    };
    let filter = format!("{directives}{pattern}");
    let is_valid = directives.split(',').all(has_meaning)
        && env_filter::Builder::new().try_parse(&filter).is_ok();
    is_valid.then_some(filter)
}

/// Every variable.
pub const VARIABLES: &[Variable] = &[
    Variable {
        name: DEVICE,
        meaning: "Be this GPU",
        values: "a name that `hornito devices` lists, a file of Vulkan profiles, or FILE#PROFILE",
        apply: |settings, text| store(&mut settings.device_name, Some(text.into())),
    },
    Variable {
        name: "HORNITO_SUBGROUP_SIZE",
        meaning: "Offer this subgroup size alone",
        values: "4, 8, 16, 32, 64 or 128",
        apply: |settings, text| {
            let size = text
                .parse()
                .ok()
                .filter(|size| SUBGROUP_SIZES.contains(size))?;
            store(&mut settings.subgroup_size, Some(size))
        },
    },
    Variable {
        name: "HORNITO_THREADS",
        meaning: "Threads that run a dispatch; with 1, runs repeat bit for bit",
        values: "a whole number from 1 to 1024",
        apply: |settings, text| {
            store(
                &mut settings.threads,
                text.parse().ok().filter(|n| (1..=1024).contains(n))?,
            )
        },
    },
    Variable {
        name: "HORNITO_ENGINE",
        meaning: "What runs shaders",
        values: "auto, interpreter or native",
        apply: |settings, text| store(&mut settings.engine, choice(text, &ENGINES)?),
    },
    Variable {
        name: "HORNITO_VECTORS",
        meaning: "The widest vector instructions to use",
        values: "avx512, avx2 or portable",
        apply: |settings, text| store(&mut settings.vectors, choice(text, &VECTORS)?),
    },
    Variable {
        name: "HORNITO_OPTIMIZE",
        meaning: "Whether to optimise shaders",
        values: "on or off",
        apply: |settings, text| store(&mut settings.optimize, switch(text)?),
    },
    Variable {
        name: "HORNITO_PRECISION",
        meaning: "With worst, float results are as far off as Vulkan allows",
        values: "default or worst",
        apply: |settings, text| store(&mut settings.precision, choice(text, &PRECISIONS)?),
    },
    Variable {
        name: CHECK,
        meaning: "Defects to look for",
        values: Checks::VALUES,
        apply: |settings, text| store(&mut settings.checks, checks(text)?),
    },
    Variable {
        name: CHECK_PIPELINES,
        meaning: "Check these pipelines alone",
        values: "a comma-separated list of parts of debug names or source files, or of modules' \
                 fingerprints",
        apply: |settings, text| store(&mut settings.check_pipelines, list(text, &[','])?),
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
            let limit = Duration::try_from_secs_f64(text.parse().ok()?)
                .ok()
                .filter(|limit| !limit.is_zero())?;
            // A longer limit is never reached, and could overflow the clock that it is added to.
            store(
                &mut settings.timeout,
                Some(limit.min(Duration::from_secs(u32::MAX.into()))),
            )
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
        values: "paths of shared libraries, separated as in PATH",
        apply: |settings, text| {
            store(
                &mut settings.plugins,
                list(text, hornito_system::files::LIST_SEPARATORS)?
                    .into_iter()
                    .map(Into::into)
                    .collect(),
            )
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
        apply: |settings, text| store(&mut settings.profile_counts, switch(text)?),
    },
    Variable {
        name: COVERAGE_VARIABLE,
        meaning: "Write which lines, branches and functions of shaders have run here, as LCOV",
        values: "the path of a file",
        apply: |settings, text| store(&mut settings.coverage, Some(text.into())),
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
        values: "a comma-separated list of dispatches' numbers, or of names of pipelines to save \
                 the first dispatch of",
        apply: |settings, text| store(&mut settings.capture_dispatch, list(text, &[','])?),
    },
    Variable {
        name: "HORNITO_SAVE_MODULES",
        meaning: "Save the module of each pipeline here, named by its fingerprint",
        values: "the path of a directory",
        apply: |settings, text| store(&mut settings.save_modules, Some(text.into())),
    },
    Variable {
        name: "HORNITO_STRICT",
        meaning: "Describe a pure compute device, with no accommodation for any app",
        values: SWITCH,
        apply: |settings, text| store(&mut settings.strict, switch(text)?),
    },
    Variable {
        name: "HORNITO_LOG",
        meaning: "What to log besides errors and warnings",
        values: "an env_logger filter, such as info or debug",
        apply: |settings, text| store(&mut settings.log, log_filter(text)?),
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
        (self.apply)(&mut Settings::defaults(), text.trim()).is_some()
    }
}
