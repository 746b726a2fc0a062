//! A run that passes has been checked. The app is `hornito script`, as in `run.rs`.

use serde_json::Value;

use crate::run::{desk, shell};
use crate::{assert_has, output, overrun};

const SIZE: &str = "HORNITO_SUBGROUP_SIZE";

#[test]
fn a_run_that_checks_nothing_fails_and_says_why() {
    let desk = desk();
    desk.write("known", "");
    for options in [
        "--check",
        "--sarif log",
        "--report report",
        "--capture saved",
        "--suppress known",
        "--check-pipelines blur",
        "--check timeout --timeout 9",
        "--subgroup-size 8,32",
    ] {
        let (code, _, message) = shell(&desk, options, "true");
        assert_eq!(code, 1, "{options}");
        assert_has(
            &message,
            &[
                "error: ",
                "did not load the driver",
                "tox",
                "--allow-no-dispatch",
            ],
        );
        assert_eq!(
            shell(&desk, &format!("{options} --allow-no-dispatch"), "true").0,
            0,
            "{options}"
        );
    }
    assert_eq!(
        output(desk.command(&["run", "true"]).env("HORNITO_CHECK", "on")).0,
        1
    );
    shell(&desk, "--sarif log", "true");
    let log: Value = desk.read("log").parse().unwrap();
    assert_eq!(
        log["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn a_sweep_fails_if_one_size_dispatches_nothing() {
    let app = "test $HORNITO_SUBGROUP_SIZE = 8 || ./hornito script clean.tcf";
    let (code, _, table) = shell(&desk(), "--subgroup-size 8,32", app);
    assert_eq!(code, 1);
    assert_has(&table, &[" 8  failed", "32  ok"]);
}

#[test]
fn the_variable_for_the_subgroup_size_takes_a_list_as_its_flag_does() {
    let desk = desk();
    let mut command = desk.command(&[
        "run",
        "sh",
        "-c",
        "./hornito script clean.tcf >/dev/null; printenv $0",
        SIZE,
    ]);
    let (code, printed, _) = output(command.env(SIZE, "8, 32"));
    assert_eq!((code, printed.as_str()), (0, "8\n32\n"));
}

#[test]
fn a_run_inside_another_counts_for_both() {
    let desk = desk();
    assert_eq!(
        shell(
            &desk,
            "--check",
            "./hornito run -- ./hornito script clean.tcf"
        )
        .0,
        0
    );
    let app = "./hornito script clean.tcf; ./hornito run -- ./hornito script faulty.tcf \
               2>/dev/null; true";
    let (code, _, summary) = shell(&desk, "--check", app);
    assert_eq!(code, 1);
    assert_has(&summary, &["2 findings in 2 checked dispatches"]);
}

#[test]
fn a_process_cannot_slip_out_of_the_run() {
    let desk = desk();
    for wrapper in [
        "env -u HORNITO_SESSION",
        "env -i",
        "HORNITO_SESSION=/dev/null/absent",
        "HORNITO_SESSION=.",
        "HORNITO_CHECK=none",
        "HORNITO_CHECK=data-race",
    ] {
        let app = format!(
            "./hornito script clean.tcf; {wrapper} ./hornito script faulty.tcf 2>/dev/null; true"
        );
        let (code, _, summary) = shell(&desk, "--check", &app);
        assert_eq!(code, 1, "{wrapper}");
        assert_has(&summary, &["2 findings in 2 checked dispatches"]);
    }
    let (code, _, message) = shell(
        &desk,
        "--check",
        "./hornito script clean.tcf; rm -r \"${HORNITO_SESSION:?}\"",
    );
    assert_eq!(code, 1);
    assert_has(&message, &["results were lost"]);
}

#[test]
fn asking_for_findings_turns_checks_on_or_is_refused() {
    let desk = desk();
    let mut command = desk.command(&[
        "run",
        "--sarif",
        "log",
        "--",
        "./hornito",
        "script",
        "faulty.tcf",
    ]);
    assert_eq!(output(command.env("HORNITO_CHECK", "none")).0, 1);
    assert_has(
        &desk.read("log"),
        &["out-of-bounds", "An access outside an array"],
    );
    for line in [
        "run --check none --sarif log -- echo started",
        "run --check off --report report -- echo started",
        "run --check none --debug -- echo started",
        "run --check timeout --sarif log -- echo started",
        "run --check unchecked -- echo started",
        "script clean.tcf --check none --fail-on-findings",
    ] {
        let (code, printed, message) = desk.run(line);
        assert_eq!((code, printed.as_str()), (1, ""), "{line}");
        assert_has(&message, &["error: "]);
    }
}

#[test]
fn what_the_driver_would_refuse_stops_the_command_first() {
    let desk = desk();
    desk.write("known", "data-race\nout-of-bound a.comp\n");
    for (name, value, cause) in [
        ("HORNITO_CHECKS", "all", "did you mean HORNITO_CHECK?"),
        ("HORNITO_CHECK", "out-of-bound", "out-of-bounds"),
        ("HORNITO_SARIF", "log", "--sarif"),
        ("HORNITO_LOG", "verbose", "such as info or debug"),
        ("HORNITO_SUPPRESS", "known", "line 2, `out-of-bound a.comp`"),
    ] {
        for arguments in [
            &["run", "echo", "started"][..],
            &["script", "clean.tcf"],
            &["debug", "clean.tcf"],
        ] {
            let (code, printed, message) = output(desk.command(arguments).env(name, value));
            assert_eq!((code, printed.as_str()), (1, ""), "{name} {arguments:?}");
            assert_has(&message, &[cause]);
        }
    }
}

#[test]
fn a_script_fails_on_findings_whenever_checks_were_asked_for() {
    let desk = desk();
    assert_eq!(desk.run("script faulty.tcf").0, 0);
    for options in [
        "--check all",
        "--check all --max-findings 0",
        "--sarif log",
        "--report report",
        "--capture saved",
    ] {
        assert_eq!(
            desk.run(&format!("script faulty.tcf {options}")).0,
            1,
            "{options}"
        );
        assert_eq!(
            desk.run(&format!("script clean.tcf {options}")).0,
            0,
            "{options}"
        );
    }
    assert_eq!(
        output(
            desk.command(&["script", "faulty.tcf"])
                .env("HORNITO_CHECK", "TRUE")
        )
        .0,
        1
    );
    assert_eq!(desk.run("script saved/dispatch-1.tcf").0, 1);
    assert_eq!(desk.run("script saved/dispatch-1.tcf --check none").0, 0);
}

#[test]
fn a_module_without_a_file_name_is_called_by_its_fingerprint() {
    let desk = desk();
    let module =
        desk.read("double.spvasm")
            .replacen("OpDecorate", "%file = OpString \"\"\nOpDecorate", 1);
    desk.write(
        "double.spvasm",
        module.replace("%value = OpLoad", "OpLine %file 12 0\n%value = OpLoad"),
    );
    desk.write("faulty.tcf", overrun());
    let (_, _, messages) = desk.run("run --sarif log -- ./hornito script faulty.tcf");
    let log: Value = desk.read("log").parse().unwrap();
    let result = &log["runs"][0]["results"][0];
    let fingerprint = result["properties"]["module"].as_str().unwrap();
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        fingerprint
    );
    assert_has(
        &messages,
        &[
            &format!("--> {fingerprint}:12"),
            &format!("out-of-bounds at {fingerprint}:12"),
            "`label`",
        ],
    );

    desk.write("known", format!("* {}:12", fingerprint.to_uppercase()));
    assert_eq!(desk.run("script faulty.tcf --suppress known").0, 0);
    let transcript = desk.converse(
        &["debug", "faulty.tcf"],
        &format!("break {fingerprint}:12;continue;quit"),
    );
    assert_has(&transcript, &[&format!("at {fingerprint}:12")]);
}
