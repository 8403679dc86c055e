"""Loads and runs a SavedModel as TF Serving does. As a script, it answers lines of paths."""

import base64
import functools
import json
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest


@functools.lru_cache(1)
def load(export):
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        return session, tf.compat.v1.saved_model.loader.load(session, ["serve"], str(export))


def run(export, signature_name, inputs):
    session, graph = load(export)
    signature = graph.signature_def[signature_name or "serving_default"]
    assert set(inputs) == set(signature.inputs)
    feed = {signature.inputs[name].name: values for name, values in inputs.items()}
    return session.run({name: info.name for name, info in signature.outputs.items()}, feed)


def answer_proto(export, request):
    inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
    return run(export, request.model_spec.signature_name, inputs)


def answer_json(export, text):
    body = json.loads(text, object_hook=lambda o: base64.b64decode(o["b64"]) if "b64" in o else o)
    return run(export, body.get("signature_name"), body["inputs"])


if __name__ == "__main__":
    sys.modules["keras_gaze"] = None
    for export, file in map(json.loads, sys.stdin):
        content = Path(file).read_bytes()
        if file.endswith(".json"):
            outputs = answer_json(export, content)
        else:
            outputs = answer_proto(export, PredictRequest.FromString(content))
        print(json.dumps({name: values.tolist() for name, values in outputs.items()}), flush=True)
