"""Building blocks of the networks."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers

from keras_gaze.models import directions
from keras_gaze.models.directions import Tensor

# Keras' 0.99 leaves the moving statistics far behind when an epoch is a few dozen steps.
_BATCH_NORM_MOMENTUM = 0.9
RELU = {"activation": "relu", "kernel_initializer": "he_normal"}
_MIRROR = np.array([-1, 1, 1], np.float32)


def scaled(count: int, width: float) -> int:
    return max(2, round(count * width))


@dataclass(frozen=True)
class Blocks:
    """Makes ReLU blocks named `{prefix}_{name}`, `width` times as wide as asked for."""

    prefix: str
    width: float
    batch_norm: bool

    def convolution(self, name: str, channels: int, size: int = 3, **options: Any) -> list[Any]:
        options = {"padding": "same"} | options
        return self._block(layers.Conv2D, name, channels, kernel_size=size, **options)

    def dense(self, name: str, units: int) -> list[Any]:
        return self._block(layers.Dense, name, units)

    def _block(self, kind: type, name: str, count: int, **options: Any) -> list[Any]:
        name, count = f"{self.prefix}_{name}", scaled(count, self.width)
        if not self.batch_norm:
            return [kind(count, activation="relu", name=name, **options)]
        return [kind(count, use_bias=False, name=name, **options), *normalised(name)]


def normalised(name: str) -> list[Any]:
    return [
        layers.BatchNormalization(momentum=_BATCH_NORM_MOMENTUM, name=f"{name}_norm"),
        layers.ReLU(name=f"{name}_relu"),
    ]


def angles_output(prefix: str) -> layers.Dense:
    """(pitch, yaw) in radians, starting near straight ahead."""
    small = keras.initializers.RandomNormal(stddev=0.005)
    return layers.Dense(2, kernel_initializer=small, dtype="float32", name=f"{prefix}_output")


def output_layer(kind: type, *arguments: Any, **options: Any) -> Any:
    """A last layer, in float32, that starts near zero."""
    small = keras.initializers.RandomNormal(stddev=0.01)
    return kind(*arguments, kernel_initializer=small, dtype="float32", **options)


def through(stack: list[Any], features: Tensor) -> Tensor:
    for layer in stack:
        features = layer(features)
    return features


@keras.saving.register_keras_serializable("keras_gaze")
class ToDirection(layers.Layer):
    """A float32 unit vector, from any 3D vector or from (pitch, yaw) in radians."""

    def __init__(self, mirror: bool = False, **options: Any) -> None:
        super().__init__(**{"dtype": "float32"} | options)
        self.mirror = mirror

    def call(self, values: Tensor) -> Tensor:
        vectors = directions.to_vector(values) if values.shape[-1] == 2 else directions.unit(values)
        return vectors * _MIRROR if self.mirror else vectors


@keras.saving.register_keras_serializable("keras_gaze")
class HeadAngles(ToDirection):
    """(pitch, yaw) in radians, from the direction that the head faces."""

    def call(self, vectors: Tensor) -> Tensor:
        return directions.to_angles_rad(super().call(vectors))


def mean_direction(eyes: dict[str, Tensor]) -> Tensor:
    first, *others = eyes.values()
    total = layers.Add(dtype="float32", name="both_eyes")([first, *others]) if others else first
    return ToDirection(name="gaze")(total)
