"""Taichi: the examples in its package and further kernels, against its CPU backend."""

# Taichi rejects `-> None` on a kernel.
# mypy: disable-error-code="import-not-found, import-untyped, no-untyped-def"

import os
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import taichi as ti

from .arrays import Array, expect_close, sample
from .suite import Cases, expect, python_output, search

cases = Cases()
CPU = "arm64" if os.uname().machine == "aarch64" else "x64"
EXAMPLES = Path(ti.__file__).parent / "examples"


def choose(arch: str) -> None:
    """Taichi's own setting, which overrides the backend that an example asks for."""
    os.environ["TI_ARCH"] = arch


def expect_backend(arch: str) -> None:
    expect(ti.cfg.arch == getattr(ti, arch), f"Taichi fell back to {ti.cfg.arch}")


def start(arch: str) -> None:
    choose(arch)
    ti.init(enable_fallback=False)
    expect_backend(arch)


@dataclass(frozen=True)
class Example:
    #: Runs on the CPU alone, because the backends' random numbers differ.
    prepare: Callable[[Any], object]
    step: Callable[[Any], object]
    #: The fields that are compared.
    results: str
    steps: int = 1
    tolerance: float = 1e-3


def fem_step(fem: Any) -> None:
    with ti.ad.Tape(loss=fem.U):
        fem.update_U()
    fem.advance()


def descend(problem: Any) -> None:
    with ti.ad.Tape(loss=problem.L):
        problem.reduce()
    problem.gradient_descent()


def fill(field: Any) -> None:
    field.from_numpy(sample(field.shape))


SHIPPED = {
    "simulation/mpm99": Example(
        lambda m: m.initialize(), lambda m: m.substep(), "x F Jp grid_m", 5
    ),
    "simulation/mpm3d": Example(lambda m: m.init(), lambda m: m.substep(), "F_x F_v F_grid_m", 3),
    "simulation/fem99": Example(lambda m: (m.init_mesh(), m.init_pos()), fem_step, "pos F U", 5),
    "simulation/nbody": Example(
        lambda m: m.initialize(), lambda m: (m.compute_force(), m.update()), "pos vel force"
    ),
    "simulation/waterwave": Example(
        lambda m: (m.reset(), m.create_wave(3, 200, 300)),
        lambda m: (m.update(), m.visualize_wave()),
        "height velocity pixels",
        4,
    ),
    "simulation/game_of_life": Example(lambda m: m.init(), lambda m: m.run(), "alive count", 8),
    "autodiff/minimization": Example(lambda m: fill(m.x), descend, "x L", 10),
}


@cases.each({path: path for path in SHIPPED})
def example(path: str) -> None:
    plan = SHIPPED[path]
    state: dict[str, Array] = {}
    results = []
    for arch in (CPU, "vulkan"):
        choose(arch)
        names = runpy.run_path(str(EXAMPLES / f"{path}.py"))
        expect_backend(arch)
        module = SimpleNamespace(**names)
        fields = {name: value for name, value in names.items() if isinstance(value, ti.Field)}
        if arch == CPU:
            plan.prepare(module)
            state = {name: field.to_numpy() for name, field in fields.items()}
        for name, field in fields.items():
            field.from_numpy(state[name])
        for _ in range(plan.steps):
            plan.step(module)
        results.append({name: fields[name].to_numpy() for name in plan.results.split()})
    for name, expected in results[0].items():
        expect_close(results[1][name], expected, plan.tolerance, name)


def on_both_backends(compute: Callable[[], Array], tolerance: float = 0) -> None:
    results = []
    for arch in (CPU, "vulkan"):
        start(arch)
        results.append(compute())
    expect_close(results[1], results[0], tolerance)


def applied(kernel: Callable[..., None], data: Array, output: Array) -> Callable[[], Array]:
    def compute() -> Array:
        result = output.copy()
        ti.kernel(kernel)(data, result)
        return result

    return compute


# Taichi reads a kernel's annotations, and needs a value there that is not a type.
if TYPE_CHECKING:
    Buffer: TypeAlias = Any
else:
    Buffer = ti.types.ndarray()


