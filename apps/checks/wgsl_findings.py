"""Defects in WGSL that the checker must see through what naga makes of them.

Each shader runs in a process of its own, as `python -m checks.wgsl_findings NAME`.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import wgpu
from wgpu.utils.compute import compute_with_buffers

from .suite import expect

INVOCATIONS = 32
TEMPLATE = """
@group(0) @binding(0) var<storage, read> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<u32>;
var<workgroup> bins: array<u32, 32>;
@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) lid: u32) {
    let key = keys[lid];
    BODY
}
"""


@dataclass(frozen=True)
class Shader:
    body: str
    #: The kind of its one finding, and words of the message. None if it is right.
    finding: tuple[str, str] | None = None


SHADERS = {
    "clamped_index": Shader(
        "bins[key + 1] = lid; results[lid] = lid;", ("out-of-bounds", "index 32")
    ),
    "own_min": Shader("bins[lid] = 1; workgroupBarrier(); results[lid] = bins[min(key + 1, 31)];"),
    "storage_barrier": Shader(
        "bins[lid] = 1; storageBarrier(); results[lid] = bins[31 - key];",
        ("data-race", "does not order shared memory"),
    ),
    "unzeroed_workgroup_memory": Shader(
        "results[lid] = bins[key];", ("uninitialized", "WGSL promises")
    ),
}


def check(name: str) -> None:
    report = Path(f"{name}.jsonl").resolve()
    report.unlink(missing_ok=True)
    inherited = {key: value for key, value in os.environ.items() if "HORNITO_" not in key}
    subprocess.run(
        [sys.executable, "-m", __name__, name],
        env={**inherited, "HORNITO_REPORT": str(report)},
        cwd=Path(__file__).resolve().parents[1],
        check=True,
    )
    findings = [json.loads(line) for line in report.read_text().splitlines()]
    expected = SHADERS[name].finding
    if expected is None:
        expect(not findings, f"a right shader draws {findings}")
        return
    kind, words = expected
    is_as_expected = [found["kind"] == kind and words in found["message"] for found in findings]
    expect(is_as_expected == [True], f"it must draw one {kind} with {words!r}, not {findings}")


def run(name: str) -> None:
    device = wgpu.utils.get_default_device().adapter.info["device"]
    expect(device.startswith("Hornito"), f"wgpu took {device}")
    keys = np.arange(INVOCATIONS, dtype=np.uint32)
    code = TEMPLATE.replace("BODY", SHADERS[name].body)
    compute_with_buffers({0: keys}, {1: (INVOCATIONS, "I")}, code, n=1)


if __name__ == "__main__":
    run(sys.argv[1])
