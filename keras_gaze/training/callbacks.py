"""What a run does as it trains."""

import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py
import keras
import numpy as np
from tqdm import tqdm

from keras_gaze.errors import GazeError

Logs = dict[str, float]


class WeightAverage(keras.callbacks.Callback):
    """Puts a moving average of the weights in their place, from validation to the epoch's end.

    At a high rate the weights wander, and a few validation people would pick a lucky epoch.
    Keras' own averaging leaves out batch statistics, and cannot swap under a MultiOptimizer.
    A callback that is listed before this one sees the average.
    """

    _SPAN_SHARE = 0.08
    _UPDATES_PER_SPAN = 16

    def __init__(self) -> None:
        super().__init__()
        self._steps = 0
        self._average: list[np.ndarray] = []
        self._swap = ExitStack()

    def store(self, group: h5py.Group) -> None:
        group.attrs["steps"] = self._steps
        group.update({str(index): weight for index, weight in enumerate(self._average)})

    def restore(self, group: h5py.Group) -> None:
        self._steps = int(group.attrs["steps"])
        self._average = [group[str(index)][...] for index in range(len(group))]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        current = self.model.get_weights()
        self.model.set_weights(self._average)
        yield
        self.model.set_weights(current)

    def on_train_begin(self, logs: Logs) -> None:
        span_steps = max(1, self.params["epochs"] * self.params["steps"] * self._SPAN_SHARE)
        self._interval = math.ceil(span_steps / self._UPDATES_PER_SPAN)
        self._share = self._interval / span_steps
        self._average = self._average or self.model.get_weights()

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self._steps += 1
        if self._steps % self._interval == 0:
            share = max(self._share, self._interval / self._steps)  # The random start gets no say.
            for average, weight in zip(self._average, self.model.get_weights(), strict=True):
                average += share * (weight - average)

    def on_test_begin(self, logs: Logs) -> None:
        self._swap.enter_context(self.in_place())

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self._swap.close()


class RoomCheck(keras.callbacks.Callback):
    """List it before those that save. A write that fails in HDF5 crashes the process."""

    # A checkpoint with its average, the best model, and their headers.
    _COPIES, _SPARE_MB = 2.5, 5

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def on_train_begin(self, logs: Logs) -> None:
        variables = [*self.model.weights, *self.model.optimizer.variables]
        size_mb = sum(4 * math.prod(variable.shape) for variable in variables) / 1e6
        needed_mb = self._COPIES * size_mb + self._SPARE_MB
        if shutil.disk_usage(self._folder).free / 1e6 < needed_mb:
            raise GazeError(
                f"The disk of {self._folder} is too full. Free {needed_mb:.0f} MB, and run this "
                "again to continue."
            )

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.on_train_begin(logs)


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
