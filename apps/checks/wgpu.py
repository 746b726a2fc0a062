"""wgpu: WGSL kernels, compiled by naga, against NumPy."""

# mypy: disable-error-code="import-not-found, import-untyped"

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import wgpu

from . import walkthrough, wgsl_findings
from .arrays import Array, expect_close, sample
from .suite import SHADERS, Cases, Skip, expect, python_output

cases = Cases()
#: The optional features that compute work can use, of those that wgpu has on lavapipe. It denies
#: the formats NV12 and P010 to a driver that is not certified.
COMPUTE_FEATURES = """
    acceleration-structure-binding-array ray-query
    bgra8unorm-storage buffer-binding-array clear-texture cooperative-matrix float32-filterable
    immediates partially-bound-binding-array pipeline-statistics-query
    sampled-texture-and-storage-buffer-array-non-uniform-indexing shader-f16 shader-f64
    shader-float32-atomic shader-i16 shader-int64 shader-int64-atomic-all-ops
    storage-resource-binding-array storage-texture-array-non-uniform-indexing subgroup
    subgroup-barrier texture-atomic texture-binding-array texture-compression-bc
    texture-format16bit-norm texture-int64-atomic timestamp-query timestamp-query-inside-passes
"""


@cache
def adapter() -> Any:
    return wgpu.gpu.request_adapter_sync()


@cache
def device() -> Any:
    optional = {"shader-f16", "subgroup"}
    return adapter().request_device_sync(required_features=sorted(optional & adapter().features))


def require(feature: str) -> None:
    if feature not in device().features:
        raise Skip(f"the device lacks {feature}")


def source(name: str) -> str:
    return (SHADERS / f"wgpu/{name}.wgsl").read_text()


def upload(array: Array) -> Any:
    return device().create_buffer_with_data(data=array, usage="STORAGE|UNIFORM|INDIRECT|COPY_SRC")


def download(buffer: Any, like: Array) -> Array:
    return np.frombuffer(device().queue.read_buffer(buffer), like.dtype).reshape(like.shape)


class Batch:
    """One compute pass."""

    def __init__(self) -> None:
        self.encoder = device().create_command_encoder()
        self.commands = self.encoder.begin_compute_pass()

    def use(self, code: str, entry: str, layout: Any = "auto", **constants: float) -> None:
        module = device().create_shader_module(code=code)
        stage = {"module": module, "entry_point": entry, "constants": constants}
        self.pipeline = device().create_compute_pipeline(layout=layout, compute=stage)
        self.commands.set_pipeline(self.pipeline)

    def bind(self, *resources: Any, offsets: tuple[int, ...] = ()) -> None:
        entries = [{"binding": i, "resource": resource} for i, resource in enumerate(resources)]
        layout = self.pipeline.get_bind_group_layout(0)
        group = device().create_bind_group(layout=layout, entries=entries)
        self.commands.set_bind_group(0, group, offsets)

    def submit(self) -> None:
        self.commands.end()
        device().queue.submit([self.encoder.finish()])


def compute(code: str, groups: tuple[int, ...], *arrays: Array, **constants: float) -> list[Array]:
    """Dispatches `main` with the arrays as its bindings, and returns what they then hold."""
    buffers = [upload(array) for array in arrays]
    batch = Batch()
    batch.use(code, "main", **constants)
    batch.bind(*buffers)
    batch.commands.dispatch_workgroups(*groups)
    batch.submit()
    return [download(buffer, array) for buffer, array in zip(buffers, arrays, strict=True)]


@cases.add
def shared_memory_matmul() -> None:
    a, b = sample((2, 72, 72))
    *_, product = compute(source("matmul"), (9, 9), a, b, np.zeros_like(a), size=72)
    expect_close(product, a @ b, 1e-5)


@cases.add
def shared_memory_scan() -> None:
    data = sample((20, 128), np.uint32)
    sums = data.cumsum(1, np.uint32)
    expect_close(compute(source("scan"), (20,), data)[0], sums - sums[:, -1:])


@cases.add
def atomics() -> None:
    data = sample(6400, np.int32)
    start = np.array([0, 0, 0, 0, -1, 0, 1], np.int32)
    _, histogram, totals = compute(source("atomics"), (100,), data, np.zeros(64, np.uint32), start)
    expect_close(histogram, np.bincount(data & 63), what="histogram")
    bits = [np.bitwise_xor.reduce(data), 0x0F0F, 0x0FF0]
    wrapped = [-data.sum(dtype=np.int32), (data | 1).prod(dtype=np.int32)]
    expect_close(totals, [data.min(), data.max(), *bits, *wrapped], what="totals")


