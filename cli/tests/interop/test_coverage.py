"""Coverage of a wgpu app, as lcov reads it."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

APP = Path(__file__).with_name("coverage_app") / "app.py"
TEXT = APP.with_name("ways.wgsl").read_text()


def lcov(*arguments):
    """Runs one of lcov's programs, which must have nothing to warn of."""
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def merged_by_lcov(tracefile):
    """For the text of each source: the lines that did not run, and the branches not taken."""
    merged = tracefile.with_name("merged.info")
    lcov("lcov", "--rc", "lcov_branch_coverage=1", "-a", tracefile, "-o", merged)
    return {
        Path(re.search(r"^SF:(.*)", record, re.M)[1]).read_text(): (
            [int(line) for line in re.findall(r"^DA:(\d+),0", record, re.M)],
            re.findall(r"^BRDA:(\d+,\d+,\d+),[0-]", record, re.M),
        )
        for record in merged.read_text().split("end_of_record")[:-1]
    }


def test_genhtml_renders_the_coverage_of_a_run(hornito, tmp_path):
    tracefile = tmp_path / "a b é.info"
    command = [hornito, "run", "--coverage", tracefile, "--", sys.executable, APP, "1", "forked"]
    subprocess.run(command, check=True)

    files = merged_by_lcov(tracefile)
    assert files.pop(TEXT) == (
        [1, 2, 15, 16, 17, 18],
        ["13,0,1", "15,0,0", "15,0,1", "17,0,0", "17,0,1"],
    )
    [(never_run, _)] = files.values()
    assert never_run == [1, 2, 8, 10, 11, 13, 14, 15, 16, 17, 18, 20]

    summary = lcov("genhtml", "--branch-coverage", "-o", tmp_path / "html", tracefile)
    assert "(6 of 24 lines)" in summary
    assert "(1 of 4 functions)" in summary
    assert "(3 of 16 branches)" in summary
    pages = [page.read_text() for page in (tmp_path / "html").rglob("ways-*.wgsl.gcov.html")]
    assert sum(bool(re.search(r'"lineCov">.*sum \+= 10u', page)) for page in pages) == 1


def test_the_variable_alone_merges_processes_even_if_they_are_killed(hornito, tmp_path):
    tracefile = tmp_path / "lcov.info"
    manifest = subprocess.check_output([hornito, "manifest"], text=True).strip()
    environment = os.environ | {"VK_ICD_FILENAMES": manifest, "HORNITO_COVERAGE": str(tracefile)}

    def start(number, ending):
        return subprocess.Popen([sys.executable, APP, number, ending], env=environment)

    together = [start("1", "forked"), start("2", "plain")]
    assert [process.wait() for process in together] == [0, 0]
    assert tracefile.read_text().count("SF:") == 2
    assert merged_by_lcov(tracefile)[TEXT] == ([1, 2, 17, 18], ["15,0,1", "17,0,0", "17,0,1"])

    assert start("3", "killed").wait() == -signal.SIGKILL
    assert merged_by_lcov(tracefile)[TEXT] == ([], ["17,0,1"])
