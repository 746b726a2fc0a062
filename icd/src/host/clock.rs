//! The host's clocks that timestamps can be calibrated against.

use ash::vk::TimeDomainKHR as Domain;
use rustix::time::{ClockId, clock_gettime};

const CLOCKS: [(Domain, ClockId); 2] = [
    (Domain::CLOCK_MONOTONIC, ClockId::Monotonic),
    (Domain::CLOCK_MONOTONIC_RAW, ClockId::MonotonicRaw),
];

pub(crate) fn domains() -> impl Iterator<Item = Domain> {
    CLOCKS.into_iter().map(|(domain, _)| domain)
}

/// What the clock of `domain` shows now, in nanoseconds, if the host has that clock.
pub(crate) fn read(domain: Domain) -> Option<u64> {
    let (_, clock) = CLOCKS.into_iter().find(|&(own, _)| own == domain)?;
    let time = clock_gettime(clock);
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}
