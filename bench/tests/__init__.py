"""Tests of the benchmarks' own code. They need no driver and no app."""

import measure  # noqa: F401 (makes `harness` importable)
