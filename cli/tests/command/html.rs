//! `--html`: its verdict and its file. `tests/interop` looks at the page in a browser.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Desk, assert_has, overrun};

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("clean.tcf", include_str!("../scripts/double.tcf"));
    desk.write("faulty.tcf", overrun());
    desk
}

#[track_caller]
fn assert_verdict(desk: &Desk, line: &str, code: i32, tone: &str, parts: &[&str]) {
    let (subcommand, rest) = line.split_once(' ').unwrap();
    let (actual, _, messages) = desk.run(&format!("{subcommand} --html page {rest}"));
    assert_eq!(actual, code, "{line}: {messages}");
    let page = desk.read("page");
    let verdict = format!(r#"id="verdict" class="{tone}""#);
    assert_has(&page, &[&verdict, &format!(">exit code {code}<")]);
    assert_has(&page, parts);
}

#[test]
fn only_a_run_that_checked_and_found_nothing_new_is_green() {
    let desk = desk();
    let clean = "-- ./hornito script clean.tcf";
    let passed = ["Passed", "0 findings in 1 checked dispatch."];
    assert_verdict(&desk, &format!("run {clean}"), 0, "good", &passed);
    assert_verdict(&desk, "script clean.tcf", 0, "good", &passed);

    let some = "script faulty.tcf --check data-race";
    assert_verdict(
        &desk,
        some,
        0,
        "good",
        &["those of <code>--check data-race"],
    );
    desk.write("all", "* double.spvasm");
    let suppressed = "script faulty.tcf --suppress all";
    assert_verdict(&desk, suppressed, 0, "good", &["were suppressed"]);
    desk.run("script faulty.tcf --baseline known --update-baseline");
    let known = "script faulty.tcf --baseline known";
    assert_verdict(&desk, known, 0, "good", &["in the baseline"]);

    let off = ["Not checked", "Checks were off", "<code>--check all"];
    assert_verdict(&desk, "script faulty.tcf --check none", 0, "doubtful", &off);
    let unchecked = format!("run --check none {clean}");
    assert_verdict(&desk, &unchecked, 0, "doubtful", &off);
    let idle = ["No dispatch was checked"];
    assert_verdict(&desk, "run --allow-no-dispatch true", 0, "doubtful", &idle);
    desk.write("empty.tcf", "");
    assert_verdict(&desk, "script empty.tcf", 0, "doubtful", &idle);
}

#[test]
fn a_failure_is_red_and_has_its_reason() {
    let desk = desk();
    desk.write("app", "./hornito script clean.tcf; exit 3");
    desk.write(
        "size",
        "./hornito script clean.tcf; echo $HORNITO_SUBGROUP_SIZE",
    );
    let differs = "run --subgroup-size 8,32 --same-output sh size";
    for (line, code, reason) in [
        ("script faulty.tcf", 1, "findings in 1 checked dispatch"),
        ("script missing.tcf", 1, "Cannot read"),
        ("run sh app", 3, "The app failed with exit status 3"),
        ("run ./missing", 127, "Cannot run"),
        ("run true", 1, "Nothing was checked"),
        (differs, 1, "The runs printed different results"),
        ("script clean.tcf --sarif /dev/full", 1, "Cannot write"),
    ] {
        assert_verdict(&desk, line, code, "bad", &[reason]);
    }
}

#[test]
fn the_page_says_what_was_not_gathered() {
    let line = "script clean.tcf --profile-counts off";
    let hints = [
        "<code>--profile-counts on",
        "<code>--coverage FILE",
        "<code>--device all",
    ];
    assert_verdict(&desk(), line, 0, "good", &hints);
}

#[test]
fn only_a_report_is_replaced() {
    let desk = desk();
    let others = "<!DOCTYPE html>\n<title>Mine</title>";
    desk.write("mine.html", others);
    for line in [
        "script --html faulty.tcf",
        "run --html mine.html echo started",
    ] {
        let (code, printed, messages) = desk.run(line);
        assert_eq!((code, &*printed), (1, ""));
        assert_has(&messages, &["is left as it is"]);
    }
    assert_eq!(desk.read("faulty.tcf"), overrun());
    let (code, ..) = desk.run("run --allow-no-dispatch --html page cp mine.html page");
    assert_eq!((code, &*desk.read("page")), (1, others));
}

#[test]
fn a_command_that_is_killed_leaves_no_earlier_verdict() {
    let desk = desk();
    assert_verdict(&desk, "script clean.tcf", 0, "good", &[]);
    let mut command = desk.command(&["run", "--html", "page", "sh", "-c", "echo; exec cat"]);
    command.env("TMPDIR", desk.path(""));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut started = BufReader::new(child.stdout.take().unwrap());
    started.read_line(&mut String::new()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_has(&desk.read("page"), &["class=\"bad\"", "Not finished"]);
}

#[test]
fn saved_modules_can_be_read_again() {
    let desk = desk();
    assert_eq!(desk.run("script clean.tcf --save-modules saved").0, 0);
    let files: Vec<_> = desk.path("saved").read_dir().unwrap().flatten().collect();
    assert_eq!(files.len(), 1);
    let name = files[0].file_name().into_string().unwrap();
    assert_eq!(desk.run(&format!("dump saved/{name} --stage lowered")).0, 0);
}
