//! The command line, and the running of each case.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use clap::Parser;
use libtest_mimic::{Completion, Failed, Trial};

use super::driver::{Driver, DriverOptions};
use super::{Case, Gpu, GpuOptions, Outcome, Stop, process};

#[derive(Parser)]
#[command(about = "Runs conformance cases on a Vulkan 1.3 compute driver", long_about = None)]
struct Options {
    #[command(flatten)]
    selection: libtest_mimic::Arguments,
    /// A file of cases that must fail: a name and a reason on each line
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// The manifest of another driver, which must agree on those differential cases that Vulkan
    /// defines exactly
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
    /// The cases that must fail, each with its reason.
    expected_failures: HashMap<String, String>,
    peer: Option<PathBuf>,
    isolated: bool,
}

pub fn run(cases: Vec<Case>) -> ExitCode {
    try_run(Options::parse(), cases).unwrap_or_else(|error| {
        eprintln!("cts-subset: {error}");
        // The driver turns 0 into 1 after a finding, so 1 must not mean a failure of the runner's.
        ExitCode::from(2)
    })
}

fn try_run(
    Options {
        selection,
        expected_failures,
        peer,
        isolated,
        driver,
    }: Options,
    mut cases: Vec<Case>,
) -> Result<ExitCode, Box<dyn Error>> {
    let mut names = HashSet::new();
    if let Some(case) = cases.iter().find(|case| !names.insert(&*case.name)) {
        return Err(format!("two cases are called {}", case.name).into());
    }
    let expected_failures = expected_failures
        .map(|path| read_failures(&path, &names))
        .transpose()?
        .unwrap_or_default();
    let all = cases.len();
    cases.retain(|case| {
        let suits_driver = driver.is_hornito() || !case.hornito_only;
        let suits_layer = case.validated || !driver.validate;
        isolated || (suits_driver && suits_layer)
    });
    if selection.list {
        let names = cases
            .into_iter()
            .map(|case| Trial::test(case.name, || Ok(())));
        return Ok(libtest_mimic::run(&selection, names.collect()).exit_code());
    }
    // SAFETY: no other thread has started yet.
    let driver = Arc::new(unsafe { Driver::open(driver) }?);
    let describe = |(Stop::Failed(why) | Stop::Lacks(why) | Stop::Skipped(why))| why;
    let gpu = Gpu::new(driver.clone(), &GpuOptions::default()).map_err(describe)?;
    println!(
        "device: {}",
        gpu.properties.device_name_as_c_str()?.to_string_lossy()
    );
    if cases.len() < all {
        println!(
            "{} cases are left out: they are for Hornito alone, or not for the layer",
            all - cases.len()
        );
    }

    let runner = Arc::new(Runner {
        driver,
        idle: Mutex::new(vec![gpu]),
        expected_failures,
        peer,
        isolated,
    });
    let trials = cases.into_iter().map(|case| {
        let runner = runner.clone();
        Trial::ignorable_test(case.name.clone(), move || runner.judge(&case))
    });
    let conclusion = libtest_mimic::run(&selection, trials.collect());
    runner
        .idle
        .lock()
        .unwrap()
        .drain(..)
        .try_for_each(Gpu::destroy)
        .map_err(describe)?;
    if conclusion.num_passed + conclusion.num_failed + conclusion.num_ignored == 0 {
        return Err("no case matches the filter".into());
    }
    Ok(conclusion.exit_code())
}

fn read_failures(path: &Path, cases: &HashSet<&str>) -> Result<HashMap<String, String>, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let entry = |line: &str| match line.split_once(' ') {
        Some((name, why)) if cases.contains(name) => Ok((name.into(), why.trim().into())),
        _ => Err(format!(
            "{}: not a case's name and a reason: {line}",
            path.display()
        )),
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(entry)
        .collect()
}

impl Runner {
    /// Runs a case, here or in other processes, and turns its outcome into the verdict that is
    /// shown.
    fn judge(&self, case: &Case) -> Result<Completion, Failed> {
        if let Some(why) = case.obstacle {
            return Ok(Completion::ignored_with(why));
        }
        let listed = self.expected_failures.get(&case.name);
        if let Some(why) = listed.filter(|why| why.starts_with("crashes")) {
            return Ok(Completion::ignored_with(why));
        }
        let outcome = match (&case.isolation, &case.variants) {
            (Some(isolation), _) if !self.isolated => {
                process::run_apart(&self.driver.options, &case.name, isolation)
            }
            (_, Some(variants)) if !self.isolated => process::compare(
                &self.driver.options,
                self.peer.as_deref(),
                &case.name,
                variants,
            ),
            _ => super::turns::beside_others(|| self.run_here(case)),
        };
        match (outcome, listed) {
            (Ok(()), None) => Ok(Completion::Completed),
            (Ok(()), Some(_)) => Err("passed, but is listed as an expected failure".into()),
            (Err(Stop::Failed(_)), Some(why)) => {
                Ok(Completion::ignored_with(format!("fails: {why}")))
            }
            (Err(Stop::Failed(why)), None) => Err(why.into()),
            (Err(Stop::Lacks(what)), _) if self.driver.options.is_hornito() => {
                Err(format!("Hornito lacks {what}").into())
            }
            // The parent process sees only the exit status, and would take a skip for a pass.
            (Err(Stop::Lacks(what)), _) if self.isolated => {
                Err(format!("the device lacks {what}").into())
            }
            (Err(Stop::Lacks(what)), _) => {
                Ok(Completion::ignored_with(format!("the device lacks {what}")))
            }
            (Err(Stop::Skipped(why)), _) if self.isolated => Err(why.into()),
            (Err(Stop::Skipped(why)), _) => Ok(Completion::ignored_with(why)),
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
}
