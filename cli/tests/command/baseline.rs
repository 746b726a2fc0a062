//! Baselines. The app is `hornito script`, as in `run.rs`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::run::shell;
use crate::{Desk, Output, assert_has, fixture, output};

const HEAD: &str = "#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
";
/// The buffer has four values, so each of these lines has a finding.
const OVERRUN: &str = "    values[i + 4] = 1;\n";
const OTHER_OVERRUN: &str = "    values[i + 9] = 1;\n";
const HARMLESS: &str = "    values[i] = values[i] * 3 + 2;\n";

const CHECK: &str = "--baseline known.json";
const UPDATE: &str = "--baseline known.json --update-baseline";

/// Makes `NAME.tcf`, which runs a shader with these lines.
fn shader(desk: &Desk, name: &str, lines: &[&str]) {
    desk.compile(name, &format!("{HEAD}{}}}\n", lines.concat()));
    let script = "ENTRY main\nBUFFER values 16 FILL UINT32 0\nDESCRIPTOR_SET 0 0 0 values\n";
    desk.write(
        &format!("{name}.tcf"),
        format!("MODULE {name}.spv\n{script}DISPATCH 1 1 1\n"),
    );
}

/// Compiles a shader again, with no debug information.
fn strip(desk: &Desk, name: &str) {
    let mut compiler = Command::new("glslangValidator");
    compiler.args([
        "-V",
        "-g0",
        &format!("{name}.comp"),
        "-o",
        &format!("{name}.spv"),
    ]);
    assert_eq!(output(compiler.current_dir(desk.path(""))).0, 0);
}

fn run(desk: &Desk, options: &str, lines: &[&str]) -> Output {
    shader(desk, "a", lines);
    shell(desk, options, "./hornito script a.tcf")
}

/// A desk whose baseline has the finding of [`OVERRUN`].
fn adopted() -> Desk {
    let desk = Desk::new();
    let (code, _, messages) = run(&desk, UPDATE, &[OVERRUN]);
    assert_eq!(code, 0, "{messages}");
    assert_has(
        &messages,
        &[
            "has 1 finding: 1 added, 0 dropped",
            "out-of-bounds at a.comp:6",
        ],
    );
    desk
}

#[test]
fn an_old_finding_passes_wherever_its_line_moves() {
    let moved = [
        "\n// A comment.\r\n",
        HARMLESS,
        "\tvalues[ i+4 ]=1; // known\n",
    ];
    let (code, _, messages) = run(&adopted(), CHECK, &moved);
    assert_eq!(code, 0, "{messages}");
    assert_eq!(
        messages,
        "hornito: 0 findings in 1 checked dispatch; 1 in the baseline\n"
    );
}

#[test]
fn a_new_finding_fails_and_is_the_only_one_shown() {
    let desk = adopted();
    let before = desk.read("known.json");
    let options = format!("{CHECK} --sarif log --report report");
    // The new one is on the line that the old one had.
    let (code, _, messages) = run(&desk, &options, &[OTHER_OVERRUN, OVERRUN]);
    assert_eq!(code, 1);
    assert_has(
        &messages,
        &[
            "1 finding in 1 checked dispatch; 1 in the baseline",
            "i + 9",
        ],
    );
    assert!(!messages.contains("a.comp:7"), "{messages}");
    let log: Value = desk.read("log").parse().unwrap();
    assert_eq!(log["runs"][0]["results"].as_array().unwrap().len(), 1);
    assert_eq!(desk.read("report").lines().count(), 1);
    assert_eq!(desk.read("known.json"), before);
}

#[test]
fn a_copy_of_a_known_line_fails() {
    let (code, _, messages) = run(&adopted(), CHECK, &[OVERRUN, HARMLESS, OVERRUN]);
    assert_eq!(code, 1);
    assert_has(
        &messages,
        &["2 findings", "a.comp:6", "a.comp:8", "have the same code"],
    );
}

#[test]
fn a_copy_fails_even_if_each_process_or_run_of_a_sweep_sees_one() {
    let desk = adopted();
    shader(&desk, "a", &[HARMLESS, OVERRUN]);
    fs::rename(desk.path("a.spv"), desk.path("32.spv")).unwrap();
    shader(&desk, "a", &[OVERRUN]);
    fs::rename(desk.path("a.spv"), desk.path("8.spv")).unwrap();
    let one = "cp $size.spv a.spv; ./hornito run -- ./hornito script a.tcf";
    let both = format!("for size in 8 32; do {one}; done");
    let (code, _, messages) = shell(&desk, CHECK, &both);
    assert_eq!(code, 1);
    assert_has(&messages, &["2 findings in 2 checked dispatches\n"]);
    let sweep = format!("{CHECK} --subgroup-size 8,32");
    let app = format!("size=$HORNITO_SUBGROUP_SIZE; {one}");
    assert_eq!(shell(&desk, &sweep, &app).0, 1);
    assert_eq!(shell(&desk, &sweep, &format!("size=32; {one}")).0, 0);
}

