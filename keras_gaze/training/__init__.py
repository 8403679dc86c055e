"""A training run and its folder."""

from keras_gaze.training.cross_validation import cross_validate
from keras_gaze.training.demo import run_demo
from keras_gaze.training.run import Run, train

__all__ = ["Run", "cross_validate", "run_demo", "train"]
