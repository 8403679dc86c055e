"""Every fold for each of several models, and one table of them all."""

import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import keras
import pandas as pd

from keras_gaze.datasets import Fold
from keras_gaze.errors import GazeError
from keras_gaze.evaluation import analyses, evaluate, write_report
from keras_gaze.evaluation.comparison import write_comparison
from keras_gaze.evaluation.page import read_csv, write_csv
from keras_gaze.evaluation.report import PREDICTIONS_FILE
from keras_gaze.files import PathLike, claim_folder, locked, read_json, write_json
from keras_gaze.models import load_model
from keras_gaze.presets import RUN_FILE
from keras_gaze.records import Records
from keras_gaze.records.skipped import as_text
from keras_gaze.training.contenders import Contender, list_contenders
from keras_gaze.training.devices import require_one_machine
from keras_gaze.training.plan import Choices
from keras_gaze.training.quoted import quoted_errors
from keras_gaze.training.run import is_finished, train

FORMAT_VERSION = 1
SETTINGS_FILE, REPORT_FOLDER = "cross-validation.json", "report"
_MODEL_FILE, _NOTES_FILE = "model.json", "notes.json"
_logger = logging.getLogger(__name__)


def cross_validate(
    records: Records,
    folder: PathLike,
    models: Sequence[PathLike],
    *,
    folds: int | None = None,
    ablation: bool = False,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Train and test each fold that is not done yet. `options` are those of `train`.

    Returns the table that it writes, of every model that has finished in `folder`, with those
    named here first. One that is already trained, such as a preset, is fine-tuned in each fold.

    Args:
        folds: That many folds by person, in place of the records' own.
        ablation: Also run AF-Net with each combination of its three switches.
    """
    require_one_machine("cross-validate")
    folder, splits = Path(folder), records.folds(folds)
    contenders = list_contenders(models, options, ablation, (folder / SETTINGS_FILE).exists())
    for each in contenders:  # A mistake in the last one should not cost the first one's hours.
        if len(_prediction_files(folder / each.name)) < len(splits):
            Choices.of(records, each.model, **each.options).starting_model(splits)
    settings = {"records": records.identity, **options, "folds": [s.names() for s in splits]}
    claim_folder(folder / SETTINGS_FILE, settings, notes={"format_version": FORMAT_VERSION})
    for each in contenders:
        with locked(folder / each.name):
            claim_folder(folder / each.name / _MODEL_FILE, {"started_from": str(each.model)})
            for index, split in enumerate(splits):
                run = folder / each.name / f"fold-{index}"
                if not (run / PREDICTIONS_FILE).exists():
                    if progress:
                        place = f"fold {index} ({index + 1}/{len(splits)})"
                        print(f"{each.name}, {place}", file=sys.stderr)
                    _run_fold(records, run, each, split, fold=index, folds=folds, progress=progress)
    chosen = ", ".join(f"{name} {value}" for name, value in options.items()) or "the defaults"
    method = f"{records.folder}, in {len(splits)} folds, with {chosen}."
    return _compare(records, folder, [each.name for each in contenders], len(splits), method)


def _run_fold(
    records: Records, run: Path, contender: Contender, split: Fold, **options: Any
) -> None:
    if not is_finished(run):
        if (run / RUN_FILE).exists() and "records_identity" not in read_json(run / RUN_FILE):
            _set_aside(run)
        train(records, run, contender.model, litert=False, **options, **contender.options)
    result = evaluate(load_model(run), records, split.test)
    if notes := result.notes():
        write_json(run / _NOTES_FILE, notes)
    write_csv(result.predictions, run / PREDICTIONS_FILE)
    keras.backend.clear_session()


def _set_aside(run: Path) -> None:
    """A fold of 0.1.0 has no checkpoint to continue from, but may hold a model."""
    places = (run.with_name(f"unfinished-{run.name}-{number}") for number in count(1))
    kept = run.rename(next(place for place in places if not place.exists()))
    _logger.warning("%s cannot be continued, so it starts again. Its files are in %s.", run, kept)


def _prediction_files(model_folder: Path) -> list[Path]:
    return sorted(model_folder.glob(f"fold-*/{PREDICTIONS_FILE}"))


def _read_predictions(file: Path, records: Records) -> pd.DataFrame:
    subjects = {as_text(person.subject): person.subject for person in records.people}
    with suppress(ValueError, KeyError):
        table = read_csv(file)
        table["subject"] = table["subject"].map(subjects)
        if len(table) == records.count(table["subject"].unique()):
            return table
    raise GazeError(f"{file} is cut short or damaged. Delete it, and run this again.")


def _compare(
    records: Records, folder: Path, first: list[str], fold_count: int, method: str
) -> pd.DataFrame:
    models, notes = {}, [method]
    found = sorted(path.parent.name for path in folder.glob(f"*/{_MODEL_FILE}"))
    for name in dict.fromkeys(first + found):
        if len(files := _prediction_files(folder / name)) == fold_count:
            tables = (_read_predictions(file, records) for file in files)
            models[name] = pd.concat(tables, ignore_index=True, join="inner")
            noted = sorted((folder / name).glob(f"fold-*/{_NOTES_FILE}"))
            own_notes = [f"{name}: {note}" for path in noted for note in read_json(path, list)]
            notes += own_notes
            if not (report := folder / name / REPORT_FOLDER).exists():
                write_report(models[name], records, report, name, [method, *own_notes])
    rows: dict[str, dict[str, Any]] = {name: analyses.overall(t) for name, t in models.items()}
    for network, (error_deg, place) in quoted_errors(records.description.dataset).items():
        rows.setdefault(network, {}).update(quoted_error_deg=error_deg, quoted_from=place)
    table = pd.DataFrame(list(rows.values()), list(rows)).rename_axis("model").reset_index()
    table = table.round(2).astype({"people": "Int64", "samples": "Int64"})
    for note in notes[1:]:
        _logger.warning("%s", note)
    write_comparison(models, table, folder, notes)
    return table
