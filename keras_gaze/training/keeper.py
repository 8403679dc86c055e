"""What a run stores after each epoch, so that a kill at any moment costs that epoch at most."""

import json
import math
import tempfile
from contextlib import nullcontext
from pathlib import Path

import h5py
import keras
import pandas as pd

from keras_gaze.errors import GazeError
from keras_gaze.files import staged
from keras_gaze.presets import RUN_MODEL_FILE
from keras_gaze.training.callbacks import Logs, WeightAverage

CHECKPOINT_FILE, HISTORY_FILE = "checkpoint.weights.h5", "history.csv"


class Keeper(keras.callbacks.Callback):
    """The checkpoint is replaced in one step. The history and the best model follow from it.

    List this callback after `average`. Workers other than the chief must also read the variables,
    as that takes all of them, so they write to a scratch folder.
    """

    def __init__(self, folder: Path, average: WeightAverage | None, is_chief: bool = True) -> None:
        super().__init__()
        self.folder, self._average, self._is_chief = folder, average, is_chief
        self.history: list[Logs] = []

    @property
    def best_epoch(self) -> int:
        """Counted from 1, so that 0 is none."""
        errors_deg = [logs["val_error_deg"] for logs in self.history]
        return errors_deg.index(min(errors_deg)) + 1 if errors_deg else 0

    def restore(self) -> None:
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            return
        try:
            self.model.load_weights(path)
            with h5py.File(path) as file:
                self.history = json.loads(file["history"][()])
                if self._average:
                    self._average.restore(file["average"])
        except (OSError, KeyError, ValueError):
            raise GazeError(
                f"{path} is cut short or damaged, so the run cannot go on. Fine-tune its best "
                f"model into a new folder, with --model {self.folder}."
            ) from None

    def on_train_begin(self, logs: Logs) -> None:
        if self.history:
            with self._destination() as folder:
                self._publish(Path(folder))

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self._require_finite(logs["loss"])

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self._require_finite(logs["loss"] + logs["val_error_deg"])
        history = [*self.history, {"epoch": epoch} | {k: float(v) for k, v in sorted(logs.items())}]
        with self._destination() as folder:
            with staged(Path(folder) / CHECKPOINT_FILE) as draft:
                self.model.save_weights(draft)
                with h5py.File(draft, "a") as file:
                    file["history"] = json.dumps(history)
                    if self._average:
                        self._average.store(file.create_group("average"))
            self.history = history
            self._publish(Path(folder))

    def _destination(self) -> nullcontext[str] | tempfile.TemporaryDirectory[str]:
        return nullcontext(str(self.folder)) if self._is_chief else tempfile.TemporaryDirectory()

    def _publish(self, folder: Path) -> None:
        if self.best_epoch == len(self.history):
            averaged = self._average.in_place() if self._average else nullcontext()
            with averaged, staged(folder / RUN_MODEL_FILE) as draft:
                self.model.save(draft)
        with staged(folder / HISTORY_FILE) as draft:
            pd.DataFrame(self.history).to_csv(draft, index=False)

    def _require_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            path = self.folder / RUN_MODEL_FILE
            kept = f"{path} holds epoch {self.best_epoch}" if self.history else "None is kept"
            raise GazeError(
                f"The model diverged in epoch {len(self.history) + 1}: its loss is not finite. "
                f"{kept}."
            )
