//! `hornito script`: runs a script in this process, with no app and no loader.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::Finding;
use hornito_runtime::{Dispatch, Error, Executor};
use hornito_tools::script::{Host, Recording, Script};
use hornito_tools::settings::Settings;
use hornito_tools::{Reporter, Tools, session};

use crate::findings::Findings;
use crate::flags::{self, CAPTURE, CAPTURE_DISPATCH, CHECK, Values};
use crate::outputs::{self, Outputs};
use crate::{html, terminal};

const ABOUT: &str = "\
Run a script: a capture, or a file of Talvos's commands

Dumps go to standard output. Every check is on unless --check says otherwise. A flag overrides the \
script's own DEVICE, SUBGROUP_SIZE, SEED and TIMEOUT.";

const EXAMPLES: &str = "\
Examples:
  hornito script bugs/dispatch-1.tcf
  hornito script double.tcf --subgroup-size 8 --check none

A script:
  MODULE double.spv                 # binary, or SPIR-V assembly
  ENTRY main
  BUFFER values 16 SERIES INT32 1 1 # 16 bytes: 1, 2, 3, 4
  DESCRIPTOR_SET 0 0 0 values       # set, binding, array element
  DISPATCH 1 1 1
  DUMP INT32 values

The exit code is 1 if the script has an error. It is also 1 for a finding, if a flag or a variable \
asks for checks or the script starts with VERSION, as a capture does.";

/// Runs the dispatch on a line of the script. `Break` ends the script.
pub(crate) type Dispatcher<'a> =
    dyn FnMut(u32, &mut Executor, Dispatch<'_>) -> Result<ControlFlow<()>, Error> + 'a;

/// Where a script's results go, and what runs its dispatches.
pub(crate) struct Console<'a, 'b> {
    pub dumps: &'a mut dyn Write,
    /// Whether to keep findings and printed lines back.
    pub is_quiet: bool,
    pub tools: Option<&'static Tools>,
    pub dispatcher: &'a mut Dispatcher<'b>,
}

impl Host for Console<'_, '_> {
    fn output(&mut self) -> &mut dyn Write {
        self.dumps
    }

    fn tools(&self) -> Option<&'static Tools> {
        self.tools
    }

    fn show(&mut self, text: &str) {
        if !self.is_quiet {
            terminal::say(text);
        }
    }

    fn show_finding(&mut self, finding: &Finding) {
        if !self.is_quiet {
            terminal::show_finding(finding);
        }
    }

    fn dispatch(
        &mut self,
        line: u32,
        executor: &mut Executor,
        dispatch: Dispatch<'_>,
    ) -> Result<ControlFlow<()>, Error> {
        (self.dispatcher)(line, executor, dispatch)
    }
}

/// The flags for the settings that mean something without an app.
pub(crate) fn settings_flags() -> impl Iterator<Item = Arg> {
    // A bare `--check` would take the script's name as its value, and checks are on anyway.
    let needs_value = |flag: Arg| {
        if flag.get_id() == CHECK {
            flag.num_args(1)
        } else {
            flag
        }
    };
    flags::all(&[flags::CHECK_PIPELINES, "HORNITO_STRICT"]).map(needs_value)
}

/// The settings of this process, from the values of those flags. Checks are on by default.
pub(crate) fn settings(arguments: &ArgMatches, values: &mut Values) -> Result<&'static Settings> {
    flags::default(values, CHECK, "all");
    let settings = Settings::get_with(values);
    terminal::start_logging(settings);
    session::join().map_err(anyhow::Error::msg)?;
    flags::validate(arguments, values, settings)
        .inspect_err(|problem| session::fail(&problem.to_string()))?;
    Ok(settings)
}

pub(crate) fn read(path: &Path) -> Result<Script> {
    Script::read(path).with_context(|| format!("cannot read `{}`", path.display()))
}

pub(crate) fn reporter(settings: &Settings) -> Result<Reporter> {
    Reporter::open(settings).map_err(anyhow::Error::msg)
}

