//! `hornito run`: runs an app with Hornito as its only Vulkan driver, and says how that went.
//!
//! A sweep is several runs of the app, one for each of a list of subgroup sizes.

mod child;
mod compare;
mod demand;
mod relay;
mod summary;

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{self, Child, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Arg, ArgGroup, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::counted;
use hornito_runtime::limits::SUBGROUP_SIZES;
use hornito_tools::Suppressions;
use hornito_tools::script::Recording;
use hornito_tools::session::{self, Count, Session};
use hornito_tools::settings::Settings;
use tempfile::TempDir;

use self::demand::Demand;
use crate::debug::app::{self, AppDebugger};
use crate::findings::Findings;
use crate::flags::{self, CAPTURE, CAPTURE_DISPATCH, CHECK, SUBGROUP_SIZE, Values};
use crate::profile::{self, Profile};
use crate::{files, manifest, sarif, signals, terminal};

const ABOUT: &str = "\
Run an app with Hornito as its only Vulkan driver

Each setting has a flag, which sets the variable in brackets for the app and for whatever it \
starts. The flags that need findings, such as --sarif, --report and --capture, turn every check \
on, unless --check names some.";

const EXAMPLES: &str = "\
Examples:
  hornito run -- vulkaninfo --summary
  hornito run --check -- python app.py             Fail if a shader has a bug
  hornito run --sarif hornito.sarif -- pytest      The same, for code scanning
  hornito run --subgroup-size 8,32,64 -- ./tests   Run three times, and compare
  hornito run --capture bugs -- python app.py      Save each faulty dispatch
  hornito run --debug -- python app.py             Stop at each finding
  hornito run --profile -- ./app                   See where the time goes
  hornito run --capture bugs --capture-dispatch 12 -- ./app

The exit code is the app's, or 1 if the app succeeds and has a finding, or nothing was checked.";

pub(crate) fn command() -> Command {
    let app = Arg::new("APP")
        .help("The program to run, and its arguments")
        .required(true)
        .num_args(1..);
    Command::new("run")
        .about(ABOUT.lines().next())
        .long_about(ABOUT)
        .arg(
            app.trailing_var_arg(true)
                .value_parser(value_parser!(OsString))
                .value_hint(ValueHint::CommandWithArguments),
        )
        .arg(terminal::progress_flag())
        .args(flags::all(&[]))
        .mut_arg(SUBGROUP_SIZE, |flag| {
            let help = format!(
                "{}; a comma-separated list, or all, repeats the run",
                flag.get_help().unwrap_or_default()
            );
            flag.value_name("SIZES")
                .value_parser(subgroup_sizes)
                .help(help)
        })
        .arg(app::flag())
        .group(
            ArgGroup::new("capturing")
                .args([CAPTURE, "debug"])
                .multiple(true),
        )
        .mut_arg(CAPTURE_DISPATCH, |flag| flag.requires("capturing"))
        .args(profile::flags())
        .arg(sarif::flag())
        .args(demand::flags())
        .after_help(EXAMPLES)
}

fn subgroup_sizes(text: &str) -> Result<Vec<u32>, &'static str> {
    let size = |word: &str| {
        word.trim()
            .parse()
            .ok()
            .filter(|size| SUBGROUP_SIZES.contains(size))
    };
    let sizes = if text.trim().eq_ignore_ascii_case("all") {
        Some(SUBGROUP_SIZES.into())
    } else {
        text.split(',').map(size).collect()
    };
    sizes.ok_or("it must be 4, 8, 16, 32, 64 or 128, a comma-separated list of those, or all")
}

/// What all runs of the app have in common.
struct Plan {
    app: Vec<OsString>,
    manifest: PathBuf,
    values: Values,
    /// What those values mean.
    settings: Settings,
    is_sweep: bool,
    demand: Demand,
    shows_progress: bool,
    debugger: Option<AppDebugger>,
}

