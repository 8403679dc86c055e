"""Readers that turn a dataset into frames in our conventions, and its folds."""

from keras_gaze.datasets.folds import Fold, hold_out_validation, person_folds
from keras_gaze.datasets.manifest import read_manifest
from keras_gaze.datasets.readers import read_source
from keras_gaze.datasets.source import Entry, Frame, Source

__all__ = [
    "Entry",
    "Fold",
    "Frame",
    "Source",
    "hold_out_validation",
    "person_folds",
    "read_manifest",
    "read_source",
]
