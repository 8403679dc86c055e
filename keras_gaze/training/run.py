"""Train a network on records, into a run folder."""

import logging
import shutil
import time
import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

import keras_gaze
from keras_gaze.errors import GazeError
from keras_gaze.export.litert import to_litert, write_litert
from keras_gaze.files import PathLike, claim_folder, locked, read_json, write_json
from keras_gaze.models import GazeModel, load_model
from keras_gaze.models.precision import computing_in
from keras_gaze.presets import RUN_FILE, RUN_MODEL_FILE
from keras_gaze.records import Records
from keras_gaze.training.callbacks import Progress, RoomCheck, WeightAverage
from keras_gaze.training.devices import (
    all_agree,
    announce_devices,
    default_strategy,
    is_chief,
    naming_lost_workers,
)
from keras_gaze.training.keeper import CHECKPOINT_FILE, Keeper
from keras_gaze.training.plan import Choices, Plan

FORMAT_VERSION = 1
LOG_FOLDER = "logs"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    best_epoch: int
    validation_error_deg: float


def is_finished(folder: Path) -> bool:
    return (folder / RUN_FILE).exists() and bool(read_json(folder / RUN_FILE).get("finished"))


@naming_lost_workers()
def train(
    records: Records,
    folder: PathLike,
    model: PathLike,
    *,
    progress: bool = True,
    litert: bool = True,
    **options: Any,
) -> Run:
    """Train and keep the epoch with the lowest error on the validation people.

    A run that was interrupted continues. It uses the strategy in whose scope it is called, or else
    every GPU and the workers in TF_CONFIG.

    Args:
        model: A network's name to start afresh, or a preset, run or .keras file to fine-tune.
        fold: Hold out this fold's test people. By default everyone trains or validates,
            unless the dataset has one fixed split.
        folds: Split the people into that many folds, in place of the records' own.
        epochs, batch_size: Those of the network's recipe by default. Devices share the batch.
        seed: 0 by default.
        adapt_to: Records whose pictures, without their labels, are AF-Net's target domain.
        rates: Learning rates by party, in place of the recipe's.
        precision: "float32", "mixed_float16", "mixed_bfloat16", or the fastest by default.
        litert: Also write the LiteRT file that prediction runs, which takes some seconds.
        options: Any others are for the network's constructor, such as `width` and `recipe`.
    """
    folder = Path(folder)
    if is_finished(folder):
        raise GazeError(f"{folder} already exists, and its run has finished. Name a new folder.")
    strategy = default_strategy()
    if is_forest := str(model) == "random-forest":  # It grows on the processor.
        strategy = tf.distribute.get_strategy()
    with strategy.scope():
        plan = Plan(Choices.of(records, model, **options))
        plan.compile()
    chief = is_chief(strategy)
    if progress:
        announce_devices(strategy, plan.network.dtype_policy.name, on_cpu=is_forest)
    average = WeightAverage() if plan.recipe.average_weights else None
    keeper = Keeper(folder, average, chief)
    keeper.set_model(plan.network)
    callbacks = [average, keeper] if average else [keeper]
    if chief:
        board = keras.callbacks.TensorBoard(folder / LOG_FOLDER, write_graph=False)
        callbacks = [RoomCheck(folder), *callbacks, board]
    started_s = time.monotonic()
    with locked(folder) if chief else nullcontext():
        if chief:
            claim_folder(folder / RUN_FILE, plan.settings(), notes=_notes(plan))
        if (folder / RUN_MODEL_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
            raise GazeError(
                f"{folder} has lost its {CHECKPOINT_FILE}, so the run cannot go on. Fine-tune its "
                f"best model into a new folder, with --model {folder}."
            )
        try:
            keeper.restore()
            state = repr((plan.settings(), keeper.history)).encode()
            if not all_agree(strategy, zlib.crc32(state)):
                raise GazeError(
                    f"The workers differ in their options, their records or what {folder} holds. "
                    "Give all the same command, and a run folder that they share."
                )
            plan.fit(len(keeper.history), callbacks=[Progress()] * progress + callbacks)
        finally:
            if chief and not (folder / CHECKPOINT_FILE).exists():
                # There is nothing to keep, so the folder is free for other settings.
                shutil.rmtree(folder / LOG_FOLDER, ignore_errors=True)
                (folder / RUN_FILE).unlink()
        run = Run(folder, keeper.best_epoch, keeper.history[keeper.best_epoch - 1]["val_error_deg"])
        if chief:
            duration_s = time.monotonic() - started_s
            with computing_in("float32"):  # The checkpoint stays, unless this file is sound.
                best = load_model(folder / RUN_MODEL_FILE)
            if litert and best.EXPORTS and keras.backend.backend() == "tensorflow":
                _add_litert(best, folder)
            _finish(run, plan, duration_s)
    return run


def _add_litert(model: GazeModel, folder: Path) -> None:
    """So that prediction need not load TensorFlow. The run is whole without it."""
    try:
        write_litert(model, folder, to_litert(model))
    except GazeError as error:
        _logger.warning("%s has no LiteRT file: %s", folder, error)


def _notes(plan: Plan) -> dict[str, Any]:
    adapt_to = plan.choices.adapt_to
    return {
        "format_version": FORMAT_VERSION,
        "keras_gaze_version": keras_gaze.__version__,
        "finished": False,
        "records": str(plan.choices.records.folder),
        "adapt_to": str(adapt_to.folder) if adapt_to else None,
        "trained_on_before": [str(person) for person in plan.network.provenance.trained_on],
    }


def _finish(run: Run, plan: Plan, duration_s: float) -> None:
    outcome = {
        "finished": True,
        "licences": plan.network.provenance.licences,
        "best_epoch": run.best_epoch,
        "validation_error_deg": run.validation_error_deg,
        "duration_s": round(duration_s, 1),
    }
    write_json(run.folder / RUN_FILE, read_json(run.folder / RUN_FILE) | outcome)
    (run.folder / CHECKPOINT_FILE).unlink()
