"""The plugin's options: the flags of `hornito run`, with `--hornito-` before them."""

from __future__ import annotations

import argparse
import os

import pytest

SWITCHES = (
    "allow-no-dispatch",
    "debug",
    "require-dispatch",
    "same-output",
    "strict",
    "update-baseline",
)
#: The other flags, and what their values are. Asking the command would slow every start of pytest.
VALUES = {
    "baseline": "FILE",
    "capture": "DIR",
    "capture-dispatch": "LIST",
    "check": "KINDS",
    "check-pipelines": "LIST",
    "color": "WHEN",
    "coverage": "FILE",
    "device": "DEVICES",
    "engine": "VALUE",
    "html": "FILE",
    "log": "VALUE",
    "max-findings": "N",
    "optimize": "VALUE",
    "plugins": "LIBRARIES",
    "precision": "VALUE",
    "profile": "TRACE",
    "profile-counts": "VALUE",
    "profile-data": "FILE",
    "profile-rows": "N",
    "progress": "WHEN",
    "report": "FILE",
    "sarif": "FILE",
    "save-modules": "DIR",
    "seed": "N",
    "subgroup-size": "SIZES",
    "suppress": "FILE",
    "threads": "N",
    "timeout": "SECONDS",
    "vectors": "VALUE",
}
#: The flags whose value may be left out.
OPTIONAL_VALUES = ("check", "profile")


def add(parser: pytest.Parser) -> None:
    group = parser.getgroup("hornito", "Hornito, a Vulkan driver for the CPU that checks shaders")
    group.addoption(
        "--hornito",
        action="store_true",
        help="Run with Hornito as the only Vulkan driver. Each option below implies this, and is "
        "explained by `hornito run --help`",
    )
    for flag in sorted([*SWITCHES, *VALUES]):
        name = f"--hornito-{flag}"
        meaning = f"As `hornito run --{flag}`"
        if flag in SWITCHES:
            group.addoption(name, action="store_const", const="", help=meaning)
        elif flag in OPTIONAL_VALUES:
            group.addoption(name, nargs="?", const="", metavar=VALUES[flag], help=meaning)
        else:
            group.addoption(name, metavar=VALUES[flag], help=meaning)


def flags(parsed: argparse.Namespace, words: list[str]) -> list[str] | None:
    """The flags for `hornito run`, or None if no option asks for Hornito.

    `parsed` is what pytest has made of `words` so far. Both may be corrected.
    """
    for flag in OPTIONAL_VALUES:
        _give_back_tests(flag, parsed, words)
    given = []
    for flag in [*SWITCHES, *VALUES]:
        value = getattr(parsed, _attribute(flag))
        if value is not None:
            is_bare = not value and (flag in SWITCHES or flag in OPTIONAL_VALUES)
            given.append(f"--{flag}" if is_bare else f"--{flag}={value}")
    return given if given or parsed.hornito else None


def _give_back_tests(flag: str, parsed: argparse.Namespace, words: list[str]) -> None:
    """In `pytest --hornito-check tests`, the last word names tests and is no value of the flag."""
    for index in range(len(words) - 1):
        following = words[index + 1]
        if words[index] == f"--hornito-{flag}" and _names_tests(following):
            words[index] += "="
            parsed.file_or_dir.append(following)
            if getattr(parsed, _attribute(flag)) == following:
                setattr(parsed, _attribute(flag), "")


def _names_tests(word: str) -> bool:
    # The trace of an earlier profile exists too.
    return os.path.exists(word.partition("::")[0]) and not word.endswith(".json")


def _attribute(flag: str) -> str:
    return "hornito_" + flag.replace("-", "_")
