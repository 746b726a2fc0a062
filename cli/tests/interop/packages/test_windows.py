"""The packages for Windows. `cts-subset/windows` tests the binaries themselves."""

import json
import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.release


def test_each_package_has_the_command_beside_its_driver(user, packed):
    if not list(packed("wheel").glob("*win_amd64.whl")):
        pytest.skip("the target x86_64-windows was not built")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", user.home / "site"]
    foreign = ["--platform=win_amd64", "--only-binary=:all:", "--no-index"]
    subprocess.run([*pip, *foreign, "--find-links", packed("wheel"), "hornito"], check=True)
    user.run("tar", "xf", *packed("npm").glob("*.tgz"))
    [archive] = packed("archive").glob("*-x86_64-windows.zip")
    with zipfile.ZipFile(archive) as files:
        files.extractall(user.home)

    for place in ("site/hornito/bin", "package/bin/win32-x64", archive.stem):
        directory = user.home / place
        manifest = json.loads((directory / "hornito_icd.json").read_text())
        # The loader takes a path as relative to the manifest only if it has a backslash.
        assert manifest["ICD"]["library_path"] == ".\\hornito.dll"
        command = (directory / "hornito.exe").read_bytes()
        driver = (directory / "hornito.dll").read_bytes()
        assert command.startswith(b"MZ")
        assert driver.startswith(b"MZ")
