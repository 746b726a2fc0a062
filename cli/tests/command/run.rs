//! `hornito run`. The app is `hornito script`, which tells its session what the driver would.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use nix::libc;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{Desk, assert_has, output, overrun};

/// `clean.tcf` has no finding, and `faulty.tcf` has two.
pub(crate) fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("clean.tcf", include_str!("../scripts/double.tcf"));
    desk.write("faulty.tcf", overrun());
    desk
}

pub(crate) fn shell(desk: &Desk, options: &str, line: &str) -> crate::Output {
    output(
        desk.command(&["run"])
            .args(options.split_whitespace())
            .args(["--", "sh", "-c", line]),
    )
}

#[test]
fn an_app_gets_the_driver_and_the_settings_and_gives_its_exit_code() {
    let desk = desk();
    let (_, manifest, _) = desk.run("manifest");
    let app =
        "printenv VK_ICD_FILENAMES VK_DRIVER_FILES HORNITO_SUBGROUP_SIZE HORNITO_STRICT; exit 3";
    for (flags, settings) in [
        ("--subgroup-size 64 --strict", "64\n1\n"),
        ("--subgroup-size=8", "8\n"),
    ] {
        let (code, printed, _) = shell(&desk, flags, app);
        assert_eq!(
            (code, printed),
            (3, format!("{manifest}{manifest}{settings}"))
        );
    }
    let ignoring = "run -- env --ignore-signal=CHLD ./hornito run -- sh -c";
    assert_eq!(
        output(
            desk.command(&ignoring.split(' ').collect::<Vec<_>>())
                .arg("exit 3")
        )
        .0,
        3
    );
}

#[test]
fn each_failure_has_its_exit_code_and_names_its_cause() {
    let desk = desk();
    for (line, expected, cause) in [
        ("run --subgroup-size 48 true", 2, "4, 8, 16, 32, 64 or 128"),
        ("run --suppress . true", 1, "directory"),
        ("run ./clean.tcf", 126, "Permission denied"),
        ("run no-such-app", 127, "no-such-app"),
    ] {
        let (code, _, message) = desk.run(line);
        assert!(
            code == expected && message.contains(cause),
            "{line}: {code}: {message}"
        );
    }
}

#[test]
fn a_setting_in_the_environment_is_treated_as_its_flag_is() {
    let desk = desk();
    let (code, printed, message) = output(
        desk.command(&["run", "echo", "started"])
            .env("HORNITO_CHECK", "races"),
    );
    assert_eq!((code, printed.as_str()), (1, ""));
    assert_has(
        &message,
        &["HORNITO_CHECK=\"races\" is not valid", "data-race"],
    );
    assert_eq!(
        output(
            desk.command(&["run", "--check", "--allow-no-dispatch", "--", "true"])
                .env("HORNITO_CHECK", "races")
        )
        .0,
        0
    );

    let app = "mkdir a; cd a; ../hornito script ../faulty.tcf";
    output(
        desk.command(&["run", "sh", "-c", app])
            .env("HORNITO_REPORT", "report"),
    );
    assert_eq!(desk.read("report").lines().count(), 2);
}

#[test]
fn a_path_that_the_driver_would_misread_is_refused() {
    let desk = desk();
    let latin = desk.path("").join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&latin).unwrap();
    let (code, _, message) = output(
        desk.command(&["run", "--report", "report", "true"])
            .current_dir(latin),
    );
    assert_eq!(code, 1);
    assert_has(&message, &["UTF-8"]);
}

#[test]
fn a_flag_that_lacks_its_value_does_not_overwrite_the_next_word() {
    let desk = desk();
    for line in ["script --sarif faulty.tcf", "run --sarif faulty.tcf true"] {
        let (code, _, message) = desk.run(line);
        assert_eq!((code, desk.read("faulty.tcf")), (1, overrun()));
        assert_has(&message, &["`faulty.tcf` exists and is not JSON"]);
    }
}

