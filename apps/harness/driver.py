"""A driver under test, and the environment in which apps see only that driver."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from .install import REPOSITORY

DEFAULT_MANIFEST = REPOSITORY / "manifest/hornito_icd.json"

#: Variables with these prefixes would steer the loader or an app.
FOREIGN_SETTINGS = (
    *("VK_", "GGML_", "LLAMA_", "NCNN_", "TI_", "HL_", "IREE_", "SLANG"),
    *("WGPU", "WEBGPU_", "DAWN_", "DENO_"),
)


@dataclass(frozen=True)
class Driver:
    manifest: Path
    #: How the device's name must start.
    device_name: str
    #: What tables call it.
    label: str = ""
    settings: dict[str, str] = field(default_factory=dict)

    def having(self, label: str, **settings: str) -> "Driver":
        return replace(self, label=label, settings=self.settings | settings)

    def environment(self) -> dict[str, str]:
        environment = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN_SETTINGS)}
        environment["VK_ICD_FILENAMES"] = str(self.manifest)
        # Otherwise Taichi reports each day's first start to its makers, and keeps kernels on disk.
        environment |= {"TI_SKIP_VERSION_CHECK": "ON", "TI_OFFLINE_CACHE": "0"}
        if not self.device_name.startswith("Hornito"):
            # ggml ignores other CPU drivers unless it is told to use them.
            environment["GGML_VK_VISIBLE_DEVICES"] = "0"
        return environment | self.settings
