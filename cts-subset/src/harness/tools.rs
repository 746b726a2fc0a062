//! Starts the Khronos tools.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::{Outcome, Stop, ensure};

/// Has `tool` translate `input` into `output`, which lie in one directory.
pub(super) fn run(tool: &str, arguments: &[&str], input: &Path, output: &Path) -> Outcome {
    let ran = match env::var_os("CTS_HOST_SHELL") {
        Some(shell) => run_outside_wine(Command::new(shell), tool, arguments, input, output),
        None => run_here(tool, arguments, input, output),
    };
    let Ran { has_succeeded, log } =
        ran.map_err(|error| Stop::Failed(format!("cannot run {tool}: {error}")))?;
    ensure!(
        has_succeeded,
        "{tool} refused {}:\n{}",
        input.display(),
        String::from_utf8_lossy(&log)
    );
    Ok(())
}

struct Ran {
    has_succeeded: bool,
    log: Vec<u8>,
}

fn run_here(tool: &str, arguments: &[&str], input: &Path, output: &Path) -> std::io::Result<Ran> {
    let mut command = Command::new(tool);
    let ran = command
        .args(arguments)
        .arg(input)
        .arg("-o")
        .arg(output)
        .output()?;
    Ok(Ran {
        has_succeeded: ran.status.success(),
        log: [ran.stdout, ran.stderr].concat(),
    })
}

/// Wine can start a program of Linux, but can neither wait for it nor give it a pipe. So a shell
/// leaves the tool's messages in a file, and renames that after its exit code.
fn run_outside_wine(
    mut shell: Command,
    tool: &str,
    arguments: &[&str],
    input: &Path,
    output: &Path,
) -> std::io::Result<Ran> {
    const SCRIPT: &str =
        r#"if "$@" >"$0.log" 2>&1; then end=good; else end=bad; fi; mv "$0.log" "$0.$end""#;
    const PATIENCE: Duration = Duration::from_secs(300);
    // The two systems spell only the names alike.
    let [input_name, output_name] =
        [input, output].map(|path| path.file_name().unwrap_or_default());
    shell.current_dir(output.with_file_name(""));
    shell
        .args(["-c", SCRIPT])
        .arg(output_name)
        .arg(tool)
        .args(arguments);
    drop(shell.arg(input_name).arg("-o").arg(output_name).spawn()?);
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(5));
        for (end, has_succeeded) in [("good", true), ("bad", false)] {
            let path = format!("{}.{end}", output.display());
            if let Ok(log) = fs::read(&path) {
                fs::remove_file(path)?;
                return Ok(Ran { has_succeeded, log });
            }
        }
    }
    Err(std::io::ErrorKind::TimedOut.into())
}
