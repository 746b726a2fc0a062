//! The exit code of a process that runs without `hornito run`. It must show whether there were
//! findings, and whether a setting was refused.

use std::fs::File;

use crate::harness::system::{self, IMPOSSIBLE_PATH, STDERR};
use crate::harness::{Case, Ending, Gpu, GpuOptions, Kernel, Outcome};

const CHECK: &str = "HORNITO_CHECK";
const NO_DEVICE: &str = "it writes to a file in /dev";
const SUMMARY: &str = "hornito: 1 finding in 1 checked dispatch\n  out-of-bounds at ";

/// Reads past the end of a buffer if `index` is not 0.
fn read_at(gpu: &Gpu, index: u32) -> Outcome {
    Kernel::glsl(1, "void main() { dst[0] = src[src[0]] + 7; }")?.check(gpu, &[index], [7])
}

fn clean(gpu: &Gpu) -> Outcome {
    read_at(gpu, 0)
}

pub(super) fn faulty(gpu: &Gpu) -> Outcome {
    read_at(gpu, 100)
}

/// The C library holds back output to a pipe until the last exit handler has run.
unsafe fn exit_with_buffered_output(gpu: &Gpu) -> Outcome {
    extern "C" fn farewell() {
        // SAFETY: the format has no conversions.
        unsafe { libc::printf(c" and from a handler".as_ptr()) };
    }
    libc::atexit(farewell);
    faulty(gpu)?;
    libc::printf(c"from the app".as_ptr());
    libc::exit(0)
}

unsafe fn own_failure(gpu: &Gpu) -> Outcome {
    faulty(gpu)?;
    libc::exit(7)
}

/// Ends as Python's `os._exit` does, with no exit handler run.
unsafe fn immediate_exit<const INDEX: u32, const STATUS: i32>(gpu: &Gpu) -> Outcome {
    read_at(gpu, INDEX)?;
    libc::_exit(STATUS)
}

#[cfg(unix)]
unsafe fn quick_exit(gpu: &Gpu) -> Outcome {
    unsafe extern "C" {
        fn quick_exit(status: i32) -> !;
    }
    faulty(gpu)?;
    quick_exit(0)
}

#[cfg(unix)]
unsafe fn forked_child_is_not_to_blame(gpu: &Gpu) -> Outcome {
    faulty(gpu)?;
    for is_immediate in [false, true] {
        let child = libc::fork();
        if child == 0 {
            if is_immediate {
                libc::_exit(0)
            } else {
                libc::exit(0)
            }
        }
        let mut status = -1;
        crate::harness::ensure_eq!(libc::waitpid(child, &mut status, 0), child);
        crate::harness::ensure_eq!(status, 0);
    }
    Ok(())
}

/// Does as a test runner does, which hides what a passing test has written.
unsafe fn hidden_stderr(gpu: &Gpu) -> Outcome {
    let own = libc::dup(STDERR);
    let sink = system::into_descriptor(File::options().write(true).open(system::NULL_DEVICE)?);
    libc::dup2(sink, STDERR);
    let outcome = gpu.with_options(&GpuOptions::default(), faulty);
    libc::dup2(own, STDERR);
    outcome
}

