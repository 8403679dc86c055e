"""Reads each eye alone, judges how far to trust it, and weighs the two: the default preset's graph.

In here an axis of length 2 is (left, right), and the right eye is seen in a mirror.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.geometry.eyes import LID_NAMES, MAX_HEAD_TURN_DEG, SIDES
from keras_gaze.models.blocks import RELU, output_layer, through
from keras_gaze.models.directions import DEGREES_PER_RADIAN, Tensor, to_vector
from keras_gaze.models.eye_landmarks import (
    INNER_CORNER,
    IRIS,
    IRIS_ARM_MM,
    LANDMARK_COUNT,
    LOWER_LID,
    OUTER_CORNER,
    UPPER_LID,
    Landmarks,
    iris_angles_rad,
)
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.losses import TYPICAL_ERROR_DEG
from keras_gaze.models.preprocessing import EyeWindow

# From the windows of single eyes to a fine map of features, for landmarks, and a coarse one.
Backbone = Callable[[Tensor], tuple[Tensor, Tensor]]
WINDOW_PX, WINDOW_WIDTH_MM = (64, 96), 60
ANSWER_GAIN_RAD = 0.3
# What `predict` and an export keep, besides the gaze. Records have no labels for the second lot.
GAZE_OUTPUTS = (
    "uncertainty_deg",
    *(f"{side}_{name}" for name in ("sight", "uncertainty_deg", "reliability") for side in SIDES),
)
STATE_OUTPUTS = (
    "head",
    "eyes_closed",
    "eyes_hidden",
    *(
        f"{side}_{name}"
        for name in ("opening_mm", "eye_closed", "eye_hidden", "lids_mm")
        for side in SIDES
    ),
    *LID_NAMES,
)
_MIRRORED = np.array([[1, 1], [1, -1]], "float32")
_OWN_ANSWER_SIZE, _PAIR_ANSWER_SIZE = 5, 6
# A narrow gap is a look down if the iris can be read through it, and else a closure. So the gap
# that counts as closed grows with the error to expect, between these limits.
_CLOSED_MM_PER_DEG, _CLOSED_LIMITS_MM = 0.4, (2.0, 4.3)
# Of open eyes that are read worse than this, "cannot tell" is the better answer.
_MAX_ERROR_DEG = 11.0
# Of a window whose levels deviate by 3, which is too dark or flat to show an eye: 3² / (3² + 4²).
_DARK_POWER = 0.36
# One eye's error, in errors of the pair.
_ONE_EYE_ERRORS = 1.15


def plain_backbone(convolutions: Sequence[tuple[int, int, int]]) -> Backbone:
    """Convolutions as (channels, kernel size, stride). The last one makes the coarse map."""

    def backbone(windows: Tensor) -> tuple[Tensor, Tensor]:
        names = [*(f"conv{number}" for number in range(1, len(convolutions))), "context"]
        *tower, context = (
            layers.Conv2D(*shape, "same", name=name, **RELU)
            for name, shape in zip(names, convolutions, strict=True)
        )
        fine = through(tower, windows)
        return fine, context(fine)

    return backbone


def _by_side(values: Tensor) -> Tensor:
    """From a batch of single eyes, the left ones first, to (faces, 2, ...)."""
    return ops.stack(ops.split(values, 2), axis=1)


def _states(opening_mm: Tensor, visible: Tensor, error_deg: Tensor) -> tuple[Tensor, Tensor]:
    """Closed and hidden, each from 0 to 1. Above a half means yes."""
    limit_mm = ops.clip(_CLOSED_MM_PER_DEG * error_deg, *_CLOSED_LIMITS_MM)
    closed = ops.sigmoid(2 * (limit_mm - opening_mm))
    unreadable = ops.minimum(ops.sigmoid(error_deg - _MAX_ERROR_DEG), 1 - closed)
    return ops.minimum(closed, visible), ops.maximum(1 - visible, unreadable)


@keras.saving.register_keras_serializable("keras_gaze")
class EyeFusion(layers.Layer):
    """Turns the answers into outputs.

    An eye's own answer is a correction to its landmarks' gaze (pitch, yaw), the log of its error,
    its opening, and a logit for being visible. Its answer for the pair, for which it also sees the
    other eye, is another such correction, the head's (pitch, yaw), a logit for trusting it, and
    the log of the pair's error.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"dtype": "float32"} | options)

    def call(
        self, own: Tensor, pair: Tensor, landmarks: Tensor, power: Tensor
    ) -> dict[str, Tensor]:
        """`power` is the mean square of each eye's window."""
        iris_rad = iris_angles_rad(landmarks)
        own_rad = (iris_rad + ANSWER_GAIN_RAD * own[..., :2]) * _MIRRORED
        openings_mm, visible_logits = 8 + 4 * own[..., 3], 3 + 4 * own[..., 4]
        visible = ops.sigmoid(ops.minimum(visible_logits, 50 * (power - _DARK_POWER)))
        trust = ops.softmax(pair[..., 4:5], axis=1)

        def weighed(values: Tensor) -> Tensor:
            return ops.sum(trust * values, axis=1)

        # Heights above the line between the corners, which a blink or a look does not move.
        heights = -landmarks[..., 1] * IRIS_ARM_MM
        base = (heights[..., OUTER_CORNER] + heights[..., INNER_CORNER]) / 2
        lids_mm = ops.stack(
            [heights[..., part] - base for part in (UPPER_LID, LOWER_LID, IRIS)], -1
        )
        seen_opening_mm = ops.sum(visible * openings_mm, 1) / (ops.sum(visible, 1) + 1e-6)
        own_error_deg = TYPICAL_ERROR_DEG * ops.exp(own[..., 2])
        error_deg = TYPICAL_ERROR_DEG * ops.exp(ops.mean(pair[..., 5], axis=1))
        closed, hidden = _states(seen_opening_mm, ops.max(visible, axis=1), error_deg)
        own_closed, own_hidden = _states(openings_mm, visible, own_error_deg / _ONE_EYE_ERRORS)
        head_rad = weighed(ANSWER_GAIN_RAD * pair[..., 2:4] * _MIRRORED)
        in_profile = ops.sigmoid(ops.abs(head_rad[:, 1]) * DEGREES_PER_RADIAN - MAX_HEAD_TURN_DEG)
        each = {
            "sight": to_vector(own_rad),
            "uncertainty_deg": own_error_deg,
            "reliability": trust[..., 0],
            "opening_mm": ops.relu(openings_mm),
            "lids_mm": lids_mm,
            "eye_closed": own_closed,
            "eye_hidden": ops.maximum(own_hidden, in_profile[:, None]),
        }
        return {
            "gaze": to_vector(weighed((iris_rad + ANSWER_GAIN_RAD * pair[..., :2]) * _MIRRORED)),
            "head": to_vector(head_rad),
            "uncertainty_deg": error_deg,
            "eyes_closed": closed,
            "eyes_hidden": ops.maximum(hidden, in_profile),
            **dict(zip(LID_NAMES, ops.unstack(weighed(lids_mm), axis=1), strict=True)),
            **{f"{side}_{k}": v[:, i] for k, v in each.items() for i, side in enumerate(SIDES)},
            # Only training reads these.
            "raw_openings_mm": openings_mm,
            "visible_logits": visible_logits,
            "landmarks_mm": landmarks * IRIS_ARM_MM,
        }


