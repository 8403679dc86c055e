"""A SavedModel, as the next version in a TF Serving model repository."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import tensorflow as tf

from keras_gaze.export.serving import check_export, save_serving_function
from keras_gaze.files import PathLike, staged, write_json
from keras_gaze.models import GazeModel

FORMAT_VERSION = 1
DESCRIPTION_FILE = "assets.extra/keras_gaze.json"


def export_saved_model(model: GazeModel, repository: PathLike = "savedmodels") -> Path:
    """Write `repository/<network>/<next version>`, check it against the model, and return it."""
    versions = Path(repository) / model.name
    numbers = [int(path.name) for path in versions.glob("*") if path.name.isdecimal()]
    folder = versions / str(max(numbers, default=0) + 1)
    network = model.inference_model()
    # TensorFlow reads a path as a pattern, so the check would fail under a folder like "out [2]".
    with tempfile.TemporaryDirectory() as scratch, staged(folder) as draft:
        save_serving_function(network, scratch)
        loaded = tf.saved_model.load(scratch)
        check_export(network, loaded.signatures["serving_default"])
        draft.mkdir()
        for part in Path(scratch).iterdir():
            shutil.move(part, draft)
        description = {
            "format_version": FORMAT_VERSION,
            "network": {"name": model.name, **model.hyperparameters},
            "crop_settings": asdict(model.crop_settings),
            "visible_box": model.visible_box,
            "gaze_frame": model.provenance.gaze_frame,
            "gaze_origin": model.provenance.gaze_origin,
            "training_data_licences": model.provenance.licences,
        }
        write_json(draft / DESCRIPTION_FILE, description)
    return folder
