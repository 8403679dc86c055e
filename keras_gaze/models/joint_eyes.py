"""Reads both eyes and answers only for the pair: the graph of `rendered-eyes`."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.models.blocks import RELU, output_layer, scaled, through
from keras_gaze.models.directions import Tensor, to_vector
from keras_gaze.models.eye_fusion import (
    ANSWER_GAIN_RAD,
)
from keras_gaze.models.eye_landmarks import IRIS_ARM_MM, LANDMARK_COUNT, Landmarks, iris_angles_rad
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.losses import TYPICAL_ERROR_DEG
from keras_gaze.models.preprocessing import EyeWindow

# (rows, columns), by the width in millimetres.
WINDOWS_PX = {50: (48, 80), 60: (64, 96)}
# (channels, kernel size, stride). Without batch normalisation a CPU trains them far faster.
_TOWER = ((24, 4, 2), (32, 3, 2), (40, 3, 1), (64, 3, 2), (80, 3, 1), (80, 3, 1))
_ANSWER_SIZE = 7


@keras.saving.register_keras_serializable("keras_gaze")
class Verdict(layers.Layer):
    """Joins the left eye's answer and the mirrored right eye's, by how far each trusts itself.

    An answer is a correction to the landmarks' gaze (pitch, yaw); the head's (pitch, yaw); trust;
    the log of the error to expect; and a logit for closed eyes.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"dtype": "float32"} | options)

    def call(self, answers: list[Tensor], landmarks: list[Tensor]) -> dict[str, Tensor]:
        answer, points = ops.stack(answers, axis=1), ops.stack(landmarks, axis=1)
        trust = ops.softmax(answer[..., 4:5], axis=1) * np.array([[1, 1], [1, -1]], "float32")
        gaze_rad = iris_angles_rad(points) + ANSWER_GAIN_RAD * answer[..., :2]
        mean = ops.mean(answer, axis=1)
        return {
            "gaze": to_vector(ops.sum(trust * gaze_rad, axis=1)),
            "head": to_vector(ANSWER_GAIN_RAD * ops.sum(trust * answer[..., 2:4], axis=1)),
            "uncertainty_deg": TYPICAL_ERROR_DEG * ops.exp(mean[:, 5]),
            "closed_logit": mean[:, 6],
            "eyes_closed": ops.sigmoid(mean[:, 6]),
        }


def joint_outputs(inputs: Inputs, width: float, window_width_mm: int) -> dict[str, Tensor]:
    crop_settings, window_px = inputs.settings, WINDOWS_PX[window_width_mm]
    tower = [
        layers.Conv2D(scaled(channels, width), size, stride, "same", name=f"conv{i}", **RELU)
        for i, (channels, size, stride) in enumerate(_TOWER, 1)
    ]
    locate = [
        output_layer(layers.Conv2D, 3 * LANDMARK_COUNT, 3, padding="same", name="votes_output"),
        Landmarks(window_width_mm, name="landmarks"),
    ]
    describe = [
        layers.Conv2D(scaled(128, width), 3, 2, "same", name="context", **RELU),
        layers.GlobalAveragePooling2D(name="pool"),
        layers.Dense(scaled(192, width), name="features", **RELU),
    ]
    span = crop_settings.px_per_mm * window_width_mm / window_px[1]
    middle_px = [(crop_settings.eye_width_px - 1) / 2, (crop_settings.eye_height_px - 1) / 2]
    arm_px = crop_settings.px_per_mm * IRIS_ARM_MM
    features, landmarks, outputs = [], [], {}
    for eye, sign in (("left_eye", 1), ("right_eye", -1)):
        window = EyeWindow(*window_px, span, False, mirror=sign < 0, name=f"{eye}_window")
        maps = through(tower, window(inputs[eye]))
        points, shape = through(locate, maps)
        landmarks.append(points)
        features.append([through(describe, maps), shape])
        in_crop = layers.Rescaling(
            [sign * arm_px, arm_px], middle_px, dtype="float32", name=f"{eye}_landmarks_px"
        )
        outputs[in_crop.name] = in_crop(points)

    answer = [
        layers.Concatenate(name="own_and_other"),
        layers.Dense(scaled(192, width), name="pair", **RELU),
        output_layer(layers.Dense, _ANSWER_SIZE, name="answer_output"),
    ]
    left, right = features
    answers = [through(answer, left + right), through(answer, right + left)]
    return outputs | Verdict(name="verdict")(answers, landmarks)
