//! Query pools: timestamps, in nanoseconds, and occlusion queries, which count nothing since nothing is drawn.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk::{self, QueryResultFlags as Flags};

use crate::abi::{Allocator, Count, New, Shared, Unused, Valid, object};
use crate::buffer::Buffer;
use crate::command::CommandBuffer;
use crate::device::{Context, Device};
use crate::error::{Result, invalid, unsupported};

/// In place of a result. No clock gets this far.
const UNAVAILABLE: u64 = u64::MAX;

pub(crate) struct QueryPool(Vec<AtomicU64>);

object!(QueryPool, vk::QueryPool);

impl QueryPool {
    fn range(&self, first: u32, count: u32) -> Result<Range<usize>> {
        let range = first as usize..(first as usize).saturating_add(count as usize);
        if range.end > self.0.len() {
            return Err(invalid!("queries {range:?} are not in a pool of {}", self.0.len()));
        }
        Ok(range)
    }

    fn store(&self, context: &Context, queries: Range<usize>, value: u64) {
        context.monitor.update(|| self.0[queries].iter().for_each(|query| query.store(value, Ordering::Release)));
    }

    /// Passes results to `write` with their offsets, laid out as `flags` asks. Gives `NOT_READY` if any is missing.
    fn read(
        &self,
        context: &Context,
        queries: Range<usize>,
        stride: u64,
        flags: Flags,
        mut write: impl FnMut(u64, &[u8]),
    ) -> Result<vk::Result> {
        let width = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let mut status = vk::Result::SUCCESS;
        for (index, query) in self.0[queries].iter().enumerate() {
            if flags.contains(Flags::WAIT) {
                context.monitor.wait(|| query.load(Ordering::Acquire) != UNAVAILABLE)?;
            }
            let result = Some(query.load(Ordering::Acquire)).filter(|&value| value != UNAVAILABLE);
            let offset = stride.saturating_mul(index as u64);
            if let Some(value) = result.or(flags.contains(Flags::PARTIAL).then_some(0)) {
                write(offset, &value.to_le_bytes()[..width]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(offset.saturating_add(width as u64), &u64::from(result.is_some()).to_le_bytes()[..width]);
            }
            if result.is_none() {
                status = vk::Result::NOT_READY;
            }
        }
        Ok(status)
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::QueryPoolCreateInfo>,
    allocator: Allocator,
    pool: New<QueryPool>,
) -> Result {
    if !matches!(info.query_type, vk::QueryType::TIMESTAMP | vk::QueryType::OCCLUSION) {
        return Err(unsupported!("queries of type {:?} are not supported", info.query_type));
    }
    let mut queries = Vec::new();
    queries.try_reserve_exact(info.query_count as usize)?;
    queries.resize_with(info.query_count as usize, || UNAVAILABLE.into());
    pool.create(allocator, QueryPool(queries))
}

pub(crate) fn reset(device: &Device, pool: &QueryPool, first: u32, count: u32) -> Result {
    pool.range(first, count).map(|queries| pool.store(&device.context, queries, UNAVAILABLE))
}

pub(crate) fn get_results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    _: Count<usize>,
    data: &mut [MaybeUninit<u8>],
    stride: u64,
    flags: Flags,
) -> Result<vk::Result> {
    device.context.monitor.check()?;
    pool.read(&device.context, pool.range(first, count)?, stride, flags, |offset, bytes| {
        data.iter_mut().skip(offset as usize).zip(bytes).for_each(|(target, &byte)| _ = target.write(byte));
    })
}

fn record_store(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
    value: fn(&Context) -> u64,
) -> Result {
    let (queries, pool) = (pool.range(first, count)?, pool.clone());
    commands.record(move |context| pool.store(context, queries.clone(), value(context)));
    Ok(())
}

pub(crate) fn cmd_reset(commands: &CommandBuffer, pool: &Shared<QueryPool>, first: u32, count: u32) -> Result {
    record_store(commands, pool, first, count, |_| UNAVAILABLE)
}

pub(crate) fn cmd_end(commands: &CommandBuffer, pool: &Shared<QueryPool>, query: u32) -> Result {
    record_store(commands, pool, query, 1, |_| 0)
}

/// Both forms of the command: they differ in the type of a stage, and all earlier commands have finished anyway.
pub(crate) fn cmd_write_timestamp<Stage>(
    commands: &CommandBuffer,
    _: Unused<Stage>,
    pool: &Shared<QueryPool>,
    query: u32,
) -> Result {
    record_store(commands, pool, query, 1, |context| context.epoch.elapsed().as_nanos() as u64)
}

pub(crate) fn cmd_copy_results(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: u64,
    stride: u64,
    flags: Flags,
) -> Result {
    let (queries, pool, target) = (pool.range(first, count)?, pool.clone(), buffer.span(offset, vk::WHOLE_SIZE));
    commands.record_fallible(move |context| {
        let Some(target) = target.resolve() else { return Ok(()) };
        pool.read(context, queries.clone(), stride, flags, |offset, bytes| target.write(offset, bytes)).map(drop)
    });
    Ok(())
}
