//! `--coverage`. The expected lines and branches were worked out from the shaders' text.

mod files;
mod sources;

use std::collections::BTreeMap;

use crate::{Desk, assert_has};

const BRANCHES: &str = include_str!("../../scripts/branches.comp");

/// One record of an LCOV file.
#[derive(Debug, Default, PartialEq)]
struct Record {
    path: String,
    hit: Vec<u32>,
    missed: Vec<u32>,
    /// For each line, the counts of its branches' ways, run together.
    ways: BTreeMap<u32, String>,
    /// `LINE,NAME` and `COUNT,NAME`.
    functions: Vec<String>,
}

impl Record {
    fn ways(&self) -> Vec<(u32, &str)> {
        Vec::from_iter(self.ways.iter().map(|(&line, ways)| (line, ways.as_str())))
    }
}

fn records(desk: &Desk, name: &str) -> Vec<Record> {
    let text = desk.read(name);
    let parse = |text: &str| {
        let mut record = Record::default();
        for (tag, rest) in text.lines().filter_map(|line| line.split_once(':')) {
            let fields = Vec::from_iter(rest.split(','));
            let line = || fields[0].parse().unwrap();
            match tag {
                "SF" => record.path = rest.into(),
                "DA" if fields[1] == "0" => record.missed.push(line()),
                "DA" => record.hit.push(line()),
                "BRDA" => record.ways.entry(line()).or_default().push_str(fields[3]),
                "FN" | "FNDA" => record.functions.push(rest.into()),
                _ => {}
            }
        }
        record
    };
    text.split_terminator("end_of_record\n")
        .map(parse)
        .collect()
}

/// The only record of `lcov.info`.
#[track_caller]
fn record(desk: &Desk) -> Record {
    let [record] = records(desk, "lcov.info").try_into().unwrap();
    record
}

/// A script that dispatches `MODULE.spv`, with these commands before that.
fn script(module: &str, commands: &str) -> String {
    format!(
        "MODULE {module}.spv ENTRY main BUFFER cells 4808 FILL UINT32 0 DESCRIPTOR_SET 0 0 0 cells
        {commands} DISPATCH 100 1 1\n"
    )
}

/// A desk with `plain.tcf` and `triples.tcf`, which run `branches.comp` with each specialisation.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.compile("branches", BRANCHES);
    desk.write("plain.tcf", script("branches", ""));
    desk.write("triples.tcf", script("branches", "SPECIALIZE 0 BOOL 1"));
    desk
}

/// Runs a script into `lcov.info`, and gives the messages.
#[track_caller]
fn cover(desk: &Desk, arguments: &str) -> String {
    let (code, _, messages) = desk.run(&format!("script {arguments} --coverage lcov.info"));
    assert_eq!(code, 0, "{messages}");
    messages
}

const MISSED_BY_PLAIN: [u32; 8] = [6, 7, 12, 20, 23, 25, 38, 39];
/// The walk's body runs in neither script.
const WALK: u32 = 42;

#[test]
fn lines_branches_and_functions_are_the_same_however_the_shader_is_run() {
    let desk = desk();
    desk.build_plugin(&crate::fixture("journal.c"), &[]);
    let expected_ways = [
        (11, "01"),
        (19, "01"),
        (21, "11"),
        (22, "01"),
        (24, "01"),
        (28, "10"),
        (30, "11"),
        (32, "101"),
        (41, "01"),
    ];
    for flags in [
        "--check none --engine interpreter",
        "--check none --engine native",
        "--check none --engine native --vectors avx2 --subgroup-size 8",
        "--check none --engine native --optimize off",
        "--check none --engine interpreter --optimize off --vectors portable",
        "--check none --threads 3",
        "--check none --seed 5",
        "--check all",
        "--check all --engine native",
        "--profile trace.json --engine native",
        "--check none --plugins plugin.so",
    ] {
        let messages = cover(&desk, &format!("plain.tcf {flags}"));
        let record = record(&desk);
        let hit = [
            10, 11, 13, 16, 17, 18, 19, 21, 22, 24, 28, 29, 30, 31, 32, 35, 36, 41, 43,
        ];
        assert_eq!(record.hit, hit, "{flags}");
        assert_eq!(
            record.missed,
            [&MISSED_BY_PLAIN[..], &[WALK]].concat(),
            "{flags}"
        );
        assert_eq!(record.ways(), expected_ways, "{flags}");
        let functions = [
            "6,triple", "10,halve", "16,main", "0,triple", "1,halve", "1,main",
        ];
        assert_eq!(record.functions, functions, "{flags}");
        let summary = "coverage: 19 of 28 lines (67%), 12 of 19 branches (63%) and \
                       2 of 3 functions (66%) in 1 file, written to lcov.info";
        assert_has(&messages, &[summary]);
    }
}

