"""Dawn, the WebGPU of Chrome, under Node: WGSL compiled by Tint, against JavaScript."""

import os

from .javascript import Runtime
from .suite import PREFIX

if __name__ == "__main__":
    os.environ["NODE_PATH"] = str(PREFIX / "node_modules")
    features = frozenset({"core-features-and-limits", "subgroups"})
    Runtime([PREFIX / "conda/bin/node"], features).main()
