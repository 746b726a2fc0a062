//! `--profile`.

use serde_json::{Value, json};

use crate::{Desk, assert_has};

const SOURCE: &str = "#version 450
    layout(local_size_x = 24) in; layout(binding = 0) buffer B { uvec2 cells[]; }; shared uint \
    tile[24];
    void main() { uint lid = gl_LocalInvocationIndex;
        if (lid % 8 < 2)
            tile[lid] = cells[gl_GlobalInvocationID.x].x;
        for (uint i = 0; i < 3; i++)
            cells[gl_GlobalInvocationID.x] += uvec2(i);
    }";

/// The messages, and the trace's events.
fn profile(flags: &str) -> (String, Vec<Value>) {
    let desk = Desk::new();
    desk.compile("work", SOURCE);
    let script =
        "MODULE work.spv ENTRY main BUFFER cells 9600 FILL UINT32 0 DESCRIPTOR_SET 0 0 0 cells
        PIPELINE busy LOOP 2 DISPATCH 50 1 1 ENDLOOP";
    desk.write("test.tcf", script);
    let (code, _, messages) = desk.run(&format!("script test.tcf --profile trace.json {flags}"));
    assert_eq!(code, 0, "{messages}");
    let trace: Value = desk.read("trace.json").parse().unwrap();
    assert_eq!(trace["otherData"]["version"], 1);
    (messages, trace["traceEvents"].as_array().unwrap().clone())
}

fn details(events: &[Value], name: &str, keys: [&str; 3]) -> Value {
    json!(keys.map(|key| &events.iter().find(|event| event["name"] == name).unwrap()["args"][key]))
}

#[test]
fn lines_have_exact_traffic_and_utilisation_however_the_shader_is_run() {
    let mut counts = Vec::new();
    for (flags, quarter, all) in [
        ("--subgroup-size 8", 25.0, 100.0),
        ("--subgroup-size 4 --optimize off", 50.0, 100.0),
        (
            "--subgroup-size 32 --engine native --threads 3",
            18.75,
            75.0,
        ),
        ("--subgroup-size 128 --check all", 4.6875, 18.75),
    ] {
        let (messages, events) = profile(flags);
        let line = details(
            &events,
            "work.comp:5",
            ["active_lanes_percent", "bytes_read", "shared_bytes_written"],
        );
        assert_eq!(line, json!([quarter, 100 * 6 * 4, 100 * 6 * 4]), "{flags}");
        let line = details(
            &events,
            "work.comp:7",
            ["active_lanes_percent", "bytes_read", "bytes_written"],
        );
        assert_eq!(line, json!([all, 2400 * 3 * 8, 2400 * 3 * 8]), "{flags}");
        assert_has(
            &messages,
            &[
                "2 dispatches",
                "busy",
                "57.6 kB",
                "+= uvec2(i);",
                "For true times",
            ],
        );
        counts.push(details(&events, "work.comp:7", ["instructions"; 3]));
    }
    counts.dedup();
    assert_eq!(counts.len(), 1, "{counts:?}");
}

#[test]
fn instructions_are_counted_once_for_each_invocation() {
    let desk = Desk::new();
    desk.write("test.tcf", include_str!("../scripts/double.tcf"));
    assert_eq!(desk.run("script test.tcf --profile-data data").0, 0);
    let record: Value = desk.read("data").parse().unwrap();
    assert_eq!(
        json!([
            record["version"],
            record["dispatches"],
            record["invocations"]
        ]),
        json!([1, 1, 4])
    );
    let lines = record["lines"].as_array().unwrap();
    assert!(
        lines.len() == 7
            && lines
                .iter()
                .all(|line| line["instructions"] == 4 && line["lanes"] == 32),
        "{lines:?}"
    );
}

#[test]
fn times_can_be_taken_without_counting() {
    let (messages, events) = profile("--profile-counts off");
    let slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    assert!(
        slices.len() == 2
            && slices
                .iter()
                .all(|it| it["args"]["workgroups"] == json!([50, 1, 1])),
        "{slices:?}"
    );
    assert!(
        messages.contains("busy") && !messages.contains("instructions"),
        "{messages}"
    );
}

#[test]
fn an_app_is_never_taken_for_the_trace() {
    let desk = Desk::new();
    assert_eq!(desk.run("run --profile double.spvasm true").0, 2);
    assert_eq!(
        desk.read("double.spvasm"),
        include_str!("../scripts/double.spvasm")
    );
}
