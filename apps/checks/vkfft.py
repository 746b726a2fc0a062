"""VkFFT: the kernels that it generates for many sizes and kinds of transform, against NumPy."""

# mypy: disable-error-code="import-not-found"

import numpy as np

from .arrays import Array, expect_close, sample
from .suite import PREFIX, Cases, run_tool

cases = Cases()
FORWARD = -1
INVERSE = 1
#: A number of batches, then the transform's sizes, outermost first.
Shape = tuple[int, ...]


def shapes(*rows: Shape) -> dict[str, Shape]:
    return {"x".join(map(str, shape[1:])): shape for shape in rows}


def transform(
    data: Array,
    shape: Shape,
    direction: int = FORWARD,
    real: bool = False,
    dct: int = 0,
    table: bool = False,
) -> Array:
    data.tofile("data")
    x, y, z = (*shape[:0:-1], 1, 1)[:3]
    switches = map(int, (data.real.dtype == np.float64, real, dct, table))
    run_tool(PREFIX / "fft", "data", x, y, z, shape[0], direction, *switches)
    return np.fromfile("data", data.dtype).reshape(data.shape)


def signal(shape: Shape, dtype: type = np.complex64) -> Array:
    return np.asarray(sample(shape, np.float64) + 1j * sample(shape, np.float64, 1), dtype)


def spectrum(data: Array) -> Array:
    return np.fft.fftn(data.astype(np.complex128), axes=range(1, data.ndim))


RADICES = ((8, 8), (3, 256), (2, 4096), (2, 243), (2, 625), (4, 343), (3, 121), (3, 169), (1, 2310))


@cases.each(shapes(*RADICES, (1, 1 << 16), (2, 48, 64), (1, 12, 20, 16)))
def forward(shape: Shape) -> None:
    data = signal(shape)
    expect_close(transform(data, shape), spectrum(data), 1e-3)


@cases.each(shapes((2, 17), (2, 127), (1, 1009)))
def prime(shape: Shape) -> None:
    data = signal(shape)
    expect_close(transform(data, shape), spectrum(data), 1e-3)


@cases.each(shapes((2, 360), (1, 32, 30)))
def inverse(shape: Shape) -> None:
    data = signal(shape)
    expect_close(transform(data, shape, INVERSE), spectrum(data.conj()).conj(), 1e-3)


@cases.each(shapes((2, 1024), (2, 105)))
def twiddle_table(shape: Shape) -> None:
    data = signal(shape)
    expect_close(transform(data, shape, table=True), spectrum(data), 1e-5)


@cases.each(shapes((2, 512), (1, 420), (1, 16, 24)))
def double(shape: Shape) -> None:
    data = signal(shape, np.complex128)
    expect_close(transform(data, shape), spectrum(data), 1e-13)


@cases.each(shapes((4, 256), (1, 32, 60)))
def real(shape: Shape) -> None:
    padded = sample((*shape[:-1], shape[-1] + 2))
    expected = spectrum(padded[..., :-2])[..., : shape[-1] // 2 + 1]
    expect_close(transform(padded, shape, real=True).view(np.complex64), expected, 1e-3)


@cases.each({f"type{kind}": kind for kind in (2, 3, 4)})
def cosine(kind: int) -> None:
    size = 64
    data = sample((4, size))
    n, k = np.ogrid[:size, :size]
    basis = 2 * np.cos(np.pi / size * (n + (kind != 3) / 2) * (k + (kind != 2) / 2))
    if kind == 3:
        basis[0] /= 2
    expect_close(transform(data, data.shape, dct=kind), data @ basis, 1e-3)


if __name__ == "__main__":
    cases.main(lambda: run_tool(PREFIX / "fft").stdout.strip())
