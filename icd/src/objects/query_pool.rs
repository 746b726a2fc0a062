//! Query pools: timestamps, in nanoseconds, counts of invocations, and properties of acceleration
//! structures. All other counts are zero, as nothing is drawn.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk::{self, QueryPipelineStatisticFlags as Statistics, QueryResultFlags as Flags};

use crate::abi::{Allocator, Count, New, Valid, object};

use crate::error::{Result, defect, refusal};
use crate::host;
use crate::objects::acceleration::Property;
use crate::objects::audit::refusal_past;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::ordering::Tracker;

/// Each query takes memory at once, so a stray count could have the system end the process.
const MOST_QUERIES: u32 = 1 << 24;

/// In place of a result. No clock gets this far.
pub(crate) const UNAVAILABLE: u64 = u64::MAX;

pub(crate) struct QueryPool {
    /// One number for each query: a time, a count, a size, or [`UNAVAILABLE`].
    queries: Vec<AtomicU64>,
    /// A query's result is a list of values. For each, whether it is that number; the others are 0.
    values: Vec<bool>,
    pub(crate) counts_invocations: bool,
}

object!(QueryPool, vk::QueryPool);

impl QueryPool {
    pub(crate) fn range(&self, first: u32, count: u32) -> Result<Range<usize>> {
        let range = first as usize..(first as usize).saturating_add(count as usize);
        if range.end > self.queries.len() {
            return Err(defect!(
                OutOfBounds,
                "queries {range:?} are not in a pool of {}",
                self.queries.len()
            ));
        }
        Ok(range)
    }

    pub(crate) fn store(&self, context: &Context, queries: Range<usize>, value: u64) {
        context.monitor.update(|| {
            self.queries[queries]
                .iter()
                .for_each(|query| query.store(value, Ordering::Release))
        });
    }

    /// The bytes from the start of the first of `count` results to the end of the last.
    pub(crate) fn reach(&self, count: u32, stride: u64, flags: Flags) -> u64 {
        let values = self.values.len() + usize::from(flags.contains(Flags::WITH_AVAILABILITY));
        let result_size = (values * value_size(flags)) as u64;
        count.checked_sub(1).map_or(0, |last| {
            stride
                .saturating_mul(last.into())
                .saturating_add(result_size)
        })
    }

    /// Passes results to `write` with their offsets, laid out as `flags` asks. Gives `NOT_READY` if
    /// any is missing.
    pub(crate) fn read(
        &self,
        context: &Context,
        queries: Range<usize>,
        stride: u64,
        flags: Flags,
        mut write: impl FnMut(u64, &[u8]),
    ) -> Result<vk::Result> {
        let width = value_size(flags);
        let mut status = vk::Result::SUCCESS;
        for (index, query) in self.queries[queries].iter().enumerate() {
            if flags.contains(Flags::WAIT) {
                context
                    .monitor
                    .wait(|| query.load(Ordering::Acquire) != UNAVAILABLE)?;
            }
            let result = Some(query.load(Ordering::Acquire)).filter(|&value| value != UNAVAILABLE);
            let mut put = |position: usize, value: u64| {
                let offset = stride
                    .saturating_mul(index as u64)
                    .saturating_add((position * width) as u64);
                write(offset, &value.to_le_bytes()[..width]);
            };
            if let Some(number) = result.or(flags.contains(Flags::PARTIAL).then_some(0)) {
                for (position, &is_number) in self.values.iter().enumerate() {
                    put(position, if is_number { number } else { 0 });
                }
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                put(self.values.len(), result.is_some().into());
            }
            if result.is_none() {
                status = vk::Result::NOT_READY;
            }
        }
        Ok(status)
    }
}

fn value_size(flags: Flags) -> usize {
    if flags.contains(Flags::TYPE_64) { 8 } else { 4 }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::QueryPoolCreateInfo>,
    allocator: Allocator,
    pool: New<QueryPool>,
) -> Result {
    if let Some(audit) = device.audit() {
        audit.query_pool(info);
    }
    if info.query_count > MOST_QUERIES {
        let code = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        let what = format_args!("a pool of {} queries", info.query_count);
        return Err(refusal_past(code, what, "Hornito's own", MOST_QUERIES));
    }
    let values = match info.query_type {
        vk::QueryType::TIMESTAMP | vk::QueryType::OCCLUSION => vec![true],
        vk::QueryType::PIPELINE_STATISTICS => {
            let all = (0..u32::BITS).map(|bit| Statistics::from_raw(1 << bit));
            let wanted = all.filter(|&statistic| info.pipeline_statistics.contains(statistic));
            wanted
                .map(|statistic| statistic == Statistics::COMPUTE_SHADER_INVOCATIONS)
                .collect()
        }
        ty if Property::new(ty).is_ok() => {
            if let Some(audit) = device.audit() {
                audit.structure_queries(ty);
            }
            vec![true]
        }
        other => return Err(refusal!("queries of type {other:?} are not supported")),
    };
    let counts_invocations = info.query_type == vk::QueryType::PIPELINE_STATISTICS;
    // Queries always start out reset, whether or not the app asks for that.
    let queries = host::memory::collect((0..info.query_count).map(|_| Ok(UNAVAILABLE.into())))?;
    pool.create(
        allocator,
        QueryPool {
            queries,
            values,
            counts_invocations,
        },
    )
}

pub(crate) fn reset(device: &Device, pool: &QueryPool, first: u32, count: u32) -> Result {
    pool.range(first, count)
        .map(|queries| pool.store(&device.context, queries, UNAVAILABLE))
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
    let queries = pool.range(first, count)?;
    let size = pool.reach(count, stride, flags);
    if size > data.len() as u64 {
        return Err(defect!(
            OutOfBounds,
            "results of {size} bytes overrun the {} that there is room for",
            data.len()
        ));
    }
    if pool.queries[queries.clone()]
        .iter()
        .any(|query| query.load(Ordering::Acquire) == UNAVAILABLE)
    {
        device.context.track(Tracker::hurry);
    }
    pool.read(&device.context, queries, stride, flags, |offset, bytes| {
        device.context.learn_progress();
        data.iter_mut()
            .skip(offset as usize)
            .zip(bytes)
            .for_each(|(target, &byte)| _ = target.write(byte));
    })
}
