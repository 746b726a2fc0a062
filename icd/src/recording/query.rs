//! Recording the commands of query pools.

use std::ops::Range;

use ash::vk::{self, QueryResultFlags as Flags};

use super::render_pass::end_other_views;
use super::{CommandBuffer, Transfer};
use crate::abi::{Shared, Unused};
use crate::error::Result;
use crate::objects::buffer::{Buffer, bytes_of};
use crate::objects::context::Context;
use crate::objects::memory::Span;
use crate::objects::query_pool::{QueryPool, UNAVAILABLE};

fn record_store(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
    value: fn(&Context) -> u64,
) -> Result {
    let queries = pool.range(first, count)?;
    let pool = pool.clone();
    commands.record(move |context| pool.store(context, queries.clone(), value(context)))
}

pub(crate) fn reset(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
) -> Result {
    record_store(commands, pool, first, count, |_| UNAVAILABLE)
}

pub(crate) fn begin(
    commands: &CommandBuffer,
    pool: &QueryPool,
    query: u32,
    _: Unused<vk::QueryControlFlags>,
) -> Result {
    pool.range(query, 1)?;
    if pool.counts_invocations {
        commands.begin_count()
    } else {
        Ok(())
    }
}

pub(crate) fn end(commands: &CommandBuffer, pool: &Shared<QueryPool>, query: u32) -> Result {
    end_other_views(commands, pool, query)?;
    if !pool.counts_invocations {
        return record_store(commands, pool, query, 1, |_| 0);
    }
    let queries = pool.range(query, 1)?;
    let pool = pool.clone();
    commands
        .end_count(move |context, invocations| pool.store(context, queries.clone(), invocations))
}

/// Both forms of the command: they differ in the type of a stage, and all earlier commands have
/// finished anyway.
pub(crate) fn write_timestamp<Stage>(
    commands: &CommandBuffer,
    _: Unused<Stage>,
    pool: &Shared<QueryPool>,
    query: u32,
) -> Result {
    end_other_views(commands, pool, query)?;
    record_store(commands, pool, query, 1, |context| context.timestamp())
}

pub(crate) fn copy_results(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
    buffer: &Shared<Buffer>,
    offset: u64,
    stride: u64,
    flags: Flags,
) -> Result {
    let queries = pool.range(first, count)?;
    let target = bytes_of(buffer, offset, pool.reach(count, stride, flags))?;
    record_copy(
        commands,
        &Transfer::COPY_RESULTS,
        pool,
        queries,
        target,
        stride,
        flags,
    )
}

pub(super) fn record_copy(
    commands: &CommandBuffer,
    transfer: &'static Transfer,
    pool: &Shared<QueryPool>,
    queries: Range<usize>,
    target: Span,
    stride: u64,
    flags: Flags,
) -> Result {
    let pool = pool.clone();
    commands.name_ends(None, &target)?;
    commands.record_transfer(transfer, move |context| {
        let target = target.require()?;
        pool.read(context, queries.clone(), stride, flags, |offset, bytes| {
            target.write(offset, bytes)
        })
        .map(drop)
    })
}
