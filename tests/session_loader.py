"""Loads and runs a SavedModel as TF Serving does. As a script, it answers lines of paths."""

import base64
import functools
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions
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
    ends = [
        [info.name for info in infos.values()] for infos in (signature.inputs, signature.outputs)
    ]
    # Unlike `session.run`, and like TF Serving, this checks no shapes of its own.
    call = session._make_callable_from_options(CallableOptions(feed=ends[0], fetch=ends[1]))
    feed = [
        np.array(inputs[name], tf.as_dtype(info.dtype).as_numpy_dtype)
        for name, info in signature.inputs.items()
    ]
    return dict(zip(signature.outputs, call(*feed), strict=True))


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
