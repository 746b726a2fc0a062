"""What the tests of this folder share."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from workbench import Workbench

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def hornito():
    """The command under test."""
    command = ROOT / "target/release/hornito"
    assert command.exists(), "run `cargo build --release` first"
    return command


@pytest.fixture(scope="session")
def packed(tmp_path_factory):
    """`packed(kind)` is a directory with that kind of package.

    Under `packaging/test` it has the real ones. Otherwise they are packed from target/release.
    """
    directories = {}

    def packed(kind):
        if "PACKAGES" in os.environ:
            return Path(os.environ["PACKAGES"])
        if kind not in directories:
            out = tmp_path_factory.mktemp(kind)
            options = ["--from", ROOT / "target/release", "--only", kind, "--out", out]
            subprocess.run([sys.executable, ROOT / "packaging/build", *options], check=True)
            directories[kind] = out
        return directories[kind]

    return packed


@pytest.fixture(scope="session")
def wheel(packed):
    """The wheel for this machine."""
    [path] = packed("wheel").glob(f"*manylinux*_{platform.machine()}.whl")
    return path


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    """A directory for PYTHONPATH, in which pip has installed the wheel."""
    directory = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--disable-pip-version-check", "--no-index", "--target", directory]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
    return directory


@pytest.fixture
def bench(hornito, tmp_path):
    """A folder for a test's shaders and scripts."""
    return Workbench(hornito, tmp_path)


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """Keeps the user's settings from the tests, and the tests' files from the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("HORNITO_", "VK_"))]:
            patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
