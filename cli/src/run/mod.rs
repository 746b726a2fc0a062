//! `hornito run`: runs an app with Hornito as its only Vulkan driver, and says how that went.
//!
//! A sweep is several runs of the app, one for each of a list of devices or subgroup sizes.

mod account;
mod compare;
mod demand;
mod relay;
mod summary;
mod sweep;
mod table;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Child, ExitCode, ExitStatus, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Arg, ArgGroup, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::counted;
use hornito_system::child;
use hornito_tools::Suppressions;
use hornito_tools::baseline::Sightings;
use hornito_tools::script::Recording;
use hornito_tools::session::{self, Count, Session};
use hornito_tools::settings::Settings;
use tempfile::TempDir;

use self::demand::Demand;
use self::sweep::Sweep;
pub(crate) use self::sweep::Variant;
pub(crate) use self::table::SweepTable;
use crate::baseline::Baseline;
use crate::debug::app::{self, AppDebugger};
use crate::debug::frontend::Frontend;
use crate::findings::Findings;
use crate::flags::{self, CAPTURE, CAPTURE_DISPATCH, CHECK, DEVICE, SUBGROUP_SIZE, Values};
use crate::outputs::{self, Outputs};
use crate::{files, manifest, terminal};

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
  hornito run --html report.html -- pytest         The same, as a page to look at
  hornito run --baseline known.json -- pytest      Fail on new findings alone
  hornito run --subgroup-size 8,32,64 -- ./tests   Run three times, and compare
  hornito run --device their_gpu.json -- ./app     Be the GPU of a `vulkaninfo --json`
  hornito run --device all --same-output -- ./app  Fail if the GPUs' results differ
  hornito run --capture bugs -- python app.py      Save each faulty dispatch
  hornito run --debug -- python app.py             Stop at each finding
  hornito run --profile -- ./app                   See where the time goes
  hornito run --coverage lcov.info -- pytest       See which shader lines ran
  hornito run --capture bugs --capture-dispatch 12 -- ./app

The exit code is the app's, or 1 if the app succeeds and has a finding, or nothing was checked, or \
--same-output finds a difference.";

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
        .mut_arg(DEVICE, sweep::with_list)
        .mut_arg(SUBGROUP_SIZE, sweep::with_list)
        .arg(sweep::same_output_flag())
        .arg(app::flag())
        .group(
            ArgGroup::new("capturing")
                .args([CAPTURE, "debug"])
                .multiple(true),
        )
        .mut_arg(CAPTURE_DISPATCH, |flag| flag.requires("capturing"))
        .args(outputs::flags())
        .args(demand::flags())
        .after_help(EXAMPLES)
}

/// What all runs of the app have in common.
struct Plan {
    app: Vec<OsString>,
    manifest: PathBuf,
    values: Values,
    /// What those values mean.
    settings: Settings,
    sweep: Sweep,
    demand: Demand,
    shows_progress: bool,
    debugger: Option<AppDebugger>,
}

