"""What a run does as it trains."""

import math
import sys
from pathlib import Path

import keras
import numpy as np
from tqdm import tqdm

from keras_gaze.errors import GazeError
from keras_gaze.files import staged

Logs = dict[str, float]


class KeepBest(keras.callbacks.Callback):
    """Unlike ModelCheckpoint, it never leaves a half-written file in the best model's place."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.best_epoch: int | None = None
        self.best_error_deg = math.inf

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if not math.isfinite(logs["loss"] + logs["val_error_deg"]):
            kept = (
                f"{self.path} holds epoch {self.best_epoch}" if self.best_epoch else "None is kept"
            )
            raise GazeError(
                f"The model diverged in epoch {epoch + 1}: its loss is not finite. {kept}."
            )
        if logs["val_error_deg"] < self.best_error_deg:
            with staged(self.path) as draft:
                self.model.save(draft)
            self.best_epoch, self.best_error_deg = epoch + 1, logs["val_error_deg"]


class WeightAverage(keras.callbacks.Callback):
    """Puts a moving average of the weights in their place, from validation to the epoch's end.

    At a high rate the weights wander, and a few validation people would pick a lucky epoch.
    Keras' own averaging leaves out batch statistics, and cannot swap under a MultiOptimizer.
    List this callback after any that saves the model.
    """

    _SPAN_SHARE = 0.08
    _UPDATES_PER_SPAN = 16

    def on_train_begin(self, logs: Logs) -> None:
        span_steps = max(1, self.params["epochs"] * self.params["steps"] * self._SPAN_SHARE)
        self._interval = math.ceil(span_steps / self._UPDATES_PER_SPAN)
        self._share = self._interval / span_steps
        self._steps = self._updates = 0
        self._average: list[np.ndarray] = self.model.get_weights()

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self._steps += 1
        if self._steps % self._interval == 0:
            self._updates += 1
            share = max(self._share, 1 / self._updates)  # The random start gets no say.
            for average, weight in zip(self._average, self.model.get_weights(), strict=True):
                average += share * (weight - average)

    def on_test_begin(self, logs: Logs) -> None:
        self._current = self.model.get_weights()
        self.model.set_weights(self._average)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.model.set_weights(self._current)
        del self._current


class Progress(keras.callbacks.Callback):
    """Keras' own bar prints to standard output, which is for results."""

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        name = f"epoch {epoch + 1}/{self.params['epochs']}"
        self.bar = tqdm(total=self.params["steps"], desc=name, leave=False, disable=None)
        self.name = name

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.bar.set_postfix_str(f"{logs['error_deg']:.2f}°", refresh=False)
        self.bar.update()

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.bar.close()
        errors = f"training {logs['error_deg']:.2f}°, validation {logs['val_error_deg']:.2f}°"
        print(f"{self.name}: {errors}", file=sys.stderr, flush=True)
