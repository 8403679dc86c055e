"""iTracker: Krafka and others, "Eye Tracking for Everyone" (2016), answering with angles."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models.baseline import Baseline, Parts
from keras_gaze.models.blocks import through
from keras_gaze.models.directions import Tensor
from keras_gaze.models.preprocessing import VisiblePart, box_mask

_SIZE_PX, _GRID_CELLS, _EYE_SIDE_MM = 224, 25, 40


@keras.saving.register_keras_serializable("keras_gaze")
class LocalResponseNorm(layers.Layer):
    """With Caffe's constants: five neighbouring channels, α of 0.0001 and β of 0.75."""

    def call(self, maps: Tensor) -> Tensor:
        channels = np.arange(maps.shape[-1])
        neighbours = ops.cast(abs(channels[:, None] - channels) <= 2, maps.dtype)
        return maps * ops.power(1 + ops.matmul(ops.square(maps), neighbours * 2e-5), -0.75)


@keras.saving.register_keras_serializable("keras_gaze")
class FaceGrid(layers.Layer):
    """The picture as a flat grid, with ones where the face is."""

    def call(self, boxes: Tensor) -> Tensor:
        return ops.reshape(box_mask(boxes, _GRID_CELLS), (-1, _GRID_CELLS**2))


def _tower(parts: Parts, prefix: str) -> list[Any]:
    blocks = parts.blocks(prefix)
    groups = [blocks.convolution(f"conv2{group}", 128, 5) for group in "ab"]
    join = layers.Concatenate(name=f"{prefix}_groups")

    def in_two_groups(maps: Tensor) -> Tensor:
        # Keras' own `groups` compiles with XLA, which neither export can hold.
        halves = ops.split(maps, [maps.shape[-1] // 2], axis=-1)
        return join([through(*pair) for pair in zip(groups, halves, strict=True)])

    def pool(index: int) -> list[Any]:
        norm = [LocalResponseNorm(name=f"{prefix}_response{index}")] if parts.literal else []
        return [layers.MaxPooling2D(3, 2, name=f"{prefix}_pool{index}"), *norm]

    return [
        *blocks.convolution("conv1", 96, 11, strides=4, padding="valid"),
        *pool(1),
        in_two_groups,
        *pool(2),
        *blocks.convolution("conv3", 384),
        *blocks.convolution("conv4", 64, 1),
        layers.Flatten(name=f"{prefix}_flatten"),
    ]


@keras.saving.register_keras_serializable("keras_gaze")
class ITracker(Baseline):
    NAME = "itracker"
    SUMMARY = "Baseline: two eyes, the face, and where the face is in the picture"

    @staticmethod
    def connect(parts: Parts) -> dict[str, Tensor]:
        def dense(prefix: str, features: Tensor, *counts: int) -> Tensor:
            for index, units in enumerate(counts, 1):
                features = through(parts.blocks(prefix).dense(f"dense{index}", units), features)
            return features

        enlarge = layers.Resizing(_SIZE_PX, _SIZE_PX, dtype="float32", name="eye_resize")
        eye_tower = [enlarge, *_tower(parts, "eye")]
        eyes = [
            through(eye_tower, parts.eye(side, (64, 64), _EYE_SIDE_MM, colour=True))
            for side in SIDES
        ]
        face = through([VisiblePart(_SIZE_PX), *_tower(parts, "face")], parts.inputs["face"])
        grid = FaceGrid(dtype="float32", name="face_grid")(parts.inputs["face_box"])
        streams = [
            dense("eyes", layers.Concatenate(name="eyes")(eyes), 128),
            dense("face", face, 128, 64),
            dense("grid", grid, 256, 128),
        ]
        return parts.gaze(dense("all", layers.Concatenate(name="features")(streams), 128))
