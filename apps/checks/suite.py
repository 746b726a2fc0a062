"""The check's side of a run: registers cases, selects among them and journals their outcomes.

After a crash the harness starts the check again, and it resumes after the cases in the journal.
"""

# Kompute needs a Python that cannot evaluate `str | None`.
from __future__ import annotations

import argparse
import faulthandler
import json
import os
import re
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from .journal import Event, Journal

T = TypeVar("T")

#: The folder that the app is installed in.
PREFIX = Path(sys.prefix).parent
SHADERS = Path(__file__).resolve().parent.parent / "shaders"
#: The environment variable that holds the result of `peers`, as JSON.
PEERS = "APP_CHECK_PEERS"


def peers() -> dict[str, str]:
    """Returns the manifest of each driver to compare with, by how its device's name starts."""
    return dict(json.loads(os.environ.get(PEERS, "{}")))


class Skip(Exception):
    """The device does not offer an optional feature that the case needs."""


def expect(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def search(pattern: str, text: str) -> str:
    """Returns the first group of the pattern, which an app's output must contain."""
    match = re.search(pattern, text, re.MULTILINE)
    if match is None:
        raise AssertionError(f"no /{pattern}/ in:\n{text[-2000:]}")
    return match[1].strip()


def run_tool(*command: object, manifest: str | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a program that must succeed, and copies its messages to the log.

    It gets the driver with the given `manifest`, or else the one under test.
    """
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "VK_ICD_FILENAMES": manifest} if manifest else None,
    )
    print("$", *words, "\n" + done.stderr, file=sys.stderr)
    expect(done.returncode == 0, f"exit status {done.returncode}: {done.stderr[-600:]}")
    return done


def python_output(source: str) -> str:
    """Returns all that a script prints: some apps name their device only in a native log."""
    done = run_tool(sys.executable, "-c", source)
    return done.stdout + done.stderr


def device_used_by(module: str, case: str) -> str:
    """Asks the Vulkan loader which device a case of `module` runs on, for apps that do not say."""
    source = f"from {module} import cases; cases[{case!r}]()"
    done = run_tool("env", "VK_LOADER_DEBUG=driver,layer", sys.executable, "-c", source)
    return search(r'Using "(.*)" with driver', done.stderr)


class Session:
    """One process's share of a run."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("journal", type=Path)
        parser.add_argument("--device-name", required=True)
        parser.add_argument("--only", required=True)
        parser.add_argument("--sample", type=int, required=True)
        parser.add_argument("--timeout", type=float, required=True)
        self.options = parser.parse_args()
        self.journal = Journal(self.options.journal)
        faulthandler.enable(file=2)

    def require_device(self, name: Callable[[], str]) -> None:
        """Journals the device that the app chose, and stops if it is the wrong one."""
        with self.time_limit():
            device = name()
        self.journal.append(Event.DEVICE, device)
        if not device.startswith(self.options.device_name):
            sys.exit(f"the device is '{device}', not '{self.options.device_name}...'")

    def select(self, names: Iterable[str]) -> list[str]:
        """Returns the cases that were asked for and have not been started."""
        matching = [name for name in names if re.search(self.options.only, name)]
        started = self.journal.read().cases
        return [name for name in matching[:: self.options.sample] if name not in started]

    @contextmanager
    def time_limit(self) -> Iterator[None]:
        """Ends the process if the block hangs, even inside the driver."""
        faulthandler.dump_traceback_later(self.options.timeout, exit=True, file=2)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def case(self, name: str) -> Iterator[None]:
        self.journal.append(Event.STARTED, name)
        print(f"=== {name}", file=sys.stderr, flush=True)
        with self.time_limit():
            yield

    def run(self, cases: Mapping[str, Callable[[], None]]) -> None:
        for name in self.select(cases):
            with self.case(name):
                try:
                    cases[name]()
                except Skip as reason:
                    self.journal.append(Event.SKIPPED, name, str(reason))
                except Exception as error:
                    traceback.print_exc()
                    self.journal.append(Event.FAILED, name, f"{type(error).__name__}: {error}")
                else:
                    self.journal.append(Event.PASSED, name)

    def finish(self) -> None:
        self.journal.append(Event.FINISHED)


class Cases(dict[str, Callable[[], None]]):
    """Named functions that raise when a result is wrong."""

    def add(self, function: Callable[[], None]) -> None:
        self[function.__name__] = function

    def each(self, table: Mapping[str, T]) -> Callable[[Callable[[T], None]], None]:
        """Adds the decorated function once for each row of the table."""

        def register(function: Callable[[T], None]) -> None:
            for key, row in table.items():
                self[f"{function.__name__}/{key}"] = partial(function, row)

        return register

    def main(self, device_name: Callable[[], str]) -> None:
        session = Session()
        session.require_device(device_name)
        session.run(self)
        session.finish()
