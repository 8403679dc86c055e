"""From a photo to gaze through TF Serving's REST API. It does not load TensorFlow."""

import base64
import json
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

import cv2
import numpy as np

from client import main
from keras_gaze.geometry import CROP_NAMES
from keras_gaze.tracking.network import Batch


def request_body(inputs: Batch) -> bytes:
    columns: dict[str, Any] = {}
    for name, values in inputs.items():
        if name in CROP_NAMES:
            files = (cv2.imencode(".png", crop[..., ::-1])[1].tobytes() for crop in values)
            columns[f"{name}_bytes"] = [{"b64": base64.b64encode(f).decode()} for f in files]
        else:
            columns[name] = values.tolist()
    return json.dumps({"signature_name": "encoded", "inputs": columns}).encode()


def ask(server: str, model: str, version: int, inputs: Batch) -> Batch:
    url = f"http://{server}/v1/models/{model}/versions/{version}:predict"
    request = Request(url, request_body(inputs), {"Content-Type": "application/json"})
    try:  # Faces go to the server alone, and past any proxy that the environment names.
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return {name: np.array(v) for name, v in json.load(response)["outputs"].items()}
    except HTTPError as error:
        raise OSError(f"{url}: {error.read().decode()}") from None
    except (URLError, HTTPException) as error:
        raise OSError(f"{url} gave no REST answer: {error}") from None


if __name__ == "__main__":
    main(ask, "127.0.0.1:8501")
