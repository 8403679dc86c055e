"""Gaze estimation from ordinary camera images, on Keras 3."""

import importlib
import os
from typing import Any

from keras_gaze.errors import GazeError

__version__ = "0.3.0"

# TensorFlow leaves oneDNN off on some processors, where these networks then train far slower.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# TensorFlow takes seconds to load, so each name is imported when it is first used.
_SUBPACKAGES = (
    *("geometry", "presets", "faces", "datasets"),
    *("models", "records", "evaluation", "tracking", "training"),
)
_HOMES = {
    "CropSettings": "geometry",
    "GazeEstimator": "tracking",
    "GazeTracker": "tracking",
    "Profile": "tracking",
    "calibrate": "tracking",
    "draw": "tracking",
    "read_photo": "pictures",
    "read_picture": "pictures",
    "read_video": "videos",
    "SAMPLE_MANIFEST": "sample",
    "read_manifest": "datasets",
    "read_source": "datasets",
    "load_model": "models",
    "Records": "records",
    "prepare": "records",
    "prepare_part": "records",
    "export_litert": "export",
    "export_saved_model": "export",
    "evaluate": "evaluation",
    "write_report": "evaluation",
    "train": "training",
    "tune": "training",
    "GazeHyperModel": "training",
    "cross_validate": "training",
}
__all__ = ["GazeError", *_SUBPACKAGES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