/// How one run went.
struct Outcome {
    /// What sets it apart from the other runs.
    variant: Variant,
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
    fn new(arguments: &ArgMatches) -> Result<Self> {
        let mut values = flags::values(arguments)?;
        let sweep = Sweep::new(arguments, &values)?;
        let is_sweep = sweep.has_several_runs();
        anyhow::ensure!(
            !(is_sweep && arguments.get_flag("debug")),
            "--debug takes one subgroup size and one device"
        );
        values.extend(sweep.variants[0].values());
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
            sweep,
            debugger,
        })
    }

    fn value(&self, name: &str) -> Option<&str> {
        flags::value(&self.values, name)
    }

    /// The inner error says that the app could not be started.
    fn launch(
        &self,
        variant: &Variant,
        findings: &mut Findings,
        baseline: Option<&mut Baseline>,
    ) -> Result<io::Result<Outcome>> {
        let directory = files::scratch_directory()?;
        let mut values = self.values.clone();
        values.extend(variant.values());
        let session = Session::start(directory.path(), &values)
            .with_context(|| format!("cannot use {:?}", directory.path()))?;
        let mut app = child::command(&self.app[0]);
        app.args(&self.app[1..]).envs(values);
        app.env(session::VARIABLE, flags::path_value(directory.path())?);
        // Newer loaders prefer the second variable, so one that was inherited would win over the
        // first.
        app.envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, &self.manifest)));
        // These choose among the machine's drivers, and would leave none.
        app.env_remove("VK_LOADER_DRIVERS_SELECT")
            .env_remove("VK_LOADER_DRIVERS_DISABLE");
        let mut output = self
            .sweep
            .has_several_runs()
            .then(|| tempfile::tempfile_in(&directory))
            .transpose()?;
        if output.is_some() {
            app.stdout(Stdio::piped());
        }
        if let Some(debugger) = &self.debugger {
            debugger.prepare(&mut app);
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
        if let Some(baseline) = baseline {
            for line in baseline.judge(Sightings::of(&session)) {
                session.note(Count::Findings, &line);
            }
            findings.known = baseline.known();
        }
        session.pass_on();
        let variant = self.sweep.distinction(variant);
        Ok(status.map(|status| Outcome {
            status,
            time: start.elapsed(),
            output,
            findings: findings.add(&session.notes(Count::Findings), &variant),
            variant,
            failures: demand::failures(self.demand, &session, &self.settings),
            session,
            _directory: directory,
        }))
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
        let mut file = hornito_system::files::duplicate(io::stdin())?;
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
    carry_out(Plan::new(arguments)?, arguments)
}

/// The same, with `--debug` shown by `frontend` in place of the terminal.
pub(crate) fn run_in(arguments: &ArgMatches, frontend: Rc<dyn Frontend>) -> Result<ExitCode> {
    let mut plan = Plan::new(arguments)?;
    if let Some(debugger) = &mut plan.debugger {
        debugger.frontend = frontend;
    }
    carry_out(plan, arguments)
}

fn carry_out(mut plan: Plan, arguments: &ArgMatches) -> Result<ExitCode> {
    let mut outputs = Outputs::start(arguments, &mut plan.values)?;
    demand::leave_elevation();
    let _signals = child::pass_signals_on();
    let mut input = Input::remember().ok();
    let mut outcomes = Vec::new();
    let mut findings = Findings::default();
    let runs = plan.sweep.variants.len();
    for (number, variant) in (1..)
        .zip(&plan.sweep.variants)
        .take_while(|_| child::interruption().is_none())
    {
        if plan.sweep.has_several_runs() {
            let distinction = plan.sweep.distinction(variant);
            terminal::say(format_args!("run {number} of {runs}: {distinction}"));
            if let Some(input) = &mut input {
                input.rewind();
            }
        }
        match plan.launch(variant, &mut findings, outputs.baseline.as_mut())? {
            Ok(outcome) => {
                summary::tell_of(&outcome);
                outcomes.push(outcome);
            }
            Err(error) => {
                let problem = format!("cannot run {:?}: {error}", plan.app[0]);
                terminal::error(&problem);
                let code = code_of_failed_start(&error);
                let mut account = account::of(&plan, &outcomes, &findings, code);
                account.problems.push(problem);
                return outputs.finish(account, Ok(())).map(Into::into);
            }
        }
    }

    let sweep = table::show(&plan.sweep, &outcomes);
    let difference = sweep.as_ref().and_then(|table| table.failure.clone());
    outputs.measure(&plan.values);
    summary::show_findings(&plan, &outcomes, &findings);
    let skipped = child::interruption().filter(|_| outcomes.len() < runs);
    let code = skipped
        .or(outcomes.iter().map(Outcome::code).find(|&code| code != 0))
        .unwrap_or(difference.is_some().into());
    let mut account = account::of(&plan, &outcomes, &findings, code);
    account.problems.extend(difference);
    account.sweep = sweep;
    let code = outputs.finish(account, Ok(()))?;
    // A fatal signal would leave the directories of the outcomes and the plan behind.
    let last = outcomes.last().map(|outcome| outcome.status);
    drop(outcomes);
    drop(plan);
    if let Some(status) = last {
        child::share_fate(status);
    }
    Ok(ExitCode::from(code))
}
