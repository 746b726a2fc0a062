//! `hornito debug`, driven from standard input.

use std::fs::File;

use crate::{Desk, Output, assert_has, assert_in_order, output, overrun};

impl Desk {
    /// Semicolons separate the commands.
    fn feed(&self, arguments: &[&str], commands: &str) -> Output {
        self.write("commands", commands.replace(';', "\n"));
        output(
            self.command(arguments)
                .stdin(File::open(self.path("commands")).unwrap()),
        )
    }

    /// The standard output of a session that succeeds.
    pub fn converse(&self, arguments: &[&str], commands: &str) -> String {
        let (code, transcript, messages) = self.feed(arguments, commands);
        assert_eq!(code, 0, "{transcript}{messages}");
        transcript
    }

    pub fn debug(&self, script: &str, commands: &str) -> String {
        self.write("test.tcf", script);
        self.converse(&["debug", "test.tcf"], commands)
    }

    /// Debugs a shader whose `uint words[]` starts as 0, 1, 2 and so on. Its own text starts on
    /// line 1.
    pub fn debug_glsl(&self, source: &str, dispatch: &str, commands: &str) -> String {
        self.compile(
            "test",
            &format!(
                "#version 450\nlayout(binding = 0) buffer B {{ uint words[]; }};\n#line 1\n{source}"
            ),
        );
        let script = "MODULE test.spv ENTRY main BUFFER words 4096 SERIES UINT32 0 1 \
                      DESCRIPTOR_SET 0 0 0 words";
        self.debug(&format!("{script} {dispatch}"), commands)
    }
}

fn blur(commands: &str) -> String {
    let desk = Desk::new();
    desk.compile("blur", include_str!("../scripts/blur.comp"));
    desk.debug(include_str!("../scripts/blur.tcf"), commands)
}

fn double(commands: &str) -> String {
    Desk::new().debug(include_str!("../scripts/double.tcf"), commands)
}

