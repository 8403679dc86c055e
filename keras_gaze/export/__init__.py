"""A model in the forms that serving needs."""

from keras_gaze.export.litert import export_litert
from keras_gaze.export.saved_model import export_saved_model

__all__ = ["export_litert", "export_saved_model"]