#[test]
fn without_debug_information_a_finding_is_known_by_its_instruction() {
    let desk = Desk::new();
    let run_bare = |options, lines: &[&str]| {
        shader(&desk, "a", lines);
        strip(&desk, "a");
        shell(&desk, options, "./hornito script a.tcf").0
    };
    assert_eq!(run_bare(UPDATE, &[OVERRUN]), 0);
    assert_eq!(run_bare(CHECK, &[HARMLESS, OVERRUN]), 0);
    assert_eq!(run_bare(CHECK, &[OTHER_OVERRUN]), 1);
}

#[test]
fn an_update_drops_what_was_mended_and_keeps_notes() {
    let desk = adopted();
    let mut file: Value = desk.read("known.json").parse().unwrap();
    file["findings"][0]["note"] = "ask the vendor".into();
    desk.write("known.json", file.to_string());
    let (_, _, messages) = run(&desk, UPDATE, &[OTHER_OVERRUN, OVERRUN]);
    assert_has(&messages, &["has 2 findings: 1 added, 0 dropped"]);
    let (code, _, messages) = run(&desk, CHECK, &[OVERRUN]);
    assert_eq!(code, 0);
    assert_has(&messages, &["1 finding of the baseline did not show"]);
    assert_has(
        &run(&desk, UPDATE, &[OVERRUN]).2,
        &["has 1 finding: 0 added, 1 dropped"],
    );
    assert_eq!(desk.read("known.json").parse::<Value>().unwrap(), file);
}

#[test]
fn a_run_that_fails_or_checks_nothing_drops_nothing() {
    let desk = adopted();
    let before = desk.read("known.json");
    shader(&desk, "a", &[HARMLESS]);
    for app in ["true", "./hornito script a.tcf; false"] {
        let (code, _, messages) = shell(&desk, UPDATE, app);
        assert_eq!(code, 1);
        assert_has(&messages, &["stay, since the run failed"]);
        assert_eq!(desk.read("known.json"), before);
    }
}

#[test]
fn a_timeout_is_never_accepted() {
    let desk = Desk::new();
    let options = format!("{UPDATE} --timeout 0.05");
    let (code, _, messages) = run(&desk, &options, &["while (values[0] == 0) {}\n"]);
    assert_eq!(code, 1);
    assert_has(&messages, &["timeout at a.comp:6", "has 0 findings"]);
}

#[test]
fn a_file_that_is_no_baseline_is_refused_before_the_app_starts() {
    let desk = Desk::new();
    desk.write("package.json", r#"{"version": "1.0.0"}"#);
    for (options, cause) in [
        (CHECK, "it does not exist; --update-baseline makes it"),
        (
            "--update-baseline --baseline package.json",
            "not a baseline",
        ),
        (
            "--update-baseline --baseline absent/known.json",
            "cannot use",
        ),
        ("--update-baseline", "--baseline"),
        ("--check none --baseline package.json", "asks for findings"),
    ] {
        let (code, printed, messages) = shell(&desk, options, "echo started");
        assert!(code != 0 && printed.is_empty(), "{options}");
        assert_has(&messages, &[cause]);
    }
    assert_eq!(desk.read("package.json"), r#"{"version": "1.0.0"}"#);
}

#[test]
fn a_script_takes_a_baseline_by_itself() {
    let desk = Desk::new();
    shader(&desk, "a", &[OVERRUN]);
    assert_eq!(desk.run(&format!("script a.tcf {UPDATE}")).0, 0);
    assert_eq!(desk.run(&format!("script a.tcf {CHECK}")).0, 0);
    shader(&desk, "a", &[OVERRUN, OTHER_OVERRUN]);
    assert_eq!(desk.run(&format!("script a.tcf {CHECK}")).0, 1);
}

#[test]
fn a_baseline_of_version_1_still_holds() {
    let desk = Desk::new();
    fs::copy(fixture("baseline-1.json"), desk.path("known.json")).unwrap();
    shader(&desk, "a", &[OVERRUN]);
    shader(&desk, "b", &[OTHER_OVERRUN]);
    strip(&desk, "b");
    let (code, _, messages) = shell(
        &desk,
        CHECK,
        "./hornito script a.tcf; ./hornito script b.tcf",
    );
    assert_eq!(code, 0, "{messages}");
    assert_has(&messages, &["2 in the baseline"]);
}
