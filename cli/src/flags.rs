//! A flag for each of the driver's settings: `--subgroup-size` for `HORNITO_SUBGROUP_SIZE`.

use std::env::{self, VarError};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path};

use anyhow::{Context, Result, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use hornito_runtime::settings::{VARIABLES, Variable};

pub(crate) const CHECK: &str = "HORNITO_CHECK";
pub(crate) const CAPTURE: &str = "HORNITO_CAPTURE";
pub(crate) const CAPTURE_DISPATCH: &str = "HORNITO_CAPTURE_DISPATCH";
pub(crate) const PLUGINS: &str = "HORNITO_PLUGINS";
pub(crate) const PROFILE_DATA: &str = "HORNITO_PROFILE_DATA";
const REPORT: &str = "HORNITO_REPORT";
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

/// The values that the flags give, and the environment where a flag is absent. A bad value or a file that cannot be
/// used is an error now, and not a warning inside the app, which may go unseen while the run passes unchecked.
pub(crate) fn values(arguments: &ArgMatches) -> Result<Values> {
    let mut values = Values::new();
    for variable @ &Variable { name, .. } in VARIABLES {
        let value = match arguments.try_get_one::<String>(name) {
            Ok(Some(value)) => Some(value.clone()),
            // `run` reads its list of subgroup sizes itself.
            _ if matches!(arguments.try_contains_id(name), Ok(true)) => None,
            _ => inherited(variable)?,
        };
        let Some(value) = value else { continue };
        if variable.is_path() {
            prepare(name, Path::new(&value)).with_context(|| format!("cannot use `{value}` as {name}"))?;
            values.push((name, path_value(Path::new(&value))?));
        } else if name == PLUGINS {
            values.push((name, value.split([':', ';']).map(library).collect::<Result<Vec<_>>>()?.join(":")));
        } else {
            values.push((name, value));
        }
    }
    Ok(values)
}

fn inherited(variable: &Variable) -> Result<Option<String>> {
    let Variable { name, values, .. } = variable;
    match env::var(name).as_deref().map(str::trim) {
        Ok("") | Err(VarError::NotPresent) => Ok(None),
        Ok(text) if variable.accepts(text) => Ok(Some(text.into())),
        Ok(text) => bail!("{name}={text:?} is not valid: it must be {values}"),
        Err(VarError::NotUnicode(text)) => bail!("{name}={text:?} is not UTF-8"),
    }
}

/// A path as a variable's value. It is absolute, since the app may change its directory.
pub(crate) fn path_value(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let text = path.to_str().filter(|text| text.trim() == *text).map(Into::into);
    text.with_context(|| format!("cannot use {path:?}: the driver takes paths in UTF-8, with no space at the end"))
}

/// A plugin's path as the app needs it. A bare name that is not here is left for the system to find.
fn library(name: &str) -> Result<String> {
    match fs::canonicalize(name) {
        Ok(path) => path_value(&path),
        Err(error) if name.contains('/') => Err(error).with_context(|| format!("cannot load the plugin `{name}`")),
        Err(_) => Ok(name.into()),
    }
}

fn prepare(name: &str, path: &Path) -> io::Result<()> {
    match name {
        REPORT | PROFILE_DATA => File::options().create(true).append(true).open(path).map(drop),
        "HORNITO_SUPPRESS" if path.is_dir() => Err(ErrorKind::IsADirectory.into()),
        "HORNITO_SUPPRESS" => File::open(path).map(drop),
        CAPTURE => fs::create_dir_all(path),
        _ => Ok(()),
    }
}

/// The value that a variable will have.
pub(crate) fn value<'a>(values: &'a Values, name: &str) -> Option<&'a str> {
    values.iter().rfind(|it| it.0 == name).map(|it| it.1.trim()).filter(|value| !value.is_empty())
}

/// Gives a variable a value, unless it has one.
pub(crate) fn default(values: &mut Values, name: &'static str, text: &str) {
    values.extend(value(values, name).is_none().then(|| (name, text.into())));
}

/// Whether any check will be on.
pub(crate) fn checks(values: &Values) -> bool {
    value(values, CHECK).is_some_and(|kinds| kinds != "none")
}

/// Whether a flag is given that would be idle without checks.
pub(crate) fn asks_for_findings(arguments: &ArgMatches, values: &Values) -> bool {
    let is_given = |flag| {
        arguments.try_contains_id(flag).is_ok() && arguments.value_source(flag) == Some(ValueSource::CommandLine)
    };
    ["sarif", "fail-on-findings", REPORT].into_iter().any(is_given)
        || (is_given(CAPTURE) && value(values, CAPTURE_DISPATCH).is_none())
}
