//! `hornito run --debug`: holds the app at each finding, and debugs the capture of that dispatch.

use std::io;
use std::path::Path;
use std::process::{Child, Command};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches};
use hornito_system::child;
use hornito_tools::session::{Count, Session};
use hornito_tools::settings::Settings;
use tempfile::TempDir;

use super::Debugger;
use super::console::Terminal;
use super::frontend::{Frontend, Wish};
use crate::flags::{self, CAPTURE, CHECK, Values};
use crate::script::{self, Console};
use crate::{files, terminal};

/// How often to look for a new capture.
const INTERVAL: Duration = Duration::from_millis(20);

pub(crate) fn flag() -> Arg {
    let flag = Arg::new("debug")
        .long("debug")
        .action(ArgAction::SetTrue)
        .help_heading(flags::CHECKING);
    flag.help(
        "Stop in the debugger at each finding, or at each dispatch that --capture-dispatch names",
    )
}

pub(crate) struct AppDebugger {
    pub frontend: Rc<dyn Frontend>,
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
        flags::default(values, CHECK, "all");
        let directory = flags::value(values, CAPTURE)
            .is_none()
            .then(files::scratch_directory)
            .transpose()?;
        if let Some(directory) = &directory {
            values.push((CAPTURE, flags::path_value(directory.path())?));
        }
        // The app reports and captures its findings itself, and a capture knows its device and its
        // subgroup size.
        let mut settings = Settings::preview(values);
        settings.report = None;
        settings.capture = None;
        settings.subgroup_size = None;
        settings.device_name = None;
        Ok(Some(Self {
            frontend: Rc::new(Terminal::new()),
            settings,
            directory,
        }))
    }

    pub fn keeps_captures(&self) -> bool {
        self.directory.is_none()
    }

    pub fn prepare(&self, app: &mut Command) {
        self.frontend.prepare_app(app);
    }

    /// Debugs each capture of the session as it appears, unless the user has quit. Returns when the
    /// app has ended.
    pub fn attend(&self, app: &mut Child, session: &Session) {
        self.frontend.adopt_app(app);
        let mut debugger: Option<Debugger> = None;
        let mut done = 0;
        loop {
            let is_alive = matches!(app.try_wait(), Ok(None));
            let has_quit = debugger.as_ref().is_some_and(|debugger| debugger.has_quit);
            let has_news = !has_quit && session.count(Count::Captures) > done as u64;
            let capture = has_news
                .then(|| session.notes(Count::Captures).into_iter().nth(done))
                .flatten();
            if let Some(capture) = capture {
                done += 1;
                let _paused = child::pause(app);
                terminal::say(
                    "debugging a replay of that dispatch; the app goes on when it ends, or on \
                         `quit`",
                );
                if let Err(error) = self.debug(&mut debugger, Path::new(&capture)) {
                    terminal::error(format_args!("{error:#}"));
                }
            } else if !is_alive {
                return self.frontend.release_app();
            } else if self.frontend.wait_for_app(INTERVAL) == Wish::Pause {
                let _paused = child::pause(app);
                while self.frontend.wait_for_app(INTERVAL) == Wish::Pause {}
            }
        }
    }

    /// Debugs one capture. The first makes the `debugger`, which keeps its breakpoints for the
    /// next.
    fn debug(&self, debugger: &mut Option<Debugger>, capture: &Path) -> Result<()> {
        let debugger = match debugger {
            Some(debugger) => debugger,
            None => debugger.insert(Debugger::new(&self.settings, self.frontend.clone(), false)?),
        };
        debugger.attend(self.settings.capture_dispatch.is_empty(), |dispatcher| {
            // The app has shown its findings, and its standard output is no place for dumps.
            let mut console = Console {
                dumps: &mut io::sink(),
                is_quiet: true,
                tools: None,
                dispatcher,
            };
            let script = script::read(capture)?;
            let reporter = script::reporter(&self.settings)?;
            Ok(script.run(&self.settings, &reporter, &mut console)?)
        })
    }
}
