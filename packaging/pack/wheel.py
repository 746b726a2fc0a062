"""The wheel. It has no extension module, so one serves every Python 3."""

import base64
import hashlib
import json
import sys
from pathlib import Path

from . import licences
from .archives import File, Tree, read_tree, under, write_zip
from .project import LICENCE, ROOT, SUMMARY, VERSION, Build, output_of

_SOURCES = ROOT / "packaging/python"
_ENTRY_POINTS = """\
[console_scripts]
hornito = hornito.__main__:main

[pytest11]
hornito = hornito.pytest_plugin
"""


def _platforms(build: Build) -> list[str]:
    """The tags, which follow from what the binaries really need."""
    if not build.target.is_linux:
        return ["win_amd64"]
    # No manylinux for AArch64 is older than 2.17. Old versions of pip know that by its year.
    minor = max(build.glibc_minor(), 17)
    policies = ["manylinux_2_17", "manylinux2014"] if minor == 17 else [f"manylinux_2_{minor}"]
    return [f"{policy}_{build.target.processor}" for policy in policies]


def _metadata(licence_files: Tree) -> File:
    fields = [
        "Metadata-Version: 2.4",
        "Name: hornito",
        f"Version: {VERSION}",
        f"Summary: {SUMMARY}",
        "Keywords: vulkan,webgpu,spir-v,shader,testing",
        f"License-Expression: {LICENCE}",
        *(f"License-File: {name}" for name in licence_files),
        "Classifier: Framework :: Pytest",
        "Classifier: Topic :: Software Development :: Testing",
        "Classifier: Typing :: Typed",
        "Requires-Python: >=3.10",
        "Description-Content-Type: text/markdown",
    ]
    return File.of_text("\n".join([*fields, "", (_SOURCES / "README.md").read_text()]))


def _record_line(name: str, file: File) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(file.contents).digest()).rstrip(b"=")
    return f"{name},sha256={digest.decode()},{len(file.contents)}\n"


def write(build: Build, out: Path) -> Path:
    platforms = _platforms(build)
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    licence_files = licences.for_targets(build.target)
    description = under("licenses", licence_files) | {
        "METADATA": _metadata(licence_files),
        "WHEEL": File.of_text(
            f"Wheel-Version: 1.0\nGenerator: hornito\nRoot-Is-Purelib: false\n{tags}"
        ),
        "entry_points.txt": File.of_text(_ENTRY_POINTS),
    }
    package = read_tree(_SOURCES / "hornito") | under("bin", build.side_by_side())
    info = f"hornito-{VERSION}.dist-info"
    tree = under("hornito", package) | under(info, description)
    record = "".join(_record_line(name, file) for name, file in tree.items())
    tree[f"{info}/RECORD"] = File.of_text(f"{record}{info}/RECORD,,\n")

    path = out / f"hornito-{VERSION}-py3-none-{'.'.join(sorted(platforms))}.whl"
    write_zip(path, tree)
    return path


def audit(path: Path, build: Build, tools: Path) -> None:
    """Fails unless auditwheel finds the wheel fit for manylinux2014."""
    verdict = json.loads(output_of(tools / "auditwheel", "show", "--json", path))["overall_tag"]
    if verdict != f"manylinux_2_17_{build.target.processor}":
        sys.exit(f"auditwheel finds {path.name} fit only for {verdict}")
