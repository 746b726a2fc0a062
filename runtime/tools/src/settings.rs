//! The `HORNITO_*` environment variables. They are read here, once, and nowhere else.

mod near_miss;
mod run;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hornito_base::options::{Checks, Engine, Precision, ShaderOptions, Vectors};

pub(crate) use self::run::RUN_FILE;
use self::run::Run;
use self::variables::{CHECK, DEVICE};
pub use self::variables::{VARIABLES, Variable};
use crate::device::DeviceProfile;

/// The variable that names the directory of a [session](crate::session).
pub const SESSION_VARIABLE: &str = "HORNITO_SESSION";
/// The variable by which the command names the [terms](crate::baseline::Terms) of its baseline.
pub const BASELINE_VARIABLE: &str = "HORNITO_SESSION_BASELINE";
/// The variable by which a test runner names its [log](crate::test_log).
const TEST_LOG_VARIABLE: &str = "HORNITO_SESSION_TEST_LOG";

/// The variable that names the file for [coverage](crate::coverage).
pub const COVERAGE_VARIABLE: &str = "HORNITO_COVERAGE";

/// Variables by their names. An empty value counts as none, so it is left out.
type Environment = BTreeMap<String, String>;

/// What the user asked for through the environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What the user called the GPU to imitate, which may be Hornito's own device.
    pub device_name: Option<String>,
    /// The GPU to imitate.
    pub device: Option<Arc<DeviceProfile>>,
    /// The only subgroup size to offer, if the user chose one.
    pub subgroup_size: Option<u32>,
    /// How many threads run a dispatch.
    pub threads: usize,
    /// What runs shaders.
    pub engine: Engine,
    /// The widest vectors to use.
    pub vectors: Vectors,
    /// Whether shaders are optimised.
    pub optimize: bool,
    /// How close float results are to the exact ones.
    pub precision: Precision,
    /// How long one dispatch may take.
    pub timeout: Option<Duration>,
    /// The defects to look for.
    pub checks: Checks,
    /// What the same choice means on a device that starves waiting loops.
    checks_if_starving: Checks,
    /// Whether `host-access` was picked by its name, and not as a part of `all`.
    pub names_host_access: bool,
    /// Whether the user wants findings: of those checks, or else of the timeout alone.
    pub asks_for_checks: bool,
    /// Names of the pipelines to check. If there is none, all are checked.
    pub check_pipelines: Vec<String>,
    /// The file that findings are appended to.
    pub report: Option<PathBuf>,
    /// The file of suppressions.
    pub suppress: Option<PathBuf>,
    /// The most findings to show.
    pub(crate) max_findings: usize,
    /// Shuffles the schedule and fills undefined memory.
    pub seed: Option<u64>,
    /// The libraries of plugins.
    pub plugins: Vec<PathBuf>,
    /// The file that the profile is appended to.
    pub(crate) profile_data: Option<PathBuf>,
    /// Whether the profile counts instructions, besides timing dispatches.
    pub profile_counts: bool,
    /// The LCOV file that coverage is added to.
    pub(crate) coverage: Option<PathBuf>,
    /// The directory that dispatches are saved in.
    pub capture: Option<PathBuf>,
    /// Numbers of dispatches to save, or names of pipelines. If there is none, those with findings
    /// are saved.
    pub capture_dispatch: Vec<String>,
    /// The directory that modules are saved in.
    pub(crate) save_modules: Option<PathBuf>,
    /// The directory of the [session](crate::session) that this process belongs to.
    pub session: Option<PathBuf>,
    /// The file with the terms of the command's baseline.
    pub(crate) baseline: Option<PathBuf>,
    /// The log of the test runner that this process belongs to.
    pub(crate) test_log: Option<PathBuf>,
    /// Whether to describe a pure compute device, with no accommodation for any app.
    pub strict: bool,
    /// An `env_logger` filter.
    pub log: String,
    /// A message for each thing that was asked for and cannot be done. See [`Self::validate`].
    problems: Vec<String>,
}

