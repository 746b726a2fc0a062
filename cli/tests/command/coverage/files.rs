//! How processes and runs share the LCOV file, and what happens to one that exists.

use super::{MISSED_BY_PLAIN, WALK, cover, desk, record, records};
use crate::{Desk, Output, assert_has, output};

const VARIABLE: &str = "HORNITO_COVERAGE";
const MISSED_BY_BOTH: [u32; 6] = [12, 20, 23, 38, 39, WALK];
const FOREIGN: &str = "TN:\nSF:/src/app.c\nFN:1,9,main\nDA:1,42\nend_of_record\n";

fn run(desk: &Desk, options: &str, app: &str) -> Output {
    let mut arguments = vec!["run"];
    arguments.extend(options.split_whitespace().chain(["--", "sh", "-c", app]));
    output(&mut desk.command(&arguments))
}

fn add(desk: &Desk, script: &str) -> Output {
    output(desk.command(&["script", script]).env(VARIABLE, "lcov.info"))
}

#[test]
fn a_run_merges_its_processes_whatever_becomes_of_their_environment() {
    let desk = desk();
    for second in [
        "./hornito script triples.tcf",
        "./hornito run -- ./hornito script triples.tcf",
        "./hornito run --coverage inner.info -- ./hornito script triples.tcf",
        "HORNITO_COVERAGE=own.info ./hornito script triples.tcf",
        "./hornito script triples.tcf --coverage=",
        "env -i ./hornito script triples.tcf",
        "cd / && \"$OLDPWD/hornito\" script \"$OLDPWD/triples.tcf\"",
    ] {
        let app = format!("./hornito script plain.tcf & ({second}); wait");
        let (code, _, messages) = run(&desk, "--coverage lcov.info", &app);
        assert_eq!(code, 0, "{second}: {messages}");
        assert_eq!(record(&desk).missed, MISSED_BY_BOTH, "{second}");
        assert_eq!(record(&desk).ways[&24], "11", "{second}");
    }
    for name in ["inner.info", "own.info"] {
        assert_eq!(records(&desk, name)[0].ways[&24], "10", "{name}");
    }
}

#[test]
fn a_sweep_merges_its_runs_and_a_failed_app_keeps_its_exit_code() {
    let desk = desk();
    let app = "if [ $HORNITO_SUBGROUP_SIZE = 8 ]; then ./hornito script plain.tcf; \
               else ./hornito script triples.tcf; exit 7; fi";
    assert_eq!(
        run(&desk, "--subgroup-size 8,32 --coverage lcov.info", app).0,
        7
    );
    assert_eq!(record(&desk).missed, MISSED_BY_BOTH);
}

#[test]
fn the_flag_replaces_the_file_and_the_variable_adds_to_it() {
    let desk = desk();
    desk.write(
        "lcov.info",
        format!("\u{feff}{}", FOREIGN.replace('\n', "\r\n")),
    );
    for script in ["triples.tcf", "plain.tcf", "plain.tcf"] {
        assert_has(&add(&desk, script).2, &["added to"]);
    }
    assert!(desk.read("lcov.info").starts_with(FOREIGN));
    let [_, own] = records(&desk, "lcov.info").try_into().unwrap();
    assert_eq!(own.missed, MISSED_BY_BOTH);

    cover(&desk, "plain.tcf");
    assert_eq!(
        record(&desk).missed,
        [&MISSED_BY_PLAIN[..], &[WALK]].concat()
    );
}

#[test]
fn hits_of_a_source_that_has_been_edited_are_dropped() {
    let desk = desk();
    add(&desk, "triples.tcf");
    desk.compile("branches", &super::BRANCHES.replace("x * 3", "x * 5"));
    add(&desk, "plain.tcf");
    assert_eq!(record(&desk).ways[&24], "01");
}

#[test]
fn a_record_that_a_killed_process_has_torn_is_dropped() {
    let desk = desk();
    add(&desk, "triples.tcf");
    let whole = desk.read("lcov.info");
    for length in [1, 20, whole.len() - 5] {
        desk.write("lcov.info", format!("{whole}{}", &whole[..length]));
        assert_eq!(add(&desk, "plain.tcf").0, 0);
        assert_eq!(record(&desk).missed, MISSED_BY_BOTH);
    }
}

#[test]
fn a_file_that_is_not_lcov_is_refused_before_the_app_starts() {
    let desk = desk();
    let long = "x".repeat(10_000);
    let unfinished = FOREIGN.replace("end_of_record", "");
    for text in ["#!/bin/sh\n", "import wgpu\n", "{}", &long, &unfinished] {
        desk.write("lcov.info", text);
        for (code, _, message) in [
            run(&desk, "--coverage lcov.info", "touch started"),
            add(&desk, "plain.tcf"),
        ] {
            assert_eq!(code, 1);
            assert_has(&message, &["lcov.info", "is not LCOV"]);
        }
        assert_eq!(desk.read("lcov.info"), text);
    }
    for path in [".", "/dev/null", "absent/lcov.info"] {
        let (code, _, message) = run(&desk, &format!("--coverage {path}"), "touch started");
        assert_eq!(code, 1);
        assert_has(&message, &["cannot write the coverage"]);
    }
    assert!(!desk.path("started").exists());
}

#[test]
fn a_run_that_covers_nothing_fails_and_leaves_the_last_file() {
    let desk = desk();
    cover(&desk, "plain.tcf");
    let before = desk.read("lcov.info");
    let (code, _, message) = run(&desk, "--coverage lcov.info", "true");
    assert_eq!(code, 1);
    assert_has(&message, &["error: nothing was covered", "left as it was"]);
    let (code, _, message) = run(&desk, "--coverage lcov.info --allow-no-dispatch", "true");
    assert_eq!(code, 0);
    assert_has(&message, &["warning: nothing was covered"]);
    assert_eq!(desk.read("lcov.info"), before);

    // A test that needs no shader may have a command of its own.
    let app = "./hornito run -- true && ./hornito script plain.tcf";
    assert_eq!(run(&desk, "--coverage lcov.info", app).0, 0);
}
