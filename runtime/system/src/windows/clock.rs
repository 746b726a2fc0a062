//! The performance counter.

use std::time::Duration;

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

use crate::clock::Clock;

pub const CLOCKS: &[Clock] = &[Clock::PerformanceCounter];

pub fn read(clock: Clock) -> Option<u64> {
    let mut ticks = 0;
    // SAFETY: the call writes one number.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    (clock == Clock::PerformanceCounter).then_some(ticks as u64)
}

pub fn period() -> Duration {
    let mut per_second = 1;
    // SAFETY: the call writes one number.
    unsafe { QueryPerformanceFrequency(&mut per_second) };
    Duration::from_nanos(1_000_000_000u64.div_ceil(per_second as u64))
}
