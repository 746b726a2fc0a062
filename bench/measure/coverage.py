"""Measures what coverage costs, and renders that of ggml's op tests with genhtml."""

import argparse
import re
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from checks.ggml import RESULT, SHARD_BYTES
from harness.catalog import APPS
from harness.driver import Driver
from harness.install import REPOSITORY, InstallError, execute
from harness.options import new_parser, one_of, positive
from harness.table import table

from .kernels import BASIC, GENERAL, KERNELS, prepared
from .trial import BenchmarkError

OUTPUT = REPOSITORY / "target/coverage"
#: The most that ggml's tests may take with coverage, in times the plain run.
LIMIT = 2


@dataclass(frozen=True)
class Run:
    """A command that has succeeded."""

    output: str
    seconds: float
    processor_seconds: float

    def row(self, label: str) -> list[str]:
        return [label, f"{self.seconds:.1f}", f"{self.processor_seconds:.1f}"]


def timed(driver: Driver, *command: str | Path) -> Run:
    def processor_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, used = time.monotonic(), processor_seconds()
    done = subprocess.run(
        command,
        env=driver.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise BenchmarkError(f"{command[0]} failed", done.stdout[-2000:])
    return Run(done.stdout, time.monotonic() - start, processor_seconds() - used)


def sampled(driver: Driver, tests: list[str | Path], sample: int) -> list[str | Path]:
    """A command for every so many of the cases. With no room for a tensor, the tests list them."""
    environment = driver.environment() | {"GGML_VK_FORCE_MAX_BUFFER_SIZE": "1"}
    listing = subprocess.run(tests, env=environment, capture_output=True, text=True).stdout
    shards = [""]
    for name in [match[2] for match in RESULT.finditer(listing)][::sample]:
        if len(shards[-1]) + len(name) > SHARD_BYTES:
            shards.append("")
        shards[-1] += f"{name},"
    names = OUTPUT / "cases"
    names.write_text("\0".join(shard.rstrip(",") for shard in shards))
    return ["xargs", "-0", "-n", "1", "-a", names, *tests, "-o"]


def ggml(driver: Driver, options: argparse.Namespace) -> str:
    execute(REPOSITORY / "packaging/need-packages", "lcov")
    prefix = APPS["ggml"].recipe.install("ggml", options.cache)
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    tests: list[str | Path] = [prefix.path / "test-backend-ops", "test", "-b", "Vulkan0"]
    if options.sample > 1:
        tests = sampled(driver, tests, options.sample)

    lcov = OUTPUT / "lcov.info"
    plain = timed(driver, options.command, "run", "--", *tests)
    covered = timed(driver, options.command, "run", "--coverage", lcov, "--", *tests)
    passed = {
        sum(match[3] == "OK" for match in RESULT.finditer(run.output)) for run in (plain, covered)
    }
    if len(passed) > 1 or 0 in passed or "Device description: Hornito" not in covered.output:
        raise BenchmarkError("the runs did not pass the same cases on Hornito", f"{passed}")
    rendering = timed(driver, "genhtml", "--branch-coverage", "-o", OUTPUT / "html", lcov)

    ratio = covered.seconds / plain.seconds
    rows = [plain.row("Plain"), covered.row("With coverage"), rendering.row("genhtml")]
    parts = [
        table(["Run", "Seconds", "Processor seconds"], rows),
        f"{passed.pop()} cases took {ratio:.2f} times as long with coverage.",
        *re.findall(r"hornito: coverage: .*", covered.output),
        *re.findall(r"(?:lines|functions|branches)\.+: .*", rendering.output),
        f"The pages start at {OUTPUT / 'html/index.html'}.",
    ]
    if ratio > LIMIT:
        raise BenchmarkError("too slow", "\n".join(parts))
    return "\n".join(parts)


def kernels(driver: Driver, options: argparse.Namespace) -> str:
    rows = []
    ratios = []
    for name in options.kernel or (*BASIC, *GENERAL):
        print(f"measuring {name}", file=sys.stderr)
        with prepared(name, options.cache, options.submissions) as kernel:
            lcov = kernel.folder / "lcov.info"
            plain = kernel.on(driver)
            covered = kernel.on(driver.having("With coverage", HORNITO_COVERAGE=str(lcov)))
            if not (lcov.exists() and re.search(r"^DA:\d+,1$", lcov.read_text(), re.MULTILINE)):
                raise BenchmarkError("nothing was covered", name)
        ratios.append([covered.steady / plain.steady, covered.first / plain.first])
        times = (plain.steady, covered.steady, *ratios[-1])
        rows.append([f"`{name}`", *(f"{number:.2f}" for number in times)])
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    rows.append(["Geometric mean", "", "", *means])
    header = ["Kernel", "Plain (ms)", "With coverage (ms)", "Ratio", "Ratio of the first result"]
    return table(header, rows)


PARTS = {"ggml": ggml, "kernels": kernels}


def main() -> int:
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("parts", nargs="*", type=one_of(PARTS), metavar="PART", help=f"{', '.join(PARTS)} (all)")
    add("--sample", type=positive, default=1, metavar="N", help="run every Nth case of ggml")
    add("--kernel", type=one_of(KERNELS), action="append", help="measure only these kernels")
    add("--submissions", type=positive, default=5, metavar="N", help="of each kernel (5)")
    add(
        "--command",
        type=Path,
        default=REPOSITORY / "target/release/hornito",
        metavar="FILE",
        help="the command that runs ggml (default: this checkout's)",
    )
    options = parser.parse_args()
    driver = Driver(options.driver, options.device_name)
    try:
        for name in options.parts or PARTS:
            print(f"\n## {name}\n\n{PARTS[name](driver, options)}", flush=True)
    except (BenchmarkError, InstallError) as error:
        print(f"FAILED: {error}")
        return 1
    return 0
