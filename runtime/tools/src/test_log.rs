//! Ties findings to the tests that have them.
//!
//! Each process of a test runner makes a log and names it in a variable, which the programs that its
//! tests start inherit. The log opens with a [`Header`] that runner and driver both map. After that
//! the driver appends the text of each finding, as a JSON string on a line of its own.
//!
//! The log only says whose a finding is. The [session](crate::session) gives the verdict, so a log
//! that cannot be used hides nothing. `packaging/python/hornito/pytest_plugin/log.py` is the
//! runner's side.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use hornito_base::json;
use hornito_checker::finding::Finding;
use memmap2::{MmapOptions, MmapRaw};

use crate::settings::Settings;

const VERSION: u64 = 1;

/// The runner writes the first three members, and the driver the others.
#[repr(C)]
struct Header {
    version: AtomicU64,
    /// The id of the runner's process.
    process: AtomicU64,
    /// The number of the test that is running, or 0 between tests.
    test: AtomicU64,
    /// A test may end while its work is still queued, so the runner waits for these.
    submissions: Progress,
    /// These tell queued work that is slow from work that waits for a later test.
    command_buffers: Progress,
}

/// Counts the runner's own work alone, since another process could be killed in the middle of its.
#[repr(C)]
struct Progress {
    begun: AtomicU64,
    ended: AtomicU64,
}

struct Log {
    path: PathBuf,
    header: MmapRaw,
}

impl Log {
    fn get() -> Option<&'static Self> {
        static LOG: LazyLock<Option<Log>> =
            LazyLock::new(|| Log::open(Settings::get().test_log.as_ref()?));
        LOG.as_ref()
    }

    fn open(path: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(path).ok()?;
        if file.metadata().ok()?.len() < size_of::<Header>() as u64 {
            return None;
        }
        let header = MmapOptions::new().len(size_of::<Header>()).map_raw(&file);
        let log = Self {
            path: path.into(),
            header: header.ok()?,
        };
        (log.header().version.load(SeqCst) == VERSION).then_some(log)
    }

    fn header(&self) -> &Header {
        // SAFETY: the mapping is aligned and has a header's size, and any bits are valid atomics.
        unsafe { &*self.header.as_ptr().cast() }
    }
}

/// The number of the test that is running, if a runner has said that one is.
pub(crate) fn running_test() -> Option<u64> {
    Some(Log::get()?.header().test.load(SeqCst)).filter(|&number| number != 0)
}

/// Tells the runner of a finding.
pub(crate) fn append(finding: &Finding) {
    let Some(log) = Log::get() else { return };
    let line = json::line(&finding.to_string());
    let file = File::options().append(true).open(&log.path);
    // One write keeps the lines of several processes apart.
    _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
}

/// Work that the runner waits for when a test ends. It lasts until this value is dropped.
pub struct Activity(Option<&'static Progress>);

impl Activity {
    /// A submission has been queued.
    pub fn submission() -> Self {
        Self::begin(|header| &header.submissions)
    }

    /// A command buffer has nothing left to wait for.
    pub fn command_buffer() -> Self {
        Self::begin(|header| &header.command_buffers)
    }

    fn begin(pick: fn(&Header) -> &Progress) -> Self {
        let is_runner = |it: &&Header| it.process.load(SeqCst) == u64::from(std::process::id());
        let progress = Log::get().map(Log::header).filter(is_runner).map(pick);
        if let Some(progress) = progress {
            progress.begun.fetch_add(1, SeqCst);
        }
        Self(progress)
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if let Some(progress) = self.0 {
            progress.ended.fetch_add(1, SeqCst);
        }
    }
}
