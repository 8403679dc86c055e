"""What every gaze network shares: its crop settings, its labels and its memory of people."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras import ops

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.geometry import CROP_NAMES, CropSettings
from keras_gaze.geometry.crops import GAZE_LABELS, WHOLE_FACE
from keras_gaze.models.directions import Tensor
from keras_gaze.models.game import Game
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.precision import computing_in
from keras_gaze.models.preprocessing import VisiblePart
from keras_gaze.models.provenance import Provenance, contents_of
from keras_gaze.models.recipe import RECIPES, Recipe

FORMAT_VERSION = 1
MAX_WIDTH = 4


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


def error_name(gaze_name: str) -> str:
    """`left_gaze` is scored as `left_error_deg`."""
    return gaze_name.replace("gaze", "error_deg")


class GazeModel(Game):
    """Takes uint8 crops by name. Its `gaze` output is a unit vector in the virtual camera's frame.

    Exports also keep the `extra_outputs`, and a table of predictions the `ANALYSED_OUTPUTS` too.
    `hyperparameters` are the constructor's own arguments.
    """

    SUMMARY: ClassVar[str]
    EXPORTS: ClassVar[bool] = True
    ANALYSED_OUTPUTS: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, hyperparameters: dict[str, Any], inputs: Inputs, outputs: dict[str, Tensor], name: str
    ) -> None:
        super().__init__(inputs=dict(sorted(inputs.items())), outputs=outputs, name=name)
        self.hyperparameters = hyperparameters
        self.crop_settings = inputs.settings
        self.provenance = Provenance()

    def training_recipe(self, sample_count: int) -> Recipe:
        """What `train` does with this network, given that many training samples."""
        raise NotImplementedError

    @property
    def loss_weight_names(self) -> list[str]:
        """The hyperparameters that weigh a second party's say, and leave the layers as they are."""
        names = ("beta", "lambda_a") if len(self.learning_rates) > 1 else ()
        return [name for name in names if name in self.hyperparameters]

    def set_loss_weight(self, name: str, value: float) -> None:
        """Call `compile` afterwards."""
        check_arguments(1, "default", **{name: value})
        self.hyperparameters[name] = value

    def in_float32(self) -> Self:
        if self.dtype_policy.name == "float32":
            return self
        with computing_in("float32"):
            twin = self.from_config(self.get_config())
        twin.set_weights(self.get_weights())
        twin.provenance = self.provenance
        return twin

    @property
    def scored_outputs(self) -> tuple[str, ...]:
        """Their errors, against the labels of the same names, average to the network's error."""
        return tuple(name for name in GAZE_LABELS[1:] if name in self.output) or ("gaze",)

    @property
    def extra_outputs(self) -> tuple[str, ...]:
        return ()

    @property
    def visible_box(self) -> tuple[float, ...]:
        """The part of the face crop that training showed. The network blacks out the rest."""
        if "face" not in self.input:
            return WHOLE_FACE
        return tuple(ops.convert_to_numpy(self.get_layer(VisiblePart.NAME).box).tolist())

    def inference_model(self, analysed: bool = False) -> keras.Model:
        """Without the layers that only training needs."""
        names = ["gaze", *self.scored_outputs, *self.extra_outputs]
        if analysed:
            names += [name for name in self.ANALYSED_OUTPUTS if name in self.output]
        return keras.Model(self.input, {name: self.output[name] for name in names})

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        # Keras would cast them, and crops from 0 to 1 would turn black.
        given = inputs if isinstance(inputs, Mapping) else {}
        given = given or dict(zip(self.input, keras.tree.flatten(inputs), strict=False))
        if any(keras.backend.is_float_dtype(given[n].dtype) for n in CROP_NAMES if n in given):
            raise GazeError("Crops are uint8, from 0 to 255. The network scales them itself.")
        return super().call(inputs, training=training, mask=mask)

    def fit(self, x: Any = None, *arguments: Any, **options: Any) -> Any:
        sources = list(contents_of(x))
        validation = options.get("validation_data")
        validation_sources = [] if validation is None else list(contents_of(validation))
        if len({c.gaze_frame for c in sources + validation_sources if c and c.labelled}) > 1:
            raise GazeError(
                "These datasets mix head-relative and camera-relative gaze. Prepare the "
                "head-relative one again, with --gaze-frame camera."
            )
        for contents in sources:
            self.provenance.note(contents, training=True)
        for contents in validation_sources:
            self.provenance.note(contents, training=False)
        boxes = [contents.visible_box for contents in sources if contents]
        if boxes and "face" in self.input:
            self.get_layer(VisiblePart.NAME).show(boxes)
        if hasattr(x, "element_spec"):  # tf.data shuffles itself, and Keras would warn of it.
            options.setdefault("shuffle", False)
        return super().fit(x, *arguments, **options)

    def train_on_batch(self, *arguments: Any, **options: Any) -> Any:
        self.provenance.note(None, training=True)
        return super().train_on_batch(*arguments, **options)

    def save_own_variables(self, store: Any) -> None:
        store["provenance"] = np.frombuffer(self.provenance.to_json().encode(), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        self.provenance.add_json(np.asarray(store["provenance"]).tobytes())

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "crop_settings": asdict(self.crop_settings),
            **self.hyperparameters,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        arguments = dict(config)
        check_format_version(arguments.pop("format_version"), FORMAT_VERSION, "The model")
        arguments["crop_settings"] = CropSettings(**config["crop_settings"])
        return cls(**arguments)
