//! Cases that run in processes of their own: this program again, with `--isolated`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::case::{Isolation, WORDS_MARK};
use super::driver::DriverOptions;
use super::{Outcome, Stop, Variants, ensure, ensure_same};

/// Runs a case in a new process, and checks what the driver printed there.
pub(super) fn run_apart(driver: &DriverOptions, name: &str, isolation: &Isolation) -> Outcome {
    let [_, stderr] = run_process(name, driver.arguments(), &isolation.environment)?;
    if let Some(words) = isolation.message {
        let stderr = stderr.to_lowercase();
        let messages = stderr.lines().filter(|line| line.contains("hornito")).count();
        ensure!(messages == 1, "{messages} messages name Hornito, not one:\n{stderr}");
        let names_cause = words.iter().all(|word| stderr.contains(&word.to_lowercase()));
        ensure!(names_cause, "the message lacks one of {words:?}:\n{stderr}");
    }
    Ok(())
}

/// Runs a case in each variant, and on the `peer`'s manifest, and compares the words that they give.
pub(super) fn compare(driver: &DriverOptions, peer: Option<&Path>, name: &str, variants: &Variants) -> Outcome {
    let own = variants.settings.iter().map(|settings| {
        let label: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        (label.join(" "), driver.arguments(), &settings[..])
    });
    let peer = peer.filter(|_| variants.peer).map(|manifest| {
        let arguments = vec!["--icd".into(), manifest.into(), "--device=".into(), "--direct".into()];
        (manifest.display().to_string(), arguments, &[][..])
    });
    let (mut reference, mut differences) = (None, Vec::new());
    for (label, arguments, settings) in own.chain(peer) {
        let words = run_process(name, arguments, settings).and_then(|[stdout, _]| printed_words(&stdout));
        let outcome = words.and_then(|words| ensure_same(&words, reference.get_or_insert_with(|| words.clone())));
        if let Err(Stop::Failed(why) | Stop::Lacks(why)) = outcome {
            differences.push(format!("with {label}: {why}"));
        }
    }
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

/// Runs one case in a new process, and gives its stdout and stderr.
fn run_process(name: &str, driver: Vec<OsString>, settings: &[(&str, &str)]) -> Outcome<[String; 2]> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(driver).args(["--isolated", "--test-threads=1", "--exact", name]);
    let output = command.env_remove("HORNITO_LOG").envs(settings.iter().copied()).output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    ensure!(output.status.success(), "its process ended with {}:\n{stdout}{stderr}", output.status);
    Ok([stdout, stderr])
}

fn printed_words(stdout: &str) -> Outcome<Vec<u32>> {
    let line = stdout.split_once(WORDS_MARK).and_then(|(_, rest)| rest.lines().next());
    line.and_then(|line| serde_json::from_str(line).ok()).ok_or(Stop::Failed(format!("it gave no result:\n{stdout}")))
}
