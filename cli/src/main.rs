//! The `hornito` command: runs apps on the driver, and runs, debugs and dumps shaders without one.
//!
//! Each subcommand is a module with two functions: `command` describes its flags, and `run` carries
//! it out. Results go to standard output, and the command's own messages to standard error.
//!
//! ```text
//! hornito run --check -- python app.py
//! ```

mod baseline;
mod completions;
mod coverage;
mod dap;
mod debug;
mod devices;
mod dump;
mod files;
mod findings;
mod flags;
mod html;
mod loader;
mod manifest;
mod outputs;
mod profile;
mod run;
mod sarif;
mod script;
mod sim;
mod terminal;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};
use hornito_system::signals;

struct Subcommand {
    describe: fn() -> Command,
    run: fn(&ArgMatches) -> Result<ExitCode>,
}

const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand {
        describe: run::command,
        run: run::run,
    },
    Subcommand {
        describe: script::command,
        run: script::run,
    },
    Subcommand {
        describe: debug::command,
        run: debug::run,
    },
    Subcommand {
        describe: dap::command,
        run: dap::run,
    },
    Subcommand {
        describe: sim::command,
        run: sim::run,
    },
    Subcommand {
        describe: dump::command,
        run: dump::run,
    },
    Subcommand {
        describe: devices::command,
        run: devices::run,
    },
    Subcommand {
        describe: manifest::command,
        run: manifest::run,
    },
    Subcommand {
        describe: completions::command,
        run: |arguments| completions::run(arguments, command()),
    },
];

const EXAMPLES: &str = "\
Examples:
  hornito run -- vulkaninfo --summary           Run an app on Hornito
  hornito run --check -- python app.py          Name its shaders' bugs, by line
  hornito run --device mali --check -- ./app    Do that as a phone's GPU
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
        .subcommands(SUBCOMMANDS.iter().map(|subcommand| (subcommand.describe)()))
        .after_help(EXAMPLES)
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    let (name, arguments) = matches.subcommand().expect("clap requires a subcommand");
    let subcommand = SUBCOMMANDS
        .iter()
        .find(|subcommand| (subcommand.describe)().get_name() == name)
        .expect("clap knows no other");
    terminal::choose_color(arguments);
    match (subcommand.run)(arguments) {
        Ok(code) => code,
        Err(error) => {
            // The reader of a pipe has seen enough.
            if !is_broken_pipe(&error) {
                terminal::error(format_args!("{error:#}"));
            }
            code_of_error(&error).into()
        }
    }
}

/// The exit code of a subcommand that fails with `error`.
fn code_of_error(error: &anyhow::Error) -> u8 {
    if is_broken_pipe(error) {
        signals::BROKEN_PIPE_CODE
    } else {
        1
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = error.root_cause().downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