/// How one run went.
struct Outcome {
    subgroup_size: Option<u32>,
    status: ExitStatus,
    time: Duration,
    /// The standard output in a sweep, if all of it could be kept.
    output: Option<File>,
    /// How many different findings it had.
    findings: usize,
    /// Why the run fails, besides the app's status and its findings.
    failures: Vec<String>,
    session: Session,
    _directory: TempDir,
}

impl Outcome {
    fn code(&self) -> u8 {
        let has_failed = !self.failures.is_empty() || self.session.count(Count::Findings) > 0;
        if self.status.success() {
            has_failed.into()
        } else {
            child::code(self.status)
        }
    }

    /// The paths of the scripts that were saved.
    fn captures(&self) -> Vec<String> {
        self.session.notes(Count::Captures)
    }
}

impl Plan {
    fn new(arguments: &ArgMatches, sizes: &[Option<u32>]) -> Result<Self> {
        let is_sweep = sizes.len() > 1;
        anyhow::ensure!(
            !(is_sweep && arguments.get_flag("debug")),
            "--debug takes one subgroup size"
        );
        let mut values = flags::values(arguments)?;
        values.extend(sizes[0].map(|size| (SUBGROUP_SIZE, size.to_string())));
        let debugger = AppDebugger::start(arguments, &mut values)?;
        let settings = Settings::preview(&values);
        flags::validate(arguments, &values, &settings)?;
        Recording::prepare(&settings).map_err(anyhow::Error::msg)?;
        // Reading a pipe would leave nothing for the app.
        if let Some(path) = settings.suppress.as_ref().filter(|path| path.is_file()) {
            Suppressions::read(path).map_err(anyhow::Error::msg)?;
        }
        // Checks that other settings imply are spelt out, so that no process of the app can turn
        // them off.
        if settings.checks.any() {
            flags::default(&mut values, CHECK, "all");
        }
        let is_slow = is_sweep || settings.checks.any();
        Ok(Self {
            app: arguments
                .get_many("APP")
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            manifest: manifest::install()?,
            demand: Demand::new(arguments, &settings, is_sweep),
            shows_progress: debugger.is_none() && terminal::wants_progress(arguments, is_slow),
            values,
            settings,
            is_sweep,
            debugger,
        })
    }

    fn value(&self, name: &str) -> Option<&str> {
        flags::value(&self.values, name)
    }

    /// The inner error says that the app could not be started.
    fn launch(
        &self,
        subgroup_size: Option<u32>,
        findings: &mut Findings,
    ) -> Result<io::Result<Outcome>> {
        let directory = files::scratch_directory()?;
        let mut values = self.values.clone();
        values.extend(subgroup_size.map(|size| (SUBGROUP_SIZE, size.to_string())));
        let session = Session::start(directory.path(), &values)
            .with_context(|| format!("cannot use {:?}", directory.path()))?;
        let mut app = process::Command::new(&self.app[0]);
        app.args(&self.app[1..]).envs(values);
        app.env(session::VARIABLE, flags::path_value(directory.path())?);
        // Newer loaders prefer the second variable, so one that was inherited would win over the
        // first.
        app.envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, &self.manifest)));
        // These choose among the machine's drivers, and would leave none.
        app.env_remove("VK_LOADER_DRIVERS_SELECT")
            .env_remove("VK_LOADER_DRIVERS_DISABLE");
        let mut output = self
            .is_sweep
            .then(|| tempfile::tempfile_in(&directory))
            .transpose()?;
        if output.is_some() {
            app.stdout(Stdio::piped());
        }

        let state = || {
            let dispatches = counted(session.count(Count::Dispatches), "dispatch", "dispatches");
            format!(
                "{dispatches}, {}",
                counted(session.count(Count::Findings), "finding", "findings")
            )
        };
        let start = Instant::now();
        let attend = |child: &mut Child| match &self.debugger {
            Some(debugger) => debugger.attend(child, &session),
            None => output = output.take().filter(|copy| relay::relay(child, copy)),
        };
        let work = || child::run(&mut app, attend);
        let status = terminal::with_progress(self.shows_progress, state, work);
        session.pass_on();
        Ok(status.map(|status| Outcome {
            subgroup_size,
            status,
            time: start.elapsed(),
            output,
            findings: findings.add(
                &session.notes(Count::Findings),
                subgroup_size.filter(|_| self.is_sweep),
            ),
            failures: demand::failures(self.demand, &session, &self.settings),
            session,
            _directory: directory,
        }))
    }
}

