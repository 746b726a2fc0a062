//! `hornito dap`: the debugger for an editor, through the Debug Adapter Protocol.
//!
//! The [`Adapter`] is a front end of the same [debugger](crate::debug) as the terminal's. One
//! thread reads messages, and the main thread answers them in order, wherever it is: before the
//! launch, at a stop, or every so often during a move.

mod adapter;
mod app;
mod breakpoints;
mod console;
mod conventions;
mod disassembly;
mod exceptions;
mod launch;
mod moves;
mod requests;
mod sources;
mod threads;
mod values;
mod variables;
mod wire;

use std::io;
use std::process::{self, ExitCode};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgMatches, Command};
use hornito_system::files;

use self::adapter::Adapter;
use self::app::App;
use self::wire::Editor;
use crate::terminal;

/// How long the main thread has to wind up once the editor has left. It may be busy with something
/// that cannot be interrupted, such as a script's loop.
const GRACE: Duration = Duration::from_secs(3);

const ABOUT: &str = "\
Be an editor's debugger, through the Debug Adapter Protocol

An editor starts this command, and talks to it on standard input and output.";

const EXAMPLES: &str = r#"Launch configurations:
  {"type": "hornito", "request": "launch", "program": "bugs/dispatch-1.tcf"}
  {"type": "hornito", "request": "launch", "app": ["python", "app.py"],
   "settings": {"subgroup-size": 8}}

The other options are cwd, env, sourceDirectories and stopOnEntry."#;

pub(crate) fn command() -> Command {
    Command::new("dap")
        .about(ABOUT.lines().next())
        .long_about(ABOUT)
        .after_help(EXAMPLES)
}

pub(crate) fn run(_: &ArgMatches) -> Result<ExitCode> {
    // Nothing else can reach the editor now, not even a report whose file is `/dev/stdout`.
    let editor = Arc::new(Editor::new(files::take_standard_output()?));
    let app = Arc::new(App::default());
    let (sender, requests) = mpsc::channel();
    terminal::divert({
        let editor = editor.clone();
        move |text| editor.print("stderr", text)
    });
    thread::spawn({
        let editor = editor.clone();
        let app = app.clone();
        move || {
            editor.listen(io::stdin().lock(), sender);
            thread::sleep(GRACE);
            app.kill();
            editor.say_farewell();
            process::exit(0);
        }
    });
    Rc::new(Adapter::new(editor.clone(), requests, app)).run();
    editor.say_farewell();
    Ok(ExitCode::SUCCESS)
}
