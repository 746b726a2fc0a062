"""tinygrad: the kernels that it generates for its WebGPU backend, run by Dawn, against NumPy."""

# mypy: disable-error-code="import-not-found, import-untyped"

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array, expect_close, sample
from .suite import PREFIX, Cases, device_used_by

# tinygrad reads these as it is imported.
[DAWN] = PREFIX.glob("venv/lib/python*/site-packages/pydawn/lib/libwebgpu_dawn_x86_64.so")
os.environ |= {"DEV": "WEBGPU", "WEBGPU_PATH": str(DAWN), "CACHELEVEL": "0"}

from tinygrad import Tensor  # noqa: E402

cases = Cases()


@dataclass(frozen=True)
class Operation:
    shapes: list[tuple[int, ...]]
    #: Takes tensors.
    actual: Callable[..., Any]
    #: Takes arrays. None if the same code serves.
    reference: Callable[..., Any] | None = None
    dtype: Any = np.float32


def convolve(image: Array, weights: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape[2:], (2, 3))
    return np.asarray(np.einsum("ncyxij,ocij->noyx", windows, weights))


def softmax(values: Array) -> Array:
    return np.asarray(np.exp(values) / np.exp(values).sum(-1, keepdims=True))


OPERATIONS = {
    "matmul": Operation([(64, 96), (96, 80)], lambda a, b: a @ b),
    "half_matmul": Operation([(32, 48), (48, 40)], lambda a, b: a @ b, dtype=np.float16),
    "large_sum": Operation([(300, 1000)], lambda a: (a * a).sum()),
    "maxima": Operation([(37, 513)], lambda a: a.max(1)),
    "argmax": Operation([(20, 300)], lambda a: a.argmax(1)),
    "scan": Operation([(4, 700)], lambda a: a.cumsum(1)),
    "functions": Operation(
        [(1000,)] * 2,
        lambda a, b: a.sin() * b.exp() + (a + 2).log().sqrt() - b.tanh(),
        lambda a, b: np.sin(a) * np.exp(b) + np.sqrt(np.log(a + 2)) - np.tanh(b),
    ),
    "convolution": Operation([(2, 4, 16, 16), (8, 4, 3, 3)], lambda a, b: a.conv2d(b), convolve),
    "attention": Operation(
        [(2, 24, 16)] * 3,
        lambda q, k, v: q.scaled_dot_product_attention(k, v),
        lambda q, k, v: softmax(q @ k.transpose(0, 2, 1) / 4) @ v,
    ),
    "gradient": Operation(
        [(16, 24), (24, 8)],
        lambda x, w: (x @ w).relu().sum().gradient(w)[0],
        lambda x, w: x.T @ (x @ w > 0).astype(np.float32),
    ),
    "sort": Operation([(3, 32)], lambda a: a.sort()[0], np.sort),
    "integers": Operation([(500,)] * 2, lambda a, b: (a ^ b) * 3 + (a >> 7), dtype=np.uint32),
    # tinygrad stores bytes with atomics on their words.
    "bytes": Operation([(501,)] * 2, lambda a, b: (a & b) + a, dtype=np.uint8),
}


@cases.each(OPERATIONS)
def operation(row: Operation) -> None:
    inputs = [sample(shape, row.dtype, seed) for seed, shape in enumerate(row.shapes)]
    actual = row.actual(*map(Tensor, inputs)).numpy()
    tolerance = 1e-2 if row.dtype == np.float16 else 1e-4
    expect_close(actual, (row.reference or row.actual)(*inputs), tolerance)


if __name__ == "__main__":
    cases.main(lambda: device_used_by("checks.tinygrad", "operation/maxima"))
