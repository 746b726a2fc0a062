"""Installs real Vulkan compute apps, runs them on a driver and checks their results."""

import argparse
import json
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from checks import ggml_paths
from checks.journal import Event, Progress
from checks.suite import PEERS

from .catalog import APPS, App
from .driver import Driver
from .install import REPOSITORY, InstallError
from .options import add_peers, devices, new_parser, one_of, positive
from .runner import LOG_NAME, Selection, run_check
from .table import table

LOGS = REPOSITORY / "target/apps"
COUNTED = (Event.PASSED, Event.FAILED, Event.SKIPPED)
FAILURES_SHOWN = 20


def parse_options() -> argparse.Namespace:
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("apps", nargs="*", type=one_of(APPS), metavar="APP", help=f"{', '.join(APPS)} (all)")
    add("--quick", action="store_true", help="the apps that CI runs, and any that are named")
    add("--only", default="", metavar="REGEX", help="run the cases whose names match")
    add("--sample", type=positive, default=1, metavar="N", help="run every Nth case")
    add("--subgroup-size", type=positive, metavar="N", help="set HORNITO_SUBGROUP_SIZE")
    add(
        "--device",
        type=devices,
        action="extend",
        metavar="DEVICES",
        help="run as each of these GPUs: a file, or a comma-separated list for HORNITO_DEVICE",
    )
    add("--ggml-path", choices=ggml_paths.PATHS, help="the shaders that ggml and llama must use")
    add("--timeout", type=positive, default=600, metavar="SECONDS", help="for each case (600)")
    add_peers(parser)
    options = parser.parse_args()
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"argument --only: {error}")
    return options


@dataclass(frozen=True)
class Job:
    """One app, as one GPU."""

    app: App
    #: The value of `HORNITO_DEVICE`, if the run sets it.
    device: str | None = None

    @property
    def label(self) -> str:
        return self.app.name + (f" as {Path(self.device).name}" if self.device else "")

    @property
    def folder(self) -> Path:
        return LOGS / re.sub(r"[^\w.-]+", "-", self.label)


def check(job: Job, options: argparse.Namespace) -> tuple[Progress, float]:
    """Returns the app's results, and the seconds that they took once it was installed."""
    app = job.app
    try:
        prefix = app.recipe.install(app.name, options.cache)
    except InstallError as error:
        print(error, file=sys.stderr)
        return Progress(cases={"(installation)": (Event.FAILED, str(error))}), 0
    print(f"running {job.label}; see {job.folder / LOG_NAME}", file=sys.stderr)
    settings = {PEERS: json.dumps({peer.device_name: str(peer.manifest) for peer in options.peer})}
    if options.subgroup_size:
        settings["HORNITO_SUBGROUP_SIZE"] = str(options.subgroup_size)
    settings[ggml_paths.VARIABLE] = options.ggml_path or ""
    if job.device:
        settings["HORNITO_DEVICE"] = job.device
    start = time.monotonic()
    progress = run_check(
        prefix.python,
        f"checks.{app.name}",
        Driver(options.driver, options.device_name),
        Selection(options.only, options.sample, options.timeout),
        job.folder,
        settings,
    )
    return progress, time.monotonic() - start


def print_failures(job: Job, failures: dict[str, str]) -> None:
    for name, detail in list(failures.items())[:FAILURES_SHOWN]:
        print(f"FAILED {job.label} {name}: {' '.join(detail.split())[:400]}", flush=True)
    if len(failures) > FAILURES_SHOWN:
        print(f"and {len(failures) - FAILURES_SHOWN} more; see {job.folder}", flush=True)


def main() -> int:
    options = parse_options()
    names = options.apps + [app.name for app in APPS.values() if app.quick and options.quick]
    rows = []
    totals = dict.fromkeys(COUNTED, 0)
    apps = [APPS[name] for name in dict.fromkeys(names or APPS)]
    for job in (Job(app, device) for app in apps for device in options.device or [None]):
        progress, seconds = check(job, options)
        print_failures(job, progress.having(Event.FAILED))
        counts = {event: len(progress.having(event)) for event in COUNTED}
        totals = {event: totals[event] + counts[event] for event in COUNTED}
        app = job.app
        rows.append([app.name, app.version, progress.device, *counts.values(), round(seconds)])
    print(table(["App", "Version", "Device", "Passed", "Failed", "Skipped", "Seconds"], rows))
    print("apps:", ", ".join(f"{count} {event.value}" for event, count in totals.items()))
    return 1 if totals[Event.FAILED] else 0