/// The subgroup size of each run. `None` leaves the choice to the driver.
fn sizes_to_run(arguments: &ArgMatches) -> Vec<Option<u32>> {
    let given = arguments.get_one::<Vec<u32>>(SUBGROUP_SIZE).cloned();
    let inherited = || subgroup_sizes(&env::var(SUBGROUP_SIZE).ok()?).ok();
    match given.or_else(inherited) {
        Some(sizes) => sizes.into_iter().map(Some).collect(),
        None => vec![None],
    }
}

/// Standard input as a file, so that each run of a sweep can read it from the same place.
struct Input {
    file: File,
    start: u64,
}

impl Input {
    /// Fails for a pipe or a terminal.
    fn remember() -> io::Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let start = file.stream_position()?;
        Ok(Self { file, start })
    }

    fn rewind(&mut self) {
        _ = self.file.seek(SeekFrom::Start(self.start));
    }
}

/// The exit code that a shell gives for a program that it cannot start.
fn code_of_failed_start(error: &io::Error) -> u8 {
    const NOT_FOUND: u8 = 127;
    const CANNOT_RUN: u8 = 126;
    if error.kind() == ErrorKind::NotFound {
        NOT_FOUND
    } else {
        CANNOT_RUN
    }
}

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let sizes = sizes_to_run(arguments);
    let mut plan = Plan::new(arguments, &sizes)?;
    let log = sarif::Log::create(arguments)?;
    let profile = Profile::start(arguments, &mut plan.values)?;
    let _signals = child::pass_signals_on();
    let mut input = Input::remember().ok();
    let mut outcomes = Vec::new();
    let mut findings = Findings::default();
    for (number, &size) in sizes
        .iter()
        .enumerate()
        .take_while(|_| child::interruption().is_none())
    {
        if let Some(size) = size.filter(|_| plan.is_sweep) {
            terminal::say(format_args!(
                "run {} of {}: subgroup size {size}",
                number + 1,
                sizes.len()
            ));
            if let Some(input) = &mut input {
                input.rewind();
            }
        }
        match plan.launch(size, &mut findings)? {
            Ok(outcome) => {
                summary::tell_of(&outcome);
                outcomes.push(outcome);
            }
            Err(error) => {
                terminal::error(format_args!("cannot run {:?}: {error}", plan.app[0]));
                if let Some(log) = log {
                    log.write(&findings, false, &[])?;
                }
                return Ok(code_of_failed_start(&error).into());
            }
        }
    }

    if plan.is_sweep {
        summary::show_table(&outcomes);
    }
    let profiled = profile.map_or(Ok(()), |profile| profile.finish(&plan.values));
    summary::show_findings(&plan, &outcomes, &findings);
    let has_finished = outcomes.iter().all(|outcome| outcome.status.success());
    let failures: Vec<_> = outcomes
        .iter()
        .flat_map(|outcome| outcome.failures.clone())
        .collect();
    if let Some(log) = log {
        log.write(&findings, has_finished, &failures)?;
    }
    profiled?;
    let skipped = child::interruption()
        .filter(|_| outcomes.len() < sizes.len())
        .map(|signal| signals::exit_code(signal as i32));
    let code = skipped
        .or(outcomes.iter().map(Outcome::code).find(|&code| code != 0))
        .unwrap_or(0);
    // A fatal signal would leave the directories of the outcomes and the plan behind.
    let last = outcomes.last().map(|outcome| outcome.status);
    drop(outcomes);
    drop(plan);
    if let Some(status) = last {
        child::share_fate(status);
    }
    Ok(ExitCode::from(code))
}