@cases.add
def indirect_dispatch() -> None:
    data = sample(1000, np.uint32)
    values, found, groups = map(upload, (data, np.zeros_like(data), np.array([0, 1, 1], np.uint32)))
    batch = Batch()
    batch.use(source("indirect"), "main")
    batch.bind(values, found, groups)
    batch.commands.dispatch_workgroups(32)
    batch.use(source("indirect"), "divide")
    batch.bind(values, found)
    batch.commands.dispatch_workgroups_indirect(groups, 0)
    batch.submit()
    multiple = data % 7 == 0
    expect_close(download(values, data), np.where(multiple, data // 7 + multiple.sum(), data))


@cases.add
def dynamic_offsets() -> None:
    lines, rows = sample((2, 4, 64))
    row_bytes = rows[0].nbytes
    entries = [
        {
            "binding": i,
            "visibility": "COMPUTE",
            "buffer": {"type": kind, "has_dynamic_offset": True},
        }
        for i, kind in enumerate(("uniform", "storage"))
    ]
    layouts = [device().create_bind_group_layout(entries=entries)]
    buffers = upload(lines), upload(rows)
    windows = [{"buffer": buffer, "offset": 0, "size": row_bytes} for buffer in buffers]
    batch = Batch()
    batch.use(
        source("offsets"), "main", device().create_pipeline_layout(bind_group_layouts=layouts)
    )
    for line, row in ((3, 0), (1, 2), (0, 2), (2, 3)):
        batch.bind(*windows, offsets=(line * row_bytes, row * row_bytes))
        batch.commands.dispatch_workgroups(1)
        rows[row] = rows[row] * lines[line, 0] + lines[line, 1]
    batch.submit()
    expect_close(download(buffers[1], rows), rows, 1e-6)


@cases.add
def struct_layout() -> None:
    bodies = sample((48, 5, 4))
    [actual] = compute(source("layout"), (3,), bodies)
    columns = bodies[:, 1:4, :3]
    expect_close(actual[:, 0, :3], np.einsum("ncr,nc->nr", columns, bodies[:, 0, :3]), 1e-5)
    expect_close(actual[:, 0, 3], np.linalg.det(columns), 1e-5, "determinant")
    expect_close(actual[:, 1:4, :3], columns, what="rotation")
    expect_close(actual[0::2, 4], bodies[0::2, 4][:, [1, 0, 2, 3]], what="first extra")
    expect_close(actual[1::2, 4], bodies[1::2, 4][:, [0, 1, 3, 2]], what="second extra")


@cases.add
def control_flow() -> None:
    def count(n: int) -> int:
        for taken in range(100):
            if n == 1:
                return taken
            n = 3 * n + 1 if n % 2 else n // 2
        return 1000

    [steps] = compute(source("control"), (20,), np.zeros(1000, np.uint32))
    expect_close(steps, [count(n + 1) for n in range(1000)])


@cases.add
def subgroups() -> None:
    require("subgroup")
    data = sample(512, np.uint32)
    _, results = compute(source("subgroups"), (4,), data, np.zeros((512, 6), np.uint32))
    size = int(results[0, 0])
    expect(size >= 4, f"the subgroup size is {size}")
    lanes = data.reshape(-1, size)
    odd = lanes % 2
    columns = np.broadcast_arrays(
        size,
        lanes.sum(1, np.uint32, keepdims=True),
        lanes.cumsum(1, np.uint32),
        lanes[:, np.arange(size) ^ 1],
        odd * (odd * lanes).max(1, keepdims=True),
        odd.sum(1, np.uint32, keepdims=True),
    )
    expect_close(results, np.stack(columns, -1).reshape(-1, 6))


def dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(-1, keepdims=True))


def reversed_bits(a: Array) -> Array:
    return np.asarray(sum((a >> bit & 1) << 31 - bit for bit in range(32)))


#: An element type, a WGSL expression of its 4-vectors `a` and `b`, and the same in NumPy.
Expression = tuple[str, str, Callable[[Array, Array], Any]]
EXPRESSIONS: dict[str, Expression] = {
    "trigonometry": (
        "f32",
        "sin(a) * cos(b) + atan2(a, b)",
        lambda a, b: np.sin(a) * np.cos(b) + np.arctan2(a, b),
    ),
    "powers": (
        "f32",
        "pow(abs(a), b + 2) + exp(a) + log2(b + 2)",
        lambda a, b: abs(a) ** (b + 2) + np.exp(a) + np.log2(b + 2),
    ),
    "hyperbolic": ("f32", "tanh(3 * a) + asinh(b)", lambda a, b: np.tanh(3 * a) + np.arcsinh(b)),
    "rounding": (
        "f32",
        "round(8 * a) + fract(b) + trunc(4 * b)",
        lambda a, b: np.round(8 * a) + b % 1 + np.trunc(4 * b),
    ),
    "modf": (
        "f32",
        "modf(4 * a).whole + frexp(b).fract",
        lambda a, b: np.trunc(4 * a) + np.frexp(b)[0],
    ),
    "geometry": (
        "f32",
        "reflect(a, b) + normalize(a)",
        lambda a, b: a - 2 * dot(a, b) * b + a / dot(a, a) ** 0.5,
    ),
    "pack_unorm": (
        "f32",
        "unpack4x8unorm(pack4x8unorm(a * b))",
        lambda a, b: np.round((a * b).clip(0, 1) * 255) / 255,
    ),
    "half": ("f16", "fma(a, b, a.wzyx) * dot(a, b)", lambda a, b: (a * b + a[:, ::-1]) * dot(a, b)),
    "division": (
        "u32",
        "a / (b % 4) + a % (b >> vec4(20))",
        lambda a, b: a // np.maximum(b % 4, 1) + a % np.maximum(b >> 20, 1),
    ),
    "signed_remainder": (
        "i32",
        "a % ((b >> vec4(16)) | vec4(1))",
        lambda a, b: np.fmod(a, b >> 16 | 1),
    ),
    "bits": (
        "u32",
        "reverseBits(a) + countOneBits(b)",
        lambda a, b: reversed_bits(a) + np.bitwise_count(b),
    ),
    "leading_zeros": (
        "u32",
        "countLeadingZeros(a >> (b % 32))",
        lambda a, b: 32 - np.frexp(a >> b % 32)[1],
    ),
    "bit_fields": (
        "i32",
        "insertBits(extractBits(a, 7, 9), b, 2, 3)",
        lambda a, b: a << 16 >> 23 & ~28 | b << 2 & 28,
    ),
    "packed_dot": (
        "u32",
        "vec4(dot4U8Packed(a.x, b.x))",
        lambda a, b: dot(a.view("u1")[:, :4].astype(int), b.view("u1")[:, :4]).repeat(4, 1),
    ),
}


@cases.each(EXPRESSIONS)
def expression(row: Expression) -> None:
    element, text, reference = row
    half = element == "f16"
    if half:
        require("shader-f16")
    code = f"""{"enable f16;" if half else ""}
        @group(0) @binding(0) var<storage, read_write> first: array<vec4<{element}>>;
        @group(0) @binding(1) var<storage, read_write> second: array<vec4<{element}>>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) g: vec3u) {{
            let a = first[g.x];
            let b = second[g.x];
            first[g.x] = {text};
        }}"""
    a, b = sample((2, 256, 4), np.dtype(f"{element[0]}{int(element[1:]) // 8}"))
    expect_close(compute(code, (4,), a, b)[0], reference(a, b), 1e-2 if half else 1e-3)


@cases.add
def partial_upload_to_an_attachment() -> None:
    """wgpu first zeroes such a texture with a render pass."""
    usage = "RENDER_ATTACHMENT|COPY_SRC|COPY_DST"
    texture = device().create_texture(size=(64, 8, 1), format="r32uint", usage=usage)
    part = sample((3, 5), np.uint32)
    queue = device().queue
    target = {"texture": texture, "origin": (2, 4, 0)}
    queue.write_texture(target, part, {"bytes_per_row": part[0].nbytes}, (5, 3, 1))
    texels = queue.read_texture({"texture": texture}, {"bytes_per_row": 256}, texture.size)
    expect_close(np.frombuffer(texels, np.uint32).reshape(8, 64), np.pad(part, ((4, 1), (2, 57))))


@cases.add
def has_every_compute_feature() -> None:
    if os.environ.get("HORNITO_DEVICE"):
        raise Skip("another GPU has features of its own")
    missing = set(COMPUTE_FEATURES.split()) - adapter().features
    expect(not missing, f"the adapter lacks {sorted(missing)}")
    source = "import wgpu; wgpu.gpu.request_adapter_sync().request_device_sync()"
    expect("downlevel" not in python_output(source), "wgpu warns of missing downlevel flags")


@cases.add
def walkthrough_of_the_docs() -> None:
    if not device_name().startswith("Hornito"):
        raise Skip("it is about the hornito command")
    walkthrough.follow()


@cases.each({name: name for name in wgsl_findings.SHADERS})
def finding(name: str) -> None:
    if not device_name().startswith("Hornito"):
        raise Skip("it is about Hornito's checker")
    wgsl_findings.check(name)


def device_name() -> str:
    info = adapter().info
    expect(info["backend_type"] == "Vulkan", f"wgpu fell back to {adapter().summary}")
    return str(info["device"])


if __name__ == "__main__":
    cases.main(device_name)
