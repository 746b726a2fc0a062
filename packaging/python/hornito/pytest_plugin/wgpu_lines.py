"""Has wgpu keep a shader's names and lines, so that a finding can name its WGSL line.

wgpu does that only if its instance has the flag `Debug`. The Python package reads no variable for
it, and lets the flags be set only once. So the function that makes the instance is wrapped, when
and if the tests import it.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

BACKEND = "wgpu.backends.wgpu_native"
#: `WGPUInstanceFlag_Debug` of `wgpu.h`.
DEBUG = 1


def keep() -> None:
    sys.meta_path.insert(0, Finder())


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == f"{BACKEND}._helpers" else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = Loader(name, spec.loader.path)
        return spec


class Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # A wgpu that has moved these still runs, and its findings then name instructions.
        if hasattr(module, "get_wgpu_instance") and hasattr(module, "_the_instance"):
            _wrap(module)


def _wrap(helpers: Any) -> None:
    get_instance = helpers.get_wgpu_instance

    def get_debug_instance(extras: Any = None) -> Any:
        if extras is not None:
            extras.flags |= DEBUG
            return get_instance(extras)
        if helpers._the_instance is None:
            set_extras = getattr(
                importlib.import_module(f"{BACKEND}.extras"), "set_instance_extras", None
            )
            if set_extras is not None:
                # That makes the default extras, and calls this function with them.
                set_extras()
        return get_instance()

    helpers.get_wgpu_instance = get_debug_instance
