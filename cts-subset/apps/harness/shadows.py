"""Measures the checker's shadow memory for each way of accessing words, at two sizes."""

import tempfile
from array import array
from pathlib import Path

from .benchmarks import BenchmarkError, Trial
from .driver import Driver
from .install import InstallError, execute
from .options import new_parser, positive
from .table import print_table

WORKGROUP = 256
MIB = 1 << 20
HEAD = f"""#version 450
layout(local_size_x = {WORKGROUP}) in;
layout(binding = 0) buffer Data {{ uint words[]; }};
layout(binding = 1) buffer Result {{ uint result; }};
void main() {{
    uint i = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * {WORKGROUP}
        + gl_LocalInvocationID.x, seen = 1;
"""
#: Every word starts as 0, and every invocation ends with 1 in `seen`.
TAIL = "\n    if (seen == 1) atomicAdd(result, 1);\n}\n"
PATTERNS = {
    "Read": "seen += words[i];",
    "Written": "words[i] = 1;",
    "Updated in place": "seen = ++words[i];",
    "Updated atomically": "seen += atomicAdd(words[i], 1);",
    "Written, then read": "words[i] = 1; memoryBarrierBuffer(); barrier(); seen = words[i ^ 1];",
}


def peak(trial: Trial, module: Path, size: int, checks: str) -> float:
    """The peak resident memory in MiB of a dispatch that touches `size` MiB."""
    data, result, report = (trial.folder / name for name in ("data", "result", "report"))
    with data.open("wb") as file:
        file.truncate(size * MIB)
    result.write_bytes(bytes(4))
    settings = ("env", f"HORNITO_CHECK={checks}", f"HORNITO_REPORT={report}")
    counts = (str(MIB // 4 // WORKGROUP), str(size), "1", "1", "1")
    output, memory = trial.measure(
        *settings, trial.tools() / "dispatch", module, *counts, data, result
    )
    trial.expect_device(output)
    if array("I", result.with_suffix(".out").read_bytes())[0] != size * MIB // 4:
        raise BenchmarkError("the result is wrong")
    if report.exists() and (findings := report.read_text()):
        raise BenchmarkError(f"there are findings: {findings}")
    return memory


def measure(trial: Trial, body: str, sizes: list[int]) -> list[str]:
    shader, module = trial.folder / "shader.comp", trial.folder / "shader.spv"
    shader.write_text(HEAD + body + TAIL)
    execute("glslangValidator", "-V", shader, "-o", module)
    extra = [peak(trial, module, size, "all") - peak(trial, module, size, "") for size in sizes]
    slope = (extra[1] - extra[0]) / (sizes[1] - sizes[0])
    return [*(f"{memory:.0f}" for memory in extra), f"{max(slope, 0):.2f}"]


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--size", type=positive, default=16, metavar="MIB", help="the smaller size (16)"
    )
    options = parser.parse_args()
    driver, sizes = Driver(options.driver, options.device_name), [options.size, 10 * options.size]
    rows, status = [], 0
    for name, body in PATTERNS.items():
        try:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(driver, options.cache, Path(folder))
                rows.append([name, *measure(trial, body, sizes)])
        except (BenchmarkError, InstallError) as error:
            print(f"FAILED {name}: {error}", flush=True)
            status = 1
    print("What checks add to the peak resident memory")
    print_table(["Each word is", *(f"MiB for {size} MiB" for size in sizes), "Bytes a byte"], rows)
    return status
