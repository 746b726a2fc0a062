//! The host's clocks that timestamps can be calibrated against.

use ash::vk::TimeDomainKHR as Domain;
use hornito_system::clock::{self, CLOCKS, Clock};

fn domain_of(clock: Clock) -> Domain {
    match clock {
        Clock::Monotonic => Domain::CLOCK_MONOTONIC,
        Clock::MonotonicRaw => Domain::CLOCK_MONOTONIC_RAW,
        Clock::PerformanceCounter => Domain::QUERY_PERFORMANCE_COUNTER,
    }
}

pub(crate) fn domains() -> impl Iterator<Item = Domain> {
    CLOCKS.iter().copied().map(domain_of)
}

/// The ticks that the clock of `domain` shows now, if the host has that clock.
pub(crate) fn read(domain: Domain) -> Option<u64> {
    clock::read(*CLOCKS.iter().find(|&&clock| domain_of(clock) == domain)?)
}
