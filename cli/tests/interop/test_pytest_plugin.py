"""The pytest plugin, on a wgpu suite that knows nothing of Hornito."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

RACE = [
    "--> reverse.wgsl:8",
    "numbers[i] = tile[63 - i];",
    "--> reverse.wgsl:7",
    "tile[i] = numbers[i];",
]

WAYS_TO_HAVE_IT = """
import subprocess, sys, unittest
import pytest
from conftest import submit

@pytest.fixture
def before(run):
    run("reverse.wgsl", range(64))

@pytest.fixture
def after(run):
    yield
    run("reverse.wgsl", range(64))

def test_again(run): run("reverse.wgsl", range(64))
def test_never_waits(): submit("reverse.wgsl", range(64))
def test_innocent_neighbour(run): run("double.wgsl", range(64))
def test_in_setup(before): pass
def test_in_teardown(after): pass

def test_also_wrong(run):
    assert run("reverse.wgsl", range(64)) == "its own failure"

@pytest.mark.xfail
def test_expected_to_fail(run):
    assert not run("reverse.wgsl", range(64))

def test_then_skipped(run):
    run("reverse.wgsl", range(64))
    pytest.skip()

def test_in_a_child():
    debug = "import wgpu.backends.wgpu_native.extras as e; e.set_instance_extras(flags=['Debug'])"
    work = "import conftest as c; c.DEVICE.queue.read_buffer(c.submit('reverse.wgsl', range(64)))"
    subprocess.run([sys.executable, "-c", f"{debug}; {work}"], capture_output=True, check=True)

class Case(unittest.TestCase):
    def test_of_unittest(self): submit("reverse.wgsl", range(64))
"""


@dataclass
class Run:
    code: int
    output: str
    #: The report of each test that did not pass.
    failures: dict
    tests: int


@dataclass
class Project:
    path: Path
    site: Path

    def start(self, *words):
        results = self.path / "results.xml"
        results.unlink(missing_ok=True)
        variables = {"PYTHONPATH": str(self.site), "PYTEST_ADDOPTS": "--junitxml=results.xml"}
        done = subprocess.run(
            words,
            cwd=self.path,
            env=os.environ | variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        print(done.stdout)
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
        failures = {
            case.get("name"): report.text
            for case in cases
            for report in case
            if report.tag in ("failure", "error")
        }
        return Run(done.returncode, done.stdout, failures, len(cases))

    def pytest(self, line):
        return self.start("pytest", *line.split())


@pytest.fixture
def project(site, tmp_path):
    path = tmp_path / "a pröject"
    shutil.copytree(Path(__file__).with_name("wgpu_suite"), path)
    return Project(path, site)


def test_the_one_defective_test_fails_with_both_lines(project):
    run = project.pytest("--hornito --hornito-check")
    assert (run.code, run.tests, list(run.failures)) == (1, 4, ["test_defective"])
    assert all(part in run.failures["test_defective"] for part in RACE)
    assert "1 finding in 3 checked dispatches" in run.output
    assert "Captured stderr" not in run.output


def test_without_checks_it_only_selects_the_driver(project):
    run = project.pytest("--hornito")
    assert (run.code, run.tests, run.failures) == (0, 4, {})


@pytest.mark.parametrize("options", ["--hornito-max-findings=0", "-n 2"])
def test_a_finding_fails_every_test_that_has_it_and_no_other(project, options):
    (project.path / "test_ways.py").write_text(WAYS_TO_HAVE_IT)
    run = project.pytest(f"--hornito-check {options}")
    guilty = set(re.findall(r"def (test_\w+)", WAYS_TO_HAVE_IT)) - {"test_innocent_neighbour"}
    assert set(run.failures) == guilty | {"test_defective"}
    for name, report in run.failures.items():
        assert all(part in report for part in RACE), name
    assert "its own failure" in run.failures["test_also_wrong"]


def test_a_finding_outside_any_test_fails_the_run(project):
    work = "from conftest import *\nDEVICE.queue.read_buffer(submit('reverse.wgsl', range(64)))\n"
    (project.path / "test_import.py").write_text(work + "def test_nothing(): pass\n")
    run = project.pytest("--hornito-check test_import.py")
    assert (run.code, run.tests, run.failures) == (1, 1, {})
    assert "data-race at reverse.wgsl:8" in run.output


def test_a_run_that_checks_nothing_fails_but_a_listing_does_not(project):
    (project.path / "pytest.ini").write_text("[pytest]\naddopts = --hornito-sarif=log.json\n")
    run = project.pytest("-k test_device")
    assert (run.code, run.failures) == (1, {})
    assert "nothing was checked" in run.output
    (project.path / "log.json").write_text("{}")
    assert project.pytest("--collect-only").code == 0
    assert (project.path / "log.json").read_text() == "{}"


def test_a_baseline_lets_old_findings_pass_after_an_edit(project):
    assert project.pytest("--hornito-baseline=known.json --hornito-update-baseline").code == 0
    assert len(json.loads((project.path / "known.json").read_text())["findings"]) == 1
    shader = project.path / "reverse.wgsl"
    shader.write_text("// A comment.\n\n" + shader.read_text())
    shader = project.path / "double.wgsl"
    shader.write_text(shader.read_text().replace("*= 2", "*= 2; numbers[i + 64] += 0"))
    run = project.pytest("--hornito-baseline=known.json")
    assert set(run.failures) == {"test_before", "test_after"}
    assert "1 in the baseline" in run.output


def test_a_sweep_runs_the_suite_at_each_size(project):
    note = "import os\ndef test_size(): print('size', os.environ['HORNITO_SUBGROUP_SIZE'])\n"
    (project.path / "test_size.py").write_text(note)
    run = project.pytest("--hornito-subgroup-size 8,64 -s")
    assert (run.code, re.findall(r"\bsize (\d+)\n\.", run.output)) == (0, ["8", "64"])


def test_pytest_main_gives_the_code_and_its_caller_runs_once(project):
    call = "import pytest; print('caller'); print('code', pytest.main(['--hornito-check']))"
    run = project.start(sys.executable, "-c", call)
    assert (run.code, list(run.failures)) == (0, ["test_defective"])
    assert (run.output.count("caller\n"), run.output.count("code 1\n")) == (1, 1)


def test_under_the_command_it_needs_no_option(project, hornito):
    run = project.start(hornito, "run", "--check", "--", sys.executable, "-m", "pytest")
    assert (run.code, list(run.failures)) == (1, ["test_defective"])


def test_a_wrong_value_is_refused_before_any_test(project):
    run = project.pytest("--hornito-check=races")
    assert (run.code, run.tests) == (2, 0)
    assert "data-race" in run.output


def test_every_flag_of_the_command_is_an_option(project, hornito):
    def flags(text, prefix):
        """Each flag, and whether its value is absent, required or optional."""
        found = re.findall(rf"^ {{2,6}}--{prefix}([a-z-]+)(?:[ =](\[?)<?([A-Z]+)\b)?", text, re.M)
        return {name: (bool(value), bool(bracket)) for name, bracket, value in found}

    (project.path / "conftest.py").unlink()
    of_command = flags(project.start(hornito, "run", "-h").output, "")
    assert "check" in of_command
    assert flags(project.pytest("--help").output, "hornito-") == of_command
