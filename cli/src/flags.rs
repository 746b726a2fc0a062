//! A flag for each of the driver's settings: `--subgroup-size` for `HORNITO_SUBGROUP_SIZE`.

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path};

use anyhow::{Context, Result, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use hornito_system::files::LIST_SEPARATORS;
use hornito_tools::settings::{Settings, VARIABLES, Variable};

use crate::devices;

pub(crate) const CHECK: &str = "HORNITO_CHECK";
pub(crate) const CHECK_PIPELINES: &str = "HORNITO_CHECK_PIPELINES";
pub(crate) const CAPTURE: &str = "HORNITO_CAPTURE";
pub(crate) const CAPTURE_DISPATCH: &str = "HORNITO_CAPTURE_DISPATCH";
pub(crate) const DEVICE: &str = "HORNITO_DEVICE";
pub(crate) const PLUGINS: &str = "HORNITO_PLUGINS";
pub(crate) const PROFILE_DATA: &str = "HORNITO_PROFILE_DATA";
const REPORT: &str = "HORNITO_REPORT";
pub(crate) const SAVE_MODULES: &str = "HORNITO_SAVE_MODULES";
const SUPPRESS: &str = "HORNITO_SUPPRESS";
pub(crate) const SUBGROUP_SIZE: &str = "HORNITO_SUBGROUP_SIZE";

/// The heading of the flags that concern findings.
pub(crate) const CHECKING: &str = "Checking";
pub(crate) const PROFILING: &str = "Profiling, coverage and plugins";

/// Values for variables. A later one overrides an earlier.
pub(crate) type Values = Vec<(&'static str, String)>;

fn long_name(id: &str) -> String {
    id.trim_start_matches("HORNITO_")
        .to_lowercase()
        .replace('_', "-")
}

/// The heading in the help that the flag with this long name goes under.
fn heading(long: &str) -> &'static str {
    const CHECKING_STEMS: [&str; 7] = [
        "check",
        "capture",
        "report",
        "suppress",
        "max-findings",
        "timeout",
        "seed",
    ];
    if long.starts_with("profile") || long == "plugins" || long == "coverage" {
        PROFILING
    } else if CHECKING_STEMS.iter().any(|stem| long.starts_with(stem)) {
        CHECKING
    } else {
        "Driver"
    }
}

fn flag(variable: &'static Variable) -> Arg {
    let Variable {
        name,
        meaning,
        values,
        ..
    } = variable;
    let long = long_name(name);
    let heading = heading(&long);
    let flag = Arg::new(name)
        .long(long)
        .help_heading(heading)
        .action(ArgAction::Set)
        .overrides_with(name);
    if variable.is_switch() {
        return flag
            .help(format!("{meaning} [{name}=1]"))
            .num_args(0)
            .default_missing_value("1");
    }
    let hint = if *name == CHECK {
        "; put `--` between the options and an app"
    } else {
        ""
    };
    let parse = move |text: &str| match text.trim() {
        // A shell's unset variable gives an empty value, which means what no value does.
        "" if *name == CHECK => Ok("all".to_owned()),
        "" => Ok(String::new()),
        _ if variable.accepts(text) => Ok(text.to_owned()),
        _ => Err(format!("it must be {values}{hint}")),
    };
    let flag = flag.value_parser(parse);
    if variable.is_path() {
        let is_directory = values.ends_with("directory");
        let (noun, hint) = if is_directory {
            ("DIR", ValueHint::DirPath)
        } else {
            ("FILE", ValueHint::FilePath)
        };
        return flag
            .help(format!("{meaning} [{name}]"))
            .value_name(noun)
            .value_hint(hint);
    }
    let flag = flag
        .help(format!("{meaning}: {values} [{name}]"))
        .value_hint(ValueHint::Other);
    match *name {
        CHECK => flag
            .value_name("KINDS")
            .num_args(0..=1)
            .default_missing_value("all"),
        DEVICE => flag.value_name("DEVICE").value_hint(ValueHint::FilePath),
        PLUGINS => flag.value_name("LIBRARIES").value_hint(ValueHint::FilePath),
        _ if values.contains("seconds") => flag.value_name("SECONDS"),
        _ if values.contains("number ") || values.ends_with("number") || *name == SUBGROUP_SIZE => {
            flag.value_name("N")
        }
        _ if values.contains("list") || values.starts_with("paths") => flag.value_name("LIST"),
        _ => flag.value_name("VALUE"),
    }
}

/// The flags for all variables but those in `except`.
pub(crate) fn all(except: &[&str]) -> impl Iterator<Item = Arg> {
    VARIABLES
        .iter()
        .filter(|variable| !except.contains(&variable.name))
        .map(flag)
}

/// The flags for the variables in `names`.
pub(crate) fn only(names: &[&str]) -> impl Iterator<Item = Arg> {
    VARIABLES
        .iter()
        .filter(|variable| names.contains(&variable.name))
        .map(flag)
}

/// The values of the flags alone, as they were typed.
pub(crate) fn given(arguments: &ArgMatches) -> Values {
    let value = |name| Some((name, arguments.try_get_one::<String>(name).ok()??.clone()));
    VARIABLES
        .iter()
        .filter_map(|variable| value(variable.name))
        .collect()
}

/// The values that the flags give, and the environment where a flag is absent. Paths are made
/// absolute, and one that cannot be used is an error now, before any work is done.
pub(crate) fn values(arguments: &ArgMatches) -> Result<Values> {
    let mut values = Values::new();
    for variable @ &Variable { name, .. } in VARIABLES {
        let value = match arguments.try_get_one::<String>(name) {
            Ok(Some(value)) => Some(value.clone()),
            // `run` reads its list of subgroup sizes itself.
            _ if matches!(arguments.try_contains_id(name), Ok(true)) => None,
            _ => inherited(variable),
        };
        let Some(value) = value else { continue };
        if value.is_empty() {
            values.push((name, value));
        } else if variable.is_path() {
            prepare(name, Path::new(&value))
                .with_context(|| format!("cannot use `{value}` as {name}"))?;
            values.push((name, path_value(Path::new(&value))?));
        } else if name == PLUGINS {
            let names = value.split(LIST_SEPARATORS).map(str::trim);
            let libraries = names.map(library).collect::<Result<Vec<_>>>()?;
            values.push((name, libraries.join(&LIST_SEPARATORS[0].to_string())));
        } else {
            values.push((name, value));
        }
    }
    if overrides_no_checks(arguments, &values) {
        values.push((CHECK, "all".into()));
    }
    Ok(values)
}

/// A value that is not valid stays in the environment, where [`Settings::validate`] finds it.
fn inherited(variable: &Variable) -> Option<String> {
    let text = env::var(variable.name).ok()?.trim().to_owned();
    (!text.is_empty() && variable.accepts(&text)).then_some(text)
}

/// A path as a variable's value. It is absolute, since the app may change its directory.
pub(crate) fn path_value(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let text = path
        .to_str()
        .filter(|text| text.trim() == *text)
        .map(Into::into);
    text.with_context(|| {
        format!("cannot use {path:?}: the driver takes paths in UTF-8, with no space at the end")
    })
}

/// A plugin's path as the app needs it. A bare name that is not here is left for the system to
/// find.
fn library(name: &str) -> Result<String> {
    match dunce::canonicalize(name) {
        Ok(path) => path_value(&path),
        Err(error) if name.contains(path::is_separator) => {
            Err(error).with_context(|| format!("cannot load the plugin `{name}`"))
        }
        Err(_) => Ok(name.into()),
    }
}

/// Fails if the path cannot serve the variable `name`. Makes it, if the driver is to write there.
fn prepare(name: &str, path: &Path) -> io::Result<()> {
    match name {
        REPORT | PROFILE_DATA => File::options()
            .create(true)
            .append(true)
            .open(path)
            .map(drop),
        SUPPRESS if path.is_dir() => Err(ErrorKind::IsADirectory.into()),
        SUPPRESS => File::open(path).map(drop),
        CAPTURE | SAVE_MODULES => fs::create_dir_all(path),
        _ => Ok(()),
    }
}

/// The value that a variable will have.
pub(crate) fn value<'a>(values: &'a Values, name: &str) -> Option<&'a str> {
    let (_, value) = values.iter().rfind(|(variable, _)| *variable == name)?;
    Some(value.trim()).filter(|value| !value.is_empty())
}

