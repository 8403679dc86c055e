"""Prepared crops and labels: writing them as TFRecords, and feeding them to a model."""

from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.records.preparation import prepare, prepare_part
from keras_gaze.records.reader import Records

__all__ = ["Augmentation", "Records", "prepare", "prepare_part"]