/// Runs a script, and ends with a summary of its findings if it has any.
pub(crate) fn play(
    script: &Script,
    settings: &Settings,
    reporter: &Reporter,
    tools: Option<&'static Tools>,
    dumps: &mut dyn Write,
    dispatcher: &mut Dispatcher<'_>,
) -> Result<()> {
    let mut console = Console {
        dumps,
        is_quiet: false,
        tools,
        dispatcher,
    };
    let result = script.run(settings, reporter, &mut console);
    if reporter.totals().findings > 0
        && let Some(summary) = reporter.summary()
    {
        terminal::say(summary);
    }
    Ok(result?)
}

pub(crate) fn command() -> Command {
    let file = Arg::new("FILE")
        .help("The script, or - for standard input")
        .default_value("-");
    let fail = Arg::new("fail-on-findings")
        .long("fail-on-findings")
        .action(ArgAction::SetTrue);
    Command::new("script")
        .about(ABOUT.lines().next())
        .long_about(ABOUT)
        .arg(
            file.value_parser(value_parser!(PathBuf))
                .value_hint(ValueHint::FilePath),
        )
        .arg(terminal::progress_flag())
        .args(settings_flags())
        .mut_arg(CAPTURE_DISPATCH, |flag| flag.requires(CAPTURE))
        .args(outputs::flags())
        .arg(
            fail.help_heading(flags::CHECKING)
                .help("Exit with 1 if a shader has a finding, as --check all does"),
        )
        .after_help(EXAMPLES)
}

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let mut values = flags::values(arguments)?;
    let mut outputs = Outputs::start(arguments, &mut values)?;
    let asks_for_checks = Settings::preview(&values).asks_for_checks;
    // Checks would be most of what a profile measures.
    if outputs.has_profile() && !asks_for_checks {
        flags::default(&mut values, CHECK, "none");
    }
    let settings = settings(arguments, &mut values)?;
    let reporter = reporter(settings)?;
    let tools = Tools::get().map_err(anyhow::Error::msg)?;
    Recording::prepare(settings).map_err(anyhow::Error::msg)?;
    let path = arguments
        .get_one::<PathBuf>("FILE")
        .expect("it has a default");
    let number = AtomicU64::new(0);
    let line = AtomicU32::new(0);
    let state = || match number.load(Relaxed) {
        0 => "reading the script and its files".into(),
        number => format!("dispatch {number}, on line {}", line.load(Relaxed)),
    };
    let mut dispatcher = |at: u32, executor: &mut Executor, dispatch: Dispatch<'_>| {
        number.fetch_add(1, Relaxed);
        line.store(at, Relaxed);
        executor.dispatch(&dispatch).map(ControlFlow::Continue)
    };
    let is_shown = terminal::wants_progress(arguments, path != Path::new("-"));
    let mut fails_on_findings = asks_for_checks || arguments.get_flag("fail-on-findings");
    let result = terminal::with_progress(is_shown, state, || {
        let script = read(path)?;
        fails_on_findings |= script.has_version();
        play(
            &script,
            settings,
            &reporter,
            tools,
            &mut io::stdout(),
            &mut dispatcher,
        )
    });
    if let Some(tools) = tools {
        tools.finish();
    }
    let mut findings = Findings::default();
    findings.add(&reporter.findings(), &Default::default());
    if let Some(baseline) = &mut outputs.baseline {
        findings.add(&baseline.judge(reporter.sightings()), &Default::default());
        findings.known = baseline.known();
    }
    outputs.measure(&values);
    let failures = Vec::from_iter(session::failure());
    let has_failed = !failures.is_empty() || (fails_on_findings && !findings.all.is_empty());
    let checks = flags::value(&values, CHECK).filter(|_| settings.checks.any());
    let subject = path.display().to_string();
    let mut account = html::Account::new(subject, has_failed.into(), checks, &findings);
    account.counts.dispatches = number.load(Relaxed);
    account.counts.checked = reporter.totals().checked;
    account.counts.suppressed = reporter.totals().suppressed as u64;
    account.problems = failures;
    outputs.finish(account, result).map(Into::into)
}
