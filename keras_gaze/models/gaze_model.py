"""What every gaze network shares: its crop settings, its labels and its memory of people."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, ClassVar, Self

import keras
from keras import ops

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.geometry import CROP_NAMES, CropSettings
from keras_gaze.models.directions import Tensor
from keras_gaze.models.game import Game
from keras_gaze.models.preprocessing import VisiblePart
from keras_gaze.models.provenance import Contents, Provenance
from keras_gaze.models.recipe import RECIPES, Recipe

FORMAT_VERSION = 1
MAX_WIDTH = 4
GAZE_LABELS = ("gaze", "left_gaze", "right_gaze")


def crop_inputs(settings: CropSettings) -> dict[str, keras.KerasTensor]:
    return {
        name: keras.Input(settings.shape(name), dtype="uint8", name=name) for name in CROP_NAMES
    }


def check_arguments(width: float, recipe: str, **loss_weights: float) -> None:
    if not 0 < width <= MAX_WIDTH:
        raise GazeError(f"width is {width}. It must be above 0 and at most {MAX_WIDTH}.")
    if recipe not in RECIPES:
        raise GazeError(f"recipe is {recipe!r}. Choose from {RECIPES}.")
    for name, value in loss_weights.items():
        if not 0 <= value < math.inf:
            raise GazeError(f"{name} is {value}. It must be 0 or more.")


def complete_labels(labels: Any, weights: Tensor) -> dict[str, Tensor]:
    """Fill in what a hand-made batch may leave out. A bare array is `gaze`, for both eyes too."""
    given = labels if isinstance(labels, Mapping) else {"gaze": labels}
    labels = {name: ops.cast(values, "float32") for name, values in given.items()}
    defaults = {"label_depth_scale": ops.ones_like(weights), "is_target": ops.zeros_like(weights)}
    if "gaze" in labels:
        if labels["gaze"].shape[-1] != 3:
            raise GazeError("Labels are 3D vectors. keras_gaze.geometry.to_vector makes them.")
        defaults |= dict.fromkeys(GAZE_LABELS, labels["gaze"])
    return defaults | labels | {"weights": weights * labels.get("labelled", 1.0)}


class GazeModel(Game):
    """Takes uint8 crops by name. Its `gaze` output is a unit vector in the virtual camera's frame.

    `SCORED_OUTPUTS` are the outputs whose errors, against the labels of the same names, average
    to the network's error. `hyperparameters` are the constructor's own arguments.
    """

    SUMMARY: ClassVar[str]
    SCORED_OUTPUTS: ClassVar[tuple[str, ...]] = ("gaze",)
    ADAPTS_TO_DOMAINS: ClassVar[bool] = False

    def __init__(
        self, hyperparameters: dict[str, Any], crop_settings: CropSettings, **functional: Any
    ) -> None:
        super().__init__(**functional)
        self.hyperparameters = hyperparameters
        self.crop_settings = crop_settings
        self.provenance = Provenance()
        self._offered: list[Contents] = []

    def training_recipe(self, sample_count: int) -> Recipe:
        """What `train` does with this network, given that many training samples."""
        raise NotImplementedError

    @property
    def visible_box(self) -> tuple[float, ...]:
        """The part of the face crop that training showed. The network blacks out the rest."""
        return tuple(ops.convert_to_numpy(self.get_layer(VisiblePart.NAME).box).tolist())

    def inference_model(self) -> keras.Model:
        """The gaze outputs alone, without the layers that only training needs."""
        names = dict.fromkeys(("gaze", *self.SCORED_OUTPUTS))
        return keras.Model(self.input, {name: self.output[name] for name in names})

    def offer(self, dataset: Any, contents: Contents) -> None:
        """Label a dataset with its contents, for `fit` to note down."""
        dataset.gaze_contents = contents
        self._offered.append(contents)

    def fit(self, x: Any = None, *arguments: Any, **options: Any) -> Any:
        training = self._contents_of(x)
        for contents in training:
            self.provenance.add(trained_on=contents.people, adapted_to=contents.unlabelled_people)
        if training:
            self.get_layer(VisiblePart.NAME).show([contents.visible_box for contents in training])
        for contents in self._contents_of(options.get("validation_data")):
            self.provenance.add(validated_on=contents.people)
        if hasattr(x, "element_spec"):  # tf.data shuffles itself, and Keras would warn of it.
            options.setdefault("shuffle", False)
        return super().fit(x, *arguments, **options)

    def _contents_of(self, data: Any) -> list[Contents]:
        if data is None:
            return []
        # A dataset that was transformed has lost its label, and could be any that was offered.
        return [data.gaze_contents] if hasattr(data, "gaze_contents") else list(self._offered)

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "crop_settings": asdict(self.crop_settings),
            "provenance": self.provenance.get_config(),
            **self.hyperparameters,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        arguments = dict(config)
        check_format_version(arguments.pop("format_version"), FORMAT_VERSION, "The model")
        provenance = Provenance.from_config(arguments.pop("provenance"))
        arguments["crop_settings"] = CropSettings(**config["crop_settings"])
        model = cls(**arguments)
        model.provenance = provenance
        return model
