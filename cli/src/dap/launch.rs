//! Turns a launch configuration into a run of `hornito debug` or of `hornito run --debug`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use clap::{ArgMatches, Command};
use hornito_tools::settings::{Settings, VARIABLES};
use serde::Deserialize;
use serde_json::Value;

use super::adapter::{Adapter, State};
use super::conventions::read_path;
use super::wire::{Output, Request};
use crate::flags::{self, CAPTURE_DISPATCH, CHECK};
use crate::{debug, run, terminal};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    program: Option<String>,
    app: Vec<String>,
    cwd: Option<String>,
    env: BTreeMap<String, String>,
    /// By the names of their flags.
    settings: BTreeMap<String, Value>,
    source_directories: Vec<String>,
    stop_on_entry: bool,
    no_debug: bool,
    /// Editors add members of their own.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

pub(super) struct Launch {
    /// The command's flags.
    flags: Vec<OsString>,
    target: Target,
}

enum Target {
    Script(PathBuf),
    /// A program and its arguments.
    App(Vec<String>),
}

impl Launch {
    /// Reads the configuration, and gives this process its directory and its environment.
    pub fn new(request: &Request, state: &mut State) -> Result<Self, String> {
        let options: Options = request.arguments()?;
        let launch = Self {
            flags: options.flags()?,
            target: options.target()?,
        };
        launch.parse().map_err(|error| error.to_string())?;
        options.enter()?;
        options.warn_of_others();

        let named = options.source_directories.iter().map(|it| read_path(it));
        let files = match &launch.target {
            Target::Script(path) => vec![path.as_path()],
            Target::App(words) => words.iter().map(Path::new).collect(),
        };
        let beside = files.into_iter().filter(|file| file.is_file());
        state.sources.directories = named
            .chain([".".into()])
            .chain(beside.filter_map(|file| Some(file.parent()?.to_owned())))
            .filter_map(|directory| path::absolute(directory).ok())
            .collect();
        state.has_launched = true;
        state.never_stops = options.no_debug;
        state.stops_on_entry = options.stop_on_entry && !options.no_debug;
        state.breakpoints.are_for_app = matches!(launch.target, Target::App(_));
        Ok(launch)
    }

    /// Runs the script or the app to its end, and gives its exit code.
    pub fn run(mut self, adapter: &Rc<Adapter>) -> Result<u8> {
        if let Target::Script(_) = self.target {
            let mut dumps = Output::new(adapter.editor.clone(), "stdout");
            return Ok(debug::run_in(&self.parse()?, adapter.clone(), &mut dumps)?.into());
        }
        let values = flags::values(&self.parse()?)?;
        adapter.await_configuration(None);
        if adapter.is_alone.get() {
            return Ok(0);
        }
        if flags::value(&values, CAPTURE_DISPATCH).is_none() {
            let has_checks = flags::value(&values, CHECK).is_none() || flags::checks(&values);
            self.flags
                .extend(choose_dispatches(&adapter.state.borrow(), has_checks));
        }
        let code = run::run_in(&self.parse()?, adapter.clone())?;
        // An `ExitCode` does not give its number back.
        Ok((0..=u8::MAX)
            .find(|&it| ExitCode::from(it) == code)
            .unwrap_or(1))
    }

    fn parse(&self) -> Result<ArgMatches> {
        let mut words = self.flags.clone();
        let command = match &self.target {
            Target::Script(path) => {
                words.extend(["--".into(), path.into()]);
                debug::command()
            }
            Target::App(app) => {
                words.extend(["--debug".into(), "--".into()]);
                words.extend(app.iter().map(Into::into));
                run::command()
            }
        };
        let matches = command.no_binary_name(true).try_get_matches_from(words);
        matches.map_err(|error| {
            let text = error.to_string();
            let first = text.lines().next().unwrap_or_default();
            anyhow!("In `settings`: {}", first.trim_start_matches("error: "))
        })
    }
}

/// The flag that captures the dispatches with findings, and the first one of each file that has a
/// breakpoint.
fn choose_dispatches(state: &State, has_checks: bool) -> Option<OsString> {
    let mut choices = state.breakpoints.file_names();
    if state.stops_on_entry {
        choices.push("1".into());
    }
    if choices.is_empty() {
        return None;
    }
    if has_checks {
        choices.push(Settings::FINDINGS_CHOICE.into());
    }
    Some(format!("--capture-dispatch={}", choices.join(",")).into())
}

/// The names of a command's flags for the driver's settings.
fn setting_names(command: &Command) -> Vec<&str> {
    let is_setting = |id: &str| VARIABLES.iter().any(|variable| variable.name == id);
    let flags = command.get_arguments();
    flags
        .filter(|flag| is_setting(flag.get_id().as_str()))
        .filter_map(|flag| flag.get_long())
        .collect()
}

impl Options {
    fn target(&self) -> Result<Target, String> {
        let has_arguments = self.others.get("args").is_some_and(|it| it[0].is_string());
        match (&self.program, self.app.is_empty()) {
            _ if has_arguments => {
                Err("There is no `args`: `app` lists a program and its arguments.")?
            }
            (Some(program), true) => Ok(Target::Script(read_path(program))),
            (None, false) => Ok(Target::App(self.app.clone())),
            _ => Err(
                "A launch needs either `program`, the path of a script or a capture, or `app`, a \
                 list of a program and its arguments.",
            )?,
        }
    }

    fn flags(&self) -> Result<Vec<OsString>, String> {
        let command = match self.program {
            Some(_) => debug::command(),
            None => run::command(),
        };
        let names = setting_names(&command);
        let mut flags = Vec::new();
        for (name, value) in &self.settings {
            if !names.contains(&name.as_str()) {
                let names = names.join(", ");
                return Err(format!(
                    "`{name}` is not among this launch's `settings`: {names}."
                ));
            }
            let is_switch = command
                .get_arguments()
                .any(|flag| flag.get_long() == Some(name) && flag.get_num_args() == Some(0.into()));
            flags.push(match value {
                Value::Bool(false) if is_switch => continue,
                Value::Bool(true) if is_switch => format!("--{name}").into(),
                value => format!("--{name}={}", flag_value(value)).into(),
            });
        }
        Ok(flags)
    }

    fn enter(&self) -> Result<(), String> {
        let is_wrong = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = self.env.iter().find(is_wrong) {
            return Err(format!("In `env`: {name:?} cannot be set to that."));
        }
        if let Some(directory) = &self.cwd {
            env::set_current_dir(read_path(directory))
                .map_err(|error| format!("Cannot use `{directory}` as `cwd`: {error}."))?;
        }
        for (name, value) in &self.env {
            // SAFETY: nothing has been launched, so the only other thread is the one that reads
            // messages. It does not touch the environment.
            unsafe { env::set_var(name, value) };
        }
        Ok(())
    }

    /// A setting outside `settings` would otherwise be passed over in silence.
    fn warn_of_others(&self) {
        let command = run::command();
        let bare = |name: &str| name.replace(['-', '_'], "").to_lowercase();
        for name in setting_names(&command) {
            if let Some(other) = self.others.keys().find(|other| bare(other) == bare(name)) {
                terminal::warn(format_args!(
                    "the option `{other}` has no effect: write it as `{name}` in `settings`"
                ));
            }
        }
    }
}

fn flag_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(elements) => Vec::from_iter(elements.iter().map(flag_value)).join(","),
        other => other.to_string(),
    }
}
