"""A SavedModel, as the next version in a TF Serving model repository."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_gaze.export import serving
from keras_gaze.export.repository import list_in_config, next_version, read_config
from keras_gaze.files import PathLike, staged, write_json
from keras_gaze.models import GazeModel
from keras_gaze.models.inputs import made_up_inputs
from keras_gaze.presets import DESCRIPTION_FILE

EXTRAS_FOLDER, WARM_UP_FILE = "assets.extra", "tf_serving_warmup_requests"


def export_saved_model(model: GazeModel, repository: PathLike = "savedmodels") -> Path:
    """Write `repository/<network>/<next version>`, check it against the model, and return it."""
    repository, network = Path(repository), serving.exported_network(model)
    read_config(repository)
    serve = serving.serving_function(network)
    signatures = {"serving_default": serve, "encoded": serving.decoding_function(serve)}
    # TensorFlow reads a path as a pattern, so the check would fail under a folder like "out [2]".
    with tempfile.TemporaryDirectory() as scratch:
        serving.save_signatures(network, signatures, scratch)
        loaded = tf.saved_model.load(scratch)
        serving.check_export(
            network,
            2,
            lambda inputs: loaded.signatures["serving_default"](**inputs),
            lambda inputs: loaded.signatures["encoded"](**serving.encoded(inputs)),
        )
        extras, inputs = Path(scratch, EXTRAS_FOLDER), made_up_inputs(network, 1)
        write_json(extras / DESCRIPTION_FILE, serving.describe(model))
        with tf.io.TFRecordWriter(str(extras / WARM_UP_FILE)) as writer:
            writer.write(_logged_request(model.name, "serving_default", inputs))
            writer.write(_logged_request(model.name, "encoded", serving.encoded(inputs)))
        folder = next_version(repository / model.name)
        with staged(folder) as draft:
            draft.mkdir()
            for part in Path(scratch).iterdir():
                shutil.move(part, draft)
    list_in_config(repository, model.name)
    return folder


def _logged_request(name: str, signature: str, inputs: dict[str, Any]) -> bytes:
    log = PredictionLog()
    request = log.predict_log.request
    request.model_spec.name, request.model_spec.signature_name = name, signature
    for key, values in inputs.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(values))
    return bytes(log.SerializeToString())
