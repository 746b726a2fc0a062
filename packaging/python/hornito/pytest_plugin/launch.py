"""Starts pytest again, as the app of `hornito run`.

The command must outlive the tests' process: the driver's last findings, its coverage and its
profile come when that process exits, and a sweep runs it several times.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from .. import Error, command
from ..__main__ import _hand_over

#: Tells the new pytest, and its workers, which flags are in force.
FLAGS_VARIABLE = "PYTEST_HORNITO_FLAGS"
#: pytest's options with which it only lists things.
LISTINGS = (
    "cacheshow",
    "collectonly",
    "help",
    "markers",
    "setuponly",
    "setupplan",
    "show_fixtures_per_test",
    "showfixtures",
    "version",
)


def has_happened(flags: list[str]) -> bool:
    return os.environ.get(FLAGS_VARIABLE) == json.dumps(flags)


def under_command(config: pytest.Config, words: list[str], flags: list[str]) -> None:
    """Replaces this process if it is pytest's own. Otherwise has pytest wait for a new one."""
    try:
        program = command()
    except Error as error:
        raise pytest.UsageError(str(error)) from error
    parsed = config.known_args_namespace
    is_listing = any(getattr(parsed, name, None) for name in LISTINGS)
    # A listing dispatches nothing, so it must neither fail for that nor replace the tests' results.
    arguments = ["run", *(_driver_flags(flags) if is_listing else flags), "--", sys.executable]
    marker = {FLAGS_VARIABLE: json.dumps(flags)}
    if is_listing:
        arguments.insert(1, "--allow-no-dispatch")

    if _is_whole_program(config):
        os.environ.update(marker)
        # This keeps what surrounds pytest, as in `python -X dev -m coverage run -m pytest`.
        _hand_over(program, [*arguments, *sys.orig_argv[1:]])

    # The caller of `pytest.main` must not run twice. This pytest is left with nothing to do.
    words.clear()
    parsed.noconftest = True
    config.pluginmanager.register(Waiter([str(program), *arguments], marker))


def _driver_flags(flags: list[str]) -> list[str]:
    """The flags that describe the device, which may decide what is collected."""
    names = ("--device", "--subgroup-size", "--strict")
    return [flag for flag in flags if flag.partition("=")[0] in names]


def _is_whole_program(config: pytest.Config) -> bool:
    program = Path(sys.argv[0])
    name = program.parent.name if program.name == "__main__.py" else program.name
    is_pytest = name.removesuffix(".exe") in ("pytest", "py.test")
    return is_pytest and list(config.invocation_params.args) == sys.argv[1:]


class Waiter:
    """Takes the place of pytest's own work, for a caller of `pytest.main`."""

    def __init__(self, start: list[str], variables: dict[str, str]) -> None:
        self._start = start
        self._variables = variables

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        if hasattr(config, "workerinput"):
            raise pytest.UsageError("--hornito reaches only the workers on this machine")
        call = config.invocation_params
        if call.plugins:
            raise pytest.UsageError(
                "--hornito starts a new process, which the `plugins` of pytest.main cannot reach. "
                "Leave the --hornito options out, and start this program with `hornito run`."
            )
        return subprocess.call(
            [*self._start, "-m", "pytest", *call.args], env=os.environ | self._variables
        )
