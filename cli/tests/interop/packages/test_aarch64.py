"""The packages for AArch64, under QEMU."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.release

QEMU = {"QEMU_LD_PREFIX": "/usr/aarch64-linux-gnu"}


@pytest.fixture(scope="module")
def installed(packed, root, tmp_path_factory):
    """The wheel's binaries, as pip installs them for an AArch64 machine."""
    if not list(packed("wheel").glob("*aarch64.whl")):
        pytest.skip("the target aarch64-linux was not built")
    need = [root / "packaging/need-packages", "qemu-user", "libc6-arm64-cross"]
    subprocess.run(need, check=True)
    site = tmp_path_factory.mktemp("aarch64")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", site, "--no-index"]
    foreign = ["--platform=manylinux2014_aarch64", "--only-binary=:all:"]
    subprocess.run([*pip, *foreign, "--find-links", packed("wheel"), "hornito"], check=True)
    return site / "hornito/bin"


def test_the_command_finds_its_driver_and_checks_a_shader(installed, user, root):
    hornito = ["qemu-aarch64", installed / "hornito"]
    user.run(*hornito, "manifest", **QEMU)
    [manifest] = user.home.glob("hornito/*.json")
    assert str(installed / "libhornito.so") in manifest.read_text()
    for name in ("faults.tcf", "faults.spv"):
        user.copy(root / "cli/tests/scripts/version-1" / name)
    checked = user.run(*hornito, "script", "faults.tcf", "--check=all", code=1, **QEMU)
    assert "data-race" in checked


def test_the_other_packages_have_the_same_binaries(installed, user, packed):
    for pattern in ("*.tgz", "*-aarch64-linux.tar.gz"):
        user.run("tar", "xf", *packed("archive").glob(pattern))
    user.run("dpkg-deb", "--extract", *packed("deb").glob("*_arm64.deb"), "deb")
    for name in ("hornito", "libhornito.so"):
        copies = [path for path in user.home.rglob(name) if path.is_file()]
        wanted = (installed / name).read_bytes()
        assert sum(path.read_bytes() == wanted for path in copies) == 3


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_the_driver_passes_the_conformance_subset(installed, root, monkeypatch, engine):
    monkeypatch.syspath_prepend(root / "packaging")
    from pack import compiling, project

    # The runner is large, and little of the time is spent in it.
    quickly = "--config=profile.release.package.cts-subset.opt-level=1"
    built = compiling.zigbuild(project.TARGETS["aarch64-linux"], "-p", "cts-subset", quickly)
    runner = ["qemu-aarch64", built / "cts-subset", "--quiet", "--direct"]
    driver = ["--icd", installed / "hornito_icd.json"]
    known = ["--expected-failures", root / "cts-subset/qemu-failures.txt"]
    # These measure or limit the process's memory, which here is the emulator's.
    known += ["--skip=host.out_of_memory", "--skip=host.soak", "--skip=host.library"]
    # This has two billion invocations, and the runner waits only a minute for a dispatch.
    known += ["--skip=check.unchecked.invocations"]
    variables = {"HORNITO_ENGINE": engine, "CTS_EMULATOR": "qemu-aarch64", "CTS_PROGRAMS": "2"}
    subprocess.run([*runner, *driver, *known], env=os.environ | QEMU | variables, check=True)
