//! The `hornito` command.

mod manifest;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::Command;

fn command() -> Command {
    Command::new("hornito")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Hornito, a Vulkan compute driver for the CPU")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(run::command())
        .subcommand(
            Command::new("manifest")
                .about("Print the path of a manifest for the driver")
                .after_help("Example:\n  export VK_ICD_FILENAMES=$(hornito manifest)"),
        )
}

fn main() -> ExitCode {
    let arguments = command().get_matches();
    let outcome = manifest::install().and_then(|manifest| match arguments.subcommand_matches("run") {
        Some(arguments) => Ok(run::run(&manifest, arguments)),
        None => {
            std::io::stdout().write_all(&[manifest.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            Ok(ExitCode::SUCCESS)
        }
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("hornito: error: {error:#}");
        ExitCode::FAILURE
    })
}
