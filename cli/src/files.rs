//! The command's files: the modules that it reads, its results, and scratch directories.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hornito_runtime::Module;
use hornito_tools::script::Input;
use tempfile::TempDir;

/// Reads SPIR-V, as assembly or binary. The path `-` is standard input.
pub(crate) fn read_module(path: &Path) -> Result<Module> {
    let Input { name, bytes } =
        Input::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    Ok(Module::read(&name, &bytes)?)
}

/// A directory that is removed when it is dropped.
pub(crate) fn scratch_directory() -> Result<TempDir> {
    TempDir::with_prefix("hornito.").context("cannot make a directory; TMPDIR chooses the place")
}

/// A file for a result in JSON. It is made before the work starts, so that a bad path wastes none.
pub(crate) struct JsonFile {
    file: File,
    pub path: PathBuf,
}

impl JsonFile {
    /// Replaces an existing file only if that is JSON. A flag whose value was forgotten takes the
    /// app or the script as its value, and must not destroy it.
    pub fn create(path: &Path) -> Result<Self> {
        let file = if path == Path::new("/dev/stdout") {
            // Opening it anew would empty a log that it leads to.
            hornito_system::files::duplicate(io::stdout())
        } else {
            ensure!(
                !holds_something_else(path),
                "`{}` exists and is not JSON, so it is left as it is",
                path.display()
            );
            File::create(path)
        };
        Ok(Self {
            file: file.with_context(|| cannot_write(path))?,
            path: path.into(),
        })
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut out = BufWriter::new(&self.file);
        contents(&mut out)
            .and_then(|()| out.flush())
            .with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write `{}`", path.display())
}

/// Whether `path` is a file that does not start as a JSON object does. A pipe is not read, since
/// that would use up its contents.
fn holds_something_else(path: &Path) -> bool {
    let mut first = [0];
    fs::metadata(path).is_ok_and(|found| found.is_file())
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut first))
            .is_ok()
        && first != *b"{"
}
