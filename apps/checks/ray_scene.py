"""The scene of `shaders/rays.slang`, and its picture by brute force in double precision."""

# mypy: disable-error-code="import-not-found"

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array

# These are the shader's.
BOUNCES = 3
NEAR = 0.01
FAR = 100.0
REFLECTANCE = 0.3

EYE = np.array([0.13, 6.0, 9.5], np.float32)
SUN = np.array([3, 6, 2], np.float32) / np.float32(7)


def normalized(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def dots(first: Array, second: Array) -> Array:
    return np.asarray(np.sum(first * second, axis=-1))


@dataclass(eq=False)
class Mesh:
    vertices: Array
    #: Three for each triangle.
    indices: Array
    #: A mesh that is not opaque has holes.
    is_opaque: bool = True

    @cached_property
    def corners(self) -> Array:
        return np.asarray(self.vertices[self.indices.T], np.float64)

    @cached_property
    def normals(self) -> Array:
        first, second, third = self.corners
        return np.asarray(np.cross(second - first, third - first))

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.vertices, axis=1).max())

    def meet(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """Returns each ray's least `t`, which may be infinite, and the normal that faces it."""
        first, second, third = self.corners
        side, other_side = second - first, third - first
        moments = np.cross(origins, directions)
        determinant = -directions @ self.normals.T
        u = (moments @ other_side.T - directions @ np.cross(other_side, first).T) / determinant
        v = (-moments @ side.T - directions @ np.cross(first, side).T) / determinant
        t = (origins @ self.normals.T - dots(first, self.normals)) / determinant
        is_hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (t > NEAR)
        if not self.is_opaque:
            is_hit &= (np.floor(u * 8) + np.floor(v * 8)) % 2 == 0
        t = np.where(is_hit, t, np.inf)
        normals = self.normals[t.argmin(axis=1)]
        return t.min(axis=1), normals * -np.sign(dots(normals, directions))[:, None]


@dataclass(eq=False)
class Spheres:
    #: The centre and the radius of each.
    table: Array

    @cached_property
    def radius(self) -> float:
        return float(np.max(np.linalg.norm(self.table[:, :3], axis=1) + self.table[:, 3]))

    def meet(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """As `Mesh.meet`."""
        offsets = origins[:, None] - self.table[:, :3]
        a = dots(directions, directions)[:, None]
        b = dots(offsets, directions[:, None])
        t = (-b - np.sqrt(b * b - a * (dots(offsets, offsets) - self.table[:, 3] ** 2))) / a
        t = np.where(t >= NEAR, t, np.inf)
        least = t.min(axis=1)
        return least, origins + least[:, None] * directions - self.table[t.argmin(axis=1), :3]


@dataclass
class Instance:
    shape: Mesh | Spheres
    #: Three rows of four.
    transform: Array


def knot(around: int = 256, across: int = 24) -> Mesh:
    """A closed tube along a trefoil."""

    def curve(angle: Array) -> Array:
        reach = 0.55 + 0.25 * np.cos(3 * angle)
        points = [reach * np.cos(2 * angle), 0.3 * np.sin(3 * angle), reach * np.sin(2 * angle)]
        return np.stack(points, axis=-1)

    angles = np.arange(around) * 2 * np.pi / around
    tangents = normalized(curve(angles + 1e-4) - curve(angles))
    outwards = normalized(np.cross(tangents, [0, 1, 0]))[:, None]
    upwards = np.cross(tangents[:, None], outwards)
    turns = (np.arange(across) * 2 * np.pi / across)[:, None]
    vertices = curve(angles)[:, None] + 0.15 * (np.cos(turns) * outwards + np.sin(turns) * upwards)
    here = np.arange(around * across).reshape(around, across)
    ahead, beside = np.roll(here, -1, 0), np.roll(here, -1, 1)
    indices = np.stack([here, ahead, beside, beside, ahead, np.roll(ahead, -1, 1)], axis=-1)
    return Mesh(
        vertices.reshape(-1, 3).astype(np.float32), indices.reshape(-1, 3).astype(np.uint32)
    )


def square(is_opaque: bool) -> Mesh:
    vertices = np.array([[-1, 0, -1], [1, 0, -1], [-1, 0, 1], [1, 0, 1]], np.float32)
    return Mesh(vertices, np.array([[0, 2, 1], [3, 1, 2]], np.uint32), is_opaque)


def placed(shape: Mesh | Spheres, linear: Array, position: list[float]) -> Instance:
    return Instance(shape, np.column_stack([linear, position]).astype(np.float32))


def make_scene() -> list[Instance]:
    generator = np.random.default_rng(0)
    spheres = generator.uniform([-6, 0, -6, 0.1], [6, 1, 6, 0.3], (60, 4)).astype(np.float32)
    instances = [
        placed(square(is_opaque=True), np.eye(3) * 12, [0, 0, 0]),
        placed(square(is_opaque=False), np.array([[3, 0, 0], [0, 0, 1], [0, 1, 0]]), [2, 1.1, 5]),
        placed(Spheres(spheres), np.eye(3), [0, 1.8, 0]),
    ]
    mesh = knot()
    for x in range(-6, 7, 2):
        for z in range(-8, 5, 2):
            # Half of these are mirror images.
            rotation, _ = np.linalg.qr(generator.normal(size=(3, 3)))
            stretch = generator.uniform(0.8, 1.1, 3) * [generator.choice([-1, 1]), 1, 1]
            instances.append(placed(mesh, rotation * stretch, [x, 1, z]))
    return instances


@dataclass
class Hits:
    #: `FAR` for a ray that hits nothing.
    t: Array
    normals: Array
    instances: Array


def trace(scene: list[Instance], origins: Array, directions: Array) -> Hits:
    count = len(origins)
    hits = Hits(np.full(count, FAR), np.ones((count, 3)), np.zeros(count, int))
    for number, instance in enumerate(scene):
        inverse = np.linalg.inv(instance.transform[:, :3].astype(np.float64))
        own_origins = (origins - instance.transform[:, 3]) @ inverse.T
        own_directions = directions @ inverse.T
        distances = np.linalg.norm(np.cross(own_origins, normalized(own_directions)), axis=1)
        near = np.flatnonzero(distances <= instance.shape.radius)
        with np.errstate(all="ignore"):
            t, normals = instance.shape.meet(own_origins[near], own_directions[near])
        is_nearer = t < hits.t[near]
        rays = near[is_nearer]
        hits.t[rays] = t[is_nearer]
        hits.normals[rays] = normalized(normals[is_nearer] @ inverse)
        hits.instances[rays] = number
    return hits


def colours(scene: list[Instance], pixels: Array, size: int) -> Array:
    """Returns the colours of some pixels of a square picture, which are numbered by rows."""
    x, y = ((np.stack([pixels % size, pixels // size]) + 0.5) / size) * 2 - 1
    directions = normalized(np.stack([x, -y - 0.9, np.full_like(x, -1.6)], axis=1))
    origins = np.broadcast_to(EYE.astype(np.float64), directions.shape)
    result = np.zeros((len(pixels), 3))
    rays = np.arange(len(pixels))
    for bounce in range(BOUNCES):
        hits = trace(scene, origins, directions)
        is_hit = hits.t < FAR
        origins = origins + hits.t[:, None] * directions
        is_lit = trace(scene, origins, np.broadcast_to(SUN, origins.shape)).t == FAR
        light = np.maximum(hits.normals @ SUN, 0) * is_lit
        albedo = 0.3 + 0.1 * ((hits.instances[:, None] + 1) * [1, 3, 5] % 7)
        surface = albedo * (0.15 + 0.7 * light[:, None])
        sky = np.array([0.4, 0.6, 0.9]) * (0.75 + 0.25 * directions[:, 1:2])
        result[rays] += REFLECTANCE**bounce * np.where(is_hit[:, None], surface, sky)
        directions = directions - 2 * dots(directions, hits.normals)[:, None] * hits.normals
        rays, origins, directions = rays[is_hit], origins[is_hit], directions[is_hit]
    return result
