"""A table of predictions, and the score of people whom a model has never met."""

from keras_gaze.evaluation.predictions import prediction_table
from keras_gaze.evaluation.score import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate", "prediction_table"]
