//! Runs device-generated commands. All sequences are read and judged before any is dispatched.

use std::ops::Range;

use hornito_runtime::check::Stages;
use hornito_runtime::{Executor, MemoryRange, PushWords};

use super::arguments::{Arguments, has_unwritten};
use super::execute::State;
use super::unordered::Unordered;
use crate::abi::Shared;
use crate::error::{Result, defect};
use crate::host;
use crate::objects::audit;
use crate::objects::context::Context;
use crate::objects::generated::layout::{Action, HEADER_BYTES};
use crate::objects::pipeline::Pipeline;
use crate::recording::addresses::strided_extent;
use crate::recording::generated::Generated;

/// Sequences that are known to lie in `memory`.
struct Stream {
    memory: MemoryRange,
    stride: u64,
    count: u32,
}

/// A sequence's arguments, but for the bytes that it pushes.
struct Sequence {
    pipeline: Option<Shared<Pipeline>>,
    workgroups: [u32; 3],
    /// The push constants that it has taken from memory that was never written.
    unwritten: PushWords,
}

#[derive(Default)]
struct Sequences {
    all: Vec<Sequence>,
    /// The bytes of each token that pushes, of each sequence in turn.
    pushed: Vec<u8>,
}

/// The words of a preprocess buffer's header that follow the count. They tell what it was made from.
fn signature(generated: &Generated) -> [u32; 3] {
    let address = generated.stream.address();
    [
        address as u32,
        (address >> 32) as u32,
        generated.layout.extent as u32,
    ]
}

impl Stream {
    /// The stream that the app or its shaders have written.
    fn original(generated: &Generated, arguments: Arguments<'_>) -> Result<Self> {
        let layout = &generated.layout;
        let [asked] = match &generated.count {
            Some(count) => arguments.words("the number of sequences", &count.require()?, 0),
            None => [generated.most],
        };
        let count = asked.min(generated.most);
        let size = generated.stream.size();
        if strided_extent(count, layout.stride, layout.extent) > size {
            return Err(defect!(
                OutOfBounds,
                "{count} sequences, {} bytes apart, overrun a stream of {size} bytes",
                layout.stride
            ));
        }
        Ok(Self {
            memory: generated.stream.require()?,
            stride: layout.stride,
            count,
        })
    }

    /// The copy that [`preprocess`] has left in `buffer`.
    fn preprocessed(generated: &Generated, buffer: &MemoryRange) -> Result<Self> {
        let mut header = [[0; 4]; 4];
        buffer.read(0, header.as_flattened_mut());
        let [count, found @ ..] = header.map(u32::from_ne_bytes);
        if found != signature(generated) || count > generated.most {
            return Err(defect!(
                Uninitialized,
                "these commands have not been preprocessed into this preprocess buffer"
            ));
        }
        Ok(Self::in_buffer(generated, buffer, count))
    }

    fn in_buffer(generated: &Generated, buffer: &MemoryRange, count: u32) -> Self {
        Self {
            memory: buffer.slice(HEADER_BYTES, u64::MAX),
            stride: generated.layout.extent,
            count,
        }
    }

    fn sequence(&self, number: u32) -> MemoryRange {
        self.memory.slice(u64::from(number) * self.stride, u64::MAX)
    }
}

pub(super) fn preprocess(generated: &Generated, context: &Context) -> Result {
    let command = Generated::PREPROCESS;
    let Some(buffer) = &generated.preprocessed else {
        return Ok(());
    };
    let buffer = buffer.require()?;
    let original = Stream::original(generated, Arguments { context, command })
        .map_err(|error| error.about(command))?;
    let copy = Stream::in_buffer(generated, &buffer, original.count);
    for number in 0..original.count {
        for token in &generated.layout.tokens {
            let of = |stream: &Stream| stream.sequence(number).slice(token.offset, token.size());
            of(&copy).copy_from(&of(&original));
        }
    }
    let [first, second, third] = signature(generated);
    let header = [original.count, first, second, third].map(u32::to_ne_bytes);
    buffer.write(0, header.as_flattened());
    Ok(())
}

