"""Builds the programs of `native/`, which do the timing."""

from pathlib import Path

from harness.catalog import NUMPY
from harness.install import APPS_FOLDER, Prefix, Recipe, execute

from . import BENCH

DISPATCH = BENCH / "native/dispatch.cpp"
STOPWATCH = BENCH / "native/stopwatch.cpp"
LIMITS = BENCH / "native/limits.rs"
DEVICE_HEADER = APPS_FOLDER / "native/device.h"


def build(prefix: Prefix, _scratch: Path) -> None:
    compiler = ("c++", "-std=c++20", "-O2", f"-I{DEVICE_HEADER.parent}")
    execute(*compiler, DISPATCH, "-lvulkan", "-o", prefix.path / "dispatch")
    execute(*compiler, "-shared", "-fPIC", STOPWATCH, "-o", prefix.path / "libstopwatch.so")
    # Without the last flag, LLVM leaves half of each AVX-512 vector unused.
    flags = ("--edition=2024", "-O", "-Ctarget-cpu=native", "-Ctarget-feature=-prefer-256-bit")
    execute("rustc", *flags, LIMITS, "-o", prefix.path / "limits")


BENCH_TOOLS = Recipe(
    pypi=(NUMPY,),
    debian=("g++", "libvulkan-dev", "glslang-tools"),
    build=build,
    inputs=(DISPATCH, STOPWATCH, DEVICE_HEADER, LIMITS),
)
