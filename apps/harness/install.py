"""Installs an app from its registry into a folder of its own, once."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

APPS_FOLDER = Path(__file__).resolve().parent.parent
REPOSITORY = APPS_FOLDER.parent


class InstallError(Exception):
    """A tool is missing or an installation step failed."""


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hornito-apps"


def execute(*command: str | Path, folder: Path = APPS_FOLDER) -> str:
    """Runs one installation step in `folder`, and returns its output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, cwd=folder, check=False)
    except FileNotFoundError:
        raise InstallError(f"{words[0]} is not installed") from None
    if done.returncode != 0:
        raise InstallError(f"`{' '.join(words)}` failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


@dataclass(frozen=True)
class Prefix:
    """An app's folder: a Python environment, a conda environment and whatever was built."""

    path: Path

    @property
    def python(self) -> Path:
        return self.path / "venv/bin/python"

    @property
    def conda(self) -> Path:
        return self.path / "conda"

    def unpack_sdist(self, requirement: str, into: Path) -> Path:
        """Downloads a PyPI source package and returns its top folder."""
        name = requirement.partition("==")[0]
        download = ["download", "--no-deps", "--no-binary", name, "--dest", str(into)]
        execute(self.python, "-m", "pip", *download, requirement)
        [archive] = into.glob("*.tar.gz")
        with tarfile.open(archive) as tar:
            tar.extractall(into, filter="data")
        return into / archive.name.removesuffix(".tar.gz")


@dataclass(frozen=True)
class Recipe:
    """Pinned packages, and a last step that gets the prefix and a scratch folder."""

    pypi: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    debian: tuple[str, ...] = ()
    #: They are installed with the Node that `conda` pins.
    npm: tuple[str, ...] = ()
    build: Callable[[Prefix, Path], None] | None = None
    #: Our own files that `build` reads. A change to one of them installs afresh.
    inputs: tuple[Path, ...] = ()

    def install(self, name: str, cache: Path) -> Prefix:
        """Returns the finished prefix. Runs that share a cache wait for each other."""
        execute(REPOSITORY / "packaging/need-packages", "libvulkan1", *self.debian)
        prefix = Prefix(cache / f"{name}-{self._fingerprint()}")
        finished = prefix.path / "finished"
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                print(f"installing {name} into {prefix.path}", file=sys.stderr)
                shutil.rmtree(prefix.path, ignore_errors=True)
                self._populate(prefix)
                finished.touch()
        return prefix

    def _fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.pypi, self.conda, sys.version_info[:2])).encode())
        digest.update(" ".join(self.npm).encode())
        for file in self.inputs:
            digest.update(file.read_bytes())
        return digest.hexdigest()[:10]

    def _populate(self, prefix: Prefix) -> None:
        if self.conda:
            channel = ("--override-channels", "--channel", "conda-forge")
            execute("micromamba", "create", "-y", "-p", prefix.conda, *channel, *self.conda)
        pins_python = any(spec.startswith("python=") for spec in self.conda)
        python = prefix.conda / "bin/python" if pins_python else sys.executable
        execute(python, "-m", "venv", prefix.path / "venv")
        if self.pypi:
            execute(prefix.python, "-m", "pip", "install", "--no-compile", *self.pypi)
        if self.npm:
            npm = (prefix.conda / "bin/node", prefix.conda / "bin/npm")
            execute(*npm, "install", "--ignore-scripts", "--prefix", prefix.path, *self.npm)
        if self.build:
            with tempfile.TemporaryDirectory() as scratch:
                self.build(prefix, Path(scratch))
