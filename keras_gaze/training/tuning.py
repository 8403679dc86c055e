"""A whole search, into a folder that is then a model like any run's."""

import glob
import importlib.util
import io
import logging
import os
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import keras_tuner
import pandas as pd
from keras.callbacks import TerminateOnNaN

from keras_gaze.errors import GazeError
from keras_gaze.evaluation.figures import error_by_parameter
from keras_gaze.files import PathLike, claim_folder, locked, read_json, staged, write_json
from keras_gaze.models import GazeModel
from keras_gaze.presets import RUN_MODEL_FILE
from keras_gaze.records import Records
from keras_gaze.training.callbacks import Progress, RoomCheck
from keras_gaze.training.devices import announce_devices, default_strategy, require_one_machine
from keras_gaze.training.hypermodel import OBJECTIVE, GazeHyperModel

FORMAT_VERSION = 1
SETTINGS_FILE, TABLE_FILE, PLOT_FILE = "tuning.json", "trials.csv", "trials.png"
_USUAL_TRIALS = 10
_logger = logging.getLogger(__name__)
_TUNERS = {
    "random": keras_tuner.RandomSearch,
    "bayesian": keras_tuner.BayesianOptimization,
    "hyperband": keras_tuner.Hyperband,
}


@dataclass(frozen=True, eq=False)
class Search:
    """`trials` has a row each, best first. `model` is that one's."""

    trials: pd.DataFrame
    model: GazeModel


def tune(
    records: Records,
    folder: PathLike,
    model: PathLike,
    *,
    trials: int | None = None,
    tuner: str = "random",
    progress: bool = True,
    **options: Any,
) -> Search | None:
    """Search until `folder` holds that many trials: 10, or all of Hyperband's, by default.

    `options` are those of `GazeHyperModel`.

    Under KerasTuner's chief and workers, the chief writes the results, and a worker returns None.
    """
    folder = Path(folder)
    if trials is None and tuner != "hyperband":
        trials = _USUAL_TRIALS
    if trials is not None and trials < 1:
        raise GazeError(f"trials is {trials}. It must be 1 or more.")
    if tuner not in _TUNERS:
        raise GazeError(f"tuner is {tuner!r}. Choose from {tuple(_TUNERS)}.")
    if tuner == "bayesian" and not importlib.util.find_spec("sklearn"):
        raise GazeError("The Bayesian tuner needs scikit-learn: pip install scikit-learn")
    if glob.escape(str(folder)) != str(folder):
        raise GazeError(f"KerasTuner cannot resume in {folder}. Use a path without [, * or ?.")
    require_one_machine("tune")
    hypermodel = GazeHyperModel(records, model, **options)
    settings = {"tuner": tuner, "searched": hypermodel.searched, **hypermodel.settings}
    tuner_id = os.environ.get("KERASTUNER_TUNER_ID")
    if is_shared := "KERASTUNER_ORACLE_IP" in os.environ:
        if not (tuner_id and "KERASTUNER_ORACLE_PORT" in os.environ):
            raise GazeError(
                "KERASTUNER_ORACLE_IP needs KERASTUNER_ORACLE_PORT and KERASTUNER_TUNER_ID."
            )
        _logger.warning("This is %s. The search needs a chief and at least one worker.", tuner_id)
    is_worker = is_shared and "chief" not in str(tuner_id)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(io.StringIO()))  # KerasTuner's chatter.
        # It writes its state in place, where a kill or a full disk would cost the whole search.
        stack.enter_context(
            patch("keras_tuner.src.utils.save_json", lambda to, state: write_json(Path(to), state))
        )
        if not is_worker:
            stack.enter_context(locked(folder))
        claim_folder(folder / SETTINGS_FILE, settings, notes={"format_version": FORMAT_VERSION})
        for path in () if is_worker else folder.glob("trials/**/*.json"):
            read_json(path)  # KerasTuner would not say which is damaged.
        search = _tuner(tuner, hypermodel, folder, trials, progress)
        if progress:
            announce_devices(search.distribution_strategy, hypermodel.settings["precision"])
        callbacks = [RoomCheck(folder), TerminateOnNaN()] + [Progress()] * progress
        try:
            search.search(verbose=0, callbacks=callbacks)
        except KeyboardInterrupt:
            if not is_worker and search.oracle.end_order:
                _publish(search, hypermodel, folder)
            raise
        return None if is_worker else _publish(search, hypermodel, folder)


def _tuner(
    name: str, hypermodel: GazeHyperModel, folder: Path, trials: int | None, progress: bool
) -> keras_tuner.Tuner:
    search = _TUNERS[name](
        hypermodel,
        OBJECTIVE,
        hypermodel.epochs if name == "hyperband" else trials,
        seed=hypermodel.settings["seed"] + 1,  # KerasTuner takes 0 for no seed.
        directory=folder,
        project_name="trials",
        distribution_strategy=default_strategy(),
        max_consecutive_failed_trials=sys.maxsize,
    )
    search.oracle.max_trials = trials

    def announce(trial: Any) -> None:
        values = (f"{n} {trial.hyperparameters.values[n]:.3g}" for n in hypermodel.searched)
        print(f"trial {int(trial.trial_id) + 1}: {', '.join(values)}", file=sys.stderr)

    if progress:
        search.on_trial_begin = announce
    return search


def _publish(search: keras_tuner.Tuner, hypermodel: GazeHyperModel, folder: Path) -> Search:
    trials = search.oracle.get_best_trials(len(search.oracle.trials))
    trials = [trial for trial in trials if trial.status != "RUNNING"]
    if trials[0].status != "COMPLETED":
        cause = (trials[0].message or "its loss is not finite").strip().splitlines()[-1]
        raise GazeError(f"Every trial in {folder} failed. The first: {cause}")
    table = pd.DataFrame(
        {
            "trial": int(trial.trial_id) + 1,
            **{name: trial.hyperparameters.values[name] for name in hypermodel.searched},
            "epochs": trial.hyperparameters.values.get("tuner/epochs", hypermodel.epochs),
            OBJECTIVE.name: trial.score,
        }
        for trial in trials
    )
    if table["epochs"].max() < hypermodel.epochs:
        _logger.warning(
            "No trial ran all %d epochs. Run it again without --trials.", hypermodel.epochs
        )
    try:
        (best,) = search.get_best_models()
    except OSError:
        place = search.get_trial_dir(trials[0].trial_id)
        raise GazeError(f"The checkpoint in {place} is missing or cut short.") from None
    with staged(folder / RUN_MODEL_FILE) as draft:
        best.save(draft)
    with staged(folder / TABLE_FILE) as draft:
        table.to_csv(draft, index=False)
    with staged(folder / PLOT_FILE) as draft:
        error_by_parameter(table, hypermodel.searched).savefig(draft, dpi=100)
    return Search(table, best)