/// Gives a variable a value, unless the user has given it one.
pub(crate) fn default(values: &mut Values, name: &'static str, text: &str) {
    if value(values, name).is_none() && !is_set(name) {
        values.push((name, text.into()));
    }
}

/// Whether any check will be on.
pub(crate) fn checks(values: &Values) -> bool {
    Settings::preview(values).checks.any()
}

/// Whether the environment has a value for a variable, valid or not.
fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !value.to_string_lossy().trim().is_empty())
}

fn is_given(arguments: &ArgMatches, flag: &str) -> bool {
    arguments.try_contains_id(flag).is_ok()
        && arguments.value_source(flag) == Some(ValueSource::CommandLine)
}

/// A flag that was given and would be idle without checks.
fn flag_for_findings(arguments: &ArgMatches, values: &Values) -> Option<String> {
    let has_value = |name: &&str| !name.starts_with("HORNITO_") || value(values, name).is_some();
    // These two act on chosen dispatches if there are any, and else on those with findings.
    let captures: &[&str] = if value(values, CAPTURE_DISPATCH).is_none() {
        &["debug", CAPTURE]
    } else {
        &[]
    };
    let flags = [
        "sarif",
        "baseline",
        "fail-on-findings",
        REPORT,
        CHECK_PIPELINES,
    ]
    .into_iter()
    .chain(captures.iter().copied());
    flags
        .filter(has_value)
        .find(|flag| is_given(arguments, flag))
        .map(long_name)
}

/// A flag that needs checks turns them on, even against `HORNITO_CHECK=none`, as any flag overrides
/// the environment.
fn overrides_no_checks(arguments: &ArgMatches, values: &Values) -> bool {
    let is_off = value(values, CHECK).is_some() && !Settings::preview(values).asks_for_checks;
    !is_given(arguments, CHECK)
        && (!is_set(CHECK) || is_off)
        && (flag_for_findings(arguments, values).is_some() || crate::html::is_wanted(arguments))
}

/// Fails if the driver would refuse the settings, or if a flag waits for findings that nothing
/// looks for.
pub(crate) fn validate(arguments: &ArgMatches, values: &Values, settings: &Settings) -> Result<()> {
    settings.validate().map_err(anyhow::Error::msg)?;
    if let Some(device) = &settings.device {
        devices::summarize(device).with_context(|| format!("{DEVICE} cannot be used"))?;
    }
    match flag_for_findings(arguments, values) {
        Some(flag) if !settings.can_find() => {
            bail!("--{flag} asks for findings, but --check turns every check off")
        }
        _ => Ok(()),
    }
}
