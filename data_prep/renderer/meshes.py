"""Triangle meshes."""

from typing import NamedTuple

import numpy as np

from keras_gaze.geometry import unit


class Mesh(NamedTuple):
    """`extras` has a row of numbers for each vertex, whose meaning is the shader's."""

    points_mm: np.ndarray
    triangles: np.ndarray
    extras: np.ndarray

    def normals(self) -> np.ndarray:
        first, second, third = self.points_mm.take(self.triangles.T, axis=0)
        weighted = np.cross(second - first, third - first).repeat(3, axis=0)
        vertices, count = self.triangles.ravel(), len(self.points_mm)
        sums = np.column_stack([np.bincount(vertices, axis, count) for axis in weighted.T])
        return unit(sums + 1e-12)


def sheet(grid_mm: np.ndarray, extras: np.ndarray | None = None) -> Mesh:
    """Join a (rows, columns, 3) grid of points."""
    rows, columns, _ = grid_mm.shape
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    triangles = (corner + [0, columns, 1, 1, columns, columns + 1]).reshape(-1, 3)
    extras = grid_mm if extras is None else extras
    return Mesh(grid_mm.reshape(-1, 3), triangles, extras.reshape(rows * columns, -1))


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.points_mm) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.points_mm for mesh in meshes]),
        np.concatenate(
            [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
        ),
        np.concatenate([mesh.extras for mesh in meshes]),
    )


def tube(
    path_mm: np.ndarray, radius_mm: float | np.ndarray, across: tuple[int, int, int], sides: int = 6
) -> Mesh:
    """`across` is any direction that the path never takes."""
    along = unit(np.gradient(path_mm, axis=0))
    first = unit(np.cross(along, across))
    turn = np.linspace(0, 2 * np.pi, sides + 1)[:, None, None]
    offsets = np.cos(turn) * first + np.sin(turn) * np.cross(along, first)
    return sheet(path_mm + offsets * np.reshape(radius_mm, (-1, 1)))


def resampled(path: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    knots = np.linspace(0, 1, len(path))
    return np.column_stack([np.interp(fractions, knots, axis) for axis in path.T])
