"""From a photo to gaze through TF Serving's gRPC API."""

import functools

import grpc
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from client import main
from keras_gaze.tracking.network import Batch


@functools.cache
def _stub(server: str) -> PredictionServiceStub:
    return PredictionServiceStub(grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]))


def ask(server: str, model: str, version: int, inputs: Batch) -> Batch:
    request = PredictRequest()
    request.model_spec.name, request.model_spec.version.value = model, version
    for name, values in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    try:
        response = _stub(server).Predict(request, timeout=30)
    except grpc.RpcError as error:
        raise OSError(f"{server}: {error.details()}") from None
    return {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}


if __name__ == "__main__":
    main(ask, "127.0.0.1:8500")
