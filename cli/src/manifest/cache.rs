//! The directory in which the command keeps files for the Vulkan loader.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::{self, PathBuf};
use std::{env, io};

use anyhow::{Result, bail, ensure};
use hornito_system::files::{self, LIST_SEPARATORS};
use tempfile::NamedTempFile;

pub(super) struct Cache(PathBuf);

impl Cache {
    /// Does `work` in the user's cache. If that fails, as in a container whose user has no home,
    /// does it in a directory of the user's own among the temporary files.
    pub fn first_that_serves<T>(work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let absolute = |path: Option<PathBuf>| path.filter(|path| path.is_absolute());
        let usual = absolute(env::var_os("XDG_CACHE_HOME").map(Into::into));
        let usual = usual
            .or_else(|| absolute(files::cache_directory()))
            .map(|path| path.join("hornito"));
        let spare = path::absolute(files::spare_directory("hornito")).ok();
        let mut problems = String::new();
        for (directory, is_shared) in [(usual, false), (spare, true)] {
            let Some(cache) = directory.map(Self) else {
                continue;
            };
            match cache.prepare(is_shared).and_then(|()| work(&cache)) {
                Ok(result) => return Ok(result),
                Err(problem) => _ = write!(problems, "\n  {}: {problem:#}", cache.0.display()),
            }
        }
        bail!("there is no place for the driver's files; XDG_CACHE_HOME chooses one{problems}")
    }

    /// Where the parent `is_shared`, another user may have made the directory, and could swap the
    /// library in it.
    fn prepare(&self, is_shared: bool) -> Result<()> {
        let separator = LIST_SEPARATORS[0];
        ensure!(
            !self.0.to_string_lossy().contains(separator),
            "the loader would split the path at its {}",
            if separator == ':' {
                "colon"
            } else {
                "semicolon"
            }
        );
        files::make_directory(&self.0)?;
        let found = fs::symlink_metadata(&self.0)?;
        let is_own = found.is_dir() && files::is_private(&found);
        ensure!(is_own || !is_shared, "other users can change it");
        Ok(())
    }

    /// The path of a file, which is written unless it holds `contents` already.
    pub fn keep(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.0.join(name);
        let is_there = || fs::read(&path).is_ok_and(|existing| existing == contents);
        if !is_there() {
            // Renamed into place, so that no loader reads half a file and no running app sees its
            // library change.
            let mut draft = NamedTempFile::new_in(&self.0)?;
            draft.write_all(contents)?;
            files::make_readable(draft.as_file())?;
            // Windows replaces no file that is in use, as the copy of a quicker process may be.
            if let Err(error) = draft.persist(&path)
                && !is_there()
            {
                return Err(io::Error::from(error).into());
            }
        }
        Ok(path)
    }

    /// The same for a file that must be able to run.
    pub fn keep_library(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        ensure!(files::can_hold_code(&self.0), "it is mounted with noexec");
        self.keep(name, contents)
    }
}
