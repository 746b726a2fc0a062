//! Which file a record names, for each way in which a module may tell of its source.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{BRANCHES, cover, desk, record, records, script};
use crate::{Desk, output};

fn is_at(desk: &Desk, path: &str, name: &str) -> bool {
    Path::new(path) == desk.path(name).canonicalize().unwrap()
}

/// The text of a copy, which must lie in the folder of `lcov.info`.
#[track_caller]
fn copy(desk: &Desk, path: &str) -> String {
    let folder = Path::new(path).parent().unwrap().to_str().unwrap();
    assert!(is_at(desk, folder, "lcov.info.sources"), "{path}");
    fs::read_to_string(path).unwrap()
}

fn glslang(desk: &Desk, arguments: &str) {
    let mut compiler = Command::new("glslangValidator");
    let (code, log, _) = output(
        compiler
            .args(arguments.split(' '))
            .current_dir(desk.path("")),
    );
    assert_eq!(code, 0, "{log}");
}

/// Covers a module whose only code is on `line` of the file `name`.
fn cover_named(desk: &Desk, name: &str, text: &str, line: u32) {
    let assembly = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n%file = OpString \"{name}\"
        OpSource GLSL 450 %file {text}\nOpName %main \"a,b\nend_of_record\"
        %void = OpTypeVoid\n%signature = OpTypeFunction %void
        %main = OpFunction %void None %signature\n%entry = OpLabel\nOpLine %file {line} 0
        OpReturn\nOpFunctionEnd"
    );
    desk.write("named.spvasm", assembly);
    desk.write("named.tcf", "MODULE named.spvasm ENTRY main DISPATCH 1 1 1");
    cover(desk, "named.tcf");
}

#[test]
fn a_source_on_disk_is_named_itself_while_it_has_the_text_that_was_compiled() {
    let desk = desk();
    desk.write(
        "branches.comp",
        format!("\u{feff}{}", BRANCHES.replace('\n', "\r\n")),
    );
    cover(&desk, "plain.tcf");
    assert!(is_at(&desk, &record(&desk).path, "branches.comp"));
    assert!(!desk.path("lcov.info.sources").exists());

    desk.write("branches.comp", format!("// A new line.\n{BRANCHES}"));
    cover(&desk, "plain.tcf");
    let stale = record(&desk).path;
    assert_eq!(copy(&desk, &stale), BRANCHES);

    // SPIR-V 1.0 has a preamble before the text.
    glslang(&desk, "-g -V branches.comp -o branches.spv");
    cover(&desk, "plain.tcf");
    assert!(is_at(&desk, &record(&desk).path, "branches.comp"));
    assert!(!Path::new(&stale).exists());
}

#[test]
fn texts_that_an_app_writes_to_one_path_and_removes_are_kept_apart() {
    let desk = desk();
    let other = BRANCHES.replace("x * 3", "x * 5");
    desk.write("other.txt", &other);
    let app = "./hornito script plain.tcf && cp other.txt branches.comp && \
               glslangValidator -g -V branches.comp -o branches.spv && \
               ./hornito script triples.tcf && rm branches.comp";
    let arguments = ["run", "--coverage", "lcov.info", "--", "sh", "-c", app];
    assert_eq!(output(&mut desk.command(&arguments)).0, 0);
    let found = records(&desk, "lcov.info").into_iter();
    let mut found = Vec::from_iter(found.map(|it| (it.ways[&24].clone(), copy(&desk, &it.path))));
    found.sort();
    assert_eq!(
        found,
        [("01".into(), BRANCHES.into()), ("10".into(), other)]
    );
}

#[test]
fn includes_and_line_directives_have_records_of_their_own() {
    let desk = Desk::new();
    fs::create_dir(desk.path("lib")).unwrap();
    let library =
        "uint twice(uint x) {\n    return 2 * x;\n}\nvec2 twice(vec2 x) {\n    return x + x;\n}\n";
    desk.write("lib/twice.glsl", library);
    let source = "#version 450
#extension GL_GOOGLE_include_directive : require
#include \"lib/twice.glsl\"
layout(binding = 0) buffer Cells { uint cells[]; };
#line 3 \"template.in\"
void main() {
    cells[gl_WorkGroupID.x] = twice(1u);
    if (cells[1200] > 0)
        cells[1] = uint(twice(vec2(1)).x);
}
";
    desk.write("whole.comp", source);
    glslang(&desk, "-g -V whole.comp -o whole.spv");
    desk.write("whole.tcf", script("whole", ""));
    cover(&desk, "whole.tcf");
    let [included, generated] = records(&desk, "lcov.info").try_into().unwrap();
    assert!(is_at(&desk, &included.path, "lib/twice.glsl"));
    assert_eq!((included.hit, included.missed), (vec![1, 2], vec![4, 5]));
    assert_eq!(
        included.functions,
        ["1,twice@1", "4,twice@4", "1,twice@1", "0,twice@4"]
    );
    assert_eq!((generated.hit, generated.missed), (vec![3, 4, 5], vec![6]));
    assert!(copy(&desk, &generated.path).starts_with("\n\nvoid main() {\n"));
}

