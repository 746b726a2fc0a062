"""Installs the packages as a user would: outside the checkout, and with no Rust.

A test that is marked `release` needs the real packages, or is slow. `packaging/test` runs those.
"""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("release") and "PACKAGES" not in os.environ:
        pytest.skip("`packaging/test` runs this")


@dataclass
class User:
    """Runs commands in a directory of their own."""

    home: Path
    environment: dict

    def run(self, *command, code=0, **variables):
        """Gives standard output, with standard error after it."""
        result = subprocess.run(
            command,
            cwd=self.home,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    def start(self, *command, **options):
        return subprocess.Popen(command, cwd=self.home, env=self.environment, **options)

    def add_to_path(self, directory):
        self.environment["PATH"] = f"{directory}{os.pathsep}{self.environment['PATH']}"

    def copy(self, source):
        return Path(shutil.copy(source, self.home))


@pytest.fixture(scope="session")
def path_without_rust(tmp_path_factory):
    """Links to every program on PATH but Rust's and Hornito's."""
    links = tmp_path_factory.mktemp("path")
    for directory in os.get_exec_path():
        for program in Path(directory).glob("*"):
            link = links / program.name
            if not program.name.startswith(("cargo", "rust", "hornito")) and not link.is_symlink():
                link.symlink_to(program.absolute())
    return links


@pytest.fixture(scope="session")
def new_user(tmp_path_factory, path_without_rust):
    def new_user():
        # Paths with a space and an accent must work.
        home = tmp_path_factory.mktemp("user") / "my café"
        home.mkdir()
        environment = os.environ | {"PATH": str(path_without_rust), "XDG_CACHE_HOME": str(home)}
        del environment["NODE_PATH"]
        return User(home, environment)

    return new_user


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture(scope="session")
def npm_user(new_user, packed):
    """A user whose project has the npm package."""
    user = new_user()
    [package] = packed("npm").glob("*.tgz")
    (user.home / "package.json").write_text('{"private": true, "type": "module"}')
    user.run("npm", "install", "--offline", "--ignore-scripts", "--no-audit", package)
    user.add_to_path(user.home / "node_modules/.bin")
    return user


@pytest.fixture
def without_loader(tmp_path):
    """Variables that hide the Vulkan loader. The dynamic linker stops at the first such file."""
    (tmp_path / "libvulkan.so.1").touch()
    return {"LD_LIBRARY_PATH": tmp_path}


@pytest.fixture
def take_glibc_from():
    """Leaves a program without its dynamic linker, as on a system with musl."""
    originals = {}

    def take_glibc_from(program):
        originals[program] = program.read_bytes()
        program.write_bytes(originals[program].replace(b"/ld-linux", b"/no-linux", 1))

    yield take_glibc_from
    for program, contents in originals.items():
        program.write_bytes(contents)


@pytest.fixture(scope="session")
def from_conda(tmp_path_factory):
    """Installs a package of conda-forge, and gives its prefix."""

    def from_conda(package):
        prefix = tmp_path_factory.mktemp("conda") / "prefix"
        options = ["--yes", "--quiet", "--no-deps", "--prefix", prefix, "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, package], check=True)
        return prefix

    return from_conda
