"""Follows `docs/walkthrough.md`: types each command in it, and expects the output that it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .suite import expect

REPOSITORY = Path(__file__).resolve().parents[2]
PROMPT = "(hornito) "
#: Stands for text that is left out.
GAP = "..."


def follow() -> None:
    folder = Path("walkthrough").resolve()
    folder.mkdir()
    for file in (REPOSITORY / "cts-subset/examples").glob("reverse.*"):
        shutil.copy(file, folder)
    page = (REPOSITORY / "docs/walkthrough.md").read_text()
    transcript = "".join(re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    steps = re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]
    expect(steps, "the page has no commands")
    for step in steps:
        command, *shown = step.splitlines()
        expect_in_order(shown, type_in(command, shown, folder), command)


def type_in(command: str, shown: list[str], folder: Path) -> str:
    """Runs a shell command with what is typed at the debugger's prompts. Returns all it prints."""
    path = [REPOSITORY / "target/release", Path(sys.executable).parent, os.environ["PATH"]]
    done = subprocess.run(
        ["sh", "-c", command],
        input="".join(f"{line[len(PROMPT) :]}\n" for line in shown if line.startswith(PROMPT)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=folder,
        env={
            **{name: value for name, value in os.environ.items() if "HORNITO_" not in name},
            "PATH": os.pathsep.join(map(str, path)),
        },
    )
    print(f"$ {command}\n{done.stdout}", file=sys.stderr)
    return done.stdout


def expect_in_order(shown: list[str], output: str, command: str) -> None:
    printed = iter(output.splitlines())
    for line in shown:
        if line.strip() not in ("", GAP):
            pattern = ".*".join(map(re.escape, line.rstrip().split(GAP)))
            is_printed = any(re.fullmatch(pattern, other.rstrip()) for other in printed)
            expect(is_printed, f"`{command}` does not print {line!r} where the page has it")
