"""Seeded inputs, and comparison with a reference."""

# mypy: disable-error-code="import-not-found"

from typing import Any, TypeAlias

import numpy as np

from .suite import expect

Array: TypeAlias = np.ndarray[Any, Any]


def sample(shape: Any, dtype: Any = np.float32, seed: int = 0) -> Array:
    """Returns floats from -1 to 1, or integers over the type's whole range."""
    generator = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return np.asarray(generator.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    return np.asarray(generator.uniform(-1, 1, shape), dtype)


def expect_close(actual: Any, expected: Any, tolerance: float = 0, what: str = "result") -> None:
    """Allows each element `tolerance` times the sum of its own and the typical magnitude.

    The typical magnitude covers sums that cancel. Integers must always be equal.
    """
    actual = np.asarray(actual)
    expected = np.asarray(expected)
    if np.issubdtype(expected.dtype, np.inexact):
        expect(np.isfinite(expected).all(), f"{what}: the reference is not finite")
        size = np.abs(expected).astype(np.float64)
        expect_within(actual, expected, tolerance * (size + np.sqrt(np.mean(size**2))), what)
    else:
        expect_within(actual, expected, 0, what)


def expect_within(actual: Array, expected: Array, limit: Any, what: str = "result") -> None:
    """Allows each element an absolute error of `limit`."""
    expect(actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}")
    right = actual == expected
    if np.any(limit):
        right |= np.abs(actual.astype(np.complex128) - expected) <= limit
    if not right.all():
        first = tuple(int(i) for i in np.argwhere(~right)[0])
        raise AssertionError(
            f"{what}: {np.count_nonzero(~right)} of {right.size} wrong; "
            f"at {first} it is {actual[first]}, not {expected[first]}"
        )