#[test]
fn findings_fail_a_run_unless_they_are_suppressed() {
    let desk = desk();
    let (code, _, summary) = desk.run("run --check -- ./hornito script clean.tcf");
    assert_eq!(
        (code, summary.as_str()),
        (0, "hornito: 0 findings in 1 checked dispatch\n")
    );

    let twice = "for i in 1 2; do ./hornito script faulty.tcf 2>/dev/null; done";
    let (code, _, summary) = shell(&desk, "--check all --max-findings 0", twice);
    assert_eq!(code, 1);
    assert_has(
        &summary,
        &["2 findings in 2 checked dispatches\n  out-of-bounds at double.spvasm:32: buffer"],
    );
    assert_eq!(shell(&desk, "--check", &format!("{twice}; exit 7")).0, 7);

    desk.write("known.txt", "out-of-bounds");
    let (code, _, summary) = shell(
        &desk,
        "--check --suppress known.txt",
        "mkdir a; cd a; ../hornito script ../faulty.tcf",
    );
    assert_eq!(
        (code, summary.as_str()),
        (
            0,
            "hornito: 0 findings in 1 checked dispatch; 2 suppressed\n"
        )
    );
}

#[test]
fn an_app_that_never_dispatches_draws_a_warning() {
    let desk = desk();
    let (code, _, message) = desk.run("run true");
    assert_eq!((code, desk.run("run --require-dispatch true").0), (0, 1));
    assert_has(
        &message,
        &["warning: the app never dispatched on Hornito: it did not load the driver"],
    );
    let (code, _, message) = desk.run("run --require-dispatch ./hornito script clean.tcf");
    assert_eq!((code, message.as_str()), (0, ""));
}

#[test]
fn sarif_has_each_finding_at_its_line() {
    let desk = desk();
    std::fs::rename(desk.path("double.spvasm"), desk.path("ä b.spvasm")).unwrap();
    desk.write(
        "faulty.tcf",
        overrun().replace("double.spvasm", "\"ä b.spvasm\""),
    );
    for line in [
        "run --sarif log -- ./hornito script faulty.tcf",
        "script faulty.tcf --sarif log",
    ] {
        desk.run(line);
        let log: Value = desk.read("log").parse().unwrap();
        let run = &log["runs"][0];
        let result = &log["runs"][0]["results"][1];
        let place = &result["locations"][0]["physicalLocation"];
        let facts = [
            &log["version"],
            &run["tool"]["driver"]["rules"][0]["id"],
            &result["ruleId"],
        ];
        assert_eq!(
            json!(facts),
            json!(["2.1.0", "out-of-bounds", "out-of-bounds"])
        );
        assert_eq!(
            json!([
                place["artifactLocation"]["uri"],
                place["region"]["startLine"]
            ]),
            json!(["%C3%A4%20b.spvasm", 34])
        );
    }
}

#[test]
fn sarif_on_standard_output_joins_the_log() {
    let desk = desk();
    shell(
        &desk,
        "",
        "{ echo before; ./hornito run --sarif /dev/stdout -- echo during; echo after; } >log",
    );
    crate::assert_in_order(
        &desk.read("log"),
        &["before\nduring\n{", "2.1.0", "after\n"],
    );
}

#[test]
fn a_sweep_tabulates_each_size() {
    let desk = desk();
    let app = "case $HORNITO_SUBGROUP_SIZE in 8) echo odd; exit 5;; 32) f=faulty;; *) f=clean;; \
               esac; ./hornito script $f.tcf";
    let (code, printed, messages) = shell(&desk, "--subgroup-size 8,32,64", app);
    assert_eq!(
        (
            code,
            printed.matches("Buffer").count(),
            printed.lines().next()
        ),
        (5, 2, Some("odd"))
    );
    let rows = messages
        .lines()
        .skip_while(|line| !line.starts_with("  size"))
        .skip(1)
        .take(3);
    let rows: Vec<_> = rows
        .map(|row| row.split_whitespace().take(8).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        rows,
        [
            "8 failed exit status 5 0 0 A",
            "32 failed exit status 0 1 2 B",
            "64 ok exit status 0 1 0 B"
        ]
    );
    assert_has(&messages, &["(at subgroup size 32)", "line 1     A  odd"]);
}

