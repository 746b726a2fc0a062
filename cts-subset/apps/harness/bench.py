"""Measures cold starts, llama.cpp and pipeline creation on a driver and its peers, in turn."""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from .benchmarks import BENCHMARKS, BenchmarkError, Trial
from .driver import Driver
from .install import InstallError
from .options import add_peers, new_parser, one_of, positive
from .table import print_table


def parse_options() -> argparse.Namespace:
    parser = new_parser(__doc__)
    add = parser.add_argument
    names = f"{', '.join(BENCHMARKS)} (all)"
    add("benchmarks", nargs="*", type=one_of(BENCHMARKS), metavar="BENCHMARK", help=names)
    add_peers(parser)
    add("--rounds", type=positive, default=3, metavar="N", help="report the median of N runs (3)")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    drivers = [Driver(options.driver, options.device_name), *options.peer]
    samples: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in drivers])
    status = 0
    for name in options.benchmarks or BENCHMARKS:
        # Drivers take turns, so that a change in the machine's load reaches them all.
        for column, driver in list(enumerate(drivers)) * options.rounds:
            print(f"measuring {name} on {driver.manifest}", file=sys.stderr)
            try:
                with tempfile.TemporaryDirectory() as folder:
                    figures = BENCHMARKS[name](Trial(driver, options.cache, Path(folder)))
            except (BenchmarkError, InstallError) as error:
                print(f"FAILED {name} on {driver.manifest}: {error}", flush=True)
                status = 1
                continue
            for label, value in figures.items():
                samples[label][column].append(value)
    rows = [
        [label, *(f"{median(v):.2f}" if len(v) == options.rounds else "failed" for v in columns)]
        for label, columns in samples.items()
    ]
    print_table(["Measure", *(driver.device_name for driver in drivers)], rows)
    return status
