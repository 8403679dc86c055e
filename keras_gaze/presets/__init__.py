"""Trained weights that come with the package, and where the files of any model lie."""

import logging
from pathlib import Path

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, read_json

RENDERS_DATASET, PORTRAITS_DATASET = "keras-gaze-renders", "keras-gaze-portraits"
DEFAULT_PRESET = "distilled-eyes"
PRESETS = {
    DEFAULT_PRESET: "eye-pair-net for real cameras, which judges each eye; free for commercial use",
    "rendered-eyes": "a smaller eye-pair-net, trained only on our renders; free for commercial use",
}
RUN_FILE, RUN_MODEL_FILE, RECORD_FILE = "run.json", "model.keras", "preset.json"
LITERT_FILE, DESCRIPTION_FILE = "model.tflite", "keras_gaze.json"
DESCRIPTION_VERSION = 1
_logger = logging.getLogger(__name__)


def preset_folder(name: str) -> Path:
    return Path(__file__).with_name(name)


def model_path(model: PathLike) -> Path:
    """A preset's folder, or the path itself."""
    path = Path(model)
    if isinstance(model, str) and model in PRESETS:
        if (path / RUN_MODEL_FILE).exists():
            raise GazeError(f"{model} is both a preset and a run folder here. Rename the folder.")
        return preset_folder(model)
    if (path / RUN_FILE).is_file() and not read_json(path / RUN_FILE).get("finished"):
        _logger.warning("%s did not finish. This is its best model so far.", model)
    return path
