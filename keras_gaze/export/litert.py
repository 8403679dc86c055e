"""A LiteRT file, which runs one face at a time without TensorFlow."""

import tempfile

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from keras_gaze.export.serving import check_export, save_serving_function
from keras_gaze.models import GazeModel


def to_litert(model: GazeModel) -> bytes:
    network = model.inference_model()
    with tempfile.TemporaryDirectory() as scratch:
        save_serving_function(network, scratch, batch_size=1)
        content: bytes = tf.lite.TFLiteConverter.from_saved_model(scratch).convert()
    check_export(network, Interpreter(model_content=content).get_signature_runner())
    return content
