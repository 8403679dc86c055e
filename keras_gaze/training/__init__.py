"""A training run and its folder, cross-validation, and searches with KerasTuner."""

from keras_gaze.training.cross_validation import cross_validate
from keras_gaze.training.demo import run_demo
from keras_gaze.training.hypermodel import OBJECTIVE, GazeHyperModel
from keras_gaze.training.run import Run, train
from keras_gaze.training.tuning import Search, tune

__all__ = [
    "OBJECTIVE",
    "GazeHyperModel",
    "Run",
    "Search",
    "cross_validate",
    "run_demo",
    "train",
    "tune",
]
