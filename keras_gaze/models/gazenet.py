"""GazeNet: Zhang, Sugano, Fritz and Bulling, "MPIIGaze" (TPAMI 2019)."""

import keras
from keras import layers

from keras_gaze.models.baseline import Parts, SingleEyeBaseline
from keras_gaze.models.blocks import angles_output, through
from keras_gaze.models.directions import Tensor


@keras.saving.register_keras_serializable("keras_gaze")
class GazeNet(SingleEyeBaseline):
    NAME = "gazenet"
    SUMMARY = "Baseline: VGG-16 on one eye at a time, with the head's angles"
    STARTS_FROM_IMAGENET = True

    @staticmethod
    def connect(parts: Parts, both_eyes: bool) -> dict[str, Tensor]:
        blocks = parts.blocks("eye")
        tower = [
            *parts.vgg16("eye", 1, 1, 2, 2, 2),
            layers.Flatten(name="eye_flatten"),
            *blocks.dense("dense1", 4096),
            parts.dropout("eye_dropout1"),
        ]
        answer = [
            layers.Concatenate(name="with_head"),
            *blocks.dense("dense2", 4096),
            parts.dropout("eye_dropout2"),
            angles_output("angles"),
        ]
        return parts.each_eye(
            lambda eye, head_rad: through(answer, [through(tower, eye), head_rad]),
            both_eyes,
            colour=True,
        )