#[test]
fn a_function_that_lcov_would_take_to_have_run_is_left_out_of_a_c_header() {
    // The entry point initialises `first`, whose line lcov 2 counts to the function above it.
    let library = "uint never() {\n return 7;\n}\nuint first = cells[0];\n";
    for (name, functions) in [("it.glsl", &["1,never", "0,never"][..]), ("it.h", &[])] {
        let desk = Desk::new();
        desk.write(name, library);
        let source = format!(
            "#version 450\n#extension GL_GOOGLE_include_directive : require
            layout(binding = 0) buffer Cells {{ uint cells[]; }};\n#include \"{name}\"
            void main() {{ if (first > 0) cells[1] = never(); }}"
        );
        desk.compile("whole", &source);
        desk.write("whole.tcf", script("whole", ""));
        cover(&desk, "whole.tcf");
        let [included, _] = records(&desk, "lcov.info").try_into().unwrap();
        assert_eq!((included.hit, included.missed), (vec![4], vec![1, 2]));
        assert_eq!(included.functions, functions);
    }
}

#[test]
fn a_module_without_lines_is_covered_as_its_disassembly() {
    let desk = desk();
    glslang(&desk, "-V branches.comp -o branches.spv");
    cover(&desk, "plain.tcf");
    let record = record(&desk);
    let text = copy(&desk, &record.path);
    let lines = Vec::from_iter(text.lines());
    let count = |numbers: &[u32], op: &str| {
        let has_op = |&&number: &&u32| lines[number as usize - 1].contains(op);
        numbers.iter().filter(has_op).count()
    };
    // The only product is that of `triple`, and the only quotient that of `halve`.
    assert_eq!(
        [
            count(&record.hit, "OpIMul"),
            count(&record.missed, "OpIMul")
        ],
        [0, 1]
    );
    assert_eq!(
        [
            count(&record.hit, "OpUDiv"),
            count(&record.missed, "OpUDiv")
        ],
        [1, 0]
    );
    assert_eq!(count(&Vec::from_iter(record.ways.into_keys()), "Op"), 9);
    assert!(
        text.contains("OpExecutionMode %4 LocalSize 12 1 1\n"),
        "{text}"
    );
}

#[test]
fn assembly_without_lines_is_its_own_source() {
    let desk = Desk::new();
    desk.write("double.tcf", include_str!("../../scripts/double.tcf"));
    cover(&desk, "double.tcf");
    let record = record(&desk);
    assert!(is_at(&desk, &record.path, "double.spvasm"));
    let text = desk.read("double.spvasm");
    let store = text.lines().position(|line| line.contains("OpStore"));
    assert!(record.hit.contains(&(store.unwrap() as u32 + 1)));
}

#[test]
fn no_name_in_a_module_leaves_the_folder_or_breaks_a_record() {
    let desk = Desk::new();
    let long = "n".repeat(5000);
    for name in [
        "../../out.glsl",
        "/out",
        "end_of_record",
        "..",
        "",
        "a\nSF:b",
        "<b>&é.x y",
        "C:\\\\out",
        &long,
    ] {
        cover_named(&desk, name, "\"one\ntwo\"", 2);
        let record = record(&desk);
        assert_eq!(copy(&desk, &record.path), "one\ntwo\n", "{name}");
        assert_eq!(
            record.functions,
            ["2,a_b_end-of-record", "1,a_b_end-of-record"]
        );
    }
}

#[test]
fn a_name_without_text_is_trusted_only_for_a_shader() {
    let desk = Desk::new();
    let elsewhere = Desk::new();
    desk.write("near.txt", "one\ntwo\n");
    cover_named(&desk, "near.txt", "", 2);
    assert!(is_at(&desk, &record(&desk).path, "near.txt"));

    for (name, is_trusted) in [("far.glsl", true), ("notes", false)] {
        elsewhere.write(name, "one\ntwo\n");
        let path = elsewhere.path(name).to_str().unwrap().replace('"', "\\\"");
        cover_named(&desk, &path, "", 2);
        assert_eq!(is_at(&elsewhere, &record(&desk).path, name), is_trusted);
    }
    for name in ["absent.glsl", "near.txt"] {
        cover_named(&desk, name, "", 3);
        let text = copy(&desk, &record(&desk).path);
        assert_eq!(text.matches("does not hold its text").count(), 3, "{name}");
    }
}

#[test]
fn a_line_number_beyond_reason_gives_the_disassembly() {
    let desk = Desk::new();
    cover_named(&desk, "huge.glsl", "\"one\"", u32::MAX);
    assert!(copy(&desk, &record(&desk).path).starts_with("OpCapability Shader\n"));
}
