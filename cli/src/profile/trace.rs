//! A profile as a trace, in the JSON format of Chrome's trace events, which Perfetto reads.
//!
//! Each queue is a track of dispatches. Lines have no times of their own, so they get a separate
//! process, with a track for each pipeline on which its total time is shared out among its lines by
//! their instructions.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::{LineName, Pipeline, Work};

/// The version of what Hornito puts into a trace.
const VERSION: u32 = 1;
/// The id of the process that holds the lines. No system gives it out.
const LINES: u64 = i32::MAX as u64;

pub(super) fn write(pipelines: &[Pipeline], out: &mut dyn Write) -> io::Result<()> {
    let about =
        json!({"generator": concat!("hornito ", env!("CARGO_PKG_VERSION")), "version": VERSION});
    write!(
        out,
        r#"{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":["#
    )?;
    let mut separator = "\n";
    let mut emit =
        |event: Value| write!(out, "{}{event}", std::mem::replace(&mut separator, ",\n"));
    let spans = || {
        pipelines
            .iter()
            .flat_map(|pipeline| pipeline.spans.iter().map(move |span| (pipeline, span)))
    };
    let origin = spans().map(|(_, span)| span.start).min().unwrap_or(0);
    for (process, queue) in spans()
        .map(|(_, span)| (span.process, span.queue))
        .collect::<BTreeSet<_>>()
    {
        emit(name(
            "process_name",
            Track {
                process,
                thread: queue,
            },
            "Dispatches",
        ))?;
        emit(name(
            "thread_name",
            Track {
                process,
                thread: queue,
            },
            "Queue",
        ))?;
    }
    for (pipeline, span) in spans() {
        let details = json!({"workgroups": span.workgroups});
        emit(slice(
            &pipeline.label,
            Track {
                process: span.process,
                thread: span.queue,
            },
            span.start - origin,
            span.nanoseconds,
            details,
        ))?;
    }
    for (thread, pipeline) in (1..)
        .zip(pipelines)
        .filter(|(_, pipeline)| !pipeline.lines.is_empty())
    {
        let track = Track {
            process: LINES,
            thread,
        };
        let total = pipeline.work();
        emit(name(
            "process_name",
            track,
            "Source lines, as wide as their share of instructions",
        ))?;
        emit(name("thread_name", track, &pipeline.label))?;
        emit(slice(
            &pipeline.label,
            track,
            0,
            pipeline.nanoseconds,
            details(total),
        ))?;
        let mut lines: Vec<_> = pipeline.lines.iter().collect();
        lines.sort_by_key(|(_, line)| std::cmp::Reverse(line.work.instructions));
        let time = |count: u64| {
            (u128::from(pipeline.nanoseconds) * u128::from(count)
                / u128::from(total.instructions.max(1))) as u64
        };
        let mut done = 0;
        for (LineName { place, function }, line) in lines {
            let start = time(done);
            done += line.work.instructions;
            let mut details = details(line.work);
            details["function"] = json!(function);
            details["text"] = json!(line.text);
            emit(slice(place, track, start, time(done) - start, details))?;
        }
    }
    writeln!(out, "\n]}}")
}

/// A row of the trace.
#[derive(Clone, Copy)]
struct Track {
    process: u64,
    thread: u64,
}

/// The event that names a track's process or its thread, as `kind` says.
fn name(kind: &str, Track { process, thread }: Track, name: &str) -> Value {
    json!({"ph": "M", "name": kind, "pid": process, "tid": thread, "args": {"name": name}})
}

/// The event for a bar on a track. The times are in nanoseconds.
fn slice(name: &str, track: Track, start: u64, duration: u64, details: Value) -> Value {
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1000.0;
    json!({
        "ph": "X",
        "name": name,
        "pid": track.process,
        "tid": track.thread,
        "ts": microseconds(start),
        "dur": microseconds(duration),
        "args": details,
    })
}

fn details(work: Work) -> Value {
    json!({
        "instructions": work.instructions,
        "active_lanes_percent": work.utilisation(),
        "bytes_read": work.device.read,
        "bytes_written": work.device.written,
        "shared_bytes_read": work.shared.read,
        "shared_bytes_written": work.shared.written,
    })
}
