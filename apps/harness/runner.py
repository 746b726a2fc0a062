"""Runs one app's check to its end, starting it again after each crash or hang."""

import contextlib
import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from checks.journal import Event, Journal, Progress

from .driver import Driver
from .install import APPS_FOLDER

LOG_NAME = "log.txt"
TIMED_OUT = "timed out"


@dataclass(frozen=True)
class Selection:
    """Which cases run, and the seconds that each may take."""

    only: str = ""
    sample: int = 1
    timeout: float = 600


def run_check(
    python: Path,
    module: str,
    driver: Driver,
    selection: Selection,
    folder: Path,
    settings: dict[str, str],
) -> Progress:
    """Runs `module` in `folder`, which is emptied first and keeps the log and the journal."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    journal = Journal(folder / "journal.jsonl")
    command = [str(python), "-m", module, str(journal.path), f"--device-name={driver.device_name}"]
    command += [f"--{name}={value}" for name, value in vars(selection).items()]
    environment = driver.environment() | settings | {"PYTHONPATH": str(APPS_FOLDER)}
    while True:
        status = run_logged(command, environment, folder)
        progress = journal.read()
        interrupted = progress.having(Event.STARTED)
        for name in interrupted:
            journal.append(Event.FAILED, name, describe_end(status, folder))
        if interrupted:
            continue
        if not progress.finished or status != 0:
            stage = "(shutdown)" if progress.finished else "(outside any case)"
            journal.append(Event.FAILED, stage, describe_end(status, folder))
        elif not progress.having(Event.PASSED) and not progress.having(Event.FAILED):
            journal.append(Event.FAILED, "(selection)", "no case ran")
        return journal.read()


def run_logged(command: list[str], environment: dict[str, str], folder: Path) -> int:
    with (folder / LOG_NAME).open("a") as log:
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        return process.wait()
    finally:
        # A check that timed out leaves the app that it started behind, in its process group.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def describe_end(status: int, folder: Path) -> str:
    last_case = (folder / LOG_NAME).read_text(errors="replace").rpartition("=== ")[2]
    if "Timeout (" in last_case:
        return TIMED_OUT
    if status < 0:
        return f"killed by {signal.Signals(-status).name}"
    return f"exit status {status}: {' '.join(last_case.strip().splitlines()[-1:])}"
