"""What `--model` can name: a network, a preset, a run folder or a .keras file."""

import logging
import zipfile
from pathlib import Path

import keras

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models.af_net import AFNet
from keras_gaze.models.eye_pair_net import EyePairNet
from keras_gaze.models.fare_net import FARENet
from keras_gaze.models.gaze_model import GazeModel
from keras_gaze.presets import DEFAULT_PRESET, PRESETS, preset_folder

NETWORKS: dict[str, type[GazeModel]] = {
    "fare-net": FARENet,
    "af-net": AFNet,
    "eye-pair-net": EyePairNet,
}
RUN_FILE, RUN_MODEL_FILE = "run.json", "model.keras"
_logger = logging.getLogger(__name__)


def load_model(model: PathLike = DEFAULT_PRESET) -> GazeModel:
    """Load a preset, a run folder or a .keras file, without the optimizers."""
    path = Path(model)
    if isinstance(model, str) and model in PRESETS:
        if (path / RUN_MODEL_FILE).exists():
            raise GazeError(f"{model} is both a preset and a run folder here. Rename the folder.")
        path = preset_folder(model)
    if path.is_dir():
        path /= RUN_MODEL_FILE
        if not path.exists():
            raise GazeError(f"{model} holds no {RUN_MODEL_FILE}. Name a folder that train wrote.")
        settings = path.with_name(RUN_FILE)
        if settings.exists() and b'"finished": false' in settings.read_bytes():
            _logger.warning("%s did not finish. This is its best model so far.", model)
    elif not path.exists():
        if str(model) in NETWORKS:
            raise GazeError(f"{model} is untrained. Train it, then name the run folder.")
        raise GazeError(
            f"{model} is not a run folder, a .keras file, a network ({', '.join(NETWORKS)}) "
            f"or a preset ({', '.join(PRESETS)})."
        )
    # Keras' older formats can run code as they load.
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise GazeError(f"{path} is not a .keras file, or is cut short.")
    try:
        loaded = keras.saving.load_model(path.resolve(), compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        cause = str(error).strip().splitlines()[-1][-200:]
        raise GazeError(f"{path} cannot be loaded: {cause}") from None
    if not isinstance(loaded, GazeModel):
        raise GazeError(f"{path} holds a Keras model, but not one of keras-gaze's networks.")
    return loaded
