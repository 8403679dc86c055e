"""A compact network for the two eye crops alone. The presets are of this kind."""

import keras

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import losses
from keras_gaze.models.blocks import scaled
from keras_gaze.models.directions import Tensor, error_deg
from keras_gaze.models.eye_fusion import (
    GAZE_OUTPUTS,
    STATE_OUTPUTS,
    WINDOW_WIDTH_MM,
    fused_outputs,
    plain_backbone,
)
from keras_gaze.models.game import Score
from keras_gaze.models.gaze_model import GazeModel, check_arguments, complete_labels
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.joint_eyes import WINDOWS_PX, joint_outputs
from keras_gaze.models.recipe import Recipe

# (channels, kernel size, stride)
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
_EYE_WEIGHT = 0.15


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

    Outputs `gaze` and its expected error `uncertainty_deg`. Its other outputs, such as
    `eyes_closed`, mean something only in a preset: `fit` does not train them.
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
        if window_width_mm not in WINDOWS_PX:
            raise GazeError(f"window_width_mm is {window_width_mm}. Choose from {[*WINDOWS_PX]}.")
        inputs = Inputs(crop_settings)
        if per_eye:
            tower = [(scaled(count, width), size, stride) for count, size, stride in _PER_EYE_TOWER]
            outputs = fused_outputs(inputs, plain_backbone(tower), scaled(PER_EYE_UNITS, width))
        else:
            outputs = joint_outputs(inputs, width, window_width_mm)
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
        return Score(
            {"estimator": losses.weighted_mean(loss, weights)},
            {
                "error_deg": (miss_deg, weights),
                "uncertainty_deg": (expected_deg, weights),
            },
        )
