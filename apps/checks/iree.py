"""IREE: StableHLO programs compiled for Vulkan, against the same programs on its CPU backend."""

# mypy: disable-error-code="import-not-found, import-untyped"

import os
import re
from dataclasses import dataclass
from functools import partial

import iree.compiler
import iree.runtime
import numpy as np

from .arrays import Array, expect_close, sample
from .suite import SHADERS, Cases, Skip, search


@dataclass(frozen=True)
class Backend:
    #: The name of the driver in IREE's runtime.
    driver: str
    compiler_flags: str


CPU = Backend(
    "local-sync",
    "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu "
    "--iree-llvmcpu-target-cpu=generic",
)
VULKAN = "--iree-hal-target-device=vulkan"
#: The baseline has 32-bit types alone. The desktop target adds the others and subgroup reductions.
BASELINE = Backend("vulkan", VULKAN)
DESKTOP = Backend("vulkan", f"{VULKAN} --iree-vulkan-target=pascal")


def arguments(program: str) -> list[Array]:
    """A seeded array for each tensor in the signature of the program's function."""
    tensors = re.findall(
        r"tensor<((?:\d+x)+)([fi])(\d+)>", search(r"func.func @\w+\(([^)]*)", program)
    )
    return [
        sample([int(n) for n in sizes.split("x")[:-1]], np.dtype(f"{kind}{int(bits) // 8}"), seed)
        for seed, (sizes, kind, bits) in enumerate(tensors)
    ]


def evaluate(name: str, program: str, backend: Backend) -> Array:
    flags = backend.compiler_flags.split()
    binary = iree.compiler.compile_str(program, input_type="stablehlo", extra_args=flags)
    context = iree.runtime.SystemContext(config=iree.runtime.Config(backend.driver))
    context.add_vm_module(iree.runtime.VmModule.copy_buffer(context.instance, binary))
    return np.array(context.modules.module[name](*arguments(program)).to_host())


def compare(name: str, program: str, backend: Backend) -> None:
    if backend is DESKTOP and os.environ.get("HORNITO_SUBGROUP_SIZE", "32") != "32":
        raise Skip("the desktop target assumes subgroups of 32")
    tolerance = 2e-2 if "f16" in program else 1e-3
    expect_close(evaluate(name, program, backend), evaluate(name, program, CPU), tolerance)


def load_cases() -> Cases:
    cases = Cases()
    for program in (SHADERS / "iree.mlir").read_text().split("// -----"):
        name = search(r"func.func @(\w+)", program)
        if not re.search(r"x(f16|i8|i16|i64)>", program):
            cases[f"baseline/{name}"] = partial(compare, name, program, BASELINE)
        cases[f"desktop/{name}"] = partial(compare, name, program, DESKTOP)
    return cases


def device_name() -> str:
    return str(iree.runtime.get_driver("vulkan").query_available_devices()[0]["name"])


if __name__ == "__main__":
    load_cases().main(device_name)
