//! The command line, and the running of each case.

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};

use clap::Parser;
use libtest_mimic::{Completion, Failed, Trial};

use super::case::{Isolation, WORDS_MARK};
use super::driver::{Driver, DriverOptions};
use super::{Case, Gpu, GpuOptions, Outcome, Stop, Variants, ensure, ensure_same};

#[derive(Parser)]
#[command(about = "Runs conformance cases on a Vulkan 1.3 compute driver", long_about = None)]
struct Options {
    #[command(flatten)]
    selection: libtest_mimic::Arguments,
    /// A file of cases that must fail: a name and a reason on each line
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// The manifest of another driver, which must agree on those differential cases that Vulkan defines exactly
    #[arg(long, value_name = "MANIFEST")]
    peer: Option<PathBuf>,
    /// This process was started for one case that needs its own
    #[arg(long, hide = true)]
    isolated: bool,
    #[command(flatten)]
    driver: DriverOptions,
}

struct Runner {
    driver: Arc<Driver>,
    /// Devices on which no case has failed, for the next cases to use.
    idle: Mutex<Vec<Gpu>>,
    expected_failures: String,
    peer: Option<PathBuf>,
    isolated: bool,
}

pub fn run(cases: Vec<Case>) -> ExitCode {
    try_run(Options::parse(), cases).unwrap_or_else(|error| {
        eprintln!("cts-subset: {error}");
        ExitCode::FAILURE
    })
}

fn try_run(
    Options { selection, expected_failures, peer, isolated, driver }: Options,
    mut cases: Vec<Case>,
) -> Result<ExitCode, Box<dyn Error>> {
    cases
        .retain(|case| isolated || (driver.is_hornito() || !case.hornito_only) && (case.validated || !driver.validate));
    if selection.list {
        let names = cases.into_iter().map(|case| Trial::test(case.name, || Ok(())));
        return Ok(libtest_mimic::run(&selection, names.collect()).exit_code());
    }
    let read = |path: PathBuf| std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()));
    let expected_failures = expected_failures.map(read).transpose()?.unwrap_or_default();
    // SAFETY: no other thread has started yet.
    let driver = Arc::new(unsafe { Driver::open(driver) }?);
    let describe = |(Stop::Failed(why) | Stop::Lacks(why))| why;
    let gpu = Gpu::new(driver.clone(), &GpuOptions::default()).map_err(describe)?;
    println!("device: {}", gpu.properties.device_name_as_c_str()?.to_string_lossy());

    let runner = Arc::new(Runner { driver, idle: Mutex::new(vec![gpu]), expected_failures, peer, isolated });
    let trials = cases.into_iter().map(|case| {
        let runner = runner.clone();
        Trial::ignorable_test(case.name.clone(), move || runner.judge(&case))
    });
    let conclusion = libtest_mimic::run(&selection, trials.collect());
    runner.idle.lock().unwrap().drain(..).try_for_each(Gpu::destroy).map_err(describe)?;
    if conclusion.num_passed + conclusion.num_failed + conclusion.num_ignored == 0 {
        return Err("no case matches the filter".into());
    }
    Ok(conclusion.exit_code())
}

impl Runner {
    fn judge(&self, case: &Case) -> Result<Completion, Failed> {
        let mut lines = self.expected_failures.lines().filter_map(|line| line.split_once(' '));
        let listed = lines.find(|&(name, _)| name == case.name).map(|(_, why)| why.trim());
        if let Some(why) = listed.filter(|why| why.starts_with("crashes")) {
            return Ok(Completion::ignored_with(why));
        }
        let outcome = match (&case.isolation, &case.variants) {
            (Some(isolation), _) if !self.isolated => self.run_apart(&case.name, isolation),
            (_, Some(variants)) if !self.isolated => self.compare(&case.name, variants),
            _ => self.run_here(case),
        };
        match (outcome, listed) {
            (Ok(()), None) => Ok(Completion::Completed),
            (Ok(()), Some(_)) => Err("passed, but is listed as an expected failure".into()),
            (Err(Stop::Failed(_)), Some(why)) => Ok(Completion::ignored_with(format!("fails: {why}"))),
            (Err(Stop::Failed(why)), None) => Err(why.into()),
            (Err(Stop::Lacks(what)), _) if self.driver.options.is_hornito() => {
                Err(format!("Hornito lacks {what}").into())
            }
            (Err(Stop::Lacks(what)), _) => Ok(Completion::ignored_with(format!("the device lacks {what}"))),
        }
    }

    fn run_here(&self, case: &Case) -> Outcome {
        let idle = self.idle.lock().unwrap().pop();
        let gpu = idle.map_or_else(|| Gpu::new(self.driver.clone(), &GpuOptions::default()), Ok)?;
        let outcome = (case.body)(&gpu);
        if matches!(outcome, Err(Stop::Failed(_))) {
            // A validation error is the likelier cause, and says more.
            gpu.check_validation()?;
        } else {
            gpu.clean_up()?;
            self.idle.lock().unwrap().push(gpu);
        }
        outcome
    }

    fn run_apart(&self, name: &str, isolation: &Isolation) -> Outcome {
        let [_, stderr] = run_process(name, self.driver.options.arguments(), &isolation.environment)?;
        if let Some(words) = isolation.message {
            let stderr = stderr.to_lowercase();
            let messages = stderr.lines().filter(|line| line.contains("hornito")).count();
            ensure!(messages == 1, "{messages} messages name Hornito, not one:\n{stderr}");
            let names_cause = words.iter().all(|word| stderr.contains(&word.to_lowercase()));
            ensure!(names_cause, "the message lacks one of {words:?}:\n{stderr}");
        }
        Ok(())
    }

    fn compare(&self, name: &str, variants: &Variants) -> Outcome {
        let own = variants.settings.iter().map(|settings| {
            let label: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
            (label.join(" "), self.driver.options.arguments(), &settings[..])
        });
        let peer = self.peer.iter().filter(|_| variants.peer).map(|manifest| {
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
}

/// Runs one case in a new process, and gives its stdout and stderr.
fn run_process(name: &str, driver: Vec<OsString>, settings: &[(&str, &str)]) -> Outcome<[String; 2]> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(driver).args(["--isolated", "--exact", name]);
    let output = command.env_remove("HORNITO_LOG").envs(settings.iter().copied()).output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    ensure!(output.status.success(), "its process ended with {}:\n{stdout}{stderr}", output.status);
    Ok([stdout, stderr])
}

fn printed_words(stdout: &str) -> Outcome<Vec<u32>> {
    let line = stdout.split_once(WORDS_MARK).and_then(|(_, rest)| rest.lines().next());
    line.and_then(|line| serde_json::from_str(line).ok()).ok_or(Stop::Failed(format!("it gave no result:\n{stdout}")))
}
