"""Measures how long the debugger takes to reach a late stop, beside `hornito script`."""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.options import positive
from harness.table import table

from . import BENCH

TILE = 16
SHADER = """#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer C { float c[]; };
shared float left[16][16], right[16][16];
void main() {
    uint n = gl_NumWorkGroups.x * 16, x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint row = gl_GlobalInvocationID.y, column = gl_GlobalInvocationID.x;
    float sum = 0;
    for (uint t = 0; t < n; t += 16) {
        left[y][x] = a[row * n + t + x]; right[y][x] = b[(t + y) * n + column];
        barrier();
        for (uint k = 0; k < 16; k++)
            sum += left[y][k] * right[k][x];
        barrier();
    }
    c[row * n + column] = sum;
    if (row * column == (n - 1) * (n - 1))
        c[row * n + column] = -sum;
}
"""
INNER_LINE = 15
LAST_LINE = 18
RARE_LINE = 20


@dataclass(frozen=True)
class Case:
    name: str
    #: Semicolons separate them.
    commands: str
    #: What the transcript must have.
    expected: str
    #: How many words the result's buffer lacks.
    missing: int = 0


def cases(size: int) -> list[Case]:
    last = size - 1
    who = f"({last},{last},0)"
    hit = f"hit by invocation {who}"
    ids = f"gl_GlobalInvocationID.x == {last} && gl_GlobalInvocationID.y == {last}"
    data = f"row == {last} && column == {last} && sum > 0"
    return [
        Case("To the end", "continue", "Buffer 'end'"),
        Case("To a finding", "continue", "Finding 1: out-of-bounds", missing=1),
        Case("`switch`", f"switch {last} {last}", f"global ID {who}"),
        Case("A line that one invocation reaches", f"break {RARE_LINE};continue", hit),
        Case("`for`, in the inner loop", f"break {INNER_LINE} for {last} {last};continue", hit),
        Case("A condition on ids, in the inner loop", f"break {INNER_LINE} if {ids};continue", hit),
        Case("A condition on data, after the loops", f"break {LAST_LINE} if {data};continue", hit),
        Case("The same, in the inner loop", f"break {INNER_LINE} if {data};continue", hit),
    ]


def script(size: int, missing: int) -> str:
    size_in_bytes = 4 * size * size
    return f"""MODULE product.spv ENTRY main
BUFFER a {size_in_bytes} FILL FLOAT 1 DESCRIPTOR_SET 0 0 0 a
BUFFER b {size_in_bytes} FILL FLOAT 2 DESCRIPTOR_SET 0 1 0 b
BUFFER c {size_in_bytes - 4 * missing} FILL FLOAT 0 DESCRIPTOR_SET 0 2 0 c
DISPATCH {size // TILE} {size // TILE} 1
BUFFER end 4 FILL UINT32 0 DUMP UINT32 end
"""


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str | Path], case: Case, folder: Path, limit: int) -> float | None:
    """The processor time of one run, or `None` if it takes longer than `limit` seconds."""
    start = processor_seconds()
    commands = case.commands.replace(";", "\n") + "\n"
    try:
        run = subprocess.run(
            command,
            input=commands,
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=limit,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return None
    if case.expected not in run.stdout:
        sys.exit(f"{case.name}: `{case.expected}` is not in:\n{run.stdout}{run.stderr}")
    return processor_seconds() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = BENCH.parent / "target/release/hornito"
    parser.add_argument("--command", type=Path, default=built, help="the command to measure")
    parser.add_argument("--beside", type=Path, help="another build, to run each case once with")
    parser.add_argument("--size", type=positive, default=256, help="the matrices' rows")
    parser.add_argument("--runs", type=positive, default=3, help="of which the fastest counts")
    parser.add_argument("--limit", type=positive, default=120, help="the seconds for one run")
    options = parser.parse_args()
    if options.size % TILE:
        parser.error(f"the size must be a multiple of {TILE}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "product.comp").write_text(SHADER)
        compiler = ["glslangValidator", "-V", "-g", "product.comp", "-o", "product.spv"]
        subprocess.run(compiler, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def best(program: Path, arguments: list[str], case: Case, runs: int) -> float | None:
            (folder / "product.tcf").write_text(script(options.size, case.missing))
            command: list[str | Path] = [program.resolve(), *arguments, "product.tcf"]
            times = [measure(command, case, folder, options.limit) for _ in range(runs)]
            return min((time for time in times if time is not None), default=None)

        def show(time: float | None) -> str:
            return f"over {options.limit}" if time is None else f"{time:.3f}"

        all_cases = cases(options.size)
        plain = best(options.command, ["script", "--threads", "1"], all_cases[0], options.runs)
        rows = [["`hornito script --threads 1`", show(plain), "1.0", ""]]
        for case in all_cases:
            print(f"measuring {case.name}", file=sys.stderr)
            time = best(options.command, ["debug"], case, options.runs)
            other = show(best(options.beside, ["debug"], case, 1)) if options.beside else ""
            ratio = f"{time / plain:.1f}" if time and plain else ""
            rows.append([case.name, show(time), ratio, other])
    head = ["Move", "Processor seconds", "Times `script`", "The other build"]
    columns = len(head) if options.beside else len(head) - 1
    print(table(head[:columns], [row[:columns] for row in rows]))
    return 0
