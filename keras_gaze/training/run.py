"""Train a network on records, into a run folder."""

import inspect
import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras

import keras_gaze
from keras_gaze.datasets import Fold, hold_out_validation
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, require_unused, write_json
from keras_gaze.models import NETWORKS, GazeModel, load_model
from keras_gaze.models.catalogue import RUN_FILE, RUN_MODEL_FILE
from keras_gaze.people import among
from keras_gaze.records import Records
from keras_gaze.training.callbacks import KeepBest, Progress, WeightAverage

FORMAT_VERSION = 1
HISTORY_FILE = "history.csv"
_MAX_SEED = 2**31 - 1
_FEW_STEPS = 100
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    best_epoch: int | None
    validation_error_deg: float


def train(
    records: Records,
    folder: PathLike,
    model: PathLike,
    *,
    fold: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    adapt_to: Records | None = None,
    progress: bool = True,
    **network_arguments: Any,
) -> Run:
    """Train and keep the epoch with the lowest error on the validation people.

    Args:
        model: A network's name to start afresh, or a preset, run or .keras file to fine-tune.
        fold: Hold out this fold's test people. By default everyone trains or validates,
            unless the dataset has one fixed split.
        epochs, batch_size: Those of the network's recipe by default.
        adapt_to: Records whose pictures, without their labels, are AF-Net's target domain.
        network_arguments: For the network's constructor, such as `width` and `recipe`.
    """
    folder = Path(folder)
    require_unused(folder)
    if fold is None and records.protocol and len(records.folds()) == 1:
        fold = 0  # Nothing but the dataset's own split keeps its people apart.
    split = hold_out_validation(records.people) if fold is None else records.fold(fold)
    network = check_training(records, model, [split], epochs, batch_size, seed, **network_arguments)
    split = _with_fresh_validation(split, network)

    recipe = network.training_recipe(records.count(split.train))
    overrides: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size}
    recipe = replace(recipe, **{key: v for key, v in overrides.items() if v is not None})
    training = records.dataset(
        network,
        split.train,
        training=True,
        batch_size=recipe.batch_size,
        seed=seed,
        augmentation=Augmentation() if recipe.augment else None,
        adapt_to=adapt_to,
    )
    validation = records.dataset(network, split.validation, batch_size=recipe.batch_size)
    total_steps = recipe.epochs * len(training)
    network.compile(recipe.optimizers(total_steps))
    if epochs is None and total_steps < _FEW_STEPS:
        _logger.warning("Only %d steps: raise --epochs, or lower --batch-size.", total_steps)

    settings = {
        "format_version": FORMAT_VERSION,
        "keras_gaze_version": keras_gaze.__version__,
        "finished": False,
        "started_from": str(model),
        "network": {"name": network.name, **network.hyperparameters},
        "recipe": asdict(recipe),
        "seed": seed,
        "fold": fold,
        "records": str(records.folder),
        "adapt_to": str(adapt_to.folder) if adapt_to else None,
        "crop_settings": asdict(records.crop_settings),
        "people": {role: [str(p) for p in people] for role, people in vars(split).items()},
        "trained_on_before": [str(person) for person in network.provenance.trained_on],
    }
    write_json(folder / RUN_FILE, settings)
    best = KeepBest(folder / RUN_MODEL_FILE)
    callbacks = [keras.callbacks.CSVLogger(folder / HISTORY_FILE), best]
    if recipe.average_weights:
        callbacks.append(WeightAverage())
    started_s = time.monotonic()
    try:
        with records.naming_corrupt_shards(), (adapt_to or records).naming_corrupt_shards():
            network.fit(
                training,
                validation_data=validation,
                epochs=recipe.epochs,
                callbacks=[Progress(), *callbacks] if progress else callbacks,
                verbose=0,
            )
    finally:
        if best.best_epoch is None:  # There is nothing to keep, so the same command may run again.
            for name in (RUN_FILE, HISTORY_FILE):
                (folder / name).unlink(missing_ok=True)
    outcome = {
        "finished": True,
        "licences": network.provenance.licences,
        "best_epoch": best.best_epoch,
        "validation_error_deg": best.best_error_deg,
        "duration_s": round(time.monotonic() - started_s, 1),
    }
    write_json(folder / RUN_FILE, settings | outcome)
    return Run(folder, best.best_epoch, best.best_error_deg)


def check_training(
    records: Records,
    model: PathLike,
    folds: Sequence[Fold],
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    **network_arguments: Any,
) -> GazeModel:
    """Raise whatever would stop the training, or else return the seeded model to start from."""
    records.require_labels()
    for name, value in {"epochs": epochs, "The batch size": batch_size}.items():
        if value is not None and value < 1:
            raise GazeError(f"{name} is {value}. It must be 1 or more.")
    if not 0 <= seed <= _MAX_SEED:
        raise GazeError(f"seed is {seed}. It must be 0 to {_MAX_SEED}.")
    keras.utils.set_random_seed(seed)
    network = _starting_model(model, records, network_arguments)
    records.check_fits(network)
    met = network.provenance.trained_on + network.provenance.validated_on
    if any(fold.test and len(among(fold.test, met)) == len(fold.test) for fold in folds):
        raise GazeError("The model has already met this fold's test people. Use its own fold.")
    return network


def _with_fresh_validation(split: Fold, network: GazeModel) -> Fold:
    """A model that is fine-tuned cannot be validated on people whom it has learnt."""
    learnt = set(among(split.train + split.validation, network.provenance.trained_on))
    if learnt.isdisjoint(split.validation):
        return split
    fresh = [person for person in split.validation + split.train if person not in learnt]
    if not fresh:
        raise GazeError(
            "The model has trained on everyone who could validate it. Add people to the records."
        )
    validation = tuple(sorted(fresh[: len(split.validation)]))
    others = set(split.train + split.validation).difference(validation)
    return Fold(tuple(sorted(others)), validation, split.test)


def _starting_model(model: PathLike, records: Records, arguments: dict[str, Any]) -> GazeModel:
    if str(model) in NETWORKS:
        network_class = NETWORKS[str(model)]
        if unknown := sorted(set(arguments) - set(inspect.signature(network_class).parameters)):
            raise GazeError(f"{model} has no setting {unknown[0]}. Leave it out.")
        return network_class(crop_settings=records.crop_settings, **arguments)
    network = load_model(model)
    for name, value in arguments.items():
        built_with = network.hyperparameters.get(name, "no such setting")
        if built_with != value:
            raise GazeError(
                f"{name} is {value}, but {model} was built with {built_with}. "
                "Leave it out to fine-tune."
            )
    return network
