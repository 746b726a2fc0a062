//! `hornito completions`: a script that teaches a shell the command's options.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  hornito completions bash > ~/.local/share/bash-completion/completions/hornito
  hornito completions zsh > ~/.zfunc/_hornito
  hornito completions fish > ~/.config/fish/completions/hornito.fish";

pub(crate) fn command() -> Command {
    Command::new("completions")
        .about("Print completions for a shell")
        .arg(
            Arg::new("SHELL")
                .help("The shell to complete for")
                .required(true)
                .value_parser(value_parser!(Shell)),
        )
        .after_help(EXAMPLES)
}

/// Prints the completions for `whole`, which describes every subcommand.
pub(crate) fn run(arguments: &ArgMatches, mut whole: Command) -> Result<ExitCode> {
    let shell: Shell = *arguments.get_one("SHELL").expect("clap requires a shell");
    // `generate` would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut whole, "hornito", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
