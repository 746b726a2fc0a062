//! The debugger skips the workgroups in which nothing stops. It must show just what it shows when
//! it records them all.

use std::fs::File;

use crate::{Desk, assert_has, assert_in_order, output};

const WORKGROUPS: u64 = 48;

/// Each workgroup makes about half a chunk of records, and starts from what the one before has left.
/// `EXTRA` is on line 9.
const SHADER: &str = "#version 450
    #extension GL_EXT_debug_printf : require
    layout(local_size_x = 32) in; layout(binding = 0) buffer Out { uint words[]; };
    layout(binding = 1) buffer Spare { uint spare[]; }; shared uint tile[32], count;
    layout(binding = 2) readonly buffer In { uint given[]; };\n#line 1
    uint mix(uint x, uint k) { return x * 3u + k; }
    void main() { uint id = gl_GlobalInvocationID.x, lid = id % 32, group = id / 32, sum = given[id];
        tile[lid] = id; if (lid == 0) count = 0; barrier();
        vec2 at = vec2(group, lid); uint kept[2]; if (group != 30) kept[1] = id;
        for (uint k = 0; k < 24; k++)
            sum = mix(sum, k) % 1000 + tile[(lid + k) % 32];
        if (id == 1300)
            sum++;
        EXTRA
        words[id] += sum;
        if (id % 500 == 0) debugPrintfEXT(\"%u has %u\", id, sum);
        if (sum == 123456789)
            words[id] = 0;
    }";

const SCRIPT: &str = "MODULE test.spv ENTRY main
    BUFFER words 6144 SERIES UINT32 0 1 DESCRIPTOR_SET 0 0 0 words
    BUFFER spare 6144 SPARE DESCRIPTOR_SET 0 1 0 spare
    BUFFER given 6144 SERIES UINT32 5 2 DESCRIPTOR_SET 0 2 0 given
    DISPATCH 48 1 1 DUMP UINT32 words DUMP UINT32 spare";

/// A session, and its counted work.
struct Run {
    /// Standard output, and then standard error.
    text: String,
    recorded: u64,
    passes: u64,
}

fn desk(extra: &str, script: &str) -> Desk {
    let desk = Desk::new();
    desk.compile("test", &SHADER.replace("EXTRA", extra));
    desk.write("test.tcf", script.replace("SPARE", "FILL UINT32 0"));
    desk
}

fn session(desk: &Desk, flags: &[&str], commands: &str) -> Run {
    desk.write("commands", commands.replace(';', "\n"));
    let mut command = desk.command(&[&["debug", "test.tcf"], flags].concat());
    command.env("HORNITO_LOG", "hornito::debug=debug");
    let (code, transcript, messages) =
        output(command.stdin(File::open(desk.path("commands")).unwrap()));
    assert_eq!(code, 0, "{transcript}{messages}");
    let (logs, messages): (Vec<_>, Vec<_>) =
        (messages.lines()).partition(|line| line.contains("workgroups recorded: "));
    let total = |label: &str| {
        let number = |line: &&str| {
            let rest = line.split_once(label).unwrap().1;
            rest.split(',').next().unwrap().parse::<u64>().unwrap()
        };
        logs.iter().map(number).sum()
    };
    Run {
        text: transcript + &messages.join("\n"),
        recorded: total("recorded: "),
        passes: total("passes: "),
    }
}

/// Runs the commands and then the rest of the script, in both ways.
#[track_caller]
fn compare(desk: &Desk, flags: &[&str], commands: &str) -> Run {
    let commands = format!("{commands};delete{}", ";run".repeat(4));
    let slow = session(desk, &[flags, &["--record-all"]].concat(), &commands);
    let fast = session(desk, &[flags, &["--engine", "native"]].concat(), &commands);
    let difference = std::iter::zip(fast.text.lines(), slow.text.lines()).find(|(a, b)| a != b);
    assert!(
        fast.text == slow.text,
        "{commands}: {difference:?}\n{:.6000}",
        fast.text
    );
    assert_has(&fast.text, &["words[1535] = "]);
    assert!(
        slow.recorded >= WORKGROUPS && 2 * fast.recorded < slow.recorded,
        "{commands}: {} of {} recorded",
        fast.recorded,
        slow.recorded
    );
    fast
}

const LOOK: &str = "locals;p tile;p words[id - 33..id + 2];back;bt;lanes sum;next 2;p sum";

#[test]
fn a_breakpoint_on_ids_is_reached_in_one_pass() {
    let desk = desk("", SCRIPT);
    for breakpoint in ["for 1500", "if gl_GlobalInvocationID.x == 1500 && k == 3"] {
        let run = compare(&desk, &[], &format!("break 6 {breakpoint};continue;{LOOK}"));
        assert_in_order(&run.text, &["hit by invocation (1500,0,0)", "1500 has "]);
        assert_eq!(run.passes, 1);
    }
}

#[test]
fn a_condition_on_data_stops_where_it_first_holds() {
    let desk = desk("", SCRIPT);
    for (breakpoint, first) in [
        ("6 if k == 23 && id * 2 > 2801", 1401),
        ("mix if x > 2350 && k == 7", 0),
        ("10 if at == vec2(40, 3)", 1283),
        ("10 if tile[31 - lid] == 1200", 1199),
        ("11 if words[id] > 3700", 0),
        ("10 if (group > 42 ? given[id] : 0) % 7 == 3", 0),
        ("10 if gl_LocalInvocationIndex == 5 && group == 44", 1413),
        ("10 if 5 / (1234 - id) == 77", 1234),
    ] {
        let run = compare(
            &desk,
            &[],
            &format!("break {breakpoint};continue;{LOOK};continue"),
        );
        let hit = match first {
            0 => "hit by invocation".into(),
            id => format!("hit by invocation ({id},0,0)"),
        };
        assert_has(&run.text, &[&hit]);
    }
    let run = compare(&desk, &[], "break 10 if kept[1] == 9999;continue");
    assert_has(
        &run.text,
        &["<undefined>, as it is for invocation (960,0,0)"],
    );
}

#[test]
fn a_line_that_few_reach_costs_only_their_workgroups() {
    let desk = desk("", SCRIPT);
    let run = compare(
        &desk,
        &[],
        &format!("break 8;break 13;continue;{LOOK};continue"),
    );
    assert_eq!(run.text.matches("hit by").count(), 1);
    assert_has(&run.text, &["Breakpoint 1 hit by invocation (1300,0,0)"]);
    assert_eq!(
        compare(&desk, &["--check", "none"], "break 13;continue").passes,
        1
    );
}

#[test]
fn a_skipped_workgroup_can_be_visited_and_remembers_where_it_was_left() {
    let commands = format!(
        "switch 1400;until 10;{LOOK};switch 700;until 11;{LOOK};switch 1400;{LOOK};switch 3;\
         break 10 if id % 700 == 1;continue;continue;continue;{LOOK}"
    );
    let desk = desk("", SCRIPT);
    let slow = session(
        &desk,
        &["--record-all"],
        &format!("{commands};delete;continue"),
    );
    let fast = session(&desk, &[], &format!("{commands};delete;continue"));
    assert_eq!(fast.text, slow.text);
    assert_in_order(
        &fast.text,
        &["(1,0,0)", "hit by invocation (701,0,0)", "words[1535]"],
    );
}

#[test]
fn a_late_finding_stops_at_its_very_step() {
    for (extra, kind) in [
        (
            "for (uint k = 0; k < 5; k++) if (id > 1400) sum += spare[id + k * 40];",
            "out-of-bounds",
        ),
        // The other party's workgroup has been skipped.
        ("if (id == 700 || id == 1400) spare[0] = id;", "data-race"),
        (
            "if (group > 40) { tile[lid / 2] = sum; sum += tile[lid / 4]; }",
            "data-race",
        ),
        (
            "if (group == 41 && lid > 3) barrier();",
            "barrier-divergence",
        ),
        ("if (group == 30) sum += kept[lid % 2];", "uninitialized"),
    ] {
        let commands = "locals;switch 5;finding 1;locals";
        let run = compare(&desk(extra, SCRIPT), &["--run"], commands);
        assert_in_order(&run.text, &[kind, "finding 1", kind]);
    }
}

#[test]
fn starting_again_restores_what_counts_as_unwritten() {
    let script = SCRIPT.replace("SPARE", "UNINITIALIZED");
    let desk = desk("if (id == 1200) sum += spare[id]; spare[id] = 1;", &script);
    let run = compare(&desk, &["--run"], "locals");
    assert_in_order(&run.text, &["Finding 1: uninitialized", "(1200,0,0)"]);
}

#[test]
fn results_that_depend_on_the_order_of_invocations_stay_the_same() {
    let atomics = "for (uint k = 0; k < lid % 3; k++) sum += atomicAdd(count, 1) * \
                   atomicExchange(spare[0], id);";
    let race = "for (uint k = 0; k < 3; k++) { tile[lid] = sum; sum += tile[31 - lid]; }";
    for (extra, checks) in [(atomics, "all"), (race, "all"), (race, "none")] {
        let desk = desk(extra, SCRIPT);
        desk.write("known", "data-race");
        let flags = ["--check", checks, "--suppress", "known"];
        let run = compare(&desk, &flags, &format!("break 8;continue;{LOOK}"));
        assert_has(&run.text, &["hit by invocation (1300,0,0)"]);
    }
}

#[test]
fn images_and_addressed_memory_are_restored_too() {
    let desk = Desk::new();
    let declarations = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Far { uint cells[]; };
        layout(push_constant) uniform Push { Far far; };
        layout(binding = 3, r32ui) uniform uimage2D canvas;\n#line 1";
    let extra = "ivec2 xy = ivec2(lid, group); sum += imageLoad(canvas, xy).x + far.cells[id]++; \
                 imageStore(canvas, xy, uvec4(sum));";
    let source = SHADER
        .replace("EXTRA", extra)
        .replace("#line 1", declarations);
    desk.compile("test", &source);
    let setting_up = "IMAGE canvas R32_UINT 32 48 1 FILL UINT32 1 DESCRIPTOR_SET 0 3 0 canvas
        BUFFER far 6144 FILL UINT32 2 PUSH_CONSTANTS 0 8 DATA ADDRESS far DISPATCH";
    let script = SCRIPT
        .replace("SPARE", "FILL UINT32 0")
        .replace("DISPATCH", setting_up);
    desk.write("test.tcf", script + " DUMP UINT32 far");
    let run = compare(&desk, &[], "break 8;continue;p far.cells[1000]");
    assert_in_order(&run.text, &["far.cells[1000] = 3", "far[0] = 3"]);
    assert!(run.passes > 1);
}

#[test]
fn earlier_dispatches_and_other_modules_are_skipped() {
    let script = format!("MODULE other.spv ENTRY main DISPATCH 5000 1 1 {SCRIPT} DISPATCH 16 3 1");
    let desk = desk("", &script);
    let other = "#version 450\nlayout(local_size_x = 8) in; void main() { uint n = 1; }";
    desk.compile("other", other);
    let commands = "break test.comp:10 if gl_WorkGroupID == uvec3(15, 2, 0);run;findings;\
                    run;run;run;info dispatch";
    let run = compare(&desk, &["--check", "out-of-bounds"], commands);
    assert_in_order(&run.text, &["hit by invocation (480,2,0)", "Dispatch 3:"]);
}

#[test]
fn a_long_workgroup_in_which_nothing_stops_is_not_recorded_to_its_end() {
    let extra = "for (uint k = 0; k < 2000000; k++) sum = sum * 3 + k;";
    let desk = desk(extra, &SCRIPT.replace("DISPATCH 48", "DISPATCH 1"));
    let run = session(&desk, &["--run"], "");
    assert_eq!((run.recorded, run.passes), (1, 2));
    assert_has(
        &desk.run("script test.tcf").1,
        &[run.text.lines().nth(5).unwrap()],
    );
}

#[test]
fn a_seeded_run_records_every_workgroup() {
    let run = session(
        &desk("", SCRIPT),
        &["--seed", "1"],
        "break 8;continue;continue",
    );
    assert_has(&run.text, &["hit by invocation (1300,0,0)"]);
    assert_eq!((run.recorded, run.passes), (WORKGROUPS, 1));
}

#[test]
fn an_endless_loop_in_a_skipped_workgroup_is_interrupted() {
    let extra = "while (group == 20 && sum != 0) sum |= id;";
    let desk = desk(extra, &format!("TIMEOUT 0.5 {SCRIPT}"));
    // On a busy machine the first time limit may come earlier.
    let run = session(&desk, &[], "switch 640;switch 0;continue;continue;continue");
    assert_in_order(
        &run.text,
        &[
            "Interrupted at the time limit.\nmain at test.comp:9",
            "of workgroup (20,0,0)",
        ],
    );
}