@cases.each(
    {f"{kind}{bits}": f"{kind}{bits}" for bits in (8, 16, 32, 64) for kind in ("int", "uint")}
)
def integers(dtype: str) -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in range(out.shape[0]):
            a, b = data[i, 0], data[i, 1]
            out[i, 0] = a * b + (a ^ ~b)
            # The CPU backend has no 8-bit minimum; adding a literal widens to 32 bits.
            out[i, 1] = ti.max(a, b + 0) - ti.min(a, b + 0)
            out[i, 2] = (a >> 3) | (b << 2)
            out[i, 3] = a // ((b & 63) + 1)
            out[i, 4] = a % ((b & 63) + 1)
            out[i, 5] = a if a < b else b & a

    on_both_backends(applied(kernel, sample((300, 2), dtype), np.zeros((300, 6), dtype)))


@cases.each({"float16": ("float16", 2e-2), "float32": ("float32", 1e-3)})
def functions(row: tuple[str, float]) -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in range(out.shape[0]):
            a, b = data[i, 0], data[i, 1]
            out[i, 0] = ti.sin(a) * ti.cos(b) + ti.tan(a)
            out[i, 1] = ti.exp(a) + ti.log(b + 2) + ti.tanh(b)
            out[i, 2] = ti.sqrt(ti.abs(a)) + ti.rsqrt(b + 2) + (a + 2) ** b
            out[i, 3] = ti.asin(a) + ti.acos(b) + ti.atan2(a, b)
            out[i, 4] = ti.floor(a * 8) - ti.ceil(b * 4)

    dtype, tolerance = row
    on_both_backends(applied(kernel, sample((300, 2), dtype), np.zeros((300, 5), dtype)), tolerance)


@cases.each({name: name for name in ("int32", "uint32", "float32", "float64")})
def atomics(dtype: str) -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in data:
            ti.atomic_add(out[0, i % 5], data[i])
            out[1, 0] += data[i]
            ti.atomic_min(out[2, i % 5], data[i])
            ti.atomic_max(out[3, i % 5], data[i])

    on_both_backends(applied(kernel, sample(3000, dtype), np.ones((4, 5), dtype)), 1e-4)


@cases.each({"float32": ("float32", 2e-3), "float64": ("float64", 1e-10)})
def matrices(row: tuple[str, float]) -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in range(out.shape[0]):
            m = ti.Matrix([[data[i, r, c] + 4 * (r == c) for c in range(4)] for r in range(4)])
            result = m.inverse() @ m.transpose() * m.determinant()
            for r, c in ti.ndrange(4, 4):
                out[i, r, c] = result[r, c]

    data = sample((200, 4, 4), row[0])
    on_both_backends(applied(kernel, data, np.zeros_like(data)), row[1])


@cases.add
def singular_values() -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in range(out.shape[0]):
            _, sigma, _ = ti.svd(ti.Matrix([[data[i, r, c] for c in range(3)] for r in range(3)]))
            for k in ti.static(range(3)):
                out[i, k] = sigma[k, k]

    on_both_backends(applied(kernel, sample((200, 3, 3)), np.zeros((200, 3), np.float32)), 1e-3)


@cases.add
def control_flow() -> None:
    def kernel(data: Buffer, out: Buffer):
        for i in data:
            if data[i] % 11 == 0:
                continue
            n = ti.cast(data[i], ti.i32) + 1
            while n != 1:
                for k in range(n % 5):
                    if k == 1:
                        continue
                    if n % 7 == k:
                        break
                    out[i] += k + 1
                n = n // 2 if n % 2 == 0 else 3 * n + 1

    on_both_backends(applied(kernel, sample(500, np.uint16), np.zeros(500, np.int32)))


@cases.add
def parallel_sort() -> None:
    start("vulkan")
    data = sample(777, np.int32)
    keys = ti.field(ti.i32, data.shape)
    keys.from_numpy(data)
    ti.algorithms.parallel_sort(keys)
    expect_close(keys.to_numpy(), np.sort(data))


@cases.add
def shared_array() -> None:
    def kernel(data: Buffer, out: Buffer):
        ti.loop_config(block_dim=64)
        for i in range(640):
            tile = ti.simt.block.SharedArray((64,), ti.f32)
            tile[i % 64] = data[i]
            ti.simt.block.sync()
            out[i] = tile[63 - i % 64]

    start("vulkan")
    data = sample(640)
    expect_close(
        applied(kernel, data, np.zeros_like(data))(), data.reshape(-1, 64)[:, ::-1].ravel()
    )


def device_name() -> str:
    script = "import taichi as ti; ti.init(ti.vulkan, enable_fallback=False, log_level=ti.TRACE)"
    return search(r'Vulkan Device "(.*)" supports', python_output(script))


if __name__ == "__main__":
    cases.main(device_name)
