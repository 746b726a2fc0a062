"""The pytest plugin: `pytest --hornito --hornito-check`.

With one of its options, pytest starts itself again under `hornito run`, which then does what it
does for any app. Under that command, however it got there, a finding fails each test that has it.
Every pytest of the environment loads this module, so otherwise it does nothing.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from . import launch, options, wgpu_lines
from .log import Log
from .verdicts import Verdicts


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add(parser)


# This comes before pytest captures output, and before a `conftest.py` can load a Vulkan driver.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str]
) -> Generator[None, object, None]:
    flags = options.flags(early_config.known_args_namespace, args)
    session = os.environ.get("HORNITO_SESSION", "")
    if flags is not None and not (session and launch.has_happened(flags)):
        launch.under_command(early_config, args, flags)
    elif session and Path(session).is_dir():
        log = Log(Path(session))
        early_config.add_cleanup(log.close)
        early_config.pluginmanager.register(Verdicts(log), "hornito-verdicts")
        wgpu_lines.keep()
    yield
