//! Passes an app's standard output on, and keeps a copy.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdout};
use std::thread;
use std::time::{Duration, Instant};

use hornito_system::child;

/// How long after the app's end to wait for the processes that it has left behind. A daemon never
/// closes the pipe.
const GRACE: Duration = Duration::from_secs(1);
/// The most bytes that are passed on at a time.
const BLOCK: usize = 64 << 10;
/// How often to look whether a silent app has ended.
const INTERVAL: Duration = Duration::from_millis(100);

/// Returns when the app's output has ended, and gives whether all of it was copied. If the
/// command's own output fails, so do the app's writes.
pub(super) fn relay(app: &mut Child, copy: impl Write) -> bool {
    let Some(pipe) = app.stdout.take() else {
        return false;
    };
    let mut relay = Relay {
        pipe,
        copy,
        is_whole: true,
    };
    let mut end = None;
    while end.is_none_or(|end: Instant| end.elapsed() < GRACE) {
        if child::has_output(&relay.pipe, INTERVAL) && !relay.pass_on(BLOCK) {
            return relay.is_whole;
        }
        if end.is_none() && !matches!(app.try_wait(), Ok(None)) {
            end = Some(Instant::now());
        }
    }
    // A slow reader may have held the app's last words up.
    if let left @ 1.. = child::unread_output(&relay.pipe) {
        relay.pass_on(left);
    }
    // What the processes that are left behind write is still passed on, but no longer kept.
    let mut rest = Relay {
        pipe: relay.pipe,
        copy: io::sink(),
        is_whole: false,
    };
    thread::spawn(move || while rest.pass_on(BLOCK) {});
    relay.is_whole
}

struct Relay<W> {
    pipe: ChildStdout,
    copy: W,
    /// Whether `copy` has all of the output so far.
    is_whole: bool,
}

impl<W: Write> Relay<W> {
    /// Passes on up to `most` bytes. Gives whether more may follow.
    fn pass_on(&mut self, most: usize) -> bool {
        let mut block = vec![0; most];
        let mut out = io::stdout();
        let Ok(size @ 1..) = self.pipe.read(&mut block) else {
            return false;
        };
        let is_heard = out
            .write_all(&block[..size])
            .and_then(|()| out.flush())
            .is_ok();
        self.is_whole = self.is_whole && is_heard && self.copy.write_all(&block[..size]).is_ok();
        is_heard
    }
}
