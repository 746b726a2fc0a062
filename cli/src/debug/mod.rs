//! `hornito debug`: steps through the dispatches of a script.
//!
//! The [`engine`] runs a dispatch on a thread of its own, while the [`recorder`] writes down every
//! event. It only runs ahead when more of that [`history`] is needed. The debugger moves through
//! the history, so it can follow one invocation at a time, visit workgroups in any order, stop
//! ahead of a faulty instruction, and go back.
//!
//! Recording is slow, so the workgroups in which nothing stops are skipped: they run at the
//! engine's speed, with a [`scout`] on the lookout. [`travel`] decides which, and [`pilot`] runs
//! them.

pub(crate) mod app;
mod backup;
pub(crate) mod breakpoints;
pub(crate) mod commands;
pub(crate) mod console;
pub(crate) mod effects;
mod engine;
pub(crate) mod frontend;
mod grid;
mod history;
mod inspect;
pub(crate) mod motion;
mod pilot;
pub(crate) mod prompt;
mod record;
mod recorder;
mod scout;
mod search;
pub(crate) mod session;
mod snapshot;
mod travel;
mod tripwire;
pub(crate) mod view;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::{Dispatch, Error, Executor};
use hornito_tools::Reporter;
use hornito_tools::settings::Settings;

use self::breakpoints::Breakpoints;
use self::console::Terminal;
use self::frontend::Frontend;
use self::history::History;
use self::prompt::Prompt;
use self::session::{Ending, Session};
use crate::flags;
use crate::script::{self, Dispatcher};

const EXAMPLES: &str = "\
Examples:
  hornito debug bugs/dispatch-1.tcf
  printf 'continue\\nbacktrace\\nlocals\\n' | hornito debug bugs/dispatch-1.tcf
  hornito run --debug -- python app.py

It stops when each dispatch starts, at breakpoints and at findings. Every check is on unless \
--check says otherwise.
Type `help` at the prompt for the commands.";

/// What lasts from one dispatch of a script to the next.
pub(crate) struct Debugger {
    /// Knows the suppressions.
    filter: Rc<Reporter>,
    frontend: Rc<dyn Frontend>,
    pub breakpoints: Breakpoints,
    /// Whether the ids of a module in assembly are numbered afresh.
    renumbers: bool,
    /// Whether to take no short cut: to skip no workgroup, and test each invocation by itself.
    records_all: bool,
    /// Whether to pass the start of a dispatch without stopping.
    is_running: bool,
    has_quit: bool,
    pub dispatches: u64,
}

pub(crate) fn command() -> Command {
    let file = Arg::new("FILE")
        .help("The script or capture")
        .required(true);
    let switch = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    Command::new("debug")
        .about("Step through a script or a capture, and look at its values")
        .arg(
            file.value_parser(value_parser!(PathBuf))
                .value_hint(ValueHint::FilePath),
        )
        .arg(switch("run").help("Run to the first finding before the first prompt"))
        .arg(
            switch("renumber")
                .help("Number the ids of SPIR-V assembly afresh, as spirv-as and Talvos do"),
        )
        .arg(switch("record-all").help("Record every workgroup, even those in which nothing stops"))
        .args(script::settings_flags().filter(|flag| !IGNORED.contains(&flag.get_id().as_str())))
        .after_help(EXAMPLES)
}

/// The settings that make no difference under the debugger.
const IGNORED: &[&str] = &[
    "HORNITO_THREADS",
    flags::CAPTURE,
    flags::CAPTURE_DISPATCH,
    flags::PLUGINS,
    flags::PROFILE_DATA,
    "HORNITO_COVERAGE",
    "HORNITO_PROFILE_COUNTS",
];

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    run_in(arguments, Rc::new(Terminal::new()), &mut io::stdout()).map(|_| ExitCode::SUCCESS)
}

/// Debugs the script in `frontend`. Gives whether it had findings that would fail `hornito script`.
pub(crate) fn run_in(
    arguments: &ArgMatches,
    frontend: Rc<dyn Frontend>,
    dumps: &mut dyn Write,
) -> Result<bool> {
    let path = arguments
        .get_one::<PathBuf>("FILE")
        .expect("clap requires it");
    anyhow::ensure!(
        path != Path::new("-"),
        "the script must be a file, since commands come from standard input"
    );
    let mut values = flags::values(arguments)?;
    let asks_for_checks = Settings::preview(&values).asks_for_checks;
    let mut settings = script::settings(arguments, &mut values)?.clone();
    settings.capture = None;
    let mut debugger = Debugger::new(&settings, frontend, arguments.get_flag("renumber"))?;
    debugger.records_all = arguments.get_flag("record-all");
    let script = script::read(path)?;
    let reporter = script::reporter(&settings)?;
    let play = |dispatcher: &mut Dispatcher<'_>| {
        script::play(&script, &settings, &reporter, None, dumps, dispatcher)
    };
    debugger.attend(arguments.get_flag("run"), play)?;
    Ok((asks_for_checks || script.has_version()) && reporter.totals().findings > 0)
}

impl Debugger {
    fn new(settings: &Settings, frontend: Rc<dyn Frontend>, renumbers: bool) -> Result<Self> {
        let mut unreported = settings.clone();
        unreported.report = None;
        Ok(Self {
            filter: script::reporter(&unreported)?.into(),
            frontend,
            breakpoints: Breakpoints::default(),
            renumbers,
            records_all: false,
            is_running: false,
            has_quit: false,
            dispatches: 0,
        })
    }

    /// Debugs the dispatches of the script that `play` runs. If `is_running`, the first prompt
    /// waits for a finding.
    fn attend(
        &mut self,
        is_running: bool,
        play: impl FnOnce(&mut Dispatcher<'_>) -> Result<()>,
    ) -> Result<()> {
        self.is_running = is_running;
        self.dispatches = 0;
        let _interrupts = Prompt::catch_interrupts();
        play(&mut |line, _: &mut Executor, dispatch| self.debug(line, dispatch))
    }

    fn debug(&mut self, line: u32, dispatch: Dispatch<'_>) -> Result<ControlFlow<()>, Error> {
        self.dispatches += 1;
        let filter = self.filter.clone();
        let (ending, result) = engine::attend(&dispatch, &filter, !self.records_all, |engine| {
            let history = History::new(engine, history::BUDGET)?;
            let frontend = self.frontend.clone();
            let mut session = Session::new(self, &dispatch, history);
            session.enter(0, 0);
            Some(frontend.converse(&mut session, line))
        });
        self.has_quit = matches!(ending, Some(Ending::Quit));
        if self.has_quit {
            Ok(ControlFlow::Break(()))
        } else {
            result.map(ControlFlow::Continue)
        }
    }
}
