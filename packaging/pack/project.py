"""What is packed: the project's facts, its targets, and the binaries of one target."""

import json
import platform
import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .archives import File, Tree

ROOT = Path(__file__).resolve().parents[2]
_PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
VERSION: str = _PACKAGE["version"]
LICENCE: str = _PACKAGE["license"]
SUMMARY = "Vulkan compute driver for the CPU, with a shader checker and debugger"


@dataclass(frozen=True)
class Target:
    """A system and a processor, with the name that each tool has for them."""

    processor: str
    triple: str
    debian: str
    #: `process.platform` and `process.arch`.
    node: str
    is_linux: bool = True

    @property
    def name(self) -> str:
        return f"{self.processor}-{'linux' if self.is_linux else 'windows'}"

    @property
    def command(self) -> str:
        return "hornito" if self.is_linux else "hornito.exe"

    @property
    def library(self) -> str:
        return "libhornito.so" if self.is_linux else "hornito.dll"


TARGETS = {
    target.name: target
    for target in (
        Target("x86_64", "x86_64-unknown-linux-gnu", debian="amd64", node="linux-x64"),
        Target("aarch64", "aarch64-unknown-linux-gnu", debian="arm64", node="linux-arm64"),
        Target("x86_64", "x86_64-pc-windows-gnu", debian="", node="win32-x64", is_linux=False),
    )
}
HOST = f"{platform.machine()}-linux"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def need_packages(*names: str) -> None:
    subprocess.run([ROOT / "packaging/need-packages", *names], check=True, stdout=sys.stderr)


def manifest(library_path: str) -> File:
    """The loader's manifest. The path is relative to it."""
    contents = json.loads((ROOT / "manifest/hornito_icd.json").read_text())
    contents["ICD"]["library_path"] = library_path
    return File.of_text(json.dumps(contents, indent=2) + "\n")


@dataclass(frozen=True)
class Build:
    """A directory that holds the command and the driver for a target."""

    target: Target
    directory: Path

    @property
    def command(self) -> Path:
        return self.directory / self.target.command

    @property
    def library(self) -> Path:
        return self.directory / self.target.library

    def side_by_side(self) -> Tree:
        """The command, the driver and a manifest, for one directory."""
        here = "./" if self.target.is_linux else ".\\"
        return {
            self.target.command: File(self.command.read_bytes(), is_executable=True),
            self.target.library: File(self.library.read_bytes()),
            "hornito_icd.json": manifest(here + self.target.library),
        }

    def needs(self) -> str:
        """What `readelf` says of the libraries and versions that the binaries need."""
        return output_of("readelf", "--dynamic", "--version-info", self.command, self.library)

    def glibc_minor(self) -> int:
        """The binaries run on glibc 2.N and later."""
        return max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", self.needs())))