/// Which of the push constants `bytes` get a value that was never written, if `source` has them.
fn unwritten_words(source: &MemoryRange, bytes: &Range<usize>) -> PushWords {
    if !has_unwritten(source) {
        return PushWords::NONE;
    }
    let starts = (0..source.size()).step_by(size_of::<u32>());
    starts
        .filter(|&start| has_unwritten(&source.slice(start, size_of::<u32>() as u64)))
        .map(|start| bytes.start as u64 + start)
        .map(|start| PushWords::of_bytes(start..start + 1))
        .fold(PushWords::NONE, PushWords::union)
}

impl Sequences {
    fn read(generated: &Generated, arguments: Arguments<'_>) -> Result<Self> {
        let stream = match &generated.preprocessed {
            Some(buffer) => Stream::preprocessed(generated, &buffer.require()?)?,
            None => Stream::original(generated, arguments)?,
        };
        let mut sequences = Self::default();
        host::memory::grow(&mut sequences.all, stream.count as usize)?;
        for number in 0..stream.count {
            sequences
                .add(generated, arguments, &stream.sequence(number))
                .map_err(|error| error.about(format_args!("sequence {number}")))?;
        }
        Ok(sequences)
    }

    fn add(
        &mut self,
        generated: &Generated,
        arguments: Arguments<'_>,
        memory: &MemoryRange,
    ) -> Result {
        let mut sequence = Sequence {
            pipeline: None,
            workgroups: [0; 3],
            unwritten: PushWords::NONE,
        };
        for token in &generated.layout.tokens {
            match &token.action {
                Action::Bind => {
                    let [index] = arguments.words("a pipeline's index", memory, token.offset);
                    let set = generated.set.as_ref();
                    sequence.pipeline = set.map(|set| set.pipeline(index)).transpose()?;
                }
                Action::Push(bytes) => {
                    let source = memory.slice(token.offset, token.size());
                    let start = self.pushed.len();
                    host::memory::grow(&mut self.pushed, bytes.len())?;
                    self.pushed.resize(start + bytes.len(), 0);
                    source.read(0, &mut self.pushed[start..]);
                    sequence.unwritten = sequence.unwritten.union(unwritten_words(&source, bytes));
                }
                Action::PushIndex(_) => {}
                Action::Dispatch => {
                    sequence.workgroups = arguments.words("workgroup counts", memory, token.offset);
                }
            }
        }
        self.all.push(sequence);
        Ok(())
    }
}

/// The command `is_exposed` if it could conflict with another.
pub(super) fn execute(
    generated: &Generated,
    state: &mut State<'_>,
    context: &Context,
    executor: &mut Executor,
    unordered: &mut Unordered<'_>,
    is_exposed: bool,
) -> Result {
    let command = Generated::EXECUTE;
    let read = || Sequences::read(generated, Arguments { context, command });
    let sequences = unordered
        .run(command, Stages::INDIRECT, is_exposed, read)
        .map_err(|error| error.about(command))?;
    // No barrier can come between two sequences.
    let is_exposed = is_exposed || (sequences.all.len() > 1 && unordered.finds_hazards());

    let mut own = state.clone();
    let mut pushed = &sequences.pushed[..];
    for (number, sequence) in (0u32..).zip(&sequences.all) {
        context.monitor.check()?;
        own.pipeline = sequence.pipeline.as_ref().or(own.pipeline);
        for token in &generated.layout.tokens {
            match &token.action {
                Action::Push(bytes) => {
                    let (values, rest) = pushed.split_at(bytes.len());
                    own.push(bytes.start, values);
                    pushed = rest;
                }
                Action::PushIndex(bytes) => own.push(bytes.start, &number.to_ne_bytes()),
                Action::Bind | Action::Dispatch => {}
            }
        }
        own.forget(sequence.unwritten);
        if !audit::skips_indirect(context, command, sequence.workgroups) {
            own.dispatch(
                context,
                executor,
                [0; 3],
                sequence.workgroups,
                unordered,
                is_exposed,
            )?;
        }
    }
    state.invocations = own.invocations;
    // Vulkan leaves the state that the tokens have set undefined.
    state.forget(generated.layout.pushed);
    Ok(())
}
