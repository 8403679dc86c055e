"""A SavedModel, as the next version in a TF Serving model repository."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, staged, write_json
from keras_gaze.geometry import angle_between_deg
from keras_gaze.models import GazeModel
from keras_gaze.models.directions import DEGREES_PER_RADIAN, to_angles_rad

FORMAT_VERSION = 1
DESCRIPTION_FILE = "assets.extra/keras_gaze.json"
_TOLERANCE_DEG = 0.01


def export_saved_model(model: GazeModel, repository: PathLike = "savedmodels") -> Path:
    """Write `repository/<network>/<next version>`, check it against the model, and return it."""
    if keras.backend.backend() != "tensorflow":
        raise GazeError("A SavedModel needs KERAS_BACKEND=tensorflow. The .keras file loads there.")
    versions = Path(repository) / model.name
    numbers = [int(path.name) for path in versions.glob("*") if path.name.isdecimal()]
    folder = versions / str(max(numbers, default=0) + 1)
    network = model.inference_model()
    # TensorFlow reads a path as a pattern, so the check would fail under a folder like "out [2]".
    with tempfile.TemporaryDirectory() as scratch, staged(folder) as draft:
        _save(network, Path(scratch))
        _check(network, Path(scratch))
        draft.mkdir()
        for part in Path(scratch).iterdir():
            shutil.move(part, draft)
        description = {
            "format_version": FORMAT_VERSION,
            "network": {"name": model.name, **model.hyperparameters},
            "crop_settings": asdict(model.crop_settings),
            "visible_box": model.visible_box,
            "training_data_licences": model.provenance.licences,
        }
        write_json(draft / DESCRIPTION_FILE, description)
    return folder


def _save(network: keras.Model, folder: Path) -> None:
    @tf.function(autograph=False)
    def serve(**crops: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = network(crops, training=False)
        pitch, yaw = tf.unstack(to_angles_rad(outputs["gaze"]) * DEGREES_PER_RADIAN, axis=-1)
        return {**outputs, "pitch_deg": pitch, "yaw_deg": yaw}

    inputs = {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in network.input.items()}
    # `model.export` would store each weight twice (keras#23553).
    module = tf.Module()
    module.weights = [variable.value for variable in network.variables]
    tf.saved_model.save(module, str(folder), signatures=serve.get_concrete_function(**inputs))


def _check(network: keras.Model, folder: Path) -> None:
    random = np.random.default_rng(0)
    crops = {
        name: random.integers(0, 256, (2, *x.shape[1:]), np.uint8)
        for name, x in network.input.items()
    }
    loaded = tf.saved_model.load(str(folder))
    served = loaded.signatures["serving_default"](**crops)
    for name, expected in network(crops, training=False).items():
        gap_deg = angle_between_deg(served[name], expected).max()
        if not gap_deg <= _TOLERANCE_DEG:
            raise GazeError(
                f"The export's {name} is {gap_deg:.3f}° off the model's. None was kept."
            )
