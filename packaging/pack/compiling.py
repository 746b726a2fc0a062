"""Compiles a target for release, after getting the tools for that.

Zig links the Linux targets. It has the stubs of every glibc for every processor, so any machine
can make binaries for an old system.
"""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .project import ROOT, Build, Target, need_packages, output_of

#: Holds the tools and Cargo's files.
WORK = Path(os.environ.get("PACKAGING_WORK", ROOT / "target/packaging")).resolve()
#: The oldest that Rust supports, and that of manylinux2014.
GLIBC = "2.17"
#: Used where rustup cannot add a target.
CONDA_RUST = "1.94"
#: Leaves the driver out of the command, since each package has it as a file.
_PACKAGED = "--features=hornito/packaged"


def _run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    # Standard output is for the list of packages.
    subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=sys.stderr)


@functools.cache
def tools() -> Path:
    """The directory with the programs of requirements.txt."""
    programs = WORK / "tools/bin"
    if not (programs / "pip").exists():
        need_packages("python3-venv")
        _run(sys.executable, "-m", "venv", programs.parent)
    quietly = ("--quiet", "--disable-pip-version-check")
    _run(programs / "pip", "install", *quietly, "-r", ROOT / "packaging/requirements.txt")
    return programs


def _rust_for(target: Target) -> list[Path]:
    """What to put first on PATH so that `rustc` has the target's standard library."""
    own = output_of("rustc", "--print", "target-libdir", "--target", target.triple)
    if Path(own.strip()).is_dir():
        return []
    conda = WORK / "rust"
    if not (conda / "lib/rustlib" / target.triple).is_dir():
        add = ["rustup", "target", "add", target.triple]
        if shutil.which("rustup") and subprocess.run(add, cwd=ROOT, check=False).returncode == 0:
            return []
        if not shutil.which("micromamba"):
            sys.exit(f"Rust lacks {target.triple}. Add it with rustup, or install micromamba.")
        print(f"Taking Rust {CONDA_RUST} for {target.triple} from conda-forge", file=sys.stderr)
        packages = (f"rust={CONDA_RUST}", f"rust-std-{target.triple}={CONDA_RUST}")
        _run("micromamba", "create", "-qy", "-p", conda, "-c", "conda-forge", *packages)
    return [conda / "bin"]


def _environment() -> dict[str, str]:
    cargo_home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    return os.environ | {
        "CARGO_TARGET_DIR": str(WORK / "target"),
        "CARGO_PROFILE_RELEASE_STRIP": "symbols",
        # This keeps the builder's home out of the binaries. It also overrides the builder's own
        # flags, such as `target-cpu=native`, which would tie them to one processor.
        "CARGO_ENCODED_RUSTFLAGS": f"--remap-path-prefix={cargo_home}=cargo",
    }


def zigbuild(target: Target, *arguments: str) -> Path:
    """Runs Cargo for a Linux target, and gives the directory of the binaries."""
    environment = _environment()
    first = [tools(), *_rust_for(target)]
    environment["PATH"] = os.pathsep.join([*map(str, first), environment["PATH"]])
    options = ("--release", "--locked", "--target", f"{target.triple}.{GLIBC}")
    _run("cargo", "zigbuild", *options, *arguments, environment=environment)
    return WORK / "target" / target.triple / "release"


def build(target: Target) -> Build:
    if target.is_linux:
        need_packages("binutils")
        return Build(target, zigbuild(target, "-p", "hornito", "-p", "hornito-library", _PACKAGED))
    _run(ROOT / "packaging/build-windows", _PACKAGED, environment=_environment())
    return Build(target, WORK / "target/windows")
