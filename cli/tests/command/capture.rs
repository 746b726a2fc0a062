//! Captures. A script's dispatches are saved by the same code as an app's, so scripts stand in for
//! apps.

use std::fs;

use crate::{Desk, assert_has, fixture, output};

/// What a run says of its findings, without the numbers of dispatches.
fn findings(messages: &str) -> Vec<&str> {
    let lines = messages
        .lines()
        .take_while(|line| !line.starts_with("hornito: captured") && !line.contains(" checked "));
    lines
        .map(|line| line.split(", dispatch ").next().unwrap_or(line))
        .collect()
}

/// Captures the first dispatch of `script`, and asserts that its replay has the same findings and
/// results. Gives the capture and the findings.
fn round_trip(desk: &Desk, script: &str) -> (String, String) {
    _ = fs::remove_dir_all(desk.path("saved"));
    desk.write("test.tcf", script);
    let (code, _, original) =
        desk.run("script test.tcf --threads 1 --capture saved --capture-dispatch 1");
    assert_eq!(code, 0, "{original}");
    let expected_code = original.contains(" checked dispatch").into();
    let capture = desk.read("saved/dispatch-1.tcf");
    assert_has(&capture, &["# EXPECT "]);
    desk.write(
        "saved/dispatch-1.tcf",
        capture.replace("# EXPECT ", "EXPECT "),
    );
    let (code, _, replayed) = desk.run("script saved/dispatch-1.tcf --threads 1");
    assert_eq!(
        (code, findings(&replayed)),
        (expected_code, findings(&original)),
        "{capture}{replayed}"
    );
    assert!(!replayed.contains("error: "), "{replayed}");
    (capture, replayed)
}

fn everything(desk: &Desk) -> &'static str {
    desk.compile("everything", include_str!("../scripts/everything.comp"));
    include_str!("../scripts/everything.tcf")
}

#[test]
fn a_capture_holds_every_kind_of_input_as_it_was_before_the_dispatch() {
    let desk = Desk::new();
    let (capture, findings) = round_trip(&desk, everything(&desk));
    assert_has(
        &capture,
        &["VERSION 1", "ALLOCATION ", "DISPATCH_BASE 0 3 0 1 1 1"],
    );
    assert_has(
        &findings,
        &[
            "uninitialized: ",
            "results[8] = fresh[1];",
            "pipeline \"one of each\"",
            "1 finding in",
        ],
    );
}

#[test]
fn a_capture_holds_planes_residency_and_every_setting_of_views_and_samplers() {
    let desk = Desk::new();
    desk.compile("images", include_str!("../scripts/images.comp"));
    let (capture, _) = round_trip(&desk, include_str!("../scripts/images.tcf"));
    assert_has(&capture, &["CHROMA MIDPOINT COSITED_EVEN LINEAR"]);
}

#[test]
fn a_capture_keeps_the_feature_that_defines_negative_remainders() {
    let desk = Desk::new();
    let source = "#version 450
        layout(binding = 0) buffer Numbers { int number; };
        void main() { number %= 3; }";
    desk.compile("remainder", source);
    for (feature, is_undefined) in [("", true), ("FEATURE maintenance8", false)] {
        let script = format!(
            "MODULE remainder.spv ENTRY main {feature} BUFFER number 4 DATA INT32 -4 \
             DESCRIPTOR_SET 0 0 0 number
            DISPATCH 1 1 1"
        );
        desk.write("test.tcf", script);
        desk.run("script test.tcf --capture-dispatch 1 --capture saved");
        let (_, _, replayed) = desk.run("script saved/dispatch-1.tcf --check all");
        assert_has(&desk.read("saved/dispatch-1.tcf"), &[feature]);
        assert_eq!(
            replayed.contains("signed remainder"),
            is_undefined,
            "{replayed}"
        );
        fs::remove_dir_all(desk.path("saved")).unwrap();
    }
}

