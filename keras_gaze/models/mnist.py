"""Zhang, Sugano, Fritz and Bulling, "Appearance-Based Gaze Estimation in the Wild" (2015)."""

import keras
from keras import layers

from keras_gaze.models.baseline import Parts, SingleEyeBaseline
from keras_gaze.models.blocks import angles_output, scaled, through
from keras_gaze.models.directions import Tensor


@keras.saving.register_keras_serializable("keras_gaze")
class Mnist(SingleEyeBaseline):
    NAME = "mnist"
    SUMMARY = "Baseline: a LeNet on one eye at a time, with the head's angles"
    LEARNING_RATES = {"estimator": 0.001}

    @staticmethod
    def connect(parts: Parts, both_eyes: bool) -> dict[str, Tensor]:
        tower = []
        for index, channels in enumerate((20, 50), 1):
            tower.append(layers.Conv2D(scaled(channels, parts.width), 5, name=f"eye_conv{index}"))
            tower.append(layers.MaxPooling2D(2, name=f"eye_pool{index}"))
        tower += [layers.Flatten(name="eye_flatten"), *parts.blocks("eye").dense("dense", 500)]
        answer = [layers.Concatenate(dtype="float32", name="with_head"), angles_output("angles")]
        return parts.each_eye(
            lambda eye, head_rad: through(answer, [through(tower, eye), head_rad]), both_eyes
        )
