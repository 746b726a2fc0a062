"""The logs of `--sarif` meet the SARIF 2.1.0 schema, which comes from a package of Microsoft's."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
from workbench import CLEAN, FAULTY, SIZED, commands

SCHEMA = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.fixture(scope="module")
def validator():
    path = subprocess.check_output(["node", "-p", f"require.resolve('{SCHEMA}')"], text=True)
    schema = json.loads(Path(path.strip()).read_bytes())
    formats = jsonschema.FormatChecker(["uri", "uri-reference"])
    return jsonschema.validators.validator_for(schema)(schema, format_checker=formats)


@pytest.fixture
def log_of(bench, validator):
    """Runs a subcommand, and gives the one run of its valid log."""

    def log_of(subcommand, *arguments, code):
        done = bench.run(subcommand, "--sarif", "log.sarif", *arguments)
        assert done.returncode == code, done.stderr
        log = json.loads((bench.folder / "log.sarif").read_bytes())
        validator.validate(log)
        (run,) = log["runs"]
        rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
        assert rules == {result["ruleId"] for result in run["results"]}
        return run

    return log_of


def physical(result):
    return result["locations"][0]["physicalLocation"]


def reasons(run):
    (invocation,) = run["invocations"]
    messages = [it["message"]["text"] for it in invocation["toolExecutionNotifications"]]
    assert invocation["executionSuccessful"] == (messages == [])
    return "\n".join(messages)


@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_findings_with_lines(bench, log_of, debug):
    bench.shader("faulty", FAULTY, debug)
    run = log_of("run", "--", "hornito", "script", "faulty.tcf", code=1)
    race, overrun = sorted(run["results"], key=lambda result: result["ruleId"])
    assert physical(race)["region"]["startLine"] == 9
    assert race["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 8
    assert physical(overrun)["region"]["startLine"] == 10


def test_findings_without_lines(bench, log_of):
    bench.shader("faulty", FAULTY)
    run = log_of("script", "faulty.tcf", code=1)
    names = [it["locations"][0]["logicalLocations"][0]["name"] for it in run["results"]]
    assert sorted("OpStore" in name for name in names) == [False, True]
    assert reasons(run) == ""


def test_a_clean_run(bench, log_of):
    bench.shader("clean", CLEAN, "-g")
    run = log_of("run", "--", "hornito", "script", "clean.tcf", code=0)
    assert (run["results"], reasons(run)) == ([], "")


def test_a_sweep(bench, log_of):
    bench.shader("sized", SIZED, "-g")
    sweep = ["--device", "default,amd", "--subgroup-size", "8,32", "--same-output"]
    run = log_of("run", *sweep, "--", "hornito", "script", "sized.tcf", code=1)
    (result,) = run["results"]
    assert result["properties"]["subgroupSizes"] == [8]
    assert result["properties"]["devices"] == ["default", "amd"]
    assert "printed different results" in reasons(run)


@pytest.mark.parametrize(
    ("arguments", "code", "reason"),
    [
        (["run", "--", "true"], 1, "nothing was checked"),
        (["run", "--allow-no-dispatch", "--", "sh", "-c", "exit 3"], 3, "exit status 3"),
        (["run", "--", "./missing"], 127, "cannot run"),
        (["script", "missing{0}.tcf"], 1, "cannot read `missing{{0}}.tcf`"),
        (["script", "--check", "none", "missing.tcf"], 1, "stopped with an error"),
    ],
)
def test_a_failed_run_says_why(log_of, arguments, code, reason):
    assert reason in reasons(log_of(*arguments, code=code))


def test_odd_paths_become_uris(bench, log_of):
    uris = {
        f"{bench.folder}/src/a.comp": "src/a.comp",
        f"{bench.folder}/build/../src/b.comp": "src/b.comp",
        "./src/./c.comp": "src/c.comp",
        "../d.comp": "../d.comp",
        "/else where/é#?%.comp": "file:///else%20where/%C3%A9%23%3F%25.comp",
        "C:\\My Shaders\\e.comp": "file:///C:/My%20Shaders/e.comp",
        "\\\\server\\share\\f.comp": "file://server/share/f.comp",
        "shaders\\g.comp": "shaders/g.comp",
        "blur: <pass 1>\n": "blur%3A%20%3Cpass%201%3E%0A",
    }
    for number, path in enumerate(uris):
        bench.compile(f"m{number}", FAULTY, "-g", recorded=path)
    bench.script("all", "".join(commands(f"m{number}.spv") for number in range(len(uris))))
    run = log_of("script", "all.tcf", "--check", "out-of-bounds", code=1)
    assert [physical(it)["artifactLocation"]["uri"] for it in run["results"]] == [*uris.values()]


def test_the_released_log_is_valid_and_a_spoilt_one_is_not(root, validator):
    text = (root / "cli/tests/scripts/version-1/report.sarif").read_text()
    validator.validate(json.loads(text))
    for good, bad in [('"faults.comp"', '"a b.comp"'), ('"startLine": 9', '"startLine": 0')]:
        assert not validator.is_valid(json.loads(text.replace(good, bad)))
