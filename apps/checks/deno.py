"""Deno, whose WebGPU is wgpu: WGSL compiled by naga, against JavaScript."""

import os

from .javascript import Runtime
from .suite import PREFIX

if __name__ == "__main__":
    os.environ |= {"DENO_NO_UPDATE_CHECK": "1", "DENO_DIR": os.path.abspath("deno-cache")}
    Runtime([PREFIX / "venv/bin/deno", "run", "--unstable-webgpu"]).main()
