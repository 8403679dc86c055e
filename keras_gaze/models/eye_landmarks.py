"""Locates the parts of an eye in a map of features."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.models.directions import Tensor

# The centres of the iris and the eyeball, the two corners, and the middles of the two lids.
IRIS, EYEBALL, OUTER_CORNER, INNER_CORNER, UPPER_LID, LOWER_LID = range(6)
LANDMARK_COUNT = 6
# From the eyeball's centre to the iris's. Landmarks are in this unit, so their offsets are radians.
IRIS_ARM_MM = 10.5


@keras.saving.register_keras_serializable("keras_gaze")
class Landmarks(layers.Layer):
    """Each place in a map votes on each landmark's (x, y), so the answers move with the eye.

    A vote is a weight's logit and an offset. Also returns the shape, without its position.
    """

    def __init__(self, window_width_mm: float, **options: Any) -> None:
        super().__init__(**{"dtype": "float32"} | options)
        self.window_width_mm = window_width_mm

    def call(self, votes: Tensor) -> tuple[Tensor, Tensor]:
        _, rows, columns, _ = votes.shape
        places = np.dstack(np.meshgrid(range(columns), range(rows))).reshape(-1, 1, 2)
        places = (places - places.mean(axis=0)) * self.window_width_mm / columns / IRIS_ARM_MM
        votes = ops.reshape(votes, (-1, rows * columns, LANDMARK_COUNT, 3))
        weights = ops.softmax(4 * votes[..., :1], axis=1)
        points = ops.sum(weights * (votes[..., 1:] / 2 + places.astype("float32")), axis=1)
        shape = 4 * (points - ops.mean(points, axis=1, keepdims=True))
        return points, ops.reshape(shape, (-1, 2 * LANDMARK_COUNT))


def iris_angles_rad(landmarks: Tensor) -> Tensor:
    """The (pitch, yaw) that the iris's offset from the eyeball's centre stands for."""
    offset = landmarks[..., EYEBALL, :] - landmarks[..., IRIS, :]
    return ops.stack([offset[..., 1], offset[..., 0]], -1)
