"""AF-Net: Wang and Yuan, Appearance-based Gaze Estimation via Adversarial Network and Attention."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import losses
from keras_gaze.models.attention import three_channel_cross_attention
from keras_gaze.models.autodiff import summed_over_devices
from keras_gaze.models.blocks import Blocks, ToDirection, angles_output, scaled, through
from keras_gaze.models.directions import Tensor, error_deg, to_angles_rad, to_vector
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.preprocessing import EyeWindow, VisiblePart
from keras_gaze.models.recipe import Recipe

# Each channel's own estimate is scored against this label.
CHANNEL_LABELS = {"left": "left_gaze", "right": "right_gaze", "face": "gaze"}
TOKEN_GRID = (4, 8)
_POOLED_AFTER = (1, 3, 6)
_EYE_WINDOW_WIDTH_MM = 50
_SMALL_SET_SAMPLES = 50_000


def _backbone(blocks: Blocks, channels: Sequence[int], dilations: Sequence[int]) -> list[Any]:
    """VGG's first seven convolutions, of which the first four are dilated."""
    stack = []
    for index, (count, rate) in enumerate(zip(channels, (*dilations, 1, 1, 1), strict=True), 1):
        stack += blocks.convolution(f"conv{index}", count, dilation_rate=rate)
        if index in _POOLED_AFTER:
            stack.append(layers.MaxPooling2D(2, name=f"{blocks.prefix}_pool{index}"))
    return stack


def _angle_head(name: str, width: float) -> list[Any]:
    return [
        layers.Flatten(name=f"{name}_flatten"),
        layers.Dropout(0.2, name=f"{name}_dropout"),
        *Blocks(name, width, batch_norm=True).dense("dense", 256),
        angles_output(name),
    ]


def _classifier(maps: dict[str, Tensor], width: float) -> Tensor:
    """Da. It has no batch normalisation, so that it judges each sample alone."""
    pooled = [
        layers.GlobalAveragePooling2D(name=f"classifier_{name}_pool")(features)
        for name, features in maps.items()
    ]
    stack = [
        layers.Concatenate(name="classifier_features"),
        *Blocks("classifier", width, batch_norm=False).dense("dense", 256),
        layers.Dense(1, dtype="float32", name="classifier_output"),
    ]
    return through(stack, pooled)