#[test]
fn a_capture_holds_what_a_shader_took_from_a_heap() {
    let desk = Desk::new();
    fs::copy(fixture("heap.spvasm"), desk.path("heap.spvasm")).unwrap();
    let script = "MODULE heap.spvasm ENTRY main FEATURE descriptorHeap
        BUFFER sum 4 FILL UINT32 0 BUFFER word 4 FILL UINT32 30 BUFFER data 128 FILL UINT32 4
        DESCRIPTOR_SET RESOURCE_HEAP 1 sum DESCRIPTOR_SET RESOURCE_HEAP 2 word
        DESCRIPTOR_SET RESOURCE_HEAP_DATA 0 data DESCRIPTOR_STATE RESOURCE_HEAP 2 GARBAGE
        DISPATCH 1 1 1 EXPECT sum FILL UINT32 34";
    desk.write("test.tcf", script);
    let (code, _, messages) = desk.run("script test.tcf --capture-dispatch 1 --capture saved");
    assert_eq!(code, 0, "{messages}");
    let (_, dump, findings) = desk.run("script saved/dispatch-1.tcf");
    assert_has(&dump, &["22 00 00 00"]);
    let finding = "the descriptor at offset 64 of the resource heap has bytes that";
    assert_has(&findings, &[finding]);
}

#[test]
fn a_capture_keeps_apart_the_variables_that_heaps_map_from_one_binding() {
    let desk = Desk::new();
    let source = "#version 450
        #extension GL_EXT_spirv_intrinsics : require
        // Decoration 24 is NonWritable.
        layout(binding = 0) buffer Sum { uint sum; };
        layout(binding = 0) spirv_decorate(24) readonly buffer Source { uint source; };
        layout(binding = 0) uniform Constants { uint constant; };
        void main() { sum = source + constant; }";
    desk.compile("registers", source);
    let script = "MODULE registers.spv ENTRY main FEATURE descriptorHeap
        BUFFER sum 4 FILL UINT32 0 BUFFER source 4 FILL UINT32 30 BUFFER constant 4 FILL UINT32 4
        DESCRIPTOR_SET 0 0 0 sum DESCRIPTOR_SET FOR READ_ONLY STORAGE_BUFFER 0 0 0 source
        DESCRIPTOR_SET FOR UNIFORM_BUFFER 0 0 0 constant
        DISPATCH 1 1 1 EXPECT sum FILL UINT32 34";
    let (capture, _) = round_trip(&desk, script);
    assert_has(
        &capture,
        &["DESCRIPTOR_SET FOR READ_ONLY STORAGE_BUFFER 0 0 0 "],
    );
}

#[test]
fn a_shader_without_addresses_gets_only_the_bytes_that_are_bound() {
    let desk = Desk::new();
    let script = everything(&desk)
        .replace("BUFFER both 12", "BUFFER both 100000")
        .replace("both 4", "both 20");
    let source = desk
        .read("everything.comp")
        .replace("Cell cell;", "uvec2 cell;")
        .replace("cell.value", "results[2]");
    desk.compile(
        "everything",
        &source.replace("layout(buffer_reference", "// "),
    );
    let (capture, _) = round_trip(&desk, &script.replace("10 21", "0 25"));
    assert_has(
        &capture,
        &[
            "BUFFER memory 12 ",
            "BUFFER parts 4 IN memory 4",
            "BUFFER parts_2 8 IN memory 4",
        ],
    );
    assert!(!capture.contains("ALLOCATION"), "{capture}");
}