#[test]
fn what_a_later_dispatch_reaches_in_machine_code_is_added() {
    let desk = desk();
    // The first dispatches make the shader hot. Only the last has data that starts the walk.
    let hot = "LOOP 40 DISPATCH 100 1 1 ENDLOOP
        BUFFER other 4808 SERIES UINT32 0 1 DESCRIPTOR_SET 0 0 0 other";
    desk.write("late.tcf", script("branches", hot));
    for engine in ["auto", "native", "interpreter"] {
        cover(
            &desk,
            &format!("late.tcf --check none --threads 1 --engine {engine}"),
        );
        let record = record(&desk);
        assert_eq!(record.missed, MISSED_BY_PLAIN, "{engine}");
        assert_eq!(record.ways[&41], "11", "{engine}");
    }
}

#[test]
fn specialisations_and_modules_of_one_source_are_merged() {
    let desk = desk();
    std::fs::rename(desk.path("branches.spv"), desk.path("first.spv")).unwrap();
    let mut compiler = std::process::Command::new("glslangValidator");
    compiler.args(["-gVS", "-V", "branches.comp", "-o", "second.spv"]);
    assert_eq!(crate::output(compiler.current_dir(desk.path(""))).0, 0);
    let second = "MODULE second.spv ENTRY main SPECIALIZE 0 BOOL 1 DISPATCH 100 1 1";
    desk.write("both.tcf", script("first", "") + second);
    cover(&desk, "both.tcf");
    let record = record(&desk);
    assert_eq!(record.missed, [12, 20, 23, 38, 39, WALK]);
    assert_eq!(record.ways[&24], "11");
    assert_eq!(record.functions.len(), 2 * 3, "{record:?}");
}

#[test]
fn a_pipeline_that_is_never_dispatched_has_every_line_at_zero() {
    let desk = desk();
    desk.write("idle.tcf", "MODULE branches.spv ENTRY main");
    let (code, _, messages) = desk.run("script idle.tcf --coverage lcov.info");
    assert_eq!(code, 1);
    assert_has(&messages, &["0 of 28 lines", "error: nothing was covered"]);
    let record = record(&desk);
    assert_eq!((record.hit.len(), record.missed.len()), (0, 28));
    assert_eq!(record.ways[&32], "---");
}

#[test]
fn what_follows_a_call_that_never_returns_has_not_run() {
    let desk = Desk::new();
    let source = "#version 450
        layout(binding = 0) buffer Cells { uint cells[]; };
        void spin() {
            while (cells[0] == 0)
                cells[1]++;
        }
        void main() {
            spin();
            cells[2] = 1;
        }";
    desk.compile("spin", source);
    desk.write("spin.tcf", script("spin", ""));
    for engine in ["native", "interpreter"] {
        let flags = format!("--check none --timeout 0.05 --engine {engine} --coverage lcov.info");
        assert_eq!(desk.run(&format!("script spin.tcf {flags}")).0, 1);
        let record = record(&desk);
        assert_eq!(record.missed, [9], "{engine}");
        assert_eq!(record.ways(), [(4, "10")], "{engine}");
    }
}

#[test]
fn a_function_that_a_matrix_calls_back_has_run() {
    let desk = crate::matrices::desk();
    desk.write("decode.tcf", crate::matrices::SCRIPT);
    cover(&desk, "decode.tcf");
    let record = record(&desk);
    assert!(record.missed.is_empty(), "{record:?}");
    assert_eq!(record.functions[2..], ["1,main", "1,%decode"]);
}

#[test]
fn an_empty_entry_point_has_run() {
    let desk = Desk::new();
    desk.compile("empty", "#version 450\n\nvoid main() {}\n");
    desk.write("empty.tcf", "MODULE empty.spv ENTRY main DISPATCH 1 1 1");
    cover(&desk, "empty.tcf");
    assert_eq!(record(&desk).functions, ["3,main", "1,main"]);
}

#[test]
fn probes_change_no_finding() {
    let desk = Desk::new();
    // An undefined condition that only chooses a value which is never used is no defect.
    let source = "#version 450
        layout(local_size_x = 4) in; layout(binding = 0) buffer Cells { uint cells[]; };
        void main() {
            uint undefined, chosen = 1, id = gl_GlobalInvocationID.x;
            if (undefined > 3) { if (id > 1) chosen = 2; }
            if (id > 5000) cells[id] = chosen;
        }";
    desk.compile("choice", source);
    desk.write("choice.tcf", script("choice", ""));
    assert_eq!(desk.run("script choice.tcf --check all").0, 0);
    cover(&desk, "choice.tcf --check all");

    desk.write("overrun.tcf", crate::overrun());
    let (code, _, plain) = desk.run("script overrun.tcf --check all");
    let (covered_code, _, covered) =
        desk.run("script overrun.tcf --check all --coverage lcov.info");
    assert_eq!((code, covered_code), (1, 1));
    assert!(covered.starts_with(&plain), "{covered}");
}
