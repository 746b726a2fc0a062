//! Replacing a file that a user keeps.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// A reader finds the old contents or the new, even if the writer is killed. `path` is absolute.
pub fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    // Made in this way, it has the permissions of any other new file.
    let mut file = tempfile::Builder::new().make_in(parent(path), |it| File::create_new(it))?;
    file.write_all(text.as_bytes())?;
    fs::rename(file.into_temp_path(), path)
}

/// Fails if [`write_whole`] could not make its file, so that a bad path wastes no run.
pub fn try_writing(path: &Path) -> io::Result<()> {
    tempfile::tempfile_in(parent(path)).map(drop)
}

fn parent(path: &Path) -> &Path {
    path.parent().expect("the path is that of a file")
}
