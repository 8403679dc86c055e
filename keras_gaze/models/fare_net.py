"""FARE-Net: Cheng, Zhang, Lu and Sato, "Gaze Estimation by Exploring Two-Eye Asymmetry" (2020)."""

from typing import Any

import keras
from keras import layers, ops

from keras_gaze.geometry import CropSettings
from keras_gaze.models import losses
from keras_gaze.models.blocks import Blocks, ToDirection, through
from keras_gaze.models.directions import Tensor, angle_between_rad, error_deg
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels, crop_inputs
from keras_gaze.models.preprocessing import EyeWindow, VisiblePart
from keras_gaze.models.recipe import Recipe

_SIDES = ("left", "right")
_EYE_CHANNELS_AND_STRIDES = ((64, 1), (64, 2), (128, 1), (128, 2), (256, 1), (256, 2))
_EYE_WINDOW_WIDTHS_MM = {"paper": 37.5, "default": 50}
_STRAIGHT_AHEAD = (0.0, 0.0, -1.0)
_OUTPUT_GAIN = 0.05


def _eye_stream(blocks: Blocks, dense_units: tuple[int, ...]) -> list[Any]:
    stack = []
    for index, (channels, stride) in enumerate(_EYE_CHANNELS_AND_STRIDES, 1):
        stack += blocks.convolution(f"conv{index}", channels, strides=stride)
    stack.append(layers.Flatten(name=f"{blocks.prefix}_flatten"))
    for index, units in enumerate(dense_units, 1):
        stack += blocks.dense(f"dense{index}", units)
    return stack


def _face_stream(width: float, literal: bool) -> list[Any]:
    """AlexNet, with batch normalisation where it had local response normalisation."""
    blocks = Blocks("far_net_face", width, batch_norm=True)
    dense_blocks = Blocks("far_net_face", width, batch_norm=not literal)
    stack = [
        *blocks.convolution("conv1", 96, 11, strides=4),
        layers.MaxPooling2D(3, 2, name="far_net_face_pool1"),
        *blocks.convolution("conv2", 256, 5),
        layers.MaxPooling2D(3, 2, name="far_net_face_pool2"),
        *blocks.convolution("conv3", 384),
        *blocks.convolution("conv4", 384),
        *blocks.convolution("conv5", 256),
        layers.MaxPooling2D(3, 2, name="far_net_face_pool3"),
        layers.Flatten(name="far_net_face_flatten"),
        *dense_blocks.dense("dense1", 4096),
        *dense_blocks.dense("dense2", 4096),
        *dense_blocks.dense("dense3", 500),
    ]
    # A face gives away who it is, and so invites learning each person by heart.
    return stack if literal else [*stack, layers.Dropout(0.5, name="far_net_face_dropout")]


def _gaze_head(side: str, literal: bool) -> list[Any]:
    stack = [layers.Dense(3, dtype="float32", name=f"far_net_{side}_output")]
    if not literal:
        # Starts near straight ahead, and keeps a step of Adam at 0.01 from turning it far.
        name = f"far_net_{side}_ahead"
        stack.append(layers.Rescaling(_OUTPUT_GAIN, _STRAIGHT_AHEAD, dtype="float32", name=name))
    return [*stack, ToDirection(name=f"{side}_gaze")]


