//! `hornito run`: becomes an app, with Hornito as its only Vulkan driver.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hornito_runtime::settings::{VARIABLES, Variable};

/// The flag for a variable: `--subgroup-size` for `HORNITO_SUBGROUP_SIZE`.
fn flag(variable: &'static Variable) -> Arg {
    let Variable { name, meaning, values, .. } = variable;
    let flag = Arg::new(name).long(name.trim_start_matches("HORNITO_").to_lowercase().replace('_', "-"));
    if variable.is_switch() {
        return flag
            .help(format!("{meaning} [sets {name}=1]"))
            .action(ArgAction::Set)
            .num_args(0)
            .default_missing_value("1");
    }
    let parse = move |text: &str| variable.accepts(text).then(|| text.to_owned()).ok_or(format!("it must be {values}"));
    flag.help(format!("{meaning} [sets {name}: {values}]")).value_name("VALUE").value_parser(parse)
}

pub(crate) fn command() -> Command {
    let app = Arg::new("APP").help("The program to run, and its arguments").required(true);
    Command::new("run")
        .about("Run an app with Hornito as its only Vulkan driver")
        .args(VARIABLES.iter().map(flag))
        .arg(app.num_args(1..).trailing_var_arg(true).value_parser(value_parser!(OsString)))
        .after_help(
            "Examples:\n  hornito run -- vulkaninfo --summary\n  hornito run --subgroup-size 64 -- python app.py",
        )
}

/// Returns only if the app cannot be started, with the exit code that a shell would give.
pub(crate) fn run(manifest: &Path, arguments: &ArgMatches) -> ExitCode {
    let mut words = arguments.get_many::<OsString>("APP").into_iter().flatten();
    let program = words.next().expect("clap requires an app");
    let settings =
        VARIABLES.iter().filter_map(|variable| Some((variable.name, arguments.get_one::<String>(variable.name)?)));
    // Newer loaders prefer the second variable, so one that was inherited would win over the first.
    let drivers = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, manifest));
    let error = process::Command::new(program).args(words).envs(drivers).envs(settings).exec();
    eprintln!("hornito: error: cannot run {program:?}: {error}");
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
