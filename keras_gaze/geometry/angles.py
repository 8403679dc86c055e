"""Directions as vectors and as (pitch, yaw) pairs, along the last axis.

The frame is OpenCV's: x right, y down, z forward. Pitch is positive up, yaw is positive toward
the picture's left, and (0, 0) points at the camera's plane: (0, 0, -1).
"""

import numpy as np
from numpy.typing import ArrayLike


def unit(vectors: ArrayLike) -> np.ndarray:
    vectors = np.asarray(vectors, dtype=np.float64)
    return vectors / _length(vectors)[..., None]


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(vectors, vectors))


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two single vectors, for which `np.cross` takes twenty times as long."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def to_vector(pitch_yaw_deg: ArrayLike) -> np.ndarray:
    pitch, yaw = np.radians(np.asarray(pitch_yaw_deg, dtype=np.float64)).T
    return -np.array([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)]).T


def to_angles_deg(vectors: ArrayLike) -> np.ndarray:
    x, y, z = -np.asarray(vectors, dtype=np.float64).T
    return np.degrees([np.arctan2(y, np.hypot(x, z)), np.arctan2(x, z)]).T


def angle_between_deg(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    first, second = unit(first), unit(second)
    # Unlike arccos of the dot product, this is exact near 0° and 180°.
    return np.degrees(2 * np.arctan2(_length(first - second), _length(first + second)))