#[test]
fn a_sweep_does_not_take_times_for_differences() {
    let (_, _, messages) = shell(
        &desk(),
        "--subgroup-size 8,32",
        "echo sum 7 in $HORNITO_SUBGROUP_SIZE ms",
    );
    assert_has(
        &messages,
        &["does not differ between the sizes, apart from 1 line where only times differ."],
    );
}

#[test]
fn a_sweep_does_not_wait_for_a_daemon_that_the_app_has_started() {
    // The daemon holds the app's standard output until this test closes its standard input.
    let desk = desk();
    let mut sweep = waiting(
        &desk,
        &["--subgroup-size=8,32", "--allow-no-dispatch"],
        "exec 3<&0; cat <&3 & echo ready; exit;",
    );
    let _input = sweep.stdin.take();
    assert!(sweep.wait().unwrap().success());
}

#[test]
fn the_summary_says_how_to_replay_a_capture_or_why_there_is_none() {
    let desk = desk();
    assert_has(
        &desk.run("run --capture a ./hornito script faulty.tcf").2,
        &["\n  hornito script a/dispatch-1.tcf\n"],
    );
    assert_has(
        &desk.run("run --capture a ./hornito script clean.tcf").2,
        &["no dispatch had a finding"],
    );
    assert_has(
        &desk
            .run("run --capture a --capture-dispatch 9 ./hornito script clean.tcf")
            .2,
        &["answers to `9`"],
    );
}

#[test]
fn a_file_that_cannot_be_used_stops_the_run_before_the_app_starts() {
    let desk = desk();
    for flag in ["--report", "--suppress", "--sarif", "--capture"] {
        let (code, printed, message) =
            desk.run(&format!("run {flag} clean.tcf/below echo started"));
        assert_eq!((code, printed.as_str()), (1, ""));
        assert_has(&message, &["clean.tcf/below"]);
    }
}

/// Starts an app that waits for its standard input, and returns once it is running.
fn waiting(desk: &Desk, options: &[&str], setup: &str) -> Child {
    let mut command = desk.command(&["run"]);
    command
        .args(options)
        .args(["--", "sh", "-c", &format!("{setup} echo ready; read line")])
        .env("TMPDIR", desk.path(""));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    child
}

#[test]
fn a_signal_reaches_the_app_and_ends_the_command_as_it_ends_the_app() {
    let desk = desk();
    // A shell may put a trap off until `read` returns, if the signal comes just before it starts.
    let trapping =
        |code| format!("trap 'exit {code}' TERM; echo ready; while :; do sleep 0.01; done;");
    for (options, setup, expected) in [
        (&["--check"][..], "", (None, Some(libc::SIGTERM))),
        (&["--check"], &trapping(9), (Some(9), None)),
        (
            &["--check", "--subgroup-size=all"],
            &trapping(0),
            (Some(128 + libc::SIGTERM), None),
        ),
    ] {
        let mut child = waiting(&desk, options, setup);
        let _input = child.stdin.take();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), ended.status.signal()), expected);
        assert_has(&String::from_utf8_lossy(&ended.stderr), &["0 findings"]);
    }
    let names = std::fs::read_dir(desk.path(""))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("hornito.")).count(), 0);
    let (code, _, message) = shell(&desk, "", "kill -KILL $$");
    assert_eq!(code, 137);
    assert_has(&message, &["SIGKILL"]);
}

#[test]
fn a_request_to_end_is_obeyed_at_the_debuggers_prompt() {
    let desk = desk();
    let mut command = desk.command(&["run", "--debug", "--", "./hornito", "script", "faulty.tcf"]);
    command
        .env("TMPDIR", desk.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let _input = child.stdin.take();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("Finding 1")));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn long_work_shows_its_progress() {
    let desk = desk();
    let mut child = waiting(
        &desk,
        &["--progress=always"],
        "./hornito script clean.tcf >/dev/null;",
    );
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    child.wait().unwrap();
    assert_has(&line, &["hornito: after ", " findings"]);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(
            &desk().run(&format!("completions {shell}")).1,
            &["capture-dispatch", "fail-on-findings"],
        );
    }
}
