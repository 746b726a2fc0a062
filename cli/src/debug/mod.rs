//! `hornito debug`: steps through the dispatches of a script.
//!
//! The engine runs a dispatch as it always does, on a thread of its own, while the [`recorder`] writes down every
//! event. It only runs ahead when more of that [`history`] is needed. The debugger moves through the history, so it
//! can follow one invocation at a time, visit workgroups in any order, stop ahead of a faulty instruction, and go back.

pub(crate) mod app;
mod breakpoints;
mod commands;
mod history;
mod inspect;
mod motion;
mod prompt;
mod recorder;
mod session;
mod snapshot;
mod view;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::Reporter;
use hornito_runtime::settings::Settings;
use hornito_runtime::{Dispatch, Error, Executor};

use self::breakpoints::Breakpoints;
use self::history::History;
use self::prompt::Prompt;
use self::session::{Ending, Session};
use crate::{flags, script};

const EXAMPLES: &str = "\
Examples:
  hornito debug bugs/dispatch-1.tcf
  printf 'continue\\nbacktrace\\nlocals\\n' | hornito debug bugs/dispatch-1.tcf
  hornito run --debug -- python app.py

It stops when each dispatch starts, at breakpoints and at findings. Every check is on unless --check says otherwise.
Type `help` at the prompt for the commands.";

/// What lasts from one dispatch of a script to the next.
struct Debugger {
    settings: Settings,
    prompt: Prompt,
    breakpoints: Breakpoints,
    renumbers: bool,
    /// Whether to pass the start of a dispatch without stopping.
    is_running: bool,
    has_quit: bool,
    dispatches: u64,
}

pub(crate) fn command() -> Command {
    let file = Arg::new("FILE").help("The script or capture").required(true);
    let switch = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    Command::new("debug")
        .about("Step through a script or a capture, and look at its values")
        .arg(file.value_parser(value_parser!(PathBuf)).value_hint(ValueHint::FilePath))
        .arg(switch("run").help("Run to the first finding before the first prompt"))
        .arg(switch("renumber").help("Number the ids of SPIR-V assembly afresh, as spirv-as and Talvos do"))
        .args(script::settings_flags().filter(|flag| !IGNORED.contains(&flag.get_id().as_str())))
        .after_help(EXAMPLES)
}

/// The settings that make no difference under the debugger.
const IGNORED: &[&str] = &[
    "HORNITO_THREADS",
    "HORNITO_ENGINE",
    "HORNITO_OPTIMIZE",
    flags::CAPTURE,
    flags::CAPTURE_DISPATCH,
    flags::PLUGINS,
    flags::PROFILE_DATA,
    "HORNITO_PROFILE_COUNTS",
];

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let path = arguments.get_one::<PathBuf>("FILE").expect("clap requires it");
    anyhow::ensure!(path != Path::new("-"), "the script must be a file, since commands come from standard input");
    let mut debugger = Debugger::new(script::settings(flags::values(arguments)?), arguments.get_flag("renumber"));
    debugger.open(path, arguments.get_flag("run")).map(|()| ExitCode::SUCCESS)
}

impl Debugger {
    fn new(settings: &Settings, renumbers: bool) -> Self {
        let (prompt, breakpoints, settings) = (Prompt::new(), Breakpoints::default(), settings.clone());
        Self { settings, prompt, breakpoints, renumbers, is_running: false, has_quit: false, dispatches: 0 }
    }

    /// Debugs a script. If `is_running`, the first prompt waits for a finding.
    fn open(&mut self, path: &Path, is_running: bool) -> Result<()> {
        (self.is_running, self.dispatches) = (is_running, 0);
        let (settings, mut unreported) = (self.settings.clone(), self.settings.clone());
        unreported.report = None;
        let (filter, _interrupts) = (Reporter::new(&unreported), self.prompt.catch_interrupts());
        script::play(path, &settings, &mut |line, _: &mut Executor, dispatch| self.debug(line, dispatch, &filter)).1
    }

    fn debug(&mut self, line: u32, dispatch: Dispatch<'_>, filter: &Reporter) -> Result<ControlFlow<()>, Error> {
        self.dispatches += 1;
        let (ending, result) = recorder::record(&dispatch, filter, |engine| {
            let history = History::new(engine, history::BUDGET)?;
            Some(Session::new(self, &dispatch, history).converse(line))
        });
        self.has_quit = matches!(ending, Some(Ending::Quit));
        if self.has_quit { Ok(ControlFlow::Break(())) } else { result.map(ControlFlow::Continue) }
    }
}
