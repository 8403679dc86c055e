"""What the papers' baselines share: one party, which regresses pitch and yaw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from keras import layers, ops

from keras_gaze.geometry import CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import losses
from keras_gaze.models.blocks import Blocks, HeadAngles, ToDirection, angles_output, mean_direction
from keras_gaze.models.directions import Tensor, error_deg, to_angles_rad
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels, error_name
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.preprocessing import EYE_WINDOW_WIDTHS_MM, EyeWindow
from keras_gaze.models.recipe import Recipe
from keras_gaze.models.towers import IMAGENET_LICENCE, load_imagenet, vgg16

_NARROW_RATE = 0.002


@dataclass(frozen=True)
class Parts:
    """Makes a baseline's layers, as its width and recipe ask."""

    width: float
    recipe: str
    inputs: Inputs

    @property
    def literal(self) -> bool:
        return self.recipe == "paper"

    def blocks(self, prefix: str, batch_norm: bool = False) -> Blocks:
        return Blocks(prefix, self.width, batch_norm or not self.literal)

    def vgg16(self, prefix: str, *pool_strides: int | None) -> list[Any]:
        # At width 1 the layers stay plain, so that ImageNet's weights mean what they did.
        blocks = Blocks(prefix, self.width, not self.literal and self.width != 1)
        return vgg16(blocks, pool_strides)

    def dropout(self, name: str) -> layers.Dropout:
        """Half of the units at full width. A narrow layer has none to spare."""
        return layers.Dropout(0.5 * min(self.width, 1), name=name)

    def eye(
        self, side: str, size_px: tuple[int, int] = (36, 60), width_mm: float = 0, **options: Any
    ) -> Tensor:
        width_mm = width_mm or EYE_WINDOW_WIDTHS_MM[self.recipe]
        span = self.inputs.settings.px_per_mm * width_mm / size_px[1]
        window = EyeWindow(*size_px, span, not self.literal, name=f"{side}_eye_window", **options)
        return window(self.inputs[f"{side}_eye"])

    def gaze(self, features: Tensor) -> dict[str, Tensor]:
        return {"gaze": ToDirection(name="gaze")(angles_output("angles")(features))}

    def each_eye(
        self, angles_rad: Callable[[Tensor, Tensor], Tensor], both_eyes: bool, colour: bool = False
    ) -> dict[str, Tensor]:
        """From (an eye, the head's angles). A right eye is mirrored, and its answer turned back."""
        outputs = {}
        for side in SIDES if both_eyes else SIDES[:1]:
            mirror = side == "right"
            head_rad = HeadAngles(mirror, name=f"{side}_head")(self.inputs["head_direction"])
            answer_rad = angles_rad(self.eye(side, mirror=mirror, colour=colour), head_rad)
            outputs[f"{side}_gaze"] = ToDirection(mirror, name=f"{side}_gaze")(answer_rad)
        return outputs | {"gaze": mean_direction(outputs)}


class Baseline(GazeModel):
    """A subclass gives `NAME` and `connect`. docs/baselines.md describes each.

    Args:
        width: Multiplies every layer's channels or units. 1 is the published size.
        recipe: "paper" gives the literal network, and trains without augmentation or schedule.
        crop_settings: Those of the records, if they are not the default.
        imagenet: Start from ImageNet's weights, if the published network does and Keras has them.
    """

    NAME: ClassVar[str]
    STARTS_FROM_IMAGENET: ClassVar[bool] = False
    LEARNING_RATES = {"estimator": 0.0001}

    def __init__(
        self,
        width: float = 1.0,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        imagenet: bool = True,
        name: str | None = None,
        **shape: Any,
    ) -> None:
        check_arguments(width, recipe)
        inputs = Inputs(crop_settings)
        outputs = self.connect(Parts(width, recipe, inputs), **shape)
        hyperparameters = {"width": width, "recipe": recipe, **shape}
        super().__init__(hyperparameters, inputs, outputs, name or self.NAME)
        if imagenet and self.STARTS_FROM_IMAGENET and load_imagenet(self, width):
            self.provenance.licences.append(IMAGENET_LICENCE)

    connect: ClassVar[Callable[..., dict[str, Tensor]]]

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return super().from_config(config | {"imagenet": False})

    def log_names(self) -> tuple[str, ...]:
        eyes = [error_name(name) for name in self.scored_outputs]
        return tuple(dict.fromkeys(["error_deg", *eyes]))

    def training_recipe(self, sample_count: int) -> Recipe:
        if self.hyperparameters["recipe"] == "paper":
            return Recipe(20, 256, self.LEARNING_RATES, augment=False)
        if self.hyperparameters["width"] < 1:
            return Recipe(26, 32, {"estimator": _NARROW_RATE}, ("estimator",))
        return Recipe(20, 64, self.LEARNING_RATES, ("estimator",))

    def penalty(self, miss_rad: Tensor) -> Tensor:
        return ops.square(miss_rad)

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        labels = complete_labels(labels, weights)
        weights, names = labels["weights"], self.scored_outputs
        misses_rad = [to_angles_rad(outputs[name]) - to_angles_rad(labels[name]) for name in names]
        loss = ops.mean(self.penalty(ops.concatenate(misses_rad, axis=-1)), axis=-1)
        errors_deg = {
            error_name(name): error_deg(labels[name], outputs[name], labels["label_depth_scale"])
            for name in names
        }
        errors_deg["error_deg"] = sum(errors_deg.values()) / len(names)
        return Score(
            {"estimator": losses.weighted_mean(loss, weights)},
            {name: (values, weights) for name, values in errors_deg.items()},
        )


class SingleEyeBaseline(Baseline):
    """Judges each eye alone. Without `both_eyes` it takes only the left, for records of one eye."""

    def __init__(
        self,
        width: float = 1.0,
        recipe: str = "default",
        crop_settings: CropSettings | None = None,
        imagenet: bool = True,
        name: str | None = None,
        both_eyes: bool = True,
    ) -> None:
        super().__init__(width, recipe, crop_settings, imagenet, name, both_eyes=both_eyes)
