//! Finds the `hornito run` that this process belongs to, and the settings that it was given.
//!
//! Test runners and wrappers drop variables on the way from the command to the driver. So the
//! command also leaves its settings in the session's directory, and announces that file: a process
//! that has lost `HORNITO_SESSION` asks its ancestors for it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hornito_base::options::Checks;
use hornito_system::process::announced_by_ancestors;

use super::variables::{CHECK, CHECK_PIPELINES, checks};
use super::{Environment, SESSION_VARIABLE};

/// The file with the command's variables, as a JSON object.
pub(crate) const RUN_FILE: &str = "hornito-run.json";

pub(super) struct Run {
    pub directory: PathBuf,
    pub variables: Environment,
}

impl Run {
    /// Fails if the environment names a run that cannot be reached, since findings would then be
    /// lost.
    pub fn find(environment: &Environment) -> Result<Option<Self>, String> {
        let Some(directory) = environment.get(SESSION_VARIABLE) else {
            return Ok(Self::of_ancestors());
        };
        match Self::read(Path::new(directory)) {
            Ok(run) => Ok(Some(run)),
            Err(error) => Self::of_ancestors().map(Some).ok_or_else(|| {
                let problem = "leads to no `hornito run` that is still going";
                format!("{SESSION_VARIABLE}={directory:?} {problem}: {error}")
            }),
        }
    }

    /// Gives back the variables that the process has lost. It may add to the run's checks, but not
    /// take any away.
    pub(crate) fn impose_on(&self, environment: &mut Environment) {
        if let Some(kinds) = self
            .variables
            .get(CHECK)
            .filter(|kinds| checks(kinds).is_some_and(Checks::any))
        {
            if let Some(own) = environment.get_mut(CHECK).filter(|own| *own != kinds) {
                *own = format!("{kinds},{own}");
            }
            environment.remove(CHECK_PIPELINES);
        }
        for (name, value) in &self.variables {
            environment
                .entry(name.clone())
                .or_insert_with(|| value.clone());
        }
    }

    fn read(directory: &Path) -> io::Result<Self> {
        let mut variables: Environment =
            serde_json::from_slice(&fs::read(directory.join(RUN_FILE))?)?;
        variables.retain(|_, value| !value.trim().is_empty());
        Ok(Self {
            directory: directory.into(),
            variables,
        })
    }

    fn of_ancestors() -> Option<Self> {
        announced_by_ancestors("hornito", RUN_FILE).find_map(|file| Self::read(file.parent()?).ok())
    }
}
