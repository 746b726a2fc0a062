"""One measured run on one driver, and the ways in which it can fail."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from checks.journal import Event
from harness.catalog import APPS
from harness.driver import Driver
from harness.install import Prefix
from harness.runner import TIMED_OUT, Selection, run_check

from .tools import BENCH_TOOLS

T = TypeVar("T")

#: The exit status with which `dispatch` says that the device lacks a feature.
UNSUPPORTED = 77


class BenchmarkError(Exception):
    """A run did not give the right result on the right device, so its time means nothing."""

    def __init__(self, verdict: str, detail: str) -> None:
        super().__init__(f"{verdict}: {detail.strip()}")
        #: What a table shows in place of the figure.
        self.verdict = verdict


def or_verdict(peer: Driver, measure: Callable[[Driver], T]) -> T | str:
    """Measures a peer. If it fails, returns a word for how, which a table shows as its result."""
    try:
        return measure(peer)
    except BenchmarkError as error:
        print(f"{peer.label}: {error}", file=sys.stderr)
        return error.verdict


def verdict(exit_code: int) -> str:
    known = {UNSUPPORTED: "unsupported", -signal.SIGALRM: TIMED_OUT}
    return known.get(exit_code, "crashed" if exit_code < 0 else "failed")


@dataclass(frozen=True)
class Trial:
    """A driver with an empty shader cache, and a scratch folder of its own."""

    driver: Driver
    cache: Path
    folder: Path
    #: The seconds after which a program is stopped.
    patience: int = 180

    def install(self, app: str) -> Prefix:
        return APPS[app].recipe.install(app, self.cache)

    def tools(self) -> Path:
        return BENCH_TOOLS.install("bench", self.cache).path

    @property
    def settings(self) -> dict[str, str]:
        return {"MESA_SHADER_CACHE_DIR": str(self.folder / "shader-cache")}

    def check(self, app: str, only: str, sample: int = 1, **settings: str) -> float:
        """Runs some of an app's cases, which must pass, and returns the seconds taken."""
        python = self.install(app).python
        selection = Selection(only, sample, self.patience)
        folder = self.folder / app
        start = time.monotonic()
        progress = run_check(
            python, f"checks.{app}", self.driver, selection, folder, self.settings | settings
        )
        if failures := progress.having(Event.FAILED):
            ending = TIMED_OUT if TIMED_OUT in failures.values() else "failed"
            raise BenchmarkError(ending, f"{app}: {failures}")
        return time.monotonic() - start

    def measure(self, *command: str | Path, **settings: str) -> tuple[str, float]:
        """Runs a program, and returns its output and its peak resident memory in MiB."""
        log = self.folder / "errors.txt"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command,
                env=self.driver.environment() | self.settings | settings,
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                # Only `wait4` gives the peak memory, and it takes no time limit. An alarm that is
                # set here survives `exec`, and ends the program instead.
                preexec_fn=lambda: signal.alarm(self.patience),
            ) as process,
        ):
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if code := os.waitstatus_to_exitcode(status):
            detail = f"{Path(command[0]).name}: {log.read_text(errors='replace')[-1000:]}"
            raise BenchmarkError(verdict(code), detail)
        return output, usage.ru_maxrss / 1024

    def expect_device(self, name: str) -> None:
        if not name.startswith(self.driver.device_name):
            detail = f"the device is '{name}', not '{self.driver.device_name}...'"
            raise BenchmarkError("wrong device", detail)
