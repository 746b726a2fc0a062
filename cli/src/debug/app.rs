//! `hornito run --debug`: holds the app at each finding, and debugs the capture of that dispatch.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Child;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches};
use hornito_runtime::check::Reporter;
use hornito_runtime::script::{Host, Script};
use hornito_runtime::session::{Count, Session};
use hornito_runtime::settings::Settings;
use hornito_runtime::{Dispatch, Error, Executor};
use tempfile::TempDir;

use super::Debugger;
use crate::flags::{self, CAPTURE, CHECK, Values};
use crate::script::Dispatcher;
use crate::terminal;

/// How often to look for a new capture.
const INTERVAL: Duration = Duration::from_millis(20);

pub(crate) fn flag() -> Arg {
    let flag = Arg::new("debug").long("debug").action(ArgAction::SetTrue).help_heading(flags::CHECKING);
    flag.help("Stop in the debugger at each finding, or at each dispatch that --capture-dispatch names")
}

pub(crate) struct AppDebugger {
    settings: Settings,
    /// Where captures go, unless the user wants to keep them.
    directory: Option<TempDir>,
}

impl AppDebugger {
    /// If the flag asks for the debugger, makes `values` turn checks and captures on.
    pub fn start(arguments: &ArgMatches, values: &mut Values) -> Result<Option<Self>> {
        if !arguments.get_flag("debug") {
            return Ok(None);
        }
        values.extend(flags::value(values, CHECK).is_none().then(|| (CHECK, "all".into())));
        let directory = flags::value(values, CAPTURE).is_none().then(|| TempDir::with_prefix("hornito."));
        let directory = directory.transpose().context("cannot make a directory; TMPDIR chooses the place")?;
        values.extend(directory.as_ref().map(|it| (CAPTURE, it.path().to_string_lossy().into())));
        // The app reports and captures its findings itself, and a capture knows its subgroup size.
        let mut settings = Settings::get_with(values).clone();
        (settings.report, settings.capture, settings.subgroup_size) = (None, None, None);
        Ok(Some(Self { settings, directory }))
    }

    pub fn keeps_captures(&self) -> bool {
        self.directory.is_none()
    }

    /// Debugs each capture of the session as it appears, until the app has ended or the user has quit.
    pub fn attend(&self, app: &mut Child, session: &Session) {
        let (mut debugger, mut done) = (None, 0);
        loop {
            let is_alive = matches!(app.try_wait(), Ok(None));
            let signal = |signal| {
                // SAFETY: `kill` has no preconditions. The app has not been waited for, so its id is still its own.
                is_alive.then(|| unsafe { libc::kill(app.id() as libc::pid_t, signal) });
            };
            let has_news = session.count(Count::Captures) > done as u64;
            let Some(capture) = has_news.then(|| session.notes(Count::Captures).into_iter().nth(done)).flatten() else {
                if !is_alive {
                    return;
                }
                thread::sleep(INTERVAL);
                continue;
            };
            done += 1;
            signal(libc::SIGSTOP);
            terminal::say("debugging a replay of that dispatch; the app goes on when it ends, or on `quit`");
            let debugger = debugger.get_or_insert_with(|| Debugger::new(&self.settings, false));
            let result = debugger.attend(self.settings.capture_dispatch.is_empty(), |dispatcher| {
                let script = Script::read(Path::new(&capture)).with_context(|| format!("cannot read `{capture}`"))?;
                Ok(script.run(&self.settings, &Reporter::new(&self.settings), &mut Replay(io::sink(), dispatcher))?)
            });
            result.err().into_iter().for_each(|error| terminal::error(format_args!("{error:#}")));
            signal(libc::SIGCONT);
            if debugger.has_quit {
                return;
            }
        }
    }
}

/// Runs a capture in silence. The app has shown its findings, and its standard output is no place for dumps.
struct Replay<'a, 'b>(io::Sink, &'a mut Dispatcher<'b>);

impl Host for Replay<'_, '_> {
    fn output(&mut self) -> &mut dyn Write {
        &mut self.0
    }

    fn show(&mut self, _: &str) {}

    fn dispatch(&mut self, line: u32, executor: &mut Executor, it: Dispatch<'_>) -> Result<ControlFlow<()>, Error> {
        (self.1)(line, executor, it)
    }
}
