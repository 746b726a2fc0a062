"""The commands that `docs/test-runners.md` gives for cargo nextest and CTest, typed as they stand.

Each test of the projects runs a script, and ignores how that went.
"""

import os
import re
import shutil
import subprocess

import pytest

CARGO = """
[package]
name = "project"
edition = "2021"
[lib]
path = "lib.rs"
"""
RUST = """
#[cfg(test)]
fn run(script: &str) {
    std::process::Command::new("hornito").args(["script", script]).status().unwrap();
}
#[test] fn clean() { run("clean.tcf") }
#[test] fn faulty() { run("faulty.tcf") }
#[test] fn faulty_again() { run("faulty.tcf") }
#[test] fn no_gpu() {}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.29)
project(project C)
enable_testing()
add_executable(run run.c)
add_test(NAME clean COMMAND run "hornito script ../clean.tcf")
add_test(NAME faulty COMMAND run "hornito script ../faulty.tcf")
add_test(NAME faulty_again COMMAND run "hornito script ../faulty.tcf")
add_test(NAME no_gpu COMMAND run true)
"""
C = "#include <stdlib.h>\nint main(int count, char **words) { return system(words[1]) == -1; }\n"


@pytest.fixture
def follow(root, hornito, tmp_path):
    """Runs the recipe under a heading, in a project with these files."""

    def follow(heading, files):
        shutil.copy(root / "cli/tests/scripts/double.spvasm", tmp_path)
        script = (root / "cli/tests/scripts/double.tcf").read_text()
        scripts = {"clean.tcf": script, "faulty.tcf": script.replace("DISPATCH 1", "DISPATCH 2")}
        for name, text in (files | scripts).items():
            (tmp_path / name).write_text(text)
        page = (root / "docs/test-runners.md").read_text()
        recipe = re.search(rf"## {heading}\n.*?```sh\n(.*?)```", page, re.S)[1]
        variables = {
            "PATH": f"{hornito.parent}:{os.environ['PATH']}",
            "CARGO_TARGET_DIR": "target",
            "CARGO_TERM_COLOR": "never",
        }
        done = subprocess.run(
            ["sh", "-ec", f"exec 2>&1; {recipe}"],
            cwd=tmp_path,
            env=os.environ | variables,
            text=True,
            stdout=subprocess.PIPE,
        )
        print(done.stdout)
        assert done.returncode != 0
        assert done.stdout.count("hornito: 2 findings in 3 checked dispatches") == 1
        return done.stdout

    return follow


@pytest.mark.skipif(not shutil.which("cargo-nextest"), reason="cargo-nextest is not installed")
def test_nextest_fails_the_tests_that_have_a_finding(follow):
    output = follow("cargo nextest", {"Cargo.toml": CARGO, "lib.rs": RUST})
    assert set(re.findall(r"FAIL .* project (\w+)", output)) == {"faulty", "faulty_again"}
    assert "2 passed, 2 failed" in output


def test_ctest_fails_the_tests_that_have_a_finding(follow):
    output = follow("CTest", {"CMakeLists.txt": CMAKE, "run.c": C})
    assert set(re.findall(r"- (\w+) \(Failed\)", output)) == {"faulty", "faulty_again"}
    assert "2 tests failed out of 4" in output
