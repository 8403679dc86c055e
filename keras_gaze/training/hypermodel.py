"""The networks as KerasTuner sees them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import keras_tuner

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models import GazeModel
from keras_gaze.records import Records
from keras_gaze.training.callbacks import WeightAverage
from keras_gaze.training.plan import Choices, Plan

OBJECTIVE = keras_tuner.Objective("val_error_deg", "min")
_RANGES = {"beta": (0.01, 10.0), "lambda_a": (0.001, 1.0)}
_RATE_FACTOR = 10


class _StopSearch(GazeError, keras_tuner.errors.FatalError):
    """KerasTuner would take any other error for an unlucky trial, and go on."""


class GazeHyperModel(keras_tuner.HyperModel):
    """Trains as `train` does, with β or λa drawn on a log scale. Its objective is `OBJECTIVE`.

    `tuner.search()` needs no data: trials train on the fold's training people, and are scored on
    its validation people. To change a range, give the tuner `hyperparameters` of the same name.

    Args:
        model, options: As for `train`. A `beta` or `lambda_a` that is given stays fixed.
        learning_rates: Also search each party's rate, as `<party>_rate`, within ten times its
            recipe's. This is done anyway if there is nothing else to search.
    """

    def __init__(
        self, records: Records, model: PathLike, *, learning_rates: bool = False, **options: Any
    ) -> None:
        super().__init__()
        self._choices = Choices.of(records, model, **options)
        self._plan = Plan(self._choices)
        network = self._plan.network
        if not network.trainable_weights:
            raise GazeError(f"{network.name} has no loss weight or learning rate to search.")
        self._loss_weights = [name for name in network.loss_weight_names if name not in options]
        self._parties = list(network.learning_rates) * (learning_rates or not self._loss_weights)
        self.epochs, self.settings = self._plan.recipe.epochs, self._plan.settings()

    @property
    def searched(self) -> list[str]:
        return [*self._loss_weights, *(f"{party}_rate" for party in self._parties)]

    def build(self, hp: keras_tuner.HyperParameters) -> GazeModel:
        defaults = self.settings["network"]
        drawn = {
            name: hp.Float(name, *_RANGES[name], sampling="log", default=defaults[name])
            for name in self._loss_weights
        }
        self._plan = Plan(replace(self._choices, settings={**self._choices.settings, **drawn}))
        rates = {}
        for party in self._parties:
            usual = self._plan.recipe.learning_rates[party]
            limits = usual / _RATE_FACTOR, usual * _RATE_FACTOR
            rates[party] = hp.Float(f"{party}_rate", *limits, sampling="log", default=usual)
        self._plan.compile(rates)
        return self._plan.network

    def fit(
        self,
        hp: keras_tuner.HyperParameters,
        model: GazeModel,
        *,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        **options: Any,
    ) -> keras.callbacks.History:
        if (epochs := options.get("epochs", self.epochs)) > self.epochs:
            raise _StopSearch(
                f"The rates' schedule ends after {self.epochs} epochs, but a trial asks for "
                f"{epochs}. Give GazeHyperModel that many epochs."
            )
        # The tuner's checkpoint comes first, and so stores the weights that were scored.
        average = [WeightAverage()] if self._plan.recipe.average_weights else []
        try:
            return self._plan.fit(callbacks=[*callbacks, *average], **options)
        except GazeError as error:
            raise _StopSearch(str(error)) from None
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise _StopSearch(f"The trial cannot be saved: {cause}.") from None
