//! A process announces a file by keeping it open, and its descendants find that in `/proc`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The name of an environment variable, in the form in which equal names are equal.
pub fn variable_name(name: &OsStr) -> String {
    name.to_string_lossy().into_owned()
}

/// Lets this process's descendants find a file, in place of the one that it announced before.
pub fn announce(path: &Path) -> io::Result<()> {
    static ANNOUNCED: Mutex<Option<File>> = Mutex::new(None);
    *ANNOUNCED.lock().unwrap_or_else(PoisonError::into_inner) = Some(File::open(path)?);
    Ok(())
}

/// The files of this name that ancestors have announced, the nearest first. Only those are asked
/// whose own name starts with `program`.
pub fn announced_by_ancestors(program: &str, file_name: &str) -> impl Iterator<Item = PathBuf> {
    let parent = Process::read(std::os::unix::process::parent_id());
    let ancestors = std::iter::successors(parent, |process| Process::read(process.parent));
    // Every app passes here, so the open files of other programs are not worth the time.
    ancestors
        .filter(move |process| process.name.starts_with(program))
        .filter_map(move |process| {
            let files = fs::read_dir(format!("/proc/{}/fd", process.id)).ok()?;
            let mut paths = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok());
            paths.find(|path| path.ends_with(file_name))
        })
}

struct Process {
    id: u32,
    name: String,
    parent: u32,
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        // The line starts with `ID (NAME) STATE PARENT`, and the name may have any bytes in it.
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let (_, after_id) = line.split_once('(')?;
        let (name, rest) = after_id.rsplit_once(')')?;
        Some(Self {
            id,
            name: name.into(),
            parent: rest.split_whitespace().nth(1)?.parse().ok()?,
        })
    }
}
