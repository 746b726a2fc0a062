"""Halide: pipelines scheduled for Vulkan, against the same pipelines on its CPU backend."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from typing import Any

import halide as hl
import numpy as np

from .arrays import Array, expect_close, sample
from .suite import Cases, python_output, search

cases = Cases()
TARGET = "host-vulkan-vk_v13-vk_int8-vk_int16-vk_int64-vk_float16-vk_float64"
SIZE = 64
x, y, block_x, block_y, thread_x, thread_y = (hl.Var() for _ in range(6))

#: Builds a pipeline from its input, and schedules it for the GPU if asked.
Pipeline = Callable[[Any, bool], Any]


def tile(func: Any, gpu: bool) -> Any:
    return func.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 8) if gpu else func


def define(value: Any) -> Any:
    func = hl.Func()
    func[x, y] = value
    return func


def compare(pipeline: Pipeline, dtype: Any, tolerance: float = 0, border: int = 0) -> None:
    data = sample((SIZE + border, SIZE + border), dtype)

    def realize(gpu: bool) -> Array:
        target = hl.Target(TARGET if gpu else "host")
        image = hl.Buffer(data.copy())
        image.set_host_dirty()
        output = pipeline(image, gpu).realize([SIZE, SIZE], target)
        output.copy_to_host()
        return np.array(output)

    expect_close(realize(gpu=True), realize(gpu=False), tolerance)


def pointwise(formula: Callable[[Any, Any], Any], lanes: int = 1) -> Pipeline:
    def pipeline(image: Any, gpu: bool) -> Any:
        func = define(formula(image[x, y], image[y, x]))
        if gpu and lanes > 1:
            lane = hl.Var()
            func.bound(x, 0, SIZE).split(x, x, lane, lanes).vectorize(lane)
        return tile(func, gpu)

    return pipeline


INTEGERS = {np.dtype(code).name: code for code in "bBhHiIq"}


@cases.each(INTEGERS)
def integers(dtype: str) -> None:
    def formula(a: Any, b: Any) -> Any:
        divisor = (b & 31) + 1
        return hl.select(a < b, a / divisor, a % divisor) ^ (hl.max(a, b) >> 2) ^ (a & 7) * divisor

    compare(pointwise(formula), dtype)


@cases.each({name: name for name in ("uint8", "uint16", "uint32")})
def vectorised(dtype: str) -> None:
    compare(pointwise(lambda a, b: hl.min(a, b) / 3 + (a & 15), lanes=4), dtype)


FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "trigonometry": lambda a, b: hl.sin(a) * hl.cos(b) + hl.tan(a) + hl.atan2(a, b + 2),
    "powers": lambda a, b: hl.exp(a) + hl.log(b + 2) + hl.pow(a + 2, b) + hl.sqrt(hl.abs(a)),
    "hyperbolic": lambda a, b: hl.tanh(a) + hl.sinh(b) * hl.acosh(a + 3),
    "rounding": lambda a, b: hl.floor(a * 8) + hl.round(b * 16) + hl.trunc(a * 4) + hl.ceil(b),
    "lerp": lambda a, b: hl.lerp(a, b, hl.clamp(a + b, 0.0, 1.0)),
    "casts": lambda a, b: hl.cast(hl.Int(16), a * 256) + hl.cast(hl.UInt(8), hl.abs(b) * 128),
}


@cases.each(FUNCTIONS)
def function(formula: Callable[[Any, Any], Any]) -> None:
    compare(pointwise(formula), np.float32, 1e-3)


@cases.add
def doubles() -> None:
    compare(pointwise(lambda a, b: (a * b - a) / (b + 2)), np.float64, 1e-14)


@cases.each({"float32": "float32", "uint16": "uint16"})
def blur_in_shared_memory(dtype: str) -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        rows = define((image[x, y] + image[x + 1, y] + image[x + 2, y]) / 3)
        blurred = tile(define((rows[x, y] + rows[x, y + 1] + rows[x, y + 2]) / 3), gpu)
        if gpu:
            rows.compute_at(blurred, block_x).gpu_threads(x, y)
        return blurred

    # The size of a 66x66 float image is not a multiple of 64 bytes.
    compare(pipeline, dtype, 1e-5, border=2)


@cases.add
def stencil_chain() -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        stage = hl.BoundaryConditions.mirror_interior(image)
        for reach in (1, 2, 4):
            stage = define(stage[x - reach, y] - stage[x, y + reach] + stage[x, y] / 2)
            tile(stage.compute_root(), gpu)
        return stage

    compare(pipeline, np.float32, 1e-5)


@cases.add
def matrix_product() -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        k = hl.RDom([(0, SIZE)])
        return tile(define(hl.sum(image[k.x, y] * image[x, k.x])), gpu)

    compare(pipeline, np.float32, 1e-5)


@cases.add
def running_sum() -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        row = hl.RDom([(1, SIZE - 1)])
        sums = tile(define(hl.cast(hl.Int(32), image[x, y])), gpu)
        sums[x, row.x] += sums[x, row.x - 1]
        if gpu:
            sums.update().gpu_tile(x, block_x, thread_x, 16)
        return sums

    compare(pipeline, np.int16)


@cases.add
def row_histograms() -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        column = hl.RDom([(0, SIZE)])
        counts = tile(define(0), gpu)
        counts[hl.cast(hl.Int(32), image[column.x, y] / 4), y] += 1
        if gpu:
            counts.update().gpu_tile(y, block_y, thread_y, 16)
        return counts

    compare(pipeline, np.uint8)


@cases.add
def argmax() -> None:
    def pipeline(image: Any, gpu: bool) -> Any:
        window = hl.RDom([(0, 5), (0, 5)])
        column, row, _ = hl.argmax(image[x + window.x, y + window.y])
        return tile(define(row * 5 + column), gpu)

    compare(pipeline, np.float32, border=4)


def device_name() -> str:
    script = (
        "import halide as hl; x = hl.Var(); f = hl.Func(); f[x] = x;"
        "f.gpu_tile(x, hl.Var(), hl.Var(), 8).realize([8], hl.Target('host-vulkan-debug'))"
    )
    return search(r"(?:Using|Defaulting to).* device '(.*)'", python_output(script))


if __name__ == "__main__":
    cases.main(device_name)
