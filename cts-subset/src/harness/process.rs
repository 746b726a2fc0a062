//! Cases that run in processes of their own: this program again, with `--isolated`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};

use super::case::{Ending, Isolation, Lines, WORDS_MARK};
use super::driver::DriverOptions;
use super::{Outcome, Stop, Variants, ensure, ensure_same};

/// Runs a case in a new process, and checks what the driver printed there.
pub(super) fn run_apart(driver: &DriverOptions, name: &str, isolation: &Isolation) -> Outcome {
    let process = Process::run(name, driver.arguments(), &isolation.environment)?;
    match &isolation.ending {
        Some(ending) => process.ensure_ending(ending)?,
        None => process.ensure_passed()?,
    }
    for Lines { text, count } in &isolation.lines {
        let stderr = &process.stderr;
        let found = stderr.lines().filter(|line| line.contains(text)).count();
        ensure!(
            count.contains(&found),
            "{found} lines hold {text:?}, not {count:?}:\n{stderr}"
        );
    }
    if let Some(words) = isolation.message {
        let stderr = process.stderr.to_lowercase();
        let messages = stderr
            .lines()
            .filter(|line| line.contains("hornito"))
            .count();
        ensure!(
            messages == 1,
            "{messages} messages name Hornito, not one:\n{stderr}"
        );
        let names_cause = words
            .iter()
            .all(|word| stderr.contains(&word.to_lowercase()));
        ensure!(names_cause, "the message lacks one of {words:?}:\n{stderr}");
    }
    Ok(())
}

/// Runs a case in each variant, and on the `peer`'s manifest, and compares the words that they
/// give.
pub(super) fn compare(
    driver: &DriverOptions,
    peer: Option<&Path>,
    name: &str,
    variants: &Variants,
) -> Outcome {
    let own = variants.settings.iter().map(|settings| {
        let label: Vec<_> = settings
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        (label.join(" "), driver.arguments(), &settings[..])
    });
    let peer = peer.filter(|_| variants.peer).map(|manifest| {
        let arguments = vec![
            "--icd".into(),
            manifest.into(),
            "--device=".into(),
            "--direct".into(),
        ];
        (manifest.display().to_string(), arguments, &[][..])
    });
    let mut reference = None;
    let mut differences = Vec::new();
    for (label, arguments, settings) in own.chain(peer) {
        let words = Process::run(name, arguments, settings).and_then(|process| {
            process.ensure_passed()?;
            printed_words(&process.stdout)
        });
        let outcome = words
            .and_then(|words| ensure_same(&words, reference.get_or_insert_with(|| words.clone())));
        if let Err(Stop::Failed(why) | Stop::Lacks(why) | Stop::Skipped(why)) = outcome {
            differences.push(format!("with {label}: {why}"));
        }
    }
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

/// This program again, to run one case on the `driver` that these arguments select.
pub(super) fn command_for_case(name: &str, driver: Vec<OsString>) -> Outcome<Command> {
    // Under an emulator, the system may not know how to start this program by itself.
    let program = std::env::current_exe()?;
    let mut command = match std::env::var_os("CTS_EMULATOR") {
        Some(emulator) => {
            let mut command = Command::new(emulator);
            command.arg(program);
            command
        }
        None => Command::new(program),
    };
    command
        .args(driver)
        .args(["--isolated", "--test-threads=1", "--exact", name]);
    Ok(command)
}

/// A process that has run one case.
struct Process {
    status: ExitStatus,
    stdout: String,
    stderr: String,
    has_checks: bool,
}

impl Process {
    fn run(name: &str, driver: Vec<OsString>, settings: &[(&str, &str)]) -> Outcome<Self> {
        let output = command_for_case(name, driver)?
            .env_remove("HORNITO_LOG")
            .envs(settings.iter().copied())
            .output()?;
        Ok(Self {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            has_checks: settings.iter().any(|&(name, _)| name == "HORNITO_CHECK"),
        })
    }

    /// Fails unless the case passed in its process.
    ///
    /// A failed case exits with 101. With checks on, the driver turns the 0 of a case that passed
    /// into 1 if it had findings, so 1 counts as a pass too.
    fn ensure_passed(&self) -> Outcome {
        let Self {
            status,
            stdout,
            stderr,
            has_checks,
        } = self;
        let has_passed = status.success() || (*has_checks && status.code() == Some(1));
        ensure!(
            has_passed,
            "its process ended with {status}:\n{stdout}{stderr}"
        );
        Ok(())
    }

    fn ensure_ending(&self, ending: &Ending) -> Outcome {
        let Self {
            status,
            stdout,
            stderr,
            ..
        } = self;
        ensure!(
            status.code() == Some(ending.code),
            "its process ended with {status}:\n{stdout}{stderr}"
        );
        ensure!(
            stdout.contains(ending.stdout),
            "its stdout lacks {:?}:\n{stdout}",
            ending.stdout
        );
        ensure!(
            stderr.contains(ending.stderr),
            "its stderr lacks {:?}:\n{stderr}",
            ending.stderr
        );
        Ok(())
    }
}

fn printed_words(stdout: &str) -> Outcome<Vec<u32>> {
    let line = stdout
        .split_once(WORDS_MARK)
        .and_then(|(_, rest)| rest.lines().next());
    line.and_then(|line| serde_json::from_str(line).ok())
        .ok_or(Stop::Failed(format!("it gave no result:\n{stdout}")))
}
