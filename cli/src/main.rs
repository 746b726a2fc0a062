//! The `hornito` command.

mod completions;
mod debug;
mod dump;
mod files;
mod findings;
mod flags;
mod manifest;
mod profile;
mod run;
mod sarif;
mod script;
mod signals;
mod sim;
mod terminal;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};
use nix::sys::signal::Signal;

/// What describes a subcommand, and what carries it out.
type Subcommand = (fn() -> Command, fn(&ArgMatches) -> Result<ExitCode>);

const SUBCOMMANDS: &[Subcommand] = &[
    (run::command, run::run),
    (script::command, script::run),
    (debug::command, debug::run),
    (sim::command, sim::run),
    (dump::command, dump::run),
    (manifest::command, manifest::run),
    (completions::command, completions::run),
];

const EXAMPLES: &str = "\
Examples:
  hornito run -- vulkaninfo --summary           Run an app on Hornito
  hornito run --check -- python app.py          Name its shaders' bugs, by line
  hornito run --capture bugs -- python app.py   Also save each faulty dispatch
  hornito script bugs/dispatch-1.tcf            Replay one without the app
  hornito debug bugs/dispatch-1.tcf             Step through it
  hornito run --profile -- python app.py        See where the time goes";

fn command() -> Command {
    Command::new("hornito")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Hornito, a Vulkan compute driver for the CPU")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .max_term_width(120)
        .arg(terminal::color_flag())
        .subcommands(SUBCOMMANDS.iter().map(|(command, _)| command()))
        .after_help(EXAMPLES)
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    let (name, arguments) = matches.subcommand().expect("clap requires a subcommand");
    let (_, run) = SUBCOMMANDS
        .iter()
        .find(|(command, _)| command().get_name() == name)
        .expect("clap knows no other");
    terminal::choose_color(arguments);
    run(arguments).unwrap_or_else(|error| {
        // The reader of a pipe has seen enough.
        if error
            .root_cause()
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::from(signals::exit_code(Signal::SIGPIPE as i32));
        }
        terminal::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
