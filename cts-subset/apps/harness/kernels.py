"""Times the same kernels on a driver and its peers, in turn, and checks every result."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from .benchmarks import BenchmarkError, Trial
from .catalog import BENCH_TOOLS
from .driver import Driver
from .install import ROOT, InstallError, execute
from .options import add_peers, new_parser, one_of, positive
from .table import print_table

KERNELS = {path.stem: path for path in sorted((ROOT / "shaders/kernels").glob("*.comp"))}


@dataclass(frozen=True)
class Timing:
    """Milliseconds, and the peak resident memory in MiB."""

    steady: float
    first: float
    memory: float

    def __str__(self) -> str:
        return f"{self.steady:.2f} ({self.first:.0f}; {self.memory:.0f})"


def measure(name: str, drivers: list[Driver], cache: Path, submissions: int) -> list[Timing]:
    tools = BENCH_TOOLS.install("bench", cache)
    workload = (tools.python, "-m", "checks.workloads", name)
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "kernel.spv")
        execute("glslangValidator", "--target-env", "vulkan1.1", KERNELS[name], "-o", module)
        x, y, z, dispatches, *files = execute(*workload, folder).splitlines()
        command = (tools.path / "dispatch", module, x, y, z, dispatches, str(submissions + 1))
        for driver in drivers:
            trial = Trial(driver, cache, Path(tempfile.mkdtemp(dir=folder)))
            output, memory = trial.measure(*command, *files)
            device, first, *steady = output.splitlines()
            trial.expect_device(device)
            execute(*workload, folder, "check")
            timings.append(Timing(median(map(float, steady)), float(first), memory))
    return timings


def main() -> int:
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", type=one_of(KERNELS), metavar="KERNEL", help="default: all")
    add("--submissions", type=positive, default=7, metavar="N", help="take the median of N (7)")
    add_peers(parser)
    options = parser.parse_args()
    drivers = [Driver(options.driver, options.device_name), *options.peer]
    rows, ratios, status = [], [], 0
    for name in options.kernels or KERNELS:
        print(f"measuring {name}", file=sys.stderr)
        try:
            ours, *peers = timings = measure(name, drivers, options.cache, options.submissions)
        except (BenchmarkError, InstallError) as error:
            print(f"FAILED {name}: {error}", flush=True)
            status = 1
            continue
        ratios.append(min((peer.steady for peer in peers), default=ours.steady) / ours.steady)
        rows.append([name, *map(str, timings), f"{ratios[-1]:.1f}"])
    print("Steady milliseconds (milliseconds to the first result; peak MiB)")
    print_table(["Kernel", *(driver.device_name for driver in drivers), "Speed-up"], rows)
    if ratios:
        print(f"speed-up over the fastest peer: geometric mean {geometric_mean(ratios):.2f}")
    return status
