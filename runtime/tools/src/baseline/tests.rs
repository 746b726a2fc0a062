use hornito_base::options::Kind;
use hornito_checker::finding::Site;

use super::*;

const ROOT: &str = "/home/project";

/// A finding of module `12345678`, on `line` of `file`.
fn at(file: &str, line: u32, text: &str) -> Finding {
    let site = Site {
        location: Some((file.into(), line)),
        text: Some(text.into()),
        ..Site::default()
    };
    Finding {
        module: Some("12345678".into()),
        ..Finding::new(Kind::OutOfBounds, "index 9 of 8".into(), vec![site])
    }
}

fn terms(baseline: Baseline, accepts_all: bool) -> Terms {
    Terms {
        baseline,
        root: ROOT.into(),
        accepts_all,
    }
}

/// The terms of a baseline with these findings, after it has been through its file.
fn baseline_of(findings: &[Finding]) -> Terms {
    let updating = terms(Baseline::default(), true);
    let mut sightings = Sightings::default();
    assert!(
        findings
            .iter()
            .all(|it| updating.accept(it, &mut sightings))
    );
    let mut baseline = Baseline::default();
    baseline.add(&sightings);
    terms(
        Baseline::parse(baseline.to_json().as_bytes()).unwrap(),
        false,
    )
}

fn is_like(old: Finding, new: &Finding) -> bool {
    baseline_of(&[old]).accept(new, &mut Sightings::default())
}

#[test]
fn layout_and_line_numbers_make_no_difference() {
    let old = || at("a.comp", 3, "uint x = a[i + 1];");
    assert!(is_like(
        old(),
        &at("a.comp", 90, "uint\t x=a[ i+1 ]; // why")
    ));
    assert!(!is_like(old(), &at("a.comp", 3, "uint x = a[i + 2];")));
    assert!(!is_like(old(), &at("a.comp", 3, "uintx = a[i + 1];")));
}

#[test]
fn another_kind_variable_or_file_is_new() {
    let old = || at("a.comp", 3, "x;");
    let mut named = old();
    named.memory.variable = Some("tile".into());
    let race = Finding {
        kind: Kind::DataRace,
        ..old()
    };
    for new in [named, race, at("b.comp", 3, "x;"), at("b/a.comp", 3, "x;")] {
        assert!(!is_like(old(), &new), "{new}");
    }
}

#[test]
fn a_path_is_the_same_however_a_machine_writes_it() {
    for file in ["./src/a.comp", "src\\a.comp", "/home/project/src/a.comp"] {
        assert!(
            is_like(at("src/a.comp", 1, "x;"), &at(file, 1, "x;")),
            "{file}"
        );
    }
    assert!(is_like(
        at("/tmp/1/a.comp", 1, "x;"),
        &at("/tmp/2/a.comp", 1, "x;")
    ));
}

#[test]
fn fingerprints_and_ids_make_no_difference() {
    let unnamed = |module: &str, variable: &str| {
        let mut finding = at(module, 1, "x;");
        finding.module = Some(module.into());
        finding.memory.variable = Some(variable.into());
        finding
    };
    assert!(is_like(
        unnamed("11111111", "%12.a"),
        &unnamed("22222222", "%340.a")
    ));
    assert!(!is_like(
        unnamed("11111111", "%12.a"),
        &unnamed("11111111", "%12.b")
    ));
}

#[test]
fn a_race_is_the_same_whichever_access_came_first() {
    let race = |first: &str, second: &str| {
        let mut finding = at("a.comp", 1, first);
        finding.sites.extend(at("a.comp", 2, second).sites);
        finding
    };
    assert!(is_like(race("x;", "y;"), &race("y;", "x;")));
    assert!(!is_like(race("x;", "y;"), &race("x;", "z;")));
}

#[test]
fn a_copy_of_a_line_is_new_but_the_line_in_another_module_is_not() {
    let terms = baseline_of(&[at("a.comp", 3, "x;")]);
    let variant = Finding {
        module: Some("87654321".into()),
        ..at("a.comp", 5, "x;")
    };
    let mut sightings = Sightings::default();
    let accepted = [at("a.comp", 5, "x;"), variant, at("a.comp", 6, "x;")]
        .map(|finding| terms.accept(&finding, &mut sightings));
    assert_eq!(accepted, [true, true, false]);
    assert_eq!(terms.excess(&sightings, &sightings).len(), 2);
    assert_eq!(terms.accepted(&sightings), 0);
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    for (text, cause) in [
        ("data-race a.comp", "not a baseline"),
        (r#"{"version": 1, "findings": [], "runs": []}"#, "`runs`"),
        (r#"{"version": 2, "defects": []}"#, "has version 2"),
        (
            "{\n<<<<<<< HEAD\n",
            "line 2 has the mark of a merge conflict",
        ),
        (
            r#"{"version": 1, "findings": [{"kind": "race", "sites": [], "count": 1}]}"#,
            "`race` is not a kind",
        ),
    ] {
        let problem = Baseline::parse(text.as_bytes()).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn a_file_reads_the_same_as_windows_saves_it() {
    let baseline = baseline_of(&[at("é.comp", 3, "x;")]).baseline;
    let text = format!("\u{feff}{}", baseline.to_json().replace('\n', "\r\n"));
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Baseline::parse(text.as_bytes()).unwrap(), baseline);
    assert_eq!(Baseline::parse(&wide).unwrap(), baseline);
}