@keras.saving.register_keras_serializable("keras_gaze")
class FARENet(GazeModel):
    """FAR-Net estimates each eye's gaze. E-Net judges which eye to trust, and so steers its loss.

    Args:
        width: Multiplies every layer's channels or units. 1 is the paper's size.
        beta: The weight of the symmetric term in the FARE loss.
        recipe: "paper" gives the literal network and training. docs/fare-net.md has both.
        crop_settings: Those of the records, if they are not the default.

    Outputs `left_gaze`, `right_gaze`, their mean `gaze`, and E-Net's (left, right)
    `reliability` with its `reliability_logits`.
    """

    SUMMARY = "Two eyes and the face; an evaluation network steers the loss toward the better eye"
    LEARNING_RATES = {"far_net": 0.01, "e_net": 0.0005}
    SCORED_OUTPUTS = ("left_gaze", "right_gaze")
    LOGS = (
        "error_deg",
        "left_error_deg",
        "right_error_deg",
        "fare_loss",
        "asymmetric_loss",
        "symmetric_loss",
        "e_loss",
        "omega",
        "selection_accuracy",
    )

    def __init__(
        self,
        width: float = 1.0,
        beta: float = 0.1,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        name: str = "fare-net",
    ) -> None:
        check_arguments(width, recipe, beta=beta)
        literal = recipe == "paper"
        crop_settings = crop_settings or CropSettings()
        inputs = crop_inputs(crop_settings)

        span = crop_settings.px_per_mm * _EYE_WINDOW_WIDTHS_MM[recipe] / 60
        gaze_features, reliability_features = [], []
        for side in _SIDES:
            window = EyeWindow(36, 60, span, not literal, name=f"{side}_eye_window")
            eye = window(inputs[f"{side}_eye"])
            far_net_blocks = Blocks(f"far_net_{side}", width, batch_norm=not literal)
            e_net_blocks = Blocks(f"e_net_{side}", width, batch_norm=False)
            gaze_features.append(through(_eye_stream(far_net_blocks, (500,)), eye))
            reliability_features.append(through(_eye_stream(e_net_blocks, (1000, 500)), eye))
        face = VisiblePart(224)(inputs["face"])
        gaze_features.append(through(_face_stream(width, literal), face))

        features = layers.Concatenate(name="far_net_features")(gaze_features)
        outputs = {f"{side}_gaze": through(_gaze_head(side, literal), features) for side in _SIDES}
        both = layers.Add(dtype="float32", name="both_eyes")(list(outputs.values()))
        outputs["gaze"] = ToDirection(name="gaze")(both)
        features = layers.Concatenate(name="e_net_features")(reliability_features)
        logits = layers.Dense(2, dtype="float32", name="e_net_output")(features)
        outputs["reliability_logits"] = logits
        outputs["reliability"] = layers.Softmax(dtype="float32", name="reliability")(logits)

        hyperparameters = {"width": width, "beta": beta, "recipe": recipe}
        super().__init__(hyperparameters, crop_settings, inputs=inputs, outputs=outputs, name=name)

    def training_recipe(self, sample_count: int) -> Recipe:
        if self.hyperparameters["recipe"] == "paper":
            return Recipe(200, 100, self.LEARNING_RATES, augment=False)
        batch_size = 100 if self.hyperparameters["width"] >= 1 else 32
        return Recipe(26, batch_size, self.LEARNING_RATES, ("far_net",), average_weights=True)

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        labels = complete_labels(labels, weights)
        weights = labels["weights"]
        pairs = [(labels[name], outputs[name]) for name in self.SCORED_OUTPUTS]
        left, right = (angle_between_rad(*pair) for pair in pairs)
        left_deg, right_deg = (error_deg(*pair, labels["label_depth_scale"]) for pair in pairs)
        omega = losses.of_better_eye(left, right, outputs["reliability"])
        beta = self.hyperparameters["beta"]
        terms = {
            "error_deg": (left_deg + right_deg) / 2,
            "left_error_deg": left_deg,
            "right_error_deg": right_deg,
            "fare_loss": losses.fare_loss(left, right, outputs["reliability"], beta),
            "asymmetric_loss": losses.asymmetric_loss(left, right),
            "symmetric_loss": (left + right) / 2,
            "e_loss": losses.evaluation_loss(left, right, outputs["reliability_logits"]),
            "omega": omega,
            "selection_accuracy": ops.cast(omega > 0.5, "float32"),
        }
        return Score(
            losses={
                "far_net": losses.weighted_mean(terms["fare_loss"], weights),
                "e_net": losses.weighted_mean(terms["e_loss"], weights),
            },
            logs={name: (values, weights) for name, values in terms.items()},
        )
