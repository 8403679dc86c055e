"""The morphable head, with what drawing needs to know about its lids and lips."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from renderer import facekit
from renderer.anatomy import anatomical_shapes
from renderer.meshes import Mesh, resampled

# Places in ICT-FaceKit's mesh.
_SKIN_QUADS, _TEETH_QUADS = slice(0, 11144), slice(17006, 21496)
_IRIS_VERTICES = {"left": slice(22221, 23021), "right": slice(23791, 24591)}
_OUTER_AND_INNER_CORNERS = {"right": [1507, 1528], "left": [3721, 3742]}
_SIGNS = {"right": -1, "left": 1}
_LID_PARTING_Y_MM = 34.45
# How far the kit's own blink closes the lids, less a little so that they press together.
_BLINK_MM = 8.4
_NARROWEST_OPEN_MM = 3.4
_LID_SAMPLES = 16


@dataclass(frozen=True)
class Lids:
    """Vertex numbers. `upper` and `lower` run along the margins, from the nose outward.

    `lining` is the two rings behind the margin, and `surround` all that could touch the eyeball.
    Each vertex of that follows the margin's vertex at its `leader` (a place in `surround`), by
    its share in `grip`.
    """

    upper: np.ndarray
    lower: np.ndarray
    lining: tuple[np.ndarray, np.ndarray]
    surround: np.ndarray
    leader: np.ndarray
    grip: np.ndarray


class Head:
    def __init__(self, shapes: dict[str, np.ndarray]) -> None:
        everything_mm, quads = shapes[facekit.NEUTRAL], shapes["quads"]
        skin, teeth = quads[_SKIN_QUADS], quads[_TEETH_QUADS]
        teeth = teeth[everything_mm[teeth, 2].min(axis=1) > 98]
        used, kept = np.unique(np.concatenate([skin, teeth]), return_inverse=True)
        self.neutral_mm = everything_mm[used]
        self.triangles = np.concatenate([kept[:, :3], kept[kept[:, 2] != kept[:, 3]][:, [0, 2, 3]]])
        self.corners = {s: np.searchsorted(used, v) for s, v in _OUTER_AND_INNER_CORNERS.items()}
        self.lids = {
            side: self._find_lids(kept[: len(skin)], sign) for side, sign in _SIGNS.items()
        }

        identities_mm = np.stack([shapes[name] - everything_mm for name in facekit.IDENTITIES])
        self._identities_mm = np.ascontiguousarray(identities_mm[:, used])
        self._irises_mm = {
            side: (everything_mm[part].mean(axis=0), identities_mm[:, part].mean(axis=1))
            for side, part in _IRIS_VERTICES.items()
        }
        lid_distance_mm, above_mm = self._lid_coordinates()
        self._shapes_mm = {
            name: (shapes[name] - everything_mm)[used] for name in facekit.EXPRESSIONS
        }
        self._shapes_mm |= anatomical_shapes(self.neutral_mm, lid_distance_mm, above_mm)
        is_tooth = used >= teeth.min()
        self._extras = np.column_stack(
            [self.neutral_mm, lid_distance_mm, above_mm, self._openness(), is_tooth]
        )

    def individual(self, identity: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Vertices for 100 standard normal weights, and the middle of each of the kit's irises."""
        irises_mm = {
            side: mean + identity @ modes for side, (mean, modes) in self._irises_mm.items()
        }
        return self.neutral_mm + np.tensordot(identity, self._identities_mm, 1), irises_mm

    def reshaped(self, points_mm: np.ndarray, weights: dict[str, float]) -> np.ndarray:
        points_mm = points_mm.astype(np.float32)
        for name, weight in weights.items():
            if weight:
                points_mm += np.float32(weight) * self._shapes_mm[name]
        return points_mm

    def mesh(self, points_mm: np.ndarray, triangles: np.ndarray) -> Mesh:
        return Mesh(points_mm, triangles, self._extras)

    def around_eyes(self) -> np.ndarray:
        """The triangles that a picture of the eyes alone can show, or that can shade it."""
        _, y_mm, z_mm = self.neutral_mm[self.triangles].max(axis=1).T
        return self.triangles[(y_mm > -12) & (y_mm < 105) & (z_mm > 10)]

    def opening_mm(self, points_mm: np.ndarray, side: str) -> float:
        """The gap between that eye's lids, over the middle third of its width."""
        upper_mm, lower_mm = self.lid_heights_mm(points_mm, side)[6:11].mean(axis=0)
        return max(float(upper_mm - lower_mm), 0.0)

    def lid_heights_mm(self, points_mm: np.ndarray, side: str) -> np.ndarray:
        """(upper, lower) at even steps from the nose outward."""
        upper_mm, lower_mm = points_mm[self.lids[side].upper], points_mm[self.lids[side].lower]
        places_mm = np.abs(np.linspace(upper_mm[0, 0], upper_mm[-1, 0], _LID_SAMPLES))
        return np.transpose(
            [np.interp(places_mm, np.abs(lid[:, 0]), lid[:, 1]) for lid in (upper_mm, lower_mm)]
        )

    def blinking(self, points_mm: np.ndarray, blink: float) -> np.ndarray:
        """A `blink` of 1 brings each upper lid down onto the lower, however wide the eye was.

        Without one, the lids stay far enough apart to see through, however far down the look.
        """
        shares = {}
        for side in self.lids:
            opening_mm = self.opening_mm(points_mm, side)
            wanted_mm = (1 - blink) * np.logaddexp(opening_mm, _NARROWEST_OPEN_MM)
            shares[f"eyeBlink_{side[0].upper()}"] = (opening_mm - wanted_mm) / _BLINK_MM
        return self.reshaped(points_mm, shares)

    def _find_lids(self, quads: np.ndarray, sign: int) -> Lids:
        pairs = np.stack([quads, np.roll(quads, 1, axis=1)], axis=-1).reshape(-1, 2)
        edges = Counter(map(tuple, np.sort(pairs[pairs[:, 0] != pairs[:, 1]]).tolist()))
        neighbours = defaultdict(set)
        for first, second in edges:
            neighbours[first].add(second)
            neighbours[second].add(first)
        near = np.linalg.norm(self.neutral_mm - (31 * sign, 36, 85), axis=1) < 22
        # The skin's open edge lies behind the lids. The margin is two rings further out.
        rings = [{v for edge, uses in edges.items() if uses == 1 for v in edge if near[v]}]
        for _ in range(2):
            rings.append(set().union(*(neighbours[v] for v in rings[-1])).difference(*rings))
        margin = np.array(sorted(rings[2], key=lambda v: self.neutral_mm[v, 0] * sign))
        is_upper = self.neutral_mm[margin, 1] > _LID_PARTING_Y_MM
        is_end = np.isin(margin, margin[[0, -1]])
        lining = (np.array(sorted(rings[0])), np.array(sorted(rings[1])))
        surround = np.setdiff1d(np.flatnonzero(near), np.concatenate(lining))
        apart_mm = np.linalg.norm(self.neutral_mm[surround, None] - self.neutral_mm[margin], axis=2)
        leaders = margin[apart_mm.argmin(axis=1)]
        # Ligaments hold the corners. Between them, the lids rest on the eyeball.
        is_free = np.interp(self.neutral_mm[leaders, 0] * sign, (20, 26, 39, 44.5), (0, 1, 1, 0))
        grip = is_free * np.exp(-((apart_mm.min(axis=1) / 5) ** 2))
        upper, lower = margin[is_upper | is_end], margin[~is_upper | is_end]
        return Lids(upper, lower, lining, surround, np.searchsorted(surround, leaders), grip)

    def _lid_coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex's distance from the lid margin, and its height above the eye's corners."""
        lids, fractions = self.lids["left"], np.linspace(0, 1, 100)
        folded_mm = np.column_stack([np.abs(self.neutral_mm[:, 0]), self.neutral_mm[:, 1:]])
        margin_mm = np.concatenate(
            [resampled(self.neutral_mm[lid], fractions) for lid in (lids.upper, lids.lower)]
        )
        distance_mm = np.linalg.norm(folded_mm[:, None] - margin_mm, axis=-1).min(axis=1)
        for lids in self.lids.values():
            distance_mm[np.concatenate(lids.lining)] = 0
        parting_mm = np.interp(
            folded_mm[:, 0], [10, 18.4, 22, 44.6, 60], [31, 32.5, 34.4, 34.3, 32]
        )
        return distance_mm, folded_mm[:, 1] - parting_mm

    def _openness(self) -> np.ndarray:
        """The share of the sky that each vertex sees, from the form factors of some triangles."""
        stride = 7
        corners_mm = self.neutral_mm[self.triangles[::stride]]
        sides_mm = corners_mm[:, 1:] - corners_mm[:, :1]
        areas = np.cross(sides_mm[:, 0], sides_mm[:, 1]) * stride / 2
        normals = Mesh(self.neutral_mm, self.triangles, self.neutral_mm).normals()
        centres_mm, normals = corners_mm.mean(axis=1), normals.astype(np.float32)
        rise = centres_mm @ normals.T - (normals * self.neutral_mm).sum(axis=1)
        facing = areas @ self.neutral_mm.T - (areas * centres_mm).sum(axis=1, keepdims=True)
        squares = (centres_mm**2).sum(axis=1, keepdims=True) + (self.neutral_mm**2).sum(axis=1)
        squares += (
            3 * np.linalg.norm(areas, axis=1, keepdims=True) - 2 * centres_mm @ self.neutral_mm.T
        )
        covered = (np.maximum(rise, 0) * np.maximum(facing, 0) / (np.pi * squares**2)).sum(axis=0)
        return 1 - np.minimum(covered, 0.8)