#[test]
fn assembly_is_stepped_by_instruction_and_its_ids_keep_their_names() {
    let transcript = double(
        "switch 1;step 3;print %value;print %cell;step;print %value;print %xyz;print %p_all;s \
         3;s;c",
    );
    let expected = [
        "->  %xyz = OpLoad %int3 %id",
        "->  %value = OpLoad %int %cell",
        "%value = <undefined>",
        "%cell = 0x4 in buffer %values (set 0, binding 0)",
        "%value = -2",
        "%xyz = {1, 0, 0}",
        "%p_all = struct {sint32[]}*",
        "<finished>",
        "Invocation has finished",
        "values[1] = -4",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn ids_can_be_numbered_as_spirv_as_numbers_them() {
    let desk = Desk::new();
    desk.write("test.tcf", include_str!("../scripts/double.tcf"));
    let transcript = desk.converse(
        &["debug", "--renumber", "test.tcf"],
        "print %3;break %19;continue",
    );
    assert_in_order(
        &transcript,
        &["%3 = 2", "set for result ID %19", "->  %19 = OpLoad %9 %18"],
    );
}

#[test]
fn steps_go_by_line_into_calls_or_over_them() {
    let transcript =
        blur("next 6;step;backtrace;locals;up;print i;down;finish;next;next;next;print sum");
    let expected = [
        "main at blur.comp:15",
        "main at blur.comp:21",
        "scale at blur.comp:10",
        "->  #0 scale at blur.comp:10\n    #1 main at blur.comp:21",
        "pair = {weight = 0.5, at = {0, -1}}\n  x = 0\n",
        "i = 0",
        "Returned -1",
        "blur.comp:20",
        "blur.comp:21",
        "blur.comp:20",
        "sum = -1.5",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn values_are_shown_by_their_types_and_layouts() {
    let transcript = blur(
        "print tile[2];until 18;print tile;print target.turn;print target.pairs[1].weight;print \
         src[14..17];\
         print/x push.gain;print target.dst[lid];whatis target.turn;x/3f target.dst[14];print \
         tile.x.y",
    );
    let expected = [
        "tile[2] = <undefined>",
        "tile = {0, 1, 2, 3, 4, 5, 6, 7}",
        "target.turn = {{108, 109}, {110, 111}}",
        "weight = 104",
        "{14, 15, <out of bounds>}",
        "push.gain = 0x3f000000",
        "target.dst[lid] = 112",
        "float32v2m2",
        "0x0068:",
        "126",
        "127\n  It ends after 112 bytes",
        "has no member `y`",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn a_name_means_the_variable_that_is_in_scope() {
    for flag in ["-g", "-gVS"] {
        let desk = Desk::new();
        desk.write("blur.comp", include_str!("../scripts/blur.comp"));
        let mut compiler = std::process::Command::new("glslangValidator");
        assert_eq!(
            output(
                compiler
                    .args(["-V", flag, "blur.comp", "-o", "blur.spv"])
                    .current_dir(&desk.0)
            )
            .0,
            0
        );
        let transcript = desk.debug(
            include_str!("../scripts/blur.tcf"),
            "until 21;until 21;print i;until 25;print i",
        );
        assert_in_order(&transcript, &["  i = 1\n", "  i = 40\n"]);
    }
}

#[test]
fn a_variable_follows_its_debug_values() {
    let desk = Desk::new();
    desk.write(
        "described.spvasm",
        include_str!("../scripts/described.spvasm"),
    );
    let commands = "p pair;n;p pair;n;p pair;p pair.high;n;p pair;n;p pair";
    let expected = [
        "->     2  pair.low = 1;",
        "<undefined>",
        "{low = 1}",
        "{low = 1, high = 2}",
        "pair.high = 2",
        "{3, 4}",
        "{2, 4}",
    ];
    assert_in_order(
        &desk.debug(
            "MODULE described.spvasm ENTRY main DISPATCH 1 1 1",
            commands,
        ),
        &expected,
    );
}

#[test]
fn a_value_that_was_optimised_away_is_not_shown_as_zero() {
    let desk = Desk::new();
    let module = include_str!("../scripts/described.spvasm")
        .replace("%n0 = ", "%gone = OpUndef %uint\n%n0 = ")
        .replace("%d_pair %one", "%d_pair %gone");
    desk.write("described.spvasm", module);
    let script = "MODULE described.spvasm ENTRY main DISPATCH 1 1 1";
    let transcript = desk.debug(script, "n 2;p pair;p pair.low");
    assert_in_order(&transcript, &["{high = 2}", "pair.low = <undefined>"]);
}

#[test]
fn lanes_show_divergence_and_a_switch_keeps_the_moment() {
    let transcript = blur(
        "until 25;lanes;lanes i;switch lane 1;print sum;step;switch 9;until 27;print sum;switch 0",
    );
    let expected = [
        "1.1.1.1.",
        "lanes 0,2,4,6: active in main at blur.comp:25",
        "lanes 1,3,5,7: waiting in main at blur.comp:27",
        "i = 40\n  lane 1           i = <undefined>  (inactive)",
        "waiting while others run",
        "sum = 0",
        "local (1,0,0) of workgroup (1,0,0)",
        "sum = 12",
        "main at blur.comp:27: invocation (0,0,0)",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn continue_takes_each_invocation_to_the_barrier_before_any_goes_past_it() {
    let transcript = blur(&format!(
        "break 16;break 18;break 19;{}",
        "continue;".repeat(11)
    ));
    let hits: Vec<_> = transcript
        .lines()
        .filter(|line| line.contains(" hit by "))
        .collect();
    let order = (0..8).map(|id| (1, id)).chain([(2, 0), (3, 0), (2, 1)]);
    let expected: Vec<_> = order
        .map(|(number, id)| format!("Breakpoint {number} hit by invocation ({id},0,0)"))
        .collect();
    assert_eq!(hits, expected);
    assert_has(
        &blur("switch 5;break 18;continue"),
        &["hit by invocation (5,0,0)"],
    );
}

#[test]
fn a_breakpoint_can_name_an_invocation_a_condition_or_a_function() {
    let transcript = blur(
        "b 21 if i == 2 && lid >= 6;c;p lid;p i;d;b scale for 11;c;p x;c;p x;bp list;bp delete 2;c",
    );
    let expected = [
        "(6,0,0)",
        "lid = 6",
        "i = 2",
        "(11,0,0)",
        "x = 11",
        "x = 12",
        "scale for invocation",
        "target[12] = 38.5",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn going_back_restores_variables_and_buffers() {
    let transcript = blur(
        "until 27;next;print target.dst[0];back;print target.dst[0];break 21;rewind;print sum;c;p \
         lid",
    );
    assert_in_order(
        &transcript,
        &[
            "] = 38.5",
            "] = 112",
            "Breakpoint 1 hit",
            "sum = -1.5",
            "lid = 1",
        ],
    );
}

#[test]
fn a_finding_stops_ahead_of_its_instruction() {
    let transcript =
        Desk::new().debug(&overrun(), "continue;print %cell;print %value;print *%cell");
    let expected = [
        "Finding 1: out-of-bounds",
        "invocation (4,0,0)",
        "->  %value = OpLoad",
        "0x10",
        "<undefined>",
        "<out of bounds>",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn a_race_leads_to_both_parties() {
    let source = "layout(local_size_x = 64) in; shared uint tile[64];
        void main() { uint lid = gl_LocalInvocationIndex;
            tile[lid] = words[lid];
            words[lid] = tile[63 - lid];
        }";
    let transcript = Desk::new().debug_glsl(
        source,
        "DISPATCH 1 1 1",
        "continue;writes tile[63];switch local 63;back;findings",
    );
    let expected = [
        "data-race",
        "->     4",
        "earlier: by invocation (63,0,0) in main at test.comp:3",
        "(63,0,0)",
        "Finding 1",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn an_app_stops_at_its_finding_and_then_goes_on() {
    let desk = Desk::new();
    desk.write("test.tcf", overrun());
    let arguments = ["run", "--debug", "--", "./hornito", "script", "test.tcf"];
    let (code, transcript, _) = desk.feed(&arguments, "info dispatch;continue");
    assert_in_order(
        &transcript,
        &[
            "Finding 1: out-of-bounds",
            "= OpLoad",
            "Following invocation (4,0,0)",
        ],
    );
    assert_eq!(
        (code, transcript.matches("Buffer '").count()),
        (1, 1),
        "{transcript}"
    );
}

#[test]
fn a_suppressed_finding_does_not_stop() {
    let desk = Desk::new();
    desk.write("test.tcf", overrun());
    desk.write("known", "out-of-bounds");
    let transcript = desk.converse(&["debug", "test.tcf", "--run", "--suppress", "known"], "");
    assert!(transcript.starts_with("\nBuffer 'values'"), "{transcript}");
}

#[test]
fn atomics_are_replayed_and_undone() {
    let source = "layout(local_size_x = 4) in; shared uint total;
        void main() { if (gl_LocalInvocationIndex == 0) total = 10; barrier();
            atomicAdd(total, 2);
            atomicAdd(words[5], 1);
        }";
    let transcript = Desk::new().debug_glsl(
        source,
        "DISPATCH 3 1 1",
        "switch 4;until 4;p total;p words[5];next;p words[5]",
    );
    assert_in_order(
        &transcript,
        &["total = 18", "words[5] = 9", "words[5] = 13"],
    );
}

#[test]
fn an_invocation_of_a_square_quad_is_found_by_its_ids() {
    let source = "#extension GL_NV_compute_shader_derivatives : require
        layout(local_size_x = 4, local_size_y = 2, derivative_group_quadsNV) in;
        void main() { uint index = gl_LocalInvocationIndex;
            float slope = dFdy(float(index * index));
            words[index] = uint(slope);
        }";
    let commands = "switch 1 1;until 5;p index;p slope;switch lane 4";
    let transcript = Desk::new().debug_glsl(source, "DISPATCH 1 1 1", commands);
    assert_in_order(
        &transcript,
        &["index = 5", "slope = 24", "global ID (2,0,0)"],
    );
}

#[test]
fn values_outlive_the_records_that_are_forgotten() {
    let source = "layout(local_size_x = 1024) in; shared uint tile[1024];
        void main() { uint lid = gl_LocalInvocationIndex, sum = 0;
            tile[lid] = lid; words[lid] += 1;
            for (uint i = 0; i < 4000 - 3999 * gl_WorkGroupID.x; i++) sum += i;
            words[lid] += sum;
        }";
    let desk = Desk::new();
    desk.debug_glsl(source, "DISPATCH 2 1 1", "");
    let commands =
        "switch 9;until 5;p sum;p lid;p tile[7];p words[9];rewind;switch workgroup 1;p words[9]";
    let transcript = desk.converse(&["debug", "test.tcf", "--check", "none"], commands);
    let expected = [
        "sum = 7998000",
        "lid = 9",
        "tile[7] = 7",
        "] = 10",
        "Nothing earlier",
        "test.comp:4",
        "] = 7998010",
    ];
    assert_in_order(&transcript, &expected);
}

#[test]
fn an_endless_loop_is_interrupted_at_the_time_limit() {
    let source = "layout(local_size_x = 1) in;\nvoid main() { uint n = 1;\nwhile (n != 0) n += \
                  2;\nwords[0] = n; }";
    // Each `continue` ends at another of the loop's instructions, and some of those have no line.
    let commands = "continue;".repeat(12) + "quit";
    let transcript = Desk::new().debug_glsl(source, "TIMEOUT 0.02 DISPATCH 1 1 1", &commands);
    assert_in_order(
        &transcript,
        &[
            "Interrupted at the time limit.\nmain at test.comp:3",
            "while (n != 0)",
        ]
        .repeat(12),
    );
}

#[test]
fn each_dispatch_stops_unless_it_is_run_through_and_quit_ends_the_script() {
    let script = include_str!("../scripts/double.tcf")
        .replace("DISPATCH 1 1 1", "LOOP 4 DISPATCH 1 1 1 ENDLOOP");
    let transcript = Desk::new().debug(
        &script,
        "continue;break %result if %value == 8;run;info dispatch;quit",
    );
    assert_in_order(
        &transcript,
        &[
            "Dispatch 1,",
            "Dispatch 2,",
            "hit by invocation (3,0,0)",
            "Dispatch 2:",
        ],
    );
    assert!(!transcript.contains("Buffer 'values'"), "{transcript}");
    assert_has(&Desk::new().debug(&script, "run"), &["values[0] = 16"]);
}

#[test]
fn a_mistake_gets_a_message_and_changes_nothing() {
    for (command, message) in [
        ("frobnicate", "Unknown command 'frobnicate'"),
        ("step x", "Usage: step [N]"),
        ("print", "Usage: print"),
        ("print nobody", "variable 'nobody'"),
        ("print %xyz[", "Expected a name"),
        ("print/q %x", "Unknown option 'q'"),
        ("break %int", "not an instruction"),
        ("break %nothing", "Invalid result ID '%nothing'"),
        ("bp delete 7", "Invalid breakpoint ID '7'"),
        ("switch 4", "out of the bounds"),
        ("switch 1 x", "Invalid global ID 'x'"),
        ("switch lane 4", "has 4 lanes"),
        ("x %zero", "not in memory"),
        ("up", "no such frame"),
    ] {
        assert_in_order(
            &double(&format!("\u{feff}{command}\r;;# a comment;frame")),
            &[message, "->  %xyz = "],
        );
    }
}
