//! What the driver tells the `hornito` command that started its process.
//!
//! A session is one run of an app under the command.
//!
//! The command makes a directory and names it in `HORNITO_SESSION`. Every process of the app counts
//! events in a file there, which all of them map, and appends details to others. So nothing is lost
//! when an app crashes or hides its standard error, and counting a dispatch costs one addition.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{LazyLock, Mutex, PoisonError};

use memmap2::MmapRaw;

pub use crate::settings::SESSION_VARIABLE as VARIABLE;
use crate::settings::{RUN_FILE, Settings};

/// Part of the name of the file of counts, so that a driver cannot join a command that counts in
/// another way.
const VERSION: u32 = 3;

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
    /// Findings that are neither suppressed nor in the baseline. Each has its line of the report as
    /// a note.
    Findings,
    /// Findings that were suppressed.
    Suppressed,
    /// Findings like one in the [baseline](crate::baseline). Each has a note for that module.
    Sightings,
    /// Things that were asked for and could not be done. Each has its message as a note.
    Failures,
    /// Each has the path of its script as a note.
    Captures,
}

const EVENTS: [Count; COUNTS] = {
    use Count::*;
    [
        Instances, Devices, Dispatches, Checked, Findings, Suppressed, Sightings, Failures,
        Captures,
    ]
};
const COUNTS: usize = Count::Captures as usize + 1;

/// The events of one run of an app.
#[derive(Debug)]
pub struct Session {
    directory: PathBuf,
    counts: MmapRaw,
}

impl Session {
    /// Starts a session in an empty directory, for an app that is to have these variables.
    pub fn start(directory: &Path, variables: &[(&str, String)]) -> io::Result<Self> {
        // On a full disk, the first count in a file that had only been given a length would raise
        // `SIGBUS`.
        fs::write(
            counts_file(directory),
            [0; size_of::<[AtomicU64; COUNTS]>()],
        )?;
        let run_file = directory.join(RUN_FILE);
        let variables: BTreeMap<_, _> = variables.iter().cloned().collect();
        fs::write(&run_file, serde_json::to_vec(&variables)?)?;
        // A process that has lost its environment can then still find the session.
        hornito_system::process::announce(&run_file)?;
        Self::join(directory)
    }

    fn join(directory: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .open(counts_file(directory))?;
        let counts = MmapRaw::map_raw(&file)?;
        if counts.len() < size_of::<[AtomicU64; COUNTS]>() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self {
            directory: directory.into(),
            counts,
        })
    }

    /// Whether processes can still join it and leave notes. The command removes the directory when
    /// the app has ended.
    pub fn is_open(&self) -> bool {
        counts_file(&self.directory).exists()
    }

    /// How many such events there have been.
    pub fn count(&self, event: Count) -> u64 {
        self.counter(event).load(Relaxed)
    }

    /// The notes on such events, in order.
    pub fn notes(&self, event: Count) -> Vec<String> {
        let text = fs::read(self.notebook(event)).unwrap_or_default();
        String::from_utf8_lossy(&text)
            .split_terminator('\0')
            .map(Into::into)
            .collect()
    }

    /// Adds this session's events to those of the session that this process has joined. So a
    /// `hornito run` inside another, such as one in a project's test script, hides nothing from the
    /// outer one.
    pub fn pass_on(&self) {
        let Some(outer) = current() else { return };
        for event in EVENTS {
            outer.counter(event).fetch_add(self.count(event), Relaxed);
            self.notes(event)
                .iter()
                .for_each(|text| outer.append_note(event, text));
        }
    }

    /// Counts an event, and keeps `text` with it.
    pub fn note(&self, event: Count, text: &str) {
        self.counter(event).fetch_add(1, Relaxed);
        self.append_note(event, text);
    }

    fn append_note(&self, event: Count, text: &str) {
        let file = File::options()
            .create(true)
            .append(true)
            .open(self.notebook(event));
        // One write keeps the notes of several processes apart. If it fails, the count still tells.
        _ = file.map(|mut file| file.write_all(format!("{text}\0").as_bytes()));
    }

    fn counter(&self, event: Count) -> &AtomicU64 {
        // SAFETY: the mapping is aligned and holds every counter, and all processes reach those as
        // atomics alone.
        unsafe { &*self.counts.as_ptr().cast::<AtomicU64>().add(event as usize) }
    }

    /// The file of an event's notes. Each note ends in a zero byte.
    fn notebook(&self, event: Count) -> PathBuf {
        self.directory.join(format!("{event:?}.{VERSION}"))
    }
}

fn counts_file(directory: &Path) -> PathBuf {
    directory.join(format!("counts.{VERSION}"))
}

/// Joins the session of this process, if the command started it. Only the first call does anything.
pub fn join() -> Result<Option<&'static Session>, &'static str> {
    static SESSION: LazyLock<Result<Option<Session>, String>> = LazyLock::new(|| {
        let Some(directory) = &Settings::get().session else {
            return Ok(None);
        };
        Session::join(directory)
            .map(Some)
            .map_err(|error| format!("{VARIABLE}: cannot use {directory:?}: {error}"))
    });
    SESSION.as_ref().map(Option::as_ref).map_err(String::as_str)
}

/// The session that this process has joined.
pub fn current() -> Option<&'static Session> {
    join().ok().flatten()
}

/// The last process to call [`fail`]. A forked child inherits this, and is not to blame for it.
static FAILED_PROCESS: AtomicU32 = AtomicU32::new(0);
static LAST_FAILURE: Mutex<String> = Mutex::new(String::new());

/// Records that something the user asked for could not be done, so that the run fails even if the
/// app carries on. The caller shows the message.
pub fn fail(message: &str) {
    *LAST_FAILURE.lock().unwrap_or_else(PoisonError::into_inner) = message.into();
    FAILED_PROCESS.store(std::process::id(), Relaxed);
    note(Count::Failures, message);
}

/// The message that this process last gave to [`fail`].
pub fn failure() -> Option<String> {
    let has_failed = FAILED_PROCESS.load(Relaxed) == std::process::id();
    has_failed.then(|| {
        LAST_FAILURE
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    })
}

/// Counts an event in this process's session, if it has one.
#[inline]
pub fn count(event: Count) {
    if let Some(session) = current() {
        session.counter(event).fetch_add(1, Relaxed);
    }
}

/// The same, and keeps `text` with the event.
pub(crate) fn note(event: Count, text: &str) {
    if let Some(session) = current() {
        session.note(event, text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_their_room_on_disk_before_any_is_made_and_joining_keeps_them() {
        let directory = tempfile::tempdir().unwrap();
        let first = Session::start(directory.path(), &[]).unwrap();
        #[cfg(unix)]
        assert!(
            std::os::unix::fs::MetadataExt::blocks(
                &counts_file(directory.path()).metadata().unwrap()
            ) > 0
        );
        first.counter(Count::Captures).fetch_add(3, Relaxed);
        assert_eq!(
            Session::join(directory.path())
                .unwrap()
                .count(Count::Captures),
            3
        );
    }
}
