//! What the driver tells the `hornito` command that started its process.
//!
//! The command makes a directory and names it in `HORNITO_SESSION`. Every process of the app counts events in a file
//! there, which all of them map, and appends details to others. So nothing is lost when an app crashes or hides its
//! standard error, and counting a dispatch costs one addition.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;

pub use crate::settings::SESSION_VARIABLE as VARIABLE;
use crate::settings::Settings;

/// Part of the name of the file of counts, so that a driver and a command of different releases leave each other alone.
const VERSION: u32 = 1;

/// A kind of event.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// Vulkan instances that reached the driver.
    Instances,
    /// Vulkan devices.
    Devices,
    /// Dispatches that were started.
    Dispatches,
    /// Dispatches that ran with checks.
    Checked,
    /// Findings that were not suppressed. Each has its line of the report as a note.
    Findings,
    /// Findings that were suppressed.
    Suppressed,
    /// Each has the path of its script as a note.
    Captures,
}

const COUNTS: usize = Count::Captures as usize + 1;

/// The events of one run of an app.
#[derive(Debug)]
pub struct Session {
    directory: PathBuf,
    counts: MmapRaw,
}

impl Session {
    /// Joins the session in `directory`, or starts it if the directory is empty.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let path = directory.join(format!("counts.{VERSION}"));
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        // On a full disk, the first count in a file that had only been given a length would raise `SIGBUS`.
        let zeros = [0; size_of::<[AtomicU64; COUNTS]>()];
        if file.metadata()?.len() < zeros.len() as u64 {
            file.write_all(&zeros)?;
        }
        Ok(Self { directory: directory.into(), counts: MmapRaw::map_raw(&file)? })
    }

    /// How many such events there have been.
    pub fn count(&self, event: Count) -> u64 {
        self.counter(event).load(Relaxed)
    }

    /// The notes on such events, in order.
    pub fn notes(&self, event: Count) -> Vec<String> {
        let text = fs::read(self.notebook(event)).unwrap_or_default();
        String::from_utf8_lossy(&text).split_terminator('\0').map(Into::into).collect()
    }

    fn counter(&self, event: Count) -> &AtomicU64 {
        // SAFETY: the mapping is aligned and holds every counter, and all processes reach those as atomics alone.
        unsafe { &*self.counts.as_ptr().cast::<AtomicU64>().add(event as usize) }
    }

    fn notebook(&self, event: Count) -> PathBuf {
        self.directory.join(format!("{event:?}.{VERSION}"))
    }
}

/// The session of this process, if the command started it.
pub fn current() -> Option<&'static Session> {
    static SESSION: LazyLock<Option<Session>> = LazyLock::new(|| Session::open(Settings::get().session.as_ref()?).ok());
    SESSION.as_ref()
}

/// Counts an event in this process's session, if it has one.
#[inline]
pub fn count(event: Count) {
    current().inspect(|session| _ = session.counter(event).fetch_add(1, Relaxed));
}

/// Counts an event, and keeps `text` with it.
pub(crate) fn note(event: Count, text: &str) {
    count(event);
    let file = current().and_then(|it| File::options().create(true).append(true).open(it.notebook(event)).ok());
    // One write keeps the notes of several processes apart. If it fails, the count still tells.
    _ = file.map(|mut file| file.write_all(format!("{text}\0").as_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_their_room_on_disk_before_any_is_made_and_joining_keeps_them() {
        let directory = tempfile::tempdir().unwrap();
        let first = Session::open(directory.path()).unwrap();
        let file = fs::read_dir(directory.path()).unwrap().next().unwrap().unwrap();
        assert!(std::os::unix::fs::MetadataExt::blocks(&file.metadata().unwrap()) > 0);
        first.counter(Count::Captures).fetch_add(3, Relaxed);
        assert_eq!(Session::open(directory.path()).unwrap().count(Count::Captures), 3);
    }
}
