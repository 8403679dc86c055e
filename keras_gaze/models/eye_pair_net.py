"""A compact network for the two eye crops alone. The presets are of this kind."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import losses
from keras_gaze.models.blocks import RELU, output_layer, scaled, through
from keras_gaze.models.directions import Tensor, angle_between_rad, error_deg, to_vector
from keras_gaze.models.eye_fusion import (
    ANSWER_GAIN_RAD,
    GAZE_OUTPUTS,
    STATE_OUTPUTS,
    WINDOW_WIDTH_MM,
    fused_outputs,
    plain_backbone,
)
from keras_gaze.models.eye_landmarks import IRIS_ARM_MM, LANDMARK_COUNT, Landmarks, iris_angles_rad
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.losses import TYPICAL_ERROR_DEG
from keras_gaze.models.preprocessing import EyeWindow
from keras_gaze.models.recipe import Recipe

# (rows, columns), by the width in millimetres.
_WINDOWS_PX = {50: (48, 80), 60: (64, 96)}
# (channels, kernel size, stride). Without batch normalisation a CPU trains them far faster.
_TOWER = ((24, 4, 2), (32, 3, 2), (40, 3, 1), (64, 3, 2), (80, 3, 1), (80, 3, 1))
_PER_EYE_TOWER = (
    (32, 4, 2),
    (48, 3, 2),
    (64, 3, 1),
    (112, 3, 2),
    (128, 3, 1),
    (128, 3, 1),
    (192, 3, 2),
)
PER_EYE_UNITS = 256
_ANSWER_SIZE = 7
_HEAD_WEIGHT, _CLOSED_WEIGHT, _EYE_WEIGHT = 0.25, 0.25, 0.15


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


def _joint_outputs(inputs: Inputs, width: float, window_width_mm: int) -> dict[str, Tensor]:
    """The graph of `rendered-eyes`, which answers only for the two eyes together."""
    crop_settings, window_px = inputs.settings, _WINDOWS_PX[window_width_mm]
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


@keras.saving.register_keras_serializable("keras_gaze")
class EyePairNet(GazeModel):
    """One tower reads both eyes, the right one mirrored. Each eye then answers for the pair.

    Args:
        width: Multiplies every layer's channels or units.
        recipe: There is only "default".
        crop_settings: Those of the records, if they are not the default.
        window_width_mm: How much of each crop it reads: 50, or 60 to take in the brow.
        per_eye: The default preset's larger network. It reads 60 mm in colour, and also gives
            each eye's own gaze, with its uncertainty and the weight that the eye gets.

    Outputs `gaze` and its expected error `uncertainty_deg`. Without `per_eye`, the probability
    `eyes_closed`, the direction `head` and each eye's `..._landmarks_px` learn only from labels of
    those names.
    """

    SUMMARY = "Two eyes and no face; compact, and says how sure it is"
    LEARNING_RATES = {"estimator": 0.002}
    LOGS = ("error_deg", "uncertainty_deg")

    def __init__(
        self,
        width: float = 1.0,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        name: str = "eye-pair-net",
        window_width_mm: int = 50,
        per_eye: bool = False,
    ) -> None:
        check_arguments(width, recipe)
        if recipe != "default":
            raise GazeError(f"{name} comes from no paper, so it has only the default recipe.")
        if window_width_mm not in _WINDOWS_PX:
            raise GazeError(f"window_width_mm is {window_width_mm}. Choose from {[*_WINDOWS_PX]}.")
        inputs = Inputs(crop_settings)
        if per_eye:
            convolutions = [(scaled(count, width), *rest) for count, *rest in _PER_EYE_TOWER]
            backbone = plain_backbone(convolutions)  # type: ignore[arg-type]
            outputs = fused_outputs(inputs, backbone, scaled(PER_EYE_UNITS, width))
        else:
            outputs = _joint_outputs(inputs, width, window_width_mm)
        hyperparameters = {"width": width, "recipe": recipe, "window_width_mm": window_width_mm}
        if per_eye:
            hyperparameters |= {"window_width_mm": WINDOW_WIDTH_MM, "per_eye": True}
        super().__init__(hyperparameters, inputs, outputs, name)

    @property
    def extra_outputs(self) -> tuple[str, ...]:
        if "per_eye" not in self.hyperparameters:
            return ("uncertainty_deg", "eyes_closed")
        # Training on gaze alone leaves the eyes' state to drift, so only the preset gives it.
        return GAZE_OUTPUTS + STATE_OUTPUTS if self.provenance.is_preset else GAZE_OUTPUTS

    def training_recipe(self, sample_count: int) -> Recipe:
        # A few steps at the full rate would wreck the preset's weights, with no time to recover.
        return Recipe(
            20, 32, self.LEARNING_RATES, ("estimator",), average_weights=True, min_warm_up_steps=150
        )

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        labels = complete_labels(labels, weights)
        weights, depth_scale = labels["weights"], labels["label_depth_scale"]
        miss_deg = error_deg(labels["gaze"], outputs["gaze"], depth_scale)
        expected_deg = outputs["uncertainty_deg"]
        loss = losses.uncertain_gaze_loss(miss_deg, miss_deg, expected_deg)
        for side in SIDES if "per_eye" in self.hyperparameters else ():
            # A sight starts from the line to the camera, so the eyes' convergence is not in it.
            own_deg = error_deg(labels["gaze"], outputs[f"{side}_sight"], depth_scale)
            own_expected_deg = outputs[f"{side}_uncertainty_deg"]
            loss += _EYE_WEIGHT * losses.uncertain_gaze_loss(own_deg, own_deg, own_expected_deg)
        with_open_eyes = weights * (1 - labels.get("eyes_closed", 0.0))
        return Score(
            {"estimator": losses.weighted_mean(loss + self._side_loss(labels, outputs), weights)},
            {
                "error_deg": (miss_deg, with_open_eyes),
                "uncertainty_deg": (expected_deg, with_open_eyes),
            },
        )

    def _side_loss(self, labels: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        """For the labels that only renders have."""
        loss = 0.0
        if "head" in labels:
            loss += _HEAD_WEIGHT * angle_between_rad(labels["head"], outputs["head"])
        if "eyes_closed" in labels and "closed_logit" in outputs:
            pair = labels["eyes_closed"], outputs["closed_logit"]
            loss += _CLOSED_WEIGHT * ops.binary_crossentropy(*pair, from_logits=True)
        for name in ("left_eye_landmarks_px", "right_eye_landmarks_px"):
            if name in labels and name in outputs:
                miss_px = ops.sqrt(ops.sum(ops.square(labels[name] - outputs[name]), -1) + 0.01)
                loss += ops.mean(miss_px, -1) / (2 * self.crop_settings.px_per_mm * IRIS_ARM_MM)
        return loss
