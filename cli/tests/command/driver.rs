//! Plugins, the profiler and the debugger with the real driver, in the example app.

use std::fs;
use std::path::Path;

use crate::{Desk, assert_has, assert_in_order, fixture};

/// A desk with the app as `./primes`.
fn desk() -> Desk {
    let desk = Desk::new();
    let app = Path::new(env!("CARGO_BIN_EXE_hornito")).with_file_name("examples/primes");
    fs::hard_link(app, desk.path("primes")).expect("`cargo build --examples` makes the app");
    desk
}

const APP: &str = "-- ./primes ./libhornito.so";

#[test]
fn the_driver_tells_plugins_and_the_profiler_of_an_apps_commands() {
    let desk = desk();
    desk.build_plugin(&fixture("journal.c"), &["-DCOMMANDS_ONLY"]);
    let (code, journal, messages) = desk.run(&format!("run --plugins plugin.so --profile {APP}"));
    assert_eq!(code, 0, "{messages}");
    assert_in_order(
        &journal,
        &["begin 0 '' main 4096x256/32\nend 0\n", "finish context\n"],
    );
    // There are 82,025 primes below 2^20, and each is four bytes of an atomic.
    assert_has(
        &messages,
        &["1 dispatch ", "1.05 M", "328 kB", "main, block %"],
    );
    assert_has(
        &desk.read("hornito-trace.json"),
        &["\"workgroups\":[4096,1,1]"],
    );
}

#[test]
fn no_instance_is_made_without_its_plugin() {
    let (code, _, messages) = desk().run(&format!("run --plugins absent.so {APP}"));
    assert_ne!(code, 0);
    assert_has(
        &messages,
        &[
            "HORNITO_PLUGINS: cannot load absent.so",
            "ERROR_INITIALIZATION_FAILED",
        ],
    );
}

#[test]
fn an_app_is_debugged_on_its_capture_and_then_goes_on() {
    let arguments = format!("run --debug --check none --capture-dispatch 1 {APP}");
    let arguments: Vec<_> = arguments.split(' ').collect();
    let transcript = desk().converse(&arguments, "switch 7;step 9;print n;print count;quit");
    assert_in_order(&transcript, &["4096x1x1 workgroups", "n = 7", "count = 0"]);
    assert_has(&transcript, &["82025 primes"]);
}

#[test]
fn a_setting_that_the_driver_refuses_fails_a_run_whose_app_carries_on() {
    let app = "HORNITO_THREADS=many ./primes ./libhornito.so 2>/dev/null; ./primes ./libhornito.so";
    let (code, printed, messages) = crate::run::shell(&desk(), "", app);
    assert_eq!((code, printed.matches("82025 primes").count()), (1, 1));
    assert_has(&messages, &["error: HORNITO_THREADS=\"many\" is not valid"]);
}

#[test]
fn a_choice_of_pipelines_that_matches_none_fails_the_run() {
    let (code, _, messages) = desk().run(&format!(
        "run --check --check-pipelines nosuch --require-dispatch {APP}"
    ));
    assert_eq!(code, 1);
    assert_has(
        &messages,
        &["nothing was checked: the app ran 1 dispatch", "nosuch"],
    );
}
