"""What `--model` can name: a network, a preset, a run folder or a .keras file."""

import inspect
import zipfile
from typing import Any

import keras

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models.af_net import AFNet, ExtractNet
from keras_gaze.models.dilated_net import DilatedNet
from keras_gaze.models.eye_pair_net import EyePairNet
from keras_gaze.models.fare_net import ARENet, ARNet, FARENet, FARNet, FARNetStar
from keras_gaze.models.full_face import FullFace
from keras_gaze.models.gaze_model import GazeModel
from keras_gaze.models.gazenet import GazeNet
from keras_gaze.models.itracker import ITracker
from keras_gaze.models.mnist import Mnist
from keras_gaze.models.random_forest import RandomForest
from keras_gaze.models.rt_gene import RTGene
from keras_gaze.presets import DEFAULT_PRESET, PRESETS, RUN_MODEL_FILE, model_path

NETWORKS: dict[str, type[GazeModel]] = {
    "fare-net": FARENet,
    "far-net": FARNet,
    "far-net-star": FARNetStar,
    "ar-net": ARNet,
    "are-net": ARENet,
    "af-net": AFNet,
    "extract-net": ExtractNet,
    "mnist": Mnist,
    "gazenet": GazeNet,
    "itracker": ITracker,
    "full-face": FullFace,
    "dilated-net": DilatedNet,
    "rt-gene": RTGene,
    "random-forest": RandomForest,
    "eye-pair-net": EyePairNet,
}


def settings_of(network: str) -> set[str]:
    """The names that its constructor takes."""
    network_class = AFNet if network == "extract-net" else NETWORKS[network]
    parameters = inspect.signature(network_class).parameters.values()
    return {each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD}


def build_network(network: str, **settings: Any) -> GazeModel:
    if unknown := sorted(set(settings) - settings_of(network)):
        raise GazeError(f"{network} has no setting {unknown[0]}. Leave it out.")
    return NETWORKS[network](**settings)


def load_model(model: PathLike = DEFAULT_PRESET) -> GazeModel:
    """Load a preset, a run folder or a .keras file, without the optimizers."""
    path = model_path(model)
    if path.is_dir():
        path /= RUN_MODEL_FILE
        if not path.exists():
            raise GazeError(f"{model} holds no {RUN_MODEL_FILE}. Name a folder that train wrote.")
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
        cause = str(error).strip().splitlines()[-1][:200]
        raise GazeError(f"{path} cannot be loaded: {cause}") from None
    if not isinstance(loaded, GazeModel):
        raise GazeError(f"{path} holds a Keras model, but not one of keras-gaze's networks.")
    return loaded
