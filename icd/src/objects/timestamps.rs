//! Calibrated timestamps: reading the device's clock together with the host's.

use std::time::Instant;

use ash::vk::{self, TimeDomainKHR as Domain};

use super::device::Device;
use super::physical_device::PhysicalDevice;
use crate::abi::{Capacity, Count, List, Out, OutValues, Valid};
use crate::error::{Result, refusal};
use crate::host::clock;

pub(crate) fn enumerate_domains(_: &PhysicalDevice, _: Capacity, list: List<Domain>) -> vk::Result {
    list.set([Domain::DEVICE].into_iter().chain(clock::domains()))
}

pub(crate) fn get_calibrated(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::CalibratedTimestampInfoKHR>],
    timestamps: OutValues<u64>,
    deviation: Out<u64>,
) -> Result {
    let start = Instant::now();
    for (info, timestamp) in infos.iter().zip(timestamps.0) {
        let domain = info.time_domain;
        let time = match domain {
            Domain::DEVICE => Some(device.context.timestamp()),
            _ => clock::read(domain),
        };
        timestamp.write(time.ok_or_else(|| refusal!("there is no time domain {domain:?}"))?);
    }
    // The readings lie within this time, give or take a tick.
    deviation.set((start.elapsed() + hornito_system::clock::period()).as_nanos() as u64);
    Ok(())
}