impl Settings {
    /// The settings of this process.
    pub fn get() -> &'static Self {
        Self::get_with(&[])
    }

    /// The same, with `values` in place of the variables that they name. Only the first call reads
    /// anything.
    pub fn get_with(values: &[(&str, String)]) -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let mut environment = environment(values);
            let run = Run::find(&environment);
            if let Ok(Some(run)) = &run {
                run.impose_on(&mut environment);
            }
            let mut settings = Self::read(&environment);
            match run {
                Ok(run) => settings.session = run.map(|run| run.directory),
                Err(problem) => settings.problems.push(problem),
            }
            settings
        })
    }

    /// The settings that the environment would give with `values` in place of the variables that
    /// they name.
    pub fn preview(values: &[(&str, String)]) -> Self {
        Self::read(&environment(values))
    }

    /// The file in which the `hornito run` around this process gathers coverage, if it does. The
    /// process cannot turn that off by naming a file of its own.
    pub fn coverage_of_run() -> Option<PathBuf> {
        let mut run = Run::find(&environment(&[])).ok()??;
        run.variables.remove(COVERAGE_VARIABLE).map(Into::into)
    }

    /// Fails if a setting cannot be honoured. No shader may run then, since the user would take
    /// silence for a result.
    pub fn validate(&self) -> Result<(), String> {
        if self.problems.is_empty() {
            Ok(())
        } else {
            Err(self.problems.join("; "))
        }
    }

    /// Whether any finding is possible.
    pub fn can_find(&self) -> bool {
        self.checks.any() || self.timeout.is_some()
    }

    /// The defects to look for on `device`, where `all` may stand for more.
    pub(crate) fn checks_on(&self, device: &DeviceProfile) -> Checks {
        if device.starves_waiting_loops() {
            self.checks_if_starving
        } else {
            self.checks
        }
    }

    fn load_device(&mut self) {
        match self.device_name.as_deref().map(DeviceProfile::load) {
            None | Some(Ok(None)) => {}
            Some(Ok(Some(device))) => {
                self.checks = self.checks_on(&device);
                self.device = Some(device.into());
            }
            Some(Err(problem)) => self
                .problems
                .push(format!("{DEVICE} cannot be used: {problem}")),
        }
    }

    fn defaults() -> Self {
        Self {
            device_name: None,
            device: None,
            subgroup_size: None,
            threads: 0,
            engine: Engine::default(),
            vectors: ShaderOptions::default().vectors,
            optimize: true,
            precision: Precision::Default,
            timeout: None,
            checks: Checks::default(),
            checks_if_starving: Checks::default(),
            names_host_access: false,
            asks_for_checks: false,
            check_pipelines: Vec::new(),
            report: None,
            suppress: None,
            max_findings: 100,
            seed: None,
            plugins: Vec::new(),
            profile_data: None,
            profile_counts: true,
            coverage: None,
            capture: None,
            capture_dispatch: Vec::new(),
            save_modules: None,
            session: None,
            baseline: None,
            test_log: None,
            strict: false,
            log: String::new(),
            problems: Vec::new(),
        }
    }

    fn read(environment: &Environment) -> Self {
        let mut settings = Self {
            baseline: environment.get(BASELINE_VARIABLE).map(Into::into),
            test_log: environment.get(TEST_LOG_VARIABLE).map(Into::into),
            ..Self::defaults()
        };
        for Variable {
            name,
            values,
            apply,
            ..
        } in VARIABLES
        {
            let Some(text) = environment.get(*name) else {
                continue;
            };
            // The text of a value that is not UTF-8 would name another file.
            if text.contains(char::REPLACEMENT_CHARACTER) {
                settings
                    .problems
                    .push(format!("{name}={text:?} is not UTF-8"));
            } else if apply(&mut settings, text).is_none() {
                settings
                    .problems
                    .push(format!("{name}={text:?} is not valid: it must be {values}"));
            }
        }
        // A value that was refused would only lead to further complaints about the default that
        // took its place.
        if settings.problems.is_empty() {
            settings.settle_checks(environment.get(CHECK));
            settings.load_device();
        }
        settings.problems.extend(near_miss::problems(environment));
        if settings.threads == 0 {
            // Threads would make a shuffled run differ from the last.
            let cores = std::thread::available_parallelism()
                .ok()
                .filter(|_| settings.seed.is_none());
            settings.threads = cores.map_or(1, NonZero::get);
        }
        settings
    }

    /// The word in `HORNITO_CAPTURE_DISPATCH` that chooses the dispatches with new findings.
    pub const FINDINGS_CHOICE: &str = "@findings";

    /// Whether each dispatch with a new finding is saved.
    pub(crate) fn captures_findings(&self) -> bool {
        let choices = &self.capture_dispatch;
        self.capture.is_some()
            && (choices.is_empty() || choices.iter().any(|it| it == Self::FINDINGS_CHOICE))
    }

    /// Turns checks on for the settings that need them, and refuses those that wait for findings in
    /// vain. `kinds` is the value of `HORNITO_CHECK`.
    fn settle_checks(&mut self, kinds: Option<&String>) {
        let captures_findings = self.captures_findings();
        let collector = match self.report {
            Some(_) => Some("HORNITO_REPORT"),
            None => captures_findings.then_some("HORNITO_CAPTURE"),
        };
        if kinds.is_none()
            && (collector.is_some() || self.suppress.is_some() || !self.check_pipelines.is_empty())
        {
            self.checks = Checks::all();
        }
        let host_access = hornito_base::options::Kind::HostAccess.name();
        self.names_host_access = kinds.is_some_and(|it| it.to_lowercase().contains(host_access));
        self.asks_for_checks = !self.checks.is_none();
        let implied = if self.asks_for_checks { "all" } else { "none" };
        self.checks_if_starving =
            variables::checks_if_starving(kinds.map_or(implied, String::as_str))
                .unwrap_or_default();

        if let Some(kinds) = kinds.filter(|_| !self.can_find()) {
            if self.asks_for_checks {
                let problem =
                    "looks for nothing: name another kind, or for timeouts set HORNITO_TIMEOUT";
                self.problems.push(format!("{CHECK}={kinds:?} {problem}"));
            } else if let Some(collector) = collector {
                self.problems.push(format!(
                    "{collector} asks for findings, but {CHECK}={kinds:?} looks for none"
                ));
            }
        }
        if self.capture.is_none() && !self.capture_dispatch.is_empty() {
            self.problems
                .push("HORNITO_CAPTURE_DISPATCH needs a directory in HORNITO_CAPTURE".into());
        }
    }
}

/// The process's environment, with `values` in place of the variables that they name.
fn environment(values: &[(&str, String)]) -> Environment {
    let inherited = std::env::vars_os().map(|(name, value)| {
        (
            hornito_system::process::variable_name(&name),
            value.to_string_lossy().trim().to_owned(),
        )
    });
    let given = values
        .iter()
        .map(|(name, value)| ((*name).to_owned(), value.trim().to_owned()));
    let mut environment = Environment::new();
    environment.extend(inherited.chain(given));
    environment.retain(|_, value| !value.is_empty());
    environment
}
