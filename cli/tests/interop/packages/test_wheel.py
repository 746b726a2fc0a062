"""The wheel, in a fresh virtual environment."""

import os
import re
import shutil
import signal
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def user(new_user, wheel, root):
    user = new_user()
    venv = user.home / "venv"
    user.run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv, "install", "--quiet"]
    user.run(*pip, "--no-index", wheel)
    if "PACKAGES" in os.environ:
        user.run(*pip, "-c", root / "cli/tests/interop/requirements.txt", "pytest", "wgpu")
    user.add_to_path(venv / "bin")
    return user


def test_the_command_runs_an_app_on_the_driver(user):
    assert "= Hornito" in user.run("hornito", "run", "--", "vulkaninfo", "--summary")
    user.run("python", "-m", "hornito", "run", "--", "sh", "-c", "exit 7", code=7)


def test_exactly_the_defective_test_fails_and_its_line_is_named(user, root):
    shutil.copytree(root / "cli/tests/interop/wgpu_suite", user.home / "suite")
    # The quick run borrows pytest and wgpu.
    borrowed = {} if "PACKAGES" in os.environ else {"PYTHONPATH": site.getsitepackages()[0]}
    pytest = ["python", "-m", "pytest"] if borrowed else ["pytest"]
    report = user.run(*pytest, "--hornito", "--hornito-check", "suite", code=1, **borrowed)
    assert re.findall(r"^(?:FAILED|ERROR) \S+::(\w+)", report, re.MULTILINE) == ["test_defective"]
    assert "1 failed, 3 passed" in report
    assert "reverse.wgsl:8" in report
    assert "numbers[i] = tile[63 - i];" in report


def test_the_module_chooses_the_driver_without_path(user):
    program = """
import hornito, json, os, subprocess, sys
assert hornito.command().is_relative_to(sys.prefix)
assert json.loads(hornito.manifest().read_text())["ICD"]["library_path"].startswith(sys.prefix)
subprocess.run([sys.argv[1], "--summary"], env=os.environ | hornito.environment(), check=True)
"""
    arguments = [user.home / "venv/bin/python", "-c", program, shutil.which("vulkaninfo")]
    assert "= Hornito" in user.run(*arguments, PATH="", VK_LOADER_DRIVERS_DISABLE="*")


def test_the_command_takes_pythons_place_and_leaves_no_signal_ignored(user):
    app = "grep SigIgn /proc/self/status; exec sleep 600"
    with user.start("hornito", "run", "--", "sh", "-c", app, stdout=subprocess.PIPE) as process:
        ignored = int(process.stdout.readline().split()[1], 16)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1)


def test_a_missing_loader_is_named(user, without_loader):
    assert "libvulkan1" in user.run("hornito", "run", "--", "true", **without_loader)
    program = "import hornito; hornito.environment()"
    assert "libvulkan1" in user.run("python", "-c", program, **without_loader)


def test_a_system_without_glibc_is_told_so(user, take_glibc_from):
    command = user.run("python", "-c", "import hornito; print(hornito.command(), end='')")
    take_glibc_from(Path(command))
    assert user.run("hornito", "--version", code=1).startswith("hornito: error: this build needs")
    assert "musl" in user.run("python", "-c", "import hornito; hornito.manifest()", code=1)


def test_it_has_types_and_licences_and_needs_no_other_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(name).name: name for name in archive.namelist()}
        assert {"py.typed", "LICENSE-MIT", "LICENSE-APACHE"} <= files.keys()
        assert b"Requires-Dist" not in archive.read(files["METADATA"])
        notices = archive.read(files["THIRD-PARTY-LICENSES.txt"]).decode()
    assert re.search(r"^    dynasmrt \S+: MPL-2.0$", notices, re.MULTILINE)
    assert "Copyright (c) 2016 ASH" in notices


@pytest.mark.release
def test_it_is_for_old_systems_and_has_the_driver_once(packed):
    wheels = list(packed("wheel").glob("*linux*.whl"))
    assert wheels
    for wheel in wheels:
        assert "manylinux_2_17" in wheel.name
        with zipfile.ZipFile(wheel) as archive:
            driver = archive.read("hornito/bin/libhornito.so")
            assert driver not in archive.read("hornito/bin/hornito")
