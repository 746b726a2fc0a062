//! The POSIX clocks.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::clock::Clock;

/// The clocks that this system has.
pub const CLOCKS: &[Clock] = &[Clock::Monotonic, Clock::MonotonicRaw];

/// The ticks that a clock shows now, if the system has it.
pub fn read(clock: Clock) -> Option<u64> {
    let time = clock_gettime(match clock {
        Clock::Monotonic => ClockId::Monotonic,
        Clock::MonotonicRaw => ClockId::MonotonicRaw,
        Clock::PerformanceCounter => return None,
    });
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The longest tick of any of the clocks.
pub fn period() -> Duration {
    Duration::from_nanos(1)
}
