//! `hornito script`: runs a script in this process, with no app and no loader.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::Reporter;
use hornito_runtime::observe::Tools;
use hornito_runtime::script::{Host, Script};
use hornito_runtime::settings::Settings;
use hornito_runtime::{Dispatch, Error, Executor};

use crate::findings::Findings;
use crate::flags::{self, CAPTURE, CAPTURE_DISPATCH, CHECK, Values};
use crate::profile::{self, Profile};
use crate::{sarif, terminal};

const ABOUT: &str = "\
Run a script: a capture, or a file of Talvos's commands

Dumps go to standard output. Every check is on unless --check says otherwise. A flag overrides the script's own \
SUBGROUP_SIZE, SEED and TIMEOUT.";

const EXAMPLES: &str = "\
Examples:
  hornito script bugs/dispatch-1.tcf
  hornito script double.tcf --subgroup-size 8 --check none

A script:
  MODULE double.spv                 # binary, or SPIR-V assembly
  ENTRY main
  BUFFER values 16 SERIES INT32 1 1 # 16 bytes: 1, 2, 3, 4
  DESCRIPTOR_SET 0 0 0 values       # set, binding, array element
  DISPATCH 1 1 1
  DUMP INT32 values

The exit code is 1 if the script has an error. Findings change it only with --fail-on-findings.";

/// Runs the dispatch on a line of the script. `Break` ends the script.
pub(crate) type Dispatcher<'a> = dyn FnMut(u32, &mut Executor, Dispatch<'_>) -> Result<ControlFlow<()>, Error> + 'a;

/// Where a script's results go, and what runs its dispatches.
pub(crate) struct Console<'a, 'b> {
    pub dumps: &'a mut dyn Write,
    pub show: fn(&str),
    pub dispatcher: &'a mut Dispatcher<'b>,
}

impl Console<'_, '_> {
    /// Runs the script at `path`.
    pub fn play(mut self, path: &Path, settings: &Settings, reporter: &Reporter) -> Result<()> {
        let script = Script::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(script.run(settings, reporter, &mut self)?)
    }
}

impl Host for Console<'_, '_> {
    fn output(&mut self) -> &mut dyn Write {
        self.dumps
    }

    fn show(&mut self, text: &str) {
        (self.show)(text);
    }

    fn dispatch(
        &mut self,
        line: u32,
        executor: &mut Executor,
        dispatch: Dispatch<'_>,
    ) -> Result<ControlFlow<()>, Error> {
        (self.dispatcher)(line, executor, dispatch)
    }
}

/// The flags for the settings that mean something without an app.
pub(crate) fn settings_flags() -> impl Iterator<Item = Arg> {
    // A bare `--check` would take the script's name as its value, and checks are on anyway.
    let needs_value = |flag: Arg| if flag.get_id() == CHECK { flag.num_args(1) } else { flag };
    flags::all(&["HORNITO_CHECK_PIPELINES", "HORNITO_STRICT"]).map(needs_value)
}

/// The settings of this process, from the values of those flags. Checks are on by default.
pub(crate) fn settings(values: &mut Values) -> &'static Settings {
    flags::default(values, CHECK, "all");
    let settings = Settings::get_with(values);
    terminal::start_logging(settings);
    settings
}

/// Runs the script at `path`, and ends with a summary of its findings if it has any.
pub(crate) fn play(path: &Path, settings: &Settings, dispatcher: &mut Dispatcher<'_>) -> (Findings, Result<()>) {
    let (reporter, mut findings) = (Reporter::new(settings), Findings::default());
    let result = Console { dumps: &mut io::stdout(), show: terminal::show, dispatcher }.play(path, settings, &reporter);
    if findings.add(&reporter.findings(), None) > 0 {
        reporter.summary().into_iter().for_each(terminal::say);
    }
    (findings, result)
}

pub(crate) fn command() -> Command {
    let file = Arg::new("FILE").help("The script, or - for standard input").default_value("-");
    let fail = Arg::new("fail-on-findings").long("fail-on-findings").action(ArgAction::SetTrue);
    Command::new("script")
        .about(ABOUT.lines().next())
        .long_about(ABOUT)
        .arg(file.value_parser(value_parser!(PathBuf)).value_hint(ValueHint::FilePath))
        .arg(terminal::progress_flag())
        .args(settings_flags())
        .mut_arg(CAPTURE_DISPATCH, |flag| flag.requires(CAPTURE))
        .arg(sarif::flag())
        .args(profile::flags())
        .arg(fail.help_heading(flags::CHECKING).help("Exit with 1 if a shader has a finding"))
        .after_help(EXAMPLES)
}

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let (mut values, log) = (flags::values(arguments)?, sarif::Log::create(arguments)?);
    let profile = Profile::start(arguments, &mut values)?;
    // Checks would be most of what a profile measures.
    if profile.is_some() && !flags::asks_for_findings(arguments, &values) {
        flags::default(&mut values, CHECK, "none");
    }
    let (settings, tools) = (settings(&mut values), Tools::get().map_err(anyhow::Error::msg)?);
    let path = arguments.get_one::<PathBuf>("FILE").expect("it has a default");
    let (number, line) = (AtomicU64::new(0), AtomicU32::new(0));
    let state = || match number.load(Relaxed) {
        0 => "reading the script and its files".into(),
        number => format!("dispatch {number}, on line {}", line.load(Relaxed)),
    };
    let mut dispatcher = |at: u32, executor: &mut Executor, dispatch: Dispatch<'_>| {
        number.fetch_add(1, Relaxed);
        line.store(at, Relaxed);
        executor.dispatch(&dispatch).map(ControlFlow::Continue)
    };
    let is_shown = terminal::wants_progress(arguments, path != Path::new("-"));
    let (findings, result) = terminal::with_progress(is_shown, state, || play(path, settings, &mut dispatcher));
    tools.inspect(|tools| tools.finish());
    let profiled = profile.map_or(Ok(()), |profile| profile.finish(&values));
    let logged = log.map_or(Ok(()), |log| log.write(&findings, result.is_ok()));
    result.and(logged).and(profiled)?;
    Ok(u8::from(arguments.get_flag("fail-on-findings") && !findings.all.is_empty()).into())
}
