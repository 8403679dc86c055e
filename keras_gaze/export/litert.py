"""A LiteRT file, which runs one face at a time without TensorFlow."""

import tempfile
from pathlib import Path

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from keras_gaze.errors import GazeError
from keras_gaze.export import serving
from keras_gaze.export.repository import next_version
from keras_gaze.files import PathLike, staged, write_json
from keras_gaze.models import GazeModel
from keras_gaze.presets import DESCRIPTION_FILE, LITERT_FILE

_MAX_WEIGHT_BYTES = 2**31 - 2**24


def export_litert(model: GazeModel, repository: PathLike = "savedmodels") -> Path:
    """Write `repository/<network>-litert/<next version>`, check it, and return it."""
    content = to_litert(model)
    folder = next_version(Path(repository) / f"{model.name}-litert")
    with staged(folder) as draft:
        write_litert(model, draft, content)
    return folder


def write_litert(model: GazeModel, folder: Path, content: bytes) -> None:
    """The model comes last, so that it is never without its description."""
    write_json(folder / DESCRIPTION_FILE, serving.describe(model))
    with staged(folder / LITERT_FILE) as draft:
        draft.write_bytes(content)


def to_litert(model: GazeModel, int8: bool = False) -> bytes:
    """With `int8` the large kernels are stored and multiplied in 8 bits, which is much faster.

    Its answers then differ a little, so the caller must measure them on real crops.
    """
    network = serving.exported_network(model)
    if 4 * network.count_params() > _MAX_WEIGHT_BYTES:
        raise GazeError(f"{model.name} is too wide for LiteRT, whose files hold 2 GB.")
    with tempfile.TemporaryDirectory() as scratch:
        serving.save_signatures(network, serving.serving_function(network, 1), scratch)
        converter = tf.lite.TFLiteConverter.from_saved_model(scratch)
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
        content: bytes = converter.convert()
    if not int8:
        runner = Interpreter(model_content=content).get_signature_runner()
        serving.check_export(network, 1, lambda inputs: runner(**inputs))
    return content