def fused_outputs(inputs: Inputs, backbone: Backbone, units: int) -> dict[str, Tensor]:
    """`units` is the width of the dense layers."""
    span = inputs.settings.px_per_mm * WINDOW_WIDTH_MM / WINDOW_PX[1]
    options: dict[str, Any] = {"even_light": False, "colour": True, "white_balance": True}
    windows = [
        EyeWindow(*WINDOW_PX, span, mirror=side == "right", name=f"{side}_eye_window", **options)(
            inputs[f"{side}_eye"]
        )
        for side in SIDES
    ]
    # One batch of both eyes runs faster than two of one each.
    both = ops.concatenate(windows, axis=0)
    fine, coarse = backbone(both)
    votes = output_layer(layers.Conv2D, 3 * LANDMARK_COUNT, 3, padding="same", name="votes_output")
    landmarks, shape = Landmarks(WINDOW_WIDTH_MM, name="landmarks")(votes(fine))
    pooled = layers.GlobalAveragePooling2D(name="pool")(coarse)
    features = layers.Concatenate()([layers.Dense(units, name="features", **RELU)(pooled), shape])
    of_other_eye = ops.concatenate(ops.split(features, 2)[::-1], axis=0)

    own = layers.Dense(units, name="own", **RELU)(features)
    pair = layers.Dense(units, name="pair", **RELU)(layers.Concatenate()([features, of_other_eye]))
    parts = (
        output_layer(layers.Dense, _OWN_ANSWER_SIZE, name="own_output")(own),
        output_layer(layers.Dense, _PAIR_ANSWER_SIZE, name="answer_output")(pair),
        landmarks,
        ops.mean(ops.square(both), axis=(1, 2, 3)),
    )
    return EyeFusion(name="fusion")(*map(_by_side, parts))
