"""FARE-Net: Cheng, Zhang, Lu and Sato, "Gaze Estimation by Exploring Two-Eye Asymmetry" (2020).

Its variants leave out E-Net, or take the head's pose in place of the face.
"""

from typing import ClassVar

import keras
from keras import layers, ops

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import fare_streams, losses
from keras_gaze.models.blocks import mean_direction, through
from keras_gaze.models.directions import Tensor, angle_between_rad, error_deg
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels, error_name
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.preprocessing import EYE_WINDOW_WIDTHS_MM, EyeWindow
from keras_gaze.models.recipe import Recipe

_EYE_LOGS = ("error_deg", "left_error_deg", "right_error_deg", "asymmetric_loss", "symmetric_loss")


class _Regression(GazeModel):
    """The regression network, and E-Net beside it if that is a party."""

    NAME: ClassVar[str]
    SEES_FACE: ClassVar[bool] = True
    ANSWERS: ClassVar[tuple[str, ...]] = ("left_gaze", "right_gaze")
    LEARNING_RATES = {"far_net": 0.01}
    LOGS: ClassVar[tuple[str, ...]] = _EYE_LOGS

    def __init__(
        self,
        width: float = 1.0,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        name: str | None = None,
        **loss_weights: float,
    ) -> None:
        if loss_weights and "e_net" not in self.LEARNING_RATES:
            raise GazeError(f"{self.NAME} has no setting {min(loss_weights)}. Leave it out.")
        check_arguments(width, recipe, **loss_weights)
        literal, inputs = recipe == "paper", Inputs(crop_settings)
        span = inputs.settings.px_per_mm * EYE_WINDOW_WIDTHS_MM[recipe] / 60
        eyes = {
            side: EyeWindow(36, 60, span, not literal, name=f"{side}_eye_window")(
                inputs[f"{side}_eye"]
            )
            for side in SIDES
        }
        if self.SEES_FACE:
            streams = fare_streams.far_net(eyes, inputs["face"], width, literal)
        else:
            streams = fare_streams.ar_net(eyes, inputs["head_direction"], width, literal)
        features = layers.Concatenate(name="far_net_features")(streams)
        outputs = {
            answer: through(fare_streams.gaze_head(answer, literal), features)
            for answer in self.ANSWERS
        }
        if "gaze" not in outputs:
            outputs["gaze"] = mean_direction(outputs)
        if "e_net" in self.LEARNING_RATES:
            outputs |= fare_streams.e_net(eyes, width, pooled=not self.SEES_FACE)
        hyperparameters = {"width": width, **loss_weights, "recipe": recipe}
        super().__init__(hyperparameters, inputs, outputs, name or self.NAME)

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
        pairs = [(labels[name], outputs[name]) for name in self.ANSWERS]
        errors = [angle_between_rad(*pair) for pair in pairs]
        errors_deg = [error_deg(*pair, labels["label_depth_scale"]) for pair in pairs]
        party_losses, terms = self._terms(errors, outputs)
        terms["error_deg"] = sum(errors_deg) / len(pairs)
        for name, values in zip(self.ANSWERS, errors_deg, strict=True):
            terms[error_name(name)] = values
        return Score(
            {party: losses.weighted_mean(loss, weights) for party, loss in party_losses.items()},
            {name: (values, weights) for name, values in terms.items()},
        )

    def _terms(
        self, errors: list[Tensor], outputs: dict[str, Tensor]
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """For each sample: each party's loss, and what to log."""
        asymmetric = losses.asymmetric_loss(*errors)
        terms = {"asymmetric_loss": asymmetric, "symmetric_loss": sum(errors) / 2}
        return {"far_net": asymmetric}, terms


class _GuidedRegression(_Regression):
    LEARNING_RATES = {"far_net": 0.01, "e_net": 0.0005}
    ANALYSED_OUTPUTS = ("reliability",)
    LOGS = (*_EYE_LOGS, "fare_loss", "e_loss", "omega", "selection_accuracy")

    def __init__(
        self,
        width: float = 1.0,
        beta: float = 0.1,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(width, recipe, crop_settings, name, beta=beta)

    def _terms(
        self, errors: list[Tensor], outputs: dict[str, Tensor]
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        (left, right), beta = errors, self.hyperparameters["beta"]
        omega = losses.of_better_eye(left, right, outputs["reliability"])
        terms = super()._terms(errors, outputs)[1] | {
            "fare_loss": losses.fare_loss(left, right, outputs["reliability"], beta),
            "e_loss": losses.evaluation_loss(left, right, outputs["reliability_logits"]),
            "omega": omega,
            "selection_accuracy": ops.cast(omega > 0.5, "float32"),
        }
        return {"far_net": terms["fare_loss"], "e_net": terms["e_loss"]}, terms


@keras.saving.register_keras_serializable("keras_gaze")
class FARENet(_GuidedRegression):
    """FAR-Net estimates each eye's gaze. E-Net judges which eye to trust, and so steers its loss.

    Args:
        width: Multiplies every layer's channels or units. 1 is the paper's size.
        beta: The weight of the symmetric term in the FARE loss.
        recipe: "paper" gives the literal network and training. docs/fare-net.md has both.
        crop_settings: Those of the records, if they are not the default.

    Outputs `left_gaze`, `right_gaze`, their mean `gaze`, and E-Net's (left, right)
    `reliability` with its `reliability_logits`.
    """

    NAME = "fare-net"
    SUMMARY = "Two eyes and the face; an evaluation network steers the loss toward the better eye"


@keras.saving.register_keras_serializable("keras_gaze")
class FARNet(_Regression):
    NAME = "far-net"
    SUMMARY = "FARE-Net without E-Net"


@keras.saving.register_keras_serializable("keras_gaze")
class FARNetStar(_Regression):
    NAME = "far-net-star"
    SUMMARY = "FAR-Net with one gaze for the face, and a plain angular loss"
    ANSWERS = ("gaze",)
    LOGS = ("error_deg",)

    def _terms(
        self, errors: list[Tensor], outputs: dict[str, Tensor]
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        return {"far_net": errors[0]}, {}


@keras.saving.register_keras_serializable("keras_gaze")
class ARNet(_Regression):
    NAME = "ar-net"
    SUMMARY = "ARE-Net without E-Net"
    SEES_FACE = False


@keras.saving.register_keras_serializable("keras_gaze")
class ARENet(_GuidedRegression):
    NAME = "are-net"
    SUMMARY = "FARE-Net's forerunner: two eyes and the head's direction, without the face"
    SEES_FACE = False