#[test]
fn a_capture_keeps_the_faults_of_descriptors_and_addresses() {
    let desk = Desk::new();
    let script = everything(&desk).replace("EXPECT", "# ");
    for (change, expected) in [
        ("DESCRIPTOR_COUNT 0 1 3", "beyond the binding's count of 3"),
        ("PUSH_CONSTANTS 8 4 DATA UINT32 4", "was never written"),
        ("DESCRIPTOR_STATE 0 1 5 DESTROYED", "has been destroyed"),
        ("DESCRIPTOR_SET 0 3 0 results", "is not a StorageImage"),
        ("DESCRIPTOR_STATE 0 3 0 NULL", "1 finding in"),
        (
            "PUSH_CONSTANTS 0 8 DATA UINT64 0x100000000000",
            "is in no allocation",
        ),
        (
            "ALLOCATION heap 64 0x100100000000 PUSH_CONSTANTS 0 8 DATA ADDRESS heap",
            "outside the live buffers",
        ),
        ("UNPUSHED 8 4", "never pushed"),
        (
            "UNWRITTEN fresh 0 8 DATA UINT8 0x0f",
            "results[7] = fresh[0];",
        ),
        (
            r#"PIPELINE "a\r\n\"b\" \\n #""#,
            r#"pipeline "a\r\n"b" \n #""#,
        ),
        ("SEED 5 TIMEOUT 1000", "1 finding in"),
    ] {
        let (_, findings) = round_trip(
            &desk,
            &script.replace("DISPATCH_BASE", &format!("{change}\nDISPATCH_BASE")),
        );
        assert_has(&findings, &[expected]);
    }
}

#[test]
fn a_dispatch_is_saved_for_a_new_finding_or_by_choice_and_never_over_another() {
    let desk = Desk::new();
    desk.script(
        "MODULE double.spvasm ENTRY main BUFFER v 16 FILL INT32 1 DESCRIPTOR_SET 0 0 0 v
        DISPATCH 1 1 1 DISPATCH 2 1 1 PIPELINE second LOOP 3 DISPATCH 2 1 1 ENDLOOP",
    );
    desk.run("script test.tcf --capture saved");
    desk.run("script test.tcf --capture saved --capture-dispatch 2,sec,5");
    let names = fs::read_dir(desk.path("saved"))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".tcf")).collect();
    names.sort();
    assert_eq!(
        names,
        [
            "dispatch-2-2.tcf",
            "dispatch-2.tcf",
            "dispatch-3.tcf",
            "dispatch-5.tcf"
        ]
    );
    assert_has(&desk.run("script saved/dispatch-5.tcf").1, &["[3] = 32"]);
}

/// Never regenerate these files. A later version of the format gets its own beside them.
#[test]
fn a_capture_of_format_version_1_still_replays() {
    let (code, dumps, findings) = output(
        Desk::new()
            .command(&["script"])
            .arg(fixture("version-1/dispatch-1.tcf")),
    );
    let results = dumps
        .lines()
        .filter(|line| line.starts_with("  Results["))
        .filter_map(|line| line.split(" = ").nth(1));
    assert_eq!(
        (code, results.collect::<Vec<_>>().join(" ")),
        (1, "1.5 8 10 21 2 31 43 50 0".into()),
        "{findings}"
    );
    assert_has(
        &findings,
        &[
            "uninitialized: ",
            "--> everything.comp:30",
            "pipeline \"one of each\"",
        ],
    );
}

#[test]
fn a_choice_of_dispatches_can_take_in_those_with_findings() {
    let desk = Desk::new();
    desk.compile(
        "test",
        "#version 450\nlayout(binding = 0) buffer B { uint words[]; };\n\
         void main() { words[gl_WorkGroupID.x] = 1; }",
    );
    // Only the third dispatch overruns the buffer.
    desk.write(
        "test.tcf",
        "MODULE test.spv ENTRY main BUFFER words 4 FILL UINT32 0 DESCRIPTOR_SET 0 0 0 words \
         DISPATCH 1 1 1 DISPATCH 1 1 1 DISPATCH 2 1 1",
    );
    for (choice, expected) in [
        ("1", [true, false, false]),
        ("1,@findings", [true, false, true]),
    ] {
        desk.run(&format!(
            "script test.tcf --capture {choice} --capture-dispatch {choice}"
        ));
        let is_saved = |number| {
            desk.path(&format!("{choice}/dispatch-{number}.tcf"))
                .exists()
        };
        assert_eq!([1, 2, 3].map(is_saved), expected);
    }
}
