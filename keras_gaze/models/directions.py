"""Directions in keras.ops, in float32, with gradients that are finite everywhere."""

import math
from typing import Any

from keras import ops

Tensor = Any
DEGREES_PER_RADIAN = 180 / math.pi
_TINY_SQUARE = 1e-18


def _length(vectors: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1) + _TINY_SQUARE)


def unit(vectors: Tensor) -> Tensor:
    vectors = ops.cast(vectors, "float32")
    return vectors / ops.expand_dims(_length(vectors), -1)


def angle_between_rad(first: Tensor, second: Tensor) -> Tensor:
    """Equals arccos of the cosine, whose own gradient is infinite at 0° and 180°."""
    first, second = unit(first), unit(second)
    return 2 * ops.arctan2(_length(first - second), _length(first + second))


def to_angles_rad(vectors: Tensor) -> Tensor:
    x, y, z = ops.unstack(ops.cast(vectors, "float32"), axis=-1)
    level = ops.sqrt(x * x + z * z + _TINY_SQUARE)
    return ops.stack([ops.arctan2(-y, level), ops.arctan2(-x, -z)], axis=-1)


def to_vector(pitch_yaw_rad: Tensor) -> Tensor:
    pitch, yaw = ops.unstack(ops.cast(pitch_yaw_rad, "float32"), axis=-1)
    level = ops.cos(pitch)
    return -ops.stack([level * ops.sin(yaw), ops.sin(pitch), level * ops.cos(yaw)], axis=-1)


def error_deg(truth: Tensor, estimate: Tensor, label_depth_scale: Tensor) -> Tensor:
    """The angle in the real camera's frame. Of the normalisation, only the scale changes angles."""
    one = ops.ones_like(label_depth_scale)
    undo = ops.stack([one, one, 1 / label_depth_scale], axis=-1)
    return angle_between_rad(truth * undo, estimate * undo) * DEGREES_PER_RADIAN