@keras.saving.register_keras_serializable("keras_gaze")
class AFNet(GazeModel):
    """A dilated extractor plays against an appearance classifier; attention fuses its channels.

    Args:
        width: Multiplies every layer's channels or units.
        lambda_a: How much the extractor gains from confusing the classifier.
        eye_channels, face_channels: Of the seven convolutions, at width 1.
        eye_dilations, face_dilations: Of the first four convolutions.
        attention_width, attention_heads: Channels of a token at width 1, and heads.
        recipe: "paper" gives the literal training. docs/af-net.md has both.
        crop_settings: Those of the records, if they are not the default.
        adversary, cross_attention, dilation: The ablation's switches. The adversary is Da and Dg.
            Without cross-attention, two dense layers read the eyes, and there is no face channel.

    Outputs `gaze`; the (pitch, yaw) `angles_rad` behind it; each channel's own
    `left_angles_rad`, `right_angles_rad` and `face_angles_rad`; Da's `source_logit`; and
    `left_attention` and `right_attention`, over each eye's 4×8 positions.
    """

    SUMMARY = "Two eyes and the face; an adversarial dilated extractor, fused by cross-attention"
    LEARNING_RATES = {"estimator": 0.0001, "classifier": 0.0001}
    ANALYSED_OUTPUTS = (
        *(f"{channel}_angles_rad" for channel in CHANNEL_LABELS),
        *(f"{side}_attention" for side in SIDES),
    )
    LOGS = (
        "error_deg",
        "left_error_deg",
        "right_error_deg",
        "face_error_deg",
        "l1_loss",
        "gaze_loss",
        "appearance_loss",
        "classifier_accuracy",
    )

    def __init__(
        self,
        width: float = 1.0,
        lambda_a: float = 0.01,
        eye_channels: Sequence[int] = (48, 96, 96, 192, 192, 192, 256),
        face_channels: Sequence[int] = (32, 32, 64, 64, 96, 96, 128),
        eye_dilations: Sequence[int] = (2, 2, 2, 2),
        face_dilations: Sequence[int] = (2, 4, 4, 4),
        attention_width: int = 128,
        attention_heads: int = 2,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        name: str = "af-net",
        adversary: bool = True,
        cross_attention: bool = True,
        dilation: bool = True,
    ) -> None:
        check_arguments(width, recipe, lambda_a=lambda_a)
        counts = [*map(len, (eye_channels, face_channels, eye_dilations, face_dilations))]
        if counts != [7, 7, 4, 4]:
            raise GazeError("AFNet takes 7 channel counts and 4 dilations for each backbone.")
        inputs = Inputs(crop_settings)

        # A 2×2 convolution brings each backbone's map to 4×8 tokens.
        eye_blocks, face_blocks = (Blocks(n, width, batch_norm=True) for n in ("eye", "face"))
        eye_cnn = [
            *_backbone(eye_blocks, eye_channels, eye_dilations if dilation else (1,) * 4),
            *eye_blocks.convolution("tokens", attention_width, 2),
        ]
        face_cnn = [
            VisiblePart(64),
            *_backbone(face_blocks, face_channels, face_dilations if dilation else (1,) * 4),
            layers.MaxPooling2D((2, 1), name="face_pool_rows"),
            *face_blocks.convolution("tokens", attention_width, 2),
        ]
        maps = {}
        span = inputs.settings.px_per_mm * _EYE_WINDOW_WIDTH_MM / 64
        for side in SIDES:
            # Mirrored, a right eye looks like a left one, so one EyeCNN serves both.
            window = EyeWindow(32, 64, span, mirror=side == "right", name=f"{side}_eye_window")
            maps[side] = through(eye_cnn, window(inputs[f"{side}_eye"]))
        if cross_attention:
            maps["face"] = through(face_cnn, inputs["face"])

        outputs = {}
        if adversary:
            for channel, features in maps.items():
                estimator = _angle_head(f"estimator_{channel}", width)
                outputs[f"{channel}_angles_rad"] = through(estimator, features)
            outputs["source_logit"] = _classifier(maps, width)

        fused = maps
        if cross_attention:
            shape = (math.prod(TOKEN_GRID), scaled(attention_width, width))
            to_tokens = layers.Reshape(shape, name="to_tokens")
            tokens = {channel: to_tokens(features) for channel, features in maps.items()}
            face_tokens = tokens.pop("face")
            fused, attention = three_channel_cross_attention(tokens, face_tokens, attention_heads)
            outputs |= attention
        both = layers.Concatenate(name="fusion_features")(list(fused.values()))
        outputs["angles_rad"] = through(_angle_head("fusion", width), both)
        outputs["gaze"] = ToDirection(name="gaze")(outputs["angles_rad"])

        hyperparameters = {
            "width": width,
            "lambda_a": lambda_a,
            "eye_channels": tuple(eye_channels),
            "face_channels": tuple(face_channels),
            "eye_dilations": tuple(eye_dilations),
            "face_dilations": tuple(face_dilations),
            "attention_width": attention_width,
            "attention_heads": attention_heads,
            "recipe": recipe,
            "adversary": adversary,
            "cross_attention": cross_attention,
            "dilation": dilation,
        }
        super().__init__(hyperparameters, inputs, outputs, name)

    def log_names(self) -> tuple[str, ...]:
        if "source_logit" not in self.output:
            return ("error_deg", "l1_loss")
        return tuple(name for name in self.LOGS if "face" in self.input or name != "face_error_deg")

    def training_recipe(self, sample_count: int) -> Recipe:
        parties = tuple(self.learning_rates)
        if self.hyperparameters["recipe"] == "paper":
            return Recipe(20, 256, self.learning_rates, augment=False)
        if self.hyperparameters["width"] < 1 and sample_count < _SMALL_SET_SAMPLES:
            # The paper's batch and rate would leave too few, too short steps.
            return Recipe(32, 32, dict.fromkeys(parties, 0.002), scheduled=parties)
        return Recipe(20, 256, self.learning_rates, scheduled=parties)

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        labels = complete_labels(labels, weights)
        labelled, depth_scale = labels["weights"], labels["label_depth_scale"]
        miss_rad = outputs["angles_rad"] - to_angles_rad(labels["gaze"])
        terms = {
            "error_deg": error_deg(labels["gaze"], outputs["gaze"], depth_scale),
            "l1_loss": ops.mean(ops.abs(miss_rad), axis=-1),
        }
        if "source_logit" not in outputs:
            loss = losses.weighted_mean(terms["l1_loss"], labelled)
            return Score({"estimator": loss}, {name: (v, labelled) for name, v in terms.items()})
        terms["gaze_loss"] = 0.0
        channels = {c: label for c, label in CHANNEL_LABELS.items() if f"{c}_angles_rad" in outputs}
        for channel, label in channels.items():
            angles_rad = outputs[f"{channel}_angles_rad"]
            squared_miss = ops.sum(ops.square(angles_rad - to_angles_rad(labels[label])), axis=-1)
            terms["gaze_loss"] += squared_miss / len(channels)
            estimate = to_vector(angles_rad)
            terms[f"{channel}_error_deg"] = error_deg(labels[label], estimate, depth_scale)

        gaze = losses.weighted_mean(terms["l1_loss"] + terms["gaze_loss"], labelled)
        logs = {name: (values, labelled) for name, values in terms.items()}
        source_logit, is_target = outputs["source_logit"][:, 0], labels["is_target"]
        appearance = losses.appearance_loss(source_logit, is_target, weights)
        correct = ops.cast(ops.equal(source_logit < 0, is_target > 0.5), "float32")
        return Score(
            losses={
                "estimator": gaze - self.hyperparameters["lambda_a"] * appearance,
                "classifier": appearance,
            },
            logs=logs
            | {
                "appearance_loss": (summed_over_devices(appearance), ops.sum(weights)),
                "classifier_accuracy": (correct, weights),
            },
        )


@keras.saving.register_keras_serializable("keras_gaze")
class ExtractNet(AFNet):
    """AF-Net's extraction network alone. It takes `AFNet`'s arguments."""

    SUMMARY = "AF-Net with two dense layers on the eyes in place of cross-attention and the face"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        if options.pop("cross_attention", False):
            raise GazeError("Extract Net with cross-attention is af-net.")
        options = {"name": "extract-net", **options, "cross_attention": False}
        super().__init__(*arguments, **options)
