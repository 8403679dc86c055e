"""A trained network as prediction needs it: a function, and what to give it."""

import hashlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.faces.litert import LiteModel
from keras_gaze.files import PathLike, cache_path, read_json, read_limited
from keras_gaze.geometry import Crops, CropSettings, HeadPose
from keras_gaze.geometry.crops import WHOLE_FACE
from keras_gaze.presets import (
    DEFAULT_PRESET,
    DESCRIPTION_FILE,
    DESCRIPTION_VERSION,
    LITERT_FILE,
    PRESETS,
    RUN_MODEL_FILE,
    model_path,
    preset_folder,
)

Batch = Mapping[str, np.ndarray]
_MAX_LITERT_MB = 2148
_logger = logging.getLogger(__name__)


class Network:
    """`run` answers a batch of one. It may ask a server.

    Args:
        description_file: An export's keras_gaze.json.
        weights_file: Tells this model from others, for a calibration profile.
    """

    def __init__(
        self, run: Callable[[Batch], Batch], description_file: Path, weights_file: Path
    ) -> None:
        self.run, self._weights_file = run, weights_file
        description = read_json(description_file)
        try:
            check_format_version(
                description["format_version"], DESCRIPTION_VERSION, str(description_file)
            )
            self.name: str = description["network"]["name"]
            self.crop_settings = CropSettings(**description["crop_settings"])
            self.inputs: list[str] = description["inputs"]
            self.gaze_frame: str = description["gaze_frame"]
            self.gaze_origin: str = description["gaze_origin"]
            self.is_preset = bool(description.get("is_preset", description.get("renders_alone")))
        except (KeyError, TypeError) as error:
            raise GazeError(f"{description_file} lacks {error}. Export the model again.") from None

    @classmethod
    def open(cls, model: PathLike) -> "Network":
        """A preset, a run, a LiteRT export or a .keras file."""
        path = model_path(model)
        folder = path.parent if path.name == LITERT_FILE else path
        if not (folder / LITERT_FILE).is_file():
            folder = _converted(model, path / RUN_MODEL_FILE if path.is_dir() else path)
        file = folder / LITERT_FILE
        content = read_limited(file, _MAX_LITERT_MB)
        return cls(LiteModel(str(file), content).run, folder / DESCRIPTION_FILE, file)

    @property
    def fingerprint(self) -> str:
        return _digest(self._weights_file)

    def require_answer_for(self, eye: str) -> None:
        """Descriptions do not list the outputs, so this asks the network about a blank face."""
        numbers = {
            "head_direction": np.array([0, 0, -1], "f"),
            "face_box": np.array(WHOLE_FACE, "f"),
        }
        blank = {
            name: numbers.get(name, np.zeros(self.crop_settings.shape(name), np.uint8))[None]
            for name in self.inputs
        }
        if self.run(blank).keys().isdisjoint([f"{eye}_sight", f"{eye}_gaze"]):
            raise GazeError(
                f"This {self.name} answers only for the two eyes together. To choose an eye, use "
                f"{DEFAULT_PRESET} or a network such as fare-net."
            )

    def answer(self, crops: Crops, pose: HeadPose) -> dict[str, np.ndarray]:
        """The outputs for one face."""
        inputs = {name: crops.images[name] for name in self.inputs if name in crops.images}
        if "head_direction" in self.inputs:
            inputs["head_direction"] = (crops.normalisation.rotation @ pose.facing).astype("f")
        if "face_box" in self.inputs:
            inputs["face_box"] = crops.face_box.astype("f")
        outputs = self.run({name: values[None] for name, values in inputs.items()})
        return {name: values[0] for name, values in outputs.items()}


def preset_with(fingerprint: str) -> str | None:
    """The name of the preset that has these weights."""
    matches = (n for n in PRESETS if _digest(preset_folder(n) / LITERT_FILE) == fingerprint)
    return next(matches, None)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _converted(model: PathLike, keras_file: Path) -> Path:
    """The one way here that loads TensorFlow, and only the first time."""
    # Anything else is no model, and `load_model` says why.
    folder = cache_path(f"litert/{_digest(keras_file)}") if is_zipfile(keras_file) else None
    if not (folder and (folder / LITERT_FILE).is_file()):
        from keras_gaze.export.litert import to_litert, write_litert
        from keras_gaze.models import load_model

        loaded = load_model(model)
        assert folder
        write_litert(loaded, folder, to_litert(loaded))
        _logger.warning("Converted %s for LiteRT, once, into %s.", model, folder)
    return folder
