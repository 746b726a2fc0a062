use hornito_base::options::Kind;

use super::*;

/// `line` has variables as a shell takes them, with semicolons between them.
fn variables(line: &str) -> Environment {
    line.split(';')
        .filter_map(|it| it.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

fn read(line: &str) -> Settings {
    Settings::read(&variables(line))
}

#[test]
fn valid_values_are_stored() {
    assert_eq!(read("HORNITO_SUBGROUP_SIZE=64").subgroup_size, Some(64));
    assert_eq!(read("HORNITO_THREADS=3").threads, 3);
    assert_eq!(
        read("HORNITO_TIMEOUT=0.25").timeout,
        Some(Duration::from_millis(250))
    );
    assert_eq!(
        read("HORNITO_LOG=hornito_codegen=debug").log,
        "hornito_codegen=debug"
    );
}

#[test]
fn values_are_taken_as_people_type_them() {
    for (typed, plain) in [
        ("HORNITO_CHECK=1", "HORNITO_CHECK=all"),
        ("HORNITO_CHECK=True", "HORNITO_CHECK=all"),
        ("HORNITO_CHECK=ON", "HORNITO_CHECK=all"),
        ("HORNITO_CHECK=0", ""),
        (
            "HORNITO_CHECK=Data_Race , uninitialised,",
            "HORNITO_CHECK=data-race,uninitialized",
        ),
        (
            "HORNITO_CHECK_PIPELINES=a , b,",
            "HORNITO_CHECK_PIPELINES=a,b",
        ),
        ("HORNITO_STRICT=yes", "HORNITO_STRICT=1"),
        ("HORNITO_OPTIMIZE=false", "HORNITO_OPTIMIZE=off"),
        ("HORNITO_ENGINE=Native", "HORNITO_ENGINE=native"),
        ("HORNITO_LOG=1", "HORNITO_LOG=INFO"),
    ] {
        assert_eq!(read(typed).validate(), Ok(()));
        assert_eq!(read(typed), read(plain), "{typed}");
    }
    assert!(!environment(&[("HORNITO_CHECK", " ".into())]).contains_key("HORNITO_CHECK"));
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_remedy() {
    for (line, remedy) in [
        ("HORNITO_SUBGROUP_SIZE=48", "4, 8, 16, 32, 64 or 128"),
        ("HORNITO_THREADS=0", "from 1"),
        ("HORNITO_ENGINE=jit", "interpreter"),
        ("HORNITO_CHECK=data-race,out-of-bound", "out-of-bounds"),
        ("HORNITO_CHECK=,", "data-race"),
        ("HORNITO_TIMEOUT=-1", "seconds"),
        ("HORNITO_TIMEOUT=nan", "seconds"),
        ("HORNITO_SEED=x", "whole number"),
        ("HORNITO_STRICT=2", "0 or 1"),
        ("HORNITO_LOG=verbose", "debug"),
        ("HORNITO_LOG=hornito=loud", "debug"),
        ("HORNITO_REPORT=caf\u{fffd}.jsonl", "UTF-8"),
        ("HORNITO_CHECK=timeout", "HORNITO_TIMEOUT"),
        ("HORNITO_CHECK=unchecked", "another kind"),
        (
            "HORNITO_CHECK=none;HORNITO_REPORT=r",
            "HORNITO_REPORT asks for findings",
        ),
        (
            "HORNITO_CHECK=0;HORNITO_CAPTURE=c",
            "HORNITO_CAPTURE asks for findings",
        ),
        ("HORNITO_CAPTURE_DISPATCH=1", "needs a directory"),
        ("HORNITO_CHECKS=all", "mean HORNITO_CHECK?"),
        ("hornito_check=all", "mean HORNITO_CHECK?"),
        ("HORNITO_CHEKC=all", "mean HORNITO_CHECK?"),
        ("HORNTIO_CHECK=all", "mean HORNITO_CHECK?"),
        ("HORNITO_ENABLE_CHECKS=1", "mean HORNITO_CHECK?"),
        ("HORNITO_SUPPRESSIONS=s", "mean HORNITO_SUPPRESS?"),
        ("HORNITO_REPORT_FILE=r", "mean HORNITO_REPORT?"),
        ("HORNITO_NUM_THREADS=1", "mean HORNITO_THREADS?"),
        ("HORNITO_SUBGROUP=8", "mean HORNITO_SUBGROUP_SIZE?"),
        ("HORNITO_SARIF=s", "--sarif"),
    ] {
        let problem = read(line).validate().expect_err(line);
        assert!(
            problem.contains(line.split('=').next().unwrap()) && problem.contains(remedy),
            "{problem}"
        );
    }
}

#[test]
fn a_users_own_variables_are_left_alone() {
    for name in [
        "VERSION", "REPO", "LIB", "BIN", "DIR", "HOME", "ICD", "CHECKOUT", "LOG_DIR", "MANIFEST",
        "DEBUG",
    ] {
        assert_eq!(
            read(&format!("HORNITO_{name}=x;HORNITO=x;HOME=x")).validate(),
            Ok(())
        );
    }
    assert_eq!(
        read("HORNITO_REPORT_DIR=a;HORNITO_REPORT=a/b").validate(),
        Ok(())
    );
}

#[test]
fn checks_are_chosen_by_name() {
    let chosen = read("HORNITO_CHECK=data-race, timeout").checks;
    assert!(
        chosen.has(Kind::DataRace) && chosen.has(Kind::Unchecked) && !chosen.has(Kind::OutOfBounds)
    );
    let timeouts = read("HORNITO_CHECK=timeout;HORNITO_TIMEOUT=1;HORNITO_REPORT=r");
    assert!(timeouts.validate().is_ok() && timeouts.asks_for_checks && !timeouts.checks.any());
}

#[test]
fn settings_that_need_checks_turn_them_on() {
    for name in ["REPORT", "CAPTURE", "SUPPRESS", "CHECK_PIPELINES"] {
        assert_eq!(
            read(&format!("HORNITO_{name}=x")).checks,
            Checks::all(),
            "{name}"
        );
    }
    for line in [
        "HORNITO_CAPTURE=x;HORNITO_CAPTURE_DISPATCH=1",
        "HORNITO_SUPPRESS=x;HORNITO_CHECK=none",
    ] {
        assert!(
            read(line).validate().is_ok() && !read(line).asks_for_checks,
            "{line}"
        );
    }
}

#[test]
fn a_process_keeps_the_checks_of_its_run_and_may_add_to_them() {
    let run = Run {
        directory: PathBuf::new(),
        variables: variables("HORNITO_CHECK=data-race;HORNITO_SEED=1"),
    };
    for (own, expected) in [
        ("", "HORNITO_CHECK=data-race;HORNITO_SEED=1"),
        (
            "HORNITO_CHECK=none;HORNITO_CHECK_PIPELINES=x",
            "HORNITO_CHECK=data-race;HORNITO_SEED=1",
        ),
        (
            "HORNITO_CHECK=descriptor;HORNITO_SEED=2",
            "HORNITO_CHECK=descriptor,data-race;HORNITO_SEED=2",
        ),
    ] {
        let mut environment = variables(own);
        run.impose_on(&mut environment);
        assert_eq!(Settings::read(&environment), read(expected), "{own}");
    }
}

#[test]
fn a_seed_means_one_thread_unless_more_are_asked_for() {
    assert_eq!(read("HORNITO_SEED=7").threads, 1);
    assert_eq!(read("HORNITO_SEED=7;HORNITO_THREADS=3").threads, 3);
}
