"""What every export computes, and the check that it computes it."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_gaze.errors import GazeError
from keras_gaze.geometry import angle_between_deg
from keras_gaze.models.directions import DEGREES_PER_RADIAN, to_angles_rad

_TOLERANCE = 0.01


def serving_function(network: keras.Model, batch_size: int | None = None) -> Any:
    if keras.backend.backend() != "tensorflow":
        raise GazeError("Export needs KERAS_BACKEND=tensorflow. The .keras file loads there.")

    @tf.function(autograph=False)
    def serve(**crops: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = network(crops, training=False)
        pitch, yaw = tf.unstack(to_angles_rad(outputs["gaze"]) * DEGREES_PER_RADIAN, axis=-1)
        return {**outputs, "pitch_deg": pitch, "yaw_deg": yaw}

    inputs = {
        name: tf.TensorSpec((batch_size, *crops.shape[1:]), crops.dtype, name)
        for name, crops in network.input.items()
    }
    return serve.get_concrete_function(**inputs)


def save_serving_function(network: keras.Model, folder: str, batch_size: int | None = None) -> None:
    # `model.export` would store each weight twice (keras#23553).
    function, module = serving_function(network, batch_size), tf.Module()
    module.weights = [variable.value for variable in network.variables]
    tf.saved_model.save(module, folder, signatures=function)


def check_export(network: keras.Model, served: Callable[..., Mapping[str, Any]]) -> None:
    random = np.random.default_rng(0)
    crops = {
        name: random.integers(0, 256, (1, *x.shape[1:]), np.uint8)
        for name, x in network.input.items()
    }
    answers = served(**crops)
    for name, expected in network(crops, training=False).items():
        if name.endswith("gaze"):
            gap = angle_between_deg(answers[name], expected).max()
        else:
            gap = np.abs(np.asarray(answers[name]) - expected).max()
        if not gap <= _TOLERANCE:
            raise GazeError(f"The export's {name} is {gap:.3f} off the model's. None was kept.")
