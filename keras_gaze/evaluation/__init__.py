"""A table of predictions, the score of people whom a model has never met, and its report."""

from keras_gaze.evaluation.predictions import prediction_table
from keras_gaze.evaluation.report import write_report
from keras_gaze.evaluation.score import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate", "prediction_table", "write_report"]
