"""A model in the form that serving needs."""

from keras_gaze.export.saved_model import export_saved_model

__all__ = ["export_saved_model"]
