//! The directory in which the command keeps files for the Vulkan loader.

use std::fmt::Write as _;
use std::fs::{self, DirBuilder, Permissions};
use std::io::Write as _;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{self, PathBuf};
use std::{env, io};

use anyhow::{Result, bail, ensure};
use rustix::fs::StatVfsMountFlags;
use rustix::process::geteuid;
use tempfile::NamedTempFile;

pub(super) struct Cache(PathBuf);

impl Cache {
    /// Does `work` in the user's cache. If that fails, as in a container whose user has no home,
    /// does it in a directory of the user's own among the temporary files.
    pub fn first_that_serves<T>(work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let absolute = |path: Option<PathBuf>| path.filter(|path| path.is_absolute());
        let usual = absolute(env::var_os("XDG_CACHE_HOME").map(Into::into));
        let usual = usual
            .or_else(|| Some(absolute(env::home_dir())?.join(".cache")))
            .map(|path| path.join("hornito"));
        let spare = path::absolute(env::temp_dir())
            .ok()
            .map(|temporary| temporary.join(format!("hornito-{}", geteuid().as_raw())));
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
        ensure!(
            !self.0.as_os_str().as_encoded_bytes().contains(&b':'),
            "the loader would split the path at its colon"
        );
        DirBuilder::new()
            .recursive(true)
            .mode(0o755)
            .create(&self.0)?;
        let found = fs::symlink_metadata(&self.0)?;
        let is_own =
            found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o022 == 0;
        ensure!(is_own || !is_shared, "other users can change it");
        Ok(())
    }

    /// The path of a file, which is written unless it holds `contents` already.
    pub fn keep(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.0.join(name);
        if !fs::read(&path).is_ok_and(|existing| existing == contents) {
            // Renamed into place, so that no loader reads half a file and no running app sees its
            // library change.
            let mut draft = NamedTempFile::new_in(&self.0)?;
            draft.write_all(contents)?;
            draft
                .as_file()
                .set_permissions(Permissions::from_mode(0o644))?;
            draft.persist(&path).map_err(io::Error::from)?;
        }
        Ok(path)
    }

    /// The same for a file that must be able to run.
    pub fn keep_library(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let is_barred = rustix::fs::statvfs(&self.0)
            .is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC));
        ensure!(!is_barred, "it is mounted with noexec");
        self.keep(name, contents)
    }
}