pub fn cases() -> Vec<Case> {
    let checked = |name: &str, body: unsafe fn(&Gpu) -> Outcome| {
        Case::raw(format!("verdict.{name}"), body)
            .invalid_usage()
            .with_setting(CHECK, "1")
    };
    let passed = |code, stderr| Ending {
        code,
        stdout: "1 passed",
        stderr,
    };
    let ended = |code, stderr| Ending {
        code,
        stdout: "",
        stderr,
    };
    // The runner cannot make its first instance.
    let refused = |name: &str, variable, value, stderr| {
        let case =
            Case::new(format!("verdict.refused.{name}"), clean).with_setting(variable, value);
        case.with_ending(ended(2, stderr))
    };
    vec![
        checked("clean", clean).with_ending(passed(0, "0 findings in 1 checked dispatch")),
        checked("finding", faulty).with_ending(passed(1, SUMMARY)),
        checked("hidden_stderr", hidden_stderr).with_ending(passed(1, SUMMARY)),
        checked("hidden_finding", hidden_stderr).with_ending(passed(1, "hornito: out-of-bounds: ")),
        checked("immediate_exit.finding", immediate_exit::<100, 0>)
            .with_ending(ended(1, "exiting with 1")),
        checked("immediate_exit.clean", immediate_exit::<0, 0>).with_ending(ended(0, "")),
        checked("immediate_exit.own_failure", immediate_exit::<100, 7>)
            .with_ending(ended(7, "out-of-bounds")),
        #[cfg(unix)]
        checked("immediate_exit.quick", quick_exit).with_ending(ended(1, "exiting with 1")),
        #[cfg(unix)]
        checked("fork", forked_child_is_not_to_blame).with_ending(passed(1, SUMMARY)),
        checked("own_failure", own_failure).with_ending(ended(7, SUMMARY)),
        checked("buffered_output", exit_with_buffered_output).with_ending(Ending {
            code: 1,
            stdout: "from the app and from a handler",
            stderr: SUMMARY,
        }),
        checked("no_chosen_pipeline", clean)
            .with_setting("HORNITO_CHECK_PIPELINES", "absent")
            .with_ending(passed(1, "nothing was checked")),
        checked("report.implies_checks", faulty)
            .with_setting(CHECK, "")
            .with_setting("HORNITO_REPORT", "/dev/stderr")
            .with_ending(passed(0, r#""kind":"out-of-bounds""#))
            .not_on_windows(NO_DEVICE),
        checked("report.full_disk", faulty)
            .with_setting("HORNITO_REPORT", "/dev/full")
            .with_ending(passed(1, "HORNITO_REPORT: cannot write"))
            .not_on_windows(NO_DEVICE),
        checked("report.no_room_for_findings", faulty)
            .with_setting("HORNITO_REPORT", "/dev/stderr")
            .with_setting("HORNITO_MAX_FINDINGS", "0")
            .with_ending(passed(1, "1 over HORNITO_MAX_FINDINGS"))
            .not_on_windows(NO_DEVICE),
        checked("profile_on_a_full_disk", clean)
            .with_setting("HORNITO_PROFILE_DATA", "/dev/full")
            .with_ending(passed(1, "HORNITO_PROFILE_DATA: cannot write"))
            .not_on_windows(NO_DEVICE),
        refused(
            "value",
            "HORNITO_SUBGROUP_SIZE",
            "48",
            "it must be 4, 8, 16, 32, 64 or 128",
        ),
        refused("kind", CHECK, "data-race,out-of-bound", "out-of-bounds"),
        refused(
            "near_miss",
            "HORNITO_CHECKS",
            "all",
            "did you mean HORNITO_CHECK?",
        ),
        refused(
            "report",
            "HORNITO_REPORT",
            "/",
            "HORNITO_REPORT: cannot open",
        ),
        refused(
            "absent_suppressions",
            "HORNITO_SUPPRESS",
            IMPOSSIBLE_PATH,
            "HORNITO_SUPPRESS: cannot use",
        ),
        refused(
            "bad_suppressions",
            "HORNITO_SUPPRESS",
            concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"),
            "line 1",
        ),
        refused(
            "captures",
            "HORNITO_CAPTURE",
            IMPOSSIBLE_PATH,
            "HORNITO_CAPTURE: cannot use",
        ),
        refused(
            "plugin",
            "HORNITO_PLUGINS",
            "absent.so",
            "HORNITO_PLUGINS: cannot load",
        ),
        refused(
            "profile",
            "HORNITO_PROFILE_DATA",
            "/",
            "HORNITO_PROFILE_DATA: cannot open",
        ),
        refused(
            "session",
            "HORNITO_SESSION",
            IMPOSSIBLE_PATH,
            "leads to no `hornito run`",
        ),
    ]
}
