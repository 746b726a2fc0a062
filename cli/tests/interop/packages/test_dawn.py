"""A Node WebGPU script under the npm package."""

import json
import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def user(npm_user):
    (npm_user.home / "node_modules/webgpu").symlink_to(Path(os.environ["NODE_PATH"], "webgpu"))
    for path in [HERE / "app.mjs", *HERE.parent.glob("wgpu_suite/*.wgsl")]:
        npm_user.copy(path)
    return npm_user


def check(user, *shaders, options=(), **others):
    hornito = ["npx", "--offline", "hornito", "run", "--check", *options]
    printed = user.run(*hornito, "--", "node", "app.mjs", *shaders, **others)
    assert "Hornito: Hornito" in printed
    return printed


def test_a_sound_shader_passes(user):
    assert "hornito: 0 findings in 1 checked dispatch" in check(user, "double.wgsl")


def test_exactly_the_defective_shader_is_named_with_its_line(user):
    printed = check(user, "double.wgsl", "reverse.wgsl", code=1)
    assert "hornito: 1 finding in 2 checked dispatches" in printed
    assert "data-race at reverse.wgsl:8: shared `tile[63]`" in printed
    assert "numbers[i] = tile[63 - i];" in printed


def test_without_marks_an_instruction_is_named(user):
    printed = check(user, "reverse.wgsl", code=1, HORNITO_DAWN_LINES="off")
    assert re.search(r"data-race at %\d+ = OpLoad", printed)


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_each_kind_of_statement_keeps_its_meaning_and_gets_its_line(user, line_break):
    lines = (HERE / "statements.wgsl").read_text().split("\n")
    (user.home / "é.wgsl").write_bytes(line_break.join(lines).encode())
    printed = check(user, "é.wgsl", options=["--sarif", "log.sarif"], code=1)
    assert "é.wgsl: 11221\n" in printed
    results = json.loads((user.home / "log.sarif").read_text())["runs"][0]["results"]
    found = [it["locations"][0]["physicalLocation"]["region"]["startLine"] for it in results]
    expected = [number for number, line in enumerate(lines, 1) if line.endswith("// reads")]
    assert sorted(found) == expected
