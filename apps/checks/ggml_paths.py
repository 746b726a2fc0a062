"""The sets of shaders that ggml chooses between, and how a run makes it take one."""

import os
from dataclasses import dataclass, field

from .suite import expect, search

#: The environment variable that names the path of a run.
VARIABLE = "APP_CHECK_GGML_PATH"


@dataclass(frozen=True)
class GgmlPath:
    #: What ggml's line about the device must say.
    banner: dict[str, str]
    #: The types of a `MUL_MAT` whose shaders show the path.
    types: str
    #: The SPIR-V extension that one of those shaders declares.
    extension: str
    settings: dict[str, str] = field(default_factory=dict)


PATHS = {
    "bfloat16": GgmlPath(
        {"bf16": "1", "matrix cores": "KHR_coopmat"},
        "type_a=bf16,type_b=f32",
        "SPV_KHR_bfloat16",
        {"GGML_VK_DISABLE_COOPMAT2": "1"},
    ),
    # ggml multiplies matrices with integer dot products only if it has no cooperative matrices.
    "integer-dot": GgmlPath(
        {"int dot": "1", "matrix cores": "none"},
        "type_a=q8_0,type_b=f32",
        "SPV_KHR_integer_dot_product",
        {"GGML_VK_DISABLE_COOPMAT": "1", "GGML_VK_DISABLE_COOPMAT2": "1"},
    ),
    # The strict device hides nothing from ggml, which must be told to take a CPU.
    "cooperative-matrix-2": GgmlPath(
        {"bf16": "1", "matrix cores": "NV_coopmat2"},
        "type_a=q8_0,type_b=f32",
        "SPV_NV_cooperative_matrix2",
        {"HORNITO_STRICT": "1", "GGML_VK_VISIBLE_DEVICES": "0"},
    ),
}


def take_path() -> GgmlPath | None:
    """Steers the programs that this process starts to the run's path, if it has one."""
    path = PATHS.get(os.environ.get(VARIABLE, ""))
    if path:
        os.environ.update(path.settings)
    return path


def expect_banner(path: GgmlPath, log: str) -> None:
    for name, wanted in path.banner.items():
        actual = search(rf"\| {name}: (\w+)", log)
        expect(actual == wanted, f"ggml reports '{name}: {actual}', not {wanted}")
