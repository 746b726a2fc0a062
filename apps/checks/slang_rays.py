"""SlangPy: a renderer with ray queries, against a calculation on the host and against peers.

Each driver draws in a process of its own, by `python -m checks.slang_rays --draw FILE`.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import slangpy as spy

from .arrays import Array
from .ray_scene import EYE, SUN, Instance, Mesh, Spheres, colours, make_scene
from .suite import SHADERS, Cases, Skip, expect, peers, run_tool

SIZE = 512
FRAMES = 5
#: The pixels that the host calculates.
SAMPLES = 1000
#: A pixel agrees if no component is further off than this, which is half a step of an 8-bit one.
TOLERANCE = 0.002
#: Rounding decides which side of an edge a ray passes, so this share of the pixels may disagree.
EDGE_SHARE = 0.003
BUILD_INPUT = spy.BufferUsage.acceleration_structure_build_input

cases = Cases()


class Renderer:
    def __init__(self) -> None:
        self.device = spy.Device(type=spy.DeviceType.vulkan)
        expect(self.device.has_feature(spy.Feature.ray_query), "the device has no ray queries")
        scene = make_scene()
        shapes = list(dict.fromkeys(instance.shape for instance in scene))
        meshes = [shape for shape in shapes if isinstance(shape, Mesh)]
        [spheres] = [shape for shape in shapes if isinstance(shape, Spheres)]
        normals = np.pad(np.concatenate([mesh.normals for mesh in meshes]), [(0, 0), (0, 1)])
        starts = np.cumsum([0] + [len(mesh.indices) for mesh in meshes]).tolist()
        self.first_triangles: dict[object, int] = dict(zip(meshes, starts, strict=False))
        self.structures = {shape: self.bottom_level(shape) for shape in shapes}
        self.picture = self.device.create_buffer(
            size=SIZE * SIZE * 16, usage=spy.BufferUsage.unordered_access
        )
        self.variables = {
            "scene": self.top_level(scene),
            "normals": self.upload(normals.astype(np.float32), spy.BufferUsage.shader_resource),
            "spheres": self.upload(spheres.table, spy.BufferUsage.shader_resource),
            "picture": self.picture,
        }
        program = self.device.load_program(str(SHADERS / "rays.slang"), ["render"])
        self.kernel = self.device.create_compute_kernel(program)

    def upload(self, array: Array, usage: Any = BUILD_INPUT) -> Any:
        return self.device.create_buffer(usage=usage, data=np.ascontiguousarray(array))

    def build(self, kind: Any, geometry: Any) -> Any:
        description = spy.AccelerationStructureBuildDesc({"inputs": [geometry]})
        sizes = self.device.get_acceleration_structure_sizes(description)
        scratch = self.device.create_buffer(
            size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access
        )
        structure = self.device.create_acceleration_structure(
            kind=kind, size=sizes.acceleration_structure_size
        )
        encoder = self.device.create_command_encoder()
        encoder.build_acceleration_structure(
            desc=description, dst=structure, src=None, scratch_buffer=scratch
        )
        self.device.submit_command_buffer(encoder.finish())
        self.device.wait()
        return structure

    def bottom_level(self, shape: Mesh | Spheres) -> Any:
        flags = spy.AccelerationStructureGeometryFlags
        if isinstance(shape, Spheres):
            centres, radii = shape.table[:, :3], shape.table[:, 3:]
            boxes = self.upload(np.hstack([centres - radii, centres + radii]))
            geometry = spy.AccelerationStructureBuildInputProceduralPrimitives(
                {"aabb_buffers": [boxes], "aabb_stride": 24, "primitive_count": len(centres)}
            )
        else:
            vertices, indices = self.upload(shape.vertices), self.upload(shape.indices)
            geometry = spy.AccelerationStructureBuildInputTriangles(
                {
                    "vertex_buffers": [vertices],
                    "vertex_format": spy.Format.rgb32_float,
                    "vertex_count": len(shape.vertices),
                    "vertex_stride": 12,
                    "index_buffer": indices,
                    "index_format": spy.IndexFormat.uint32,
                    "index_count": shape.indices.size,
                    "flags": flags.opaque if shape.is_opaque else flags.none,
                }
            )
        return self.build(spy.AccelerationStructureKind.bottom_level, geometry)

    def top_level(self, scene: list[Instance]) -> Any:
        instances = self.device.create_acceleration_structure_instance_list(len(scene))
        for number, instance in enumerate(scene):
            description = {
                "transform": spy.float3x4(instance.transform),
                "instance_id": self.first_triangles.get(instance.shape, 0),
                "instance_mask": 0xFF,
                "instance_contribution_to_hit_group_index": 0,
                "flags": spy.AccelerationStructureInstanceFlags.none,
                "acceleration_structure": self.structures[instance.shape].handle,
            }
            instances.write(number, description)
        kind = spy.AccelerationStructureKind.top_level
        return self.build(kind, instances.build_input_instances())

    def frame(self) -> float:
        """Draws the picture, and returns the seconds that it took."""
        start = time.perf_counter()
        self.kernel.dispatch(
            thread_count=[SIZE, SIZE, 1],
            vars=self.variables,
            size=SIZE,
            eye=spy.float3(*EYE),
            sun=spy.float3(*SUN),
        )
        self.device.wait()
        return time.perf_counter() - start


def draw(file: str) -> None:
    renderer = Renderer()
    seconds = min(renderer.frame() for _ in range(FRAMES))
    pixels = renderer.picture.to_numpy().view(np.float32).reshape(-1, 4)[:, :3]
    np.savez(file, device=renderer.device.info.adapter_name, seconds=seconds, pixels=pixels)


@dataclass
class Picture:
    device: str
    #: Of the fastest frame.
    seconds: float
    pixels: Array


@cache
def picture(manifest: str | None = None) -> Picture:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "picture.npz"
        run_tool(sys.executable, "-m", "checks.slang_rays", "--draw", file, manifest=manifest)
        with np.load(file) as saved:
            return Picture(str(saved["device"]), float(saved["seconds"]), saved["pixels"])


def expect_alike(actual: Array, expected: Array, whose: str) -> None:
    wrong = np.count_nonzero(~(np.abs(actual - expected).max(axis=1) <= TOLERANCE))
    message = f"{wrong} of {len(expected)} pixels differ from {whose}"
    print(message, file=sys.stderr)
    expect(wrong <= EDGE_SHARE * len(expected), message)


@cases.add
def matches_the_host() -> None:
    pixels = np.random.default_rng(1).choice(SIZE * SIZE, SAMPLES, replace=False)
    expect_alike(picture().pixels[pixels], colours(make_scene(), pixels, SIZE), "the host's")


@cases.add
def matches_the_peers() -> None:
    if not peers():
        raise Skip("no --peer was given")
    ours = picture()
    for name, manifest in peers().items():
        theirs = picture(manifest)
        expect(theirs.device.startswith(name), f"the peer is '{theirs.device}', not '{name}...'")
        expect_alike(ours.pixels, theirs.pixels, f"those of {name}")
        print(
            f"a frame takes {ours.seconds * 1000:.0f} ms, and {theirs.seconds * 1000:.0f} ms on"
            f" {theirs.device}: {theirs.seconds / ours.seconds:.1f} times as fast",
            file=sys.stderr,
        )


if __name__ == "__main__":
    if sys.argv[1] == "--draw":
        draw(sys.argv[2])
    else:
        cases.main(lambda: picture().device)
