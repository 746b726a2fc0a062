//! Plugins, in scripts.

use std::path::Path;
use std::process::Command;

use crate::{Desk, assert_has, assert_in_order, fixture, output};

impl Desk {
    /// Makes `plugin.so`.
    pub fn build_plugin(&self, source: &Path, flags: &[&str]) {
        let mut compiler = Command::new("cc");
        compiler.args([
            "-shared",
            "-fPIC",
            "-I",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../runtime/include"),
        ]);
        let (code, _, log) = output(
            compiler
                .args(flags)
                .arg(source)
                .arg("-o")
                .arg(self.path("plugin.so")),
        );
        assert_eq!(code, 0, "{log}");
    }
}

/// Runs two workgroups, and gives the standard output and error.
fn watch(plugin: &Path, flags: &[&str], source: &str, settings: &str) -> (String, String) {
    let desk = Desk::new();
    desk.build_plugin(plugin, flags);
    desk.compile(
        "test",
        &format!(
            "#version 450\nlayout(binding = 3) buffer B {{ uint words[]; }};\n#line 1\n{source}"
        ),
    );
    let script = "MODULE test.spv ENTRY main BUFFER words 4096 SERIES UINT32 10 1 DESCRIPTOR_SET 0 \
                  3 0 words";
    desk.write(
        "test.tcf",
        format!("{script} PIPELINE watched DISPATCH 2 1 1"),
    );
    let (code, journal, messages) =
        desk.run(format!("script test.tcf --plugins plugin.so {settings}").trim());
    assert_eq!(code, 0, "{messages}");
    (journal, messages)
}

const SOURCE: &str = "layout(local_size_x = 6) in; shared uint tile[6];
    uint triple(uint x) { return 3 * x; }
    void main() { uint lid = gl_LocalInvocationIndex;
        tile[lid] = triple(words[lid]);
        barrier();
        if (lid < 4) return;
        atomicAdd(words[9], tile[0]);
    }";

#[test]
fn a_plugin_hears_every_event_in_order() {
    let expected = [
        "begin 0 'watched' main 2x6/32\nworkgroup 0\nstart w0 i0+6\n",
        "store line 0 space 5",
        "load line 4 space 1 binding 3: 4 at 20 is 15 was 0\nresult 10 11 12 13 14 15\n",
        "run w0 i0+6 op 132 test.comp:2 triple from 4\nresult 30 33 36 39 42 45\n",
        "store line 4 space 4 binding 0: 4 at 20 is 45",
        "barrier w0 i0+6 scope 2",
        "return w0 i0+4",
        "run w0 i4+2 op 234",
        "atomic line 7 space 1 binding 3: 4 at 36 is 79 was 49",
        "return w0 i4+2\nworkgroup 0 done\nworkgroup 1\n",
        "workgroup 1 done\nend 0\nfinish context\n",
    ];
    assert_in_order(
        &watch(&fixture("journal.c"), &[], SOURCE, "--threads 4").0,
        &expected,
    );
}

#[test]
fn a_shuffled_workgroup_still_begins_and_ends_once() {
    let (journal, _) = watch(
        &fixture("journal.c"),
        &[],
        SOURCE,
        "--seed 1 --subgroup-size 4",
    );
    let count = |start: &str| {
        journal
            .lines()
            .filter(|line| line.starts_with(start))
            .count()
    };
    assert_eq!(
        [count("workgroup"), count("start"), count("barrier")],
        [4, 4, 4],
        "{journal}"
    );
}

#[test]
fn a_plugin_may_watch_commands_alone() {
    let (journal, _) = watch(&fixture("journal.c"), &["-DCOMMANDS_ONLY"], SOURCE, "");
    assert_eq!(
        journal,
        "begin 0 'watched' main 2x6/32\nend 0\nfinish context\n"
    );
}

#[test]
fn the_example_finds_bank_conflicts() {
    let source = "layout(local_size_x = 64) in; shared uint tile[64][32], padded[64][33];
        void main() { uint lid = gl_LocalInvocationIndex;
            tile[lid][0] = lid;
            padded[lid][0] = lid;
        }";
    let example =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/examples/bank_conflicts.c");
    let (_, messages) = watch(&example, &["-Wall", "-Wextra", "-Werror"], source, "");
    assert_eq!(
        messages,
        "bank conflicts at test.comp:3: 4 accesses take 128 turns\n"
    );
}

#[test]
fn a_plugin_that_cannot_be_used_is_named_with_the_reason() {
    let desk = Desk::new();
    desk.write("test.tcf", include_str!("../scripts/double.tcf"));
    for (plugin, flag, cause) in [
        ("./absent.so", "-w", "No such file"),
        ("absent.so", "-w", "cannot load absent.so"),
        ("double.spvasm", "-w", "cannot load"),
        (
            "plugin.so",
            "-Dhornito_plugin_version=other",
            "does not export `hornito_plugin_version`",
        ),
        (
            "plugin.so",
            "-DNO_INIT",
            "does not export `hornito_plugin_init`",
        ),
        ("plugin.so", "-DVERSION=99", "built for version 99"),
        ("plugin.so", "-DSTATUS=5", "returned 5"),
    ] {
        desk.build_plugin(&fixture("journal.c"), &[flag]);
        let (code, dump, message) = desk.run(&format!("script test.tcf --plugins {plugin}"));
        assert_eq!((code, dump.as_str()), (1, ""), "{message}");
        assert_has(&message, &[plugin.trim_start_matches("./"), cause]);
    }
}
