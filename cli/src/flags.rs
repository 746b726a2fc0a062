//! A flag for each of the driver's settings: `--subgroup-size` for `HORNITO_SUBGROUP_SIZE`.

use std::fs::{self, File};
use std::path::{self, Path};

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use hornito_runtime::settings::{VARIABLES, Variable};

pub(crate) const CHECK: &str = "HORNITO_CHECK";
pub(crate) const CAPTURE: &str = "HORNITO_CAPTURE";
pub(crate) const CAPTURE_DISPATCH: &str = "HORNITO_CAPTURE_DISPATCH";
pub(crate) const PLUGINS: &str = "HORNITO_PLUGINS";
pub(crate) const PROFILE_DATA: &str = "HORNITO_PROFILE_DATA";
pub(crate) const SUBGROUP_SIZE: &str = "HORNITO_SUBGROUP_SIZE";

/// The heading of the flags that concern findings.
pub(crate) const CHECKING: &str = "Checking";
pub(crate) const PROFILING: &str = "Profiling and plugins";

/// Values for variables. A later one overrides an earlier.
pub(crate) type Values = Vec<(&'static str, String)>;

fn flag(variable: &'static Variable) -> Arg {
    let Variable { name, meaning, values, .. } = variable;
    let long = name.trim_start_matches("HORNITO_").to_lowercase().replace('_', "-");
    let is_checking = ["check", "capture", "report", "suppress", "max-findings", "timeout", "seed"];
    let heading = if is_checking.iter().any(|it| long.starts_with(it)) { CHECKING } else { "Driver" };
    let heading = if long.starts_with("profile") || *name == PLUGINS { PROFILING } else { heading };
    let flag = Arg::new(name).long(long).help_heading(heading).action(ArgAction::Set).overrides_with(name);
    if variable.is_switch() {
        return flag.help(format!("{meaning} [{name}=1]")).num_args(0).default_missing_value("1");
    }
    let hint = if *name == CHECK { "; put `--` between the options and an app" } else { "" };
    let parse =
        move |text: &str| variable.accepts(text).then(|| text.to_owned()).ok_or(format!("it must be {values}{hint}"));
    let flag = flag.value_parser(parse);
    if variable.is_path() {
        let is_directory = values.ends_with("directory");
        let (noun, hint) = if is_directory { ("DIR", ValueHint::DirPath) } else { ("FILE", ValueHint::FilePath) };
        return flag.help(format!("{meaning} [{name}]")).value_name(noun).value_hint(hint);
    }
    let flag = flag.help(format!("{meaning}: {values} [{name}]")).value_hint(ValueHint::Other);
    match *name {
        CHECK => flag.value_name("KINDS").num_args(0..=1).default_missing_value("all"),
        PLUGINS => flag.value_name("LIBRARIES").value_hint(ValueHint::FilePath),
        _ if values.contains("seconds") => flag.value_name("SECONDS"),
        _ if values.contains("number ") || values.ends_with("number") || *name == SUBGROUP_SIZE => flag.value_name("N"),
        _ if values.contains("list") || values.starts_with("paths") => flag.value_name("LIST"),
        _ => flag.value_name("VALUE"),
    }
}

/// The flags for all variables but those in `except`.
pub(crate) fn all(except: &[&str]) -> impl Iterator<Item = Arg> {
    VARIABLES.iter().filter(|variable| !except.contains(&variable.name)).map(flag)
}

/// The values that the flags give. A file that could not be used is an error now, and not a warning inside the app.
pub(crate) fn values(arguments: &ArgMatches) -> Result<Values> {
    let mut values = Values::new();
    for variable in VARIABLES {
        let Ok(Some(value)) = arguments.try_get_one::<String>(variable.name) else { continue };
        if variable.is_path() {
            prepare(variable.name, Path::new(value)).with_context(|| format!("cannot use `{value}`"))?;
            // The app may change its directory.
            values.push((variable.name, path::absolute(value)?.to_string_lossy().into()));
        } else if variable.name == PLUGINS {
            values.push((PLUGINS, value.split([':', ';']).map(library).collect::<Result<Vec<_>>>()?.join(":")));
        } else {
            values.push((variable.name, value.clone()));
        }
    }
    Ok(values)
}

/// A plugin's path as the app needs it. A bare name that is not here is left for the system to find.
fn library(name: &str) -> Result<String> {
    let found = fs::canonicalize(name).map(|path| path.to_string_lossy().into());
    let found = found.or_else(|error| if name.contains('/') { Err(error) } else { Ok(name.into()) });
    found.with_context(|| format!("cannot load the plugin `{name}`"))
}

fn prepare(name: &str, path: &Path) -> std::io::Result<()> {
    match name {
        "HORNITO_REPORT" | PROFILE_DATA => File::options().create(true).append(true).open(path).map(drop),
        "HORNITO_SUPPRESS" => File::open(path).map(drop),
        CAPTURE => fs::create_dir_all(path),
        _ => Ok(()),
    }
}

/// The value that a variable will have: from `values`, or else from the environment.
pub(crate) fn value(values: &Values, name: &str) -> Option<String> {
    let given = values.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
    given.or_else(|| std::env::var(name).ok()).filter(|value| !value.trim().is_empty())
}
