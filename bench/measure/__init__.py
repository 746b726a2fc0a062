"""Times kernels and apps on Vulkan drivers, and checks every result.

The benchmarks install and start apps as the app checks do. Importing this package therefore makes
the packages of `apps/` importable: `harness` and `checks`.
"""

import sys
from pathlib import Path

#: The folder `bench/`.
BENCH = Path(__file__).resolve().parent.parent

sys.path.append(str(BENCH.parent / "apps"))
