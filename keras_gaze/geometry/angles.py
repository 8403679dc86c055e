"""Directions as vectors and as (pitch, yaw) pairs, along the last axis.

The frame is OpenCV's: x right, y down, z forward. Pitch is positive up, yaw is positive toward
the picture's left, and (0, 0) points at the camera's plane: (0, 0, -1).
"""

import numpy as np
from numpy.typing import ArrayLike


def unit(vectors: ArrayLike) -> np.ndarray:
    vectors = np.asarray(vectors, dtype=np.float64)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def to_vector(pitch_yaw_deg: ArrayLike) -> np.ndarray:
    angles_rad = np.radians(np.asarray(pitch_yaw_deg, dtype=np.float64))
    pitch, yaw = angles_rad[..., 0], angles_rad[..., 1]
    return -np.stack(
        [np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], axis=-1
    )


def to_angles_deg(vectors: ArrayLike) -> np.ndarray:
    x, y, z = np.moveaxis(np.asarray(vectors, dtype=np.float64), -1, 0)
    return np.degrees(np.stack([np.arctan2(-y, np.hypot(x, z)), np.arctan2(-x, -z)], axis=-1))


def angle_between_deg(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    first, second = unit(first), unit(second)
    # Unlike arccos of the dot product, this is exact near 0° and 180°.
    apart = np.linalg.norm(first - second, axis=-1)
    together = np.linalg.norm(first + second, axis=-1)
    return np.degrees(2 * np.arctan2(apart, together))
