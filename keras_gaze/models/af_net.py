"""AF-Net: Wang and Yuan, Appearance-based Gaze Estimation via Adversarial Network and Attention."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings
from keras_gaze.models import losses
from keras_gaze.models.attention import three_channel_cross_attention
from keras_gaze.models.blocks import Blocks, ToDirection, scaled, through
from keras_gaze.models.directions import Tensor, error_deg, to_angles_rad, to_vector
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels, crop_inputs
from keras_gaze.models.preprocessing import EyeWindow, VisiblePart
from keras_gaze.models.recipe import Recipe

# Each channel's own estimate is scored against this label.
_CHANNEL_LABELS = {"left": "left_gaze", "right": "right_gaze", "face": "gaze"}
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
    """(pitch, yaw) in radians, starting near straight ahead."""
    small = keras.initializers.RandomNormal(stddev=0.005)
    return [
        layers.Flatten(name=f"{name}_flatten"),
        layers.Dropout(0.2, name=f"{name}_dropout"),
        *Blocks(name, width, batch_norm=True).dense("dense", 256),
        layers.Dense(2, kernel_initializer=small, dtype="float32", name=f"{name}_output"),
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

    Outputs `gaze`; the (pitch, yaw) `angles_rad` behind it; each channel's own
    `left_angles_rad`, `right_angles_rad` and `face_angles_rad`; and Da's `source_logit`.
    """

    SUMMARY = "Two eyes and the face; an adversarial dilated extractor, fused by cross-attention"
    LEARNING_RATES = {"estimator": 0.0001, "classifier": 0.0001}
    ADAPTS_TO_DOMAINS = True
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
    ) -> None:
        check_arguments(width, recipe, lambda_a=lambda_a)
        if [*map(len, (eye_channels, face_channels, eye_dilations, face_dilations))] != [
            7,
            7,
            4,
            4,
        ]:
            raise GazeError("AFNet takes 7 channel counts and 4 dilations for each backbone.")
        crop_settings = crop_settings or CropSettings()
        inputs = crop_inputs(crop_settings)

        # A 2×2 convolution brings each backbone's map to 4×8 tokens.
        eye_blocks, face_blocks = (Blocks(n, width, batch_norm=True) for n in ("eye", "face"))
        eye_cnn = [
            *_backbone(eye_blocks, eye_channels, eye_dilations),
            *eye_blocks.convolution("tokens", attention_width, 2),
        ]
        face_cnn = [
            VisiblePart(64),
            *_backbone(face_blocks, face_channels, face_dilations),
            layers.MaxPooling2D((2, 1), name="face_pool_rows"),
            *face_blocks.convolution("tokens", attention_width, 2),
        ]
        maps = {}
        span = crop_settings.px_per_mm * _EYE_WINDOW_WIDTH_MM / 64
        for side in ("left", "right"):
            # Mirrored, a right eye looks like a left one, so one EyeCNN serves both.
            window = EyeWindow(32, 64, span, mirror=side == "right", name=f"{side}_eye_window")
            maps[side] = through(eye_cnn, window(inputs[f"{side}_eye"]))
        maps["face"] = through(face_cnn, inputs["face"])

        outputs = {
            f"{channel}_angles_rad": through(_angle_head(f"estimator_{channel}", width), features)
            for channel, features in maps.items()
        }
        outputs["source_logit"] = _classifier(maps, width)

        to_tokens = layers.Reshape((32, scaled(attention_width, width)), name="to_tokens")
        tokens = {channel: to_tokens(features) for channel, features in maps.items()}
        face_tokens = tokens.pop("face")
        fused = three_channel_cross_attention(tokens, face_tokens, attention_heads)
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
        }
        super().__init__(hyperparameters, crop_settings, inputs=inputs, outputs=outputs, name=name)

    def training_recipe(self, sample_count: int) -> Recipe:
        parties = tuple(self.LEARNING_RATES)
        if self.hyperparameters["recipe"] == "paper":
            return Recipe(20, 256, self.LEARNING_RATES, augment=False)
        if self.hyperparameters["width"] < 1 and sample_count < _SMALL_SET_SAMPLES:
            # The paper's batch and rate would leave too few, too short steps.
            return Recipe(32, 32, dict.fromkeys(parties, 0.002), scheduled=parties)
        return Recipe(20, 256, self.LEARNING_RATES, scheduled=parties)

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        labels = complete_labels(labels, weights)
        labelled, depth_scale = labels["weights"], labels["label_depth_scale"]
        miss_rad = outputs["angles_rad"] - to_angles_rad(labels["gaze"])
        terms = {
            "error_deg": error_deg(labels["gaze"], outputs["gaze"], depth_scale),
            "l1_loss": ops.mean(ops.abs(miss_rad), axis=-1),
            "gaze_loss": 0.0,
        }
        for channel, label in _CHANNEL_LABELS.items():
            angles_rad = outputs[f"{channel}_angles_rad"]
            squared_miss = ops.sum(ops.square(angles_rad - to_angles_rad(labels[label])), axis=-1)
            terms["gaze_loss"] += squared_miss / len(_CHANNEL_LABELS)
            estimate = to_vector(angles_rad)
            terms[f"{channel}_error_deg"] = error_deg(labels[label], estimate, depth_scale)

        source_logit, is_target = outputs["source_logit"][:, 0], labels["is_target"]
        appearance = losses.appearance_loss(source_logit, is_target)
        correct = ops.cast(ops.equal(source_logit < 0, is_target > 0.5), "float32")
        gaze = losses.weighted_mean(terms["l1_loss"] + terms["gaze_loss"], labelled)
        return Score(
            losses={
                "estimator": gaze - self.hyperparameters["lambda_a"] * appearance,
                "classifier": appearance,
            },
            logs={name: (values, labelled) for name, values in terms.items()}
            | {
                "appearance_loss": (appearance, ops.sum(weights)),
                "classifier_accuracy": (correct, weights),
            },
        )
