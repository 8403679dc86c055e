"""Every fold for each of several models, and one table of them all."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import pandas as pd

from keras_gaze.datasets import Fold
from keras_gaze.errors import GazeError
from keras_gaze.evaluation import evaluate
from keras_gaze.files import PathLike, claim_folder, staged
from keras_gaze.models import load_model
from keras_gaze.models.catalogue import RUN_FILE
from keras_gaze.records import Records
from keras_gaze.records.skipped import as_text
from keras_gaze.training.quoted import quoted_errors
from keras_gaze.training.run import check_training, train

FORMAT_VERSION = 1
SETTINGS_FILE, TABLE_FILE = "cross-validation.json", "results.csv"
PREDICTIONS_FILE = "predictions.csv"
_MODEL_FILE = "model.json"


def cross_validate(
    records: Records,
    folder: PathLike,
    models: Sequence[PathLike],
    *,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Train and test each fold that is not done yet. `options` are those of `train`.

    Returns the table that it writes, of every model that has finished in `folder`. One that is
    already trained, such as a preset, is fine-tuned in each fold.
    """
    folder, folds = Path(folder), records.folds()
    names = [Path(model).name.removesuffix(".keras") for model in models]
    if len(set(names)) < len(names) or not all(name.strip(".") for name in names):
        raise GazeError(f"The models need a different name each, and have {names}.")
    for model in models:  # A mistake in the last one should not cost the first one's hours.
        check_training(records, model, folds, **options)
    settings = {
        "format_version": FORMAT_VERSION,
        "records": _identity(records),
        **options,
        "folds": [{role: list(map(str, p)) for role, p in vars(fold).items()} for fold in folds],
    }
    claim_folder(folder / SETTINGS_FILE, settings)
    for name, model in zip(names, models, strict=True):
        claim_folder(folder / name / _MODEL_FILE, {"started_from": str(model)})
        for index, fold in enumerate(folds):
            run = folder / name / f"fold-{index}"
            if not (run / PREDICTIONS_FILE).exists():
                if progress:
                    print(f"{name}, fold {index} ({index + 1}/{len(folds)})", file=sys.stderr)
                if not _is_trained(run):
                    shutil.rmtree(run, ignore_errors=True)
                    train(records, run, model, fold=index, progress=progress, **options)
                _test(records, run, fold)
    table = _table(records, folder, len(folds))
    with staged(folder / TABLE_FILE) as draft:
        table.assign(model=table["model"].map(as_text)).to_csv(draft, index=False)
    return table


def _identity(records: Records) -> str:
    """The same for records that were moved, or prepared again in other parts."""
    content = asdict(records.description)
    for name in ("source", "shards", "licence", "visible_box", "gaps"):
        del content[name]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _is_trained(run: Path) -> bool:
    return (run / RUN_FILE).exists() and json.loads((run / RUN_FILE).read_text("utf-8"))["finished"]


def _test(records: Records, run: Path, fold: Fold) -> None:
    predictions = evaluate(load_model(run), records, fold.test).predictions
    for name in ("subject", "image"):
        predictions[name] = predictions[name].map(as_text)
    with staged(run / PREDICTIONS_FILE) as draft:
        predictions.to_csv(draft, index=False, float_format="%.4f")
    keras.backend.clear_session()


def _table(records: Records, folder: Path, fold_count: int) -> pd.DataFrame:
    rows = {}
    for settings_file in sorted(folder.glob(f"*/{_MODEL_FILE}")):
        files = list(settings_file.parent.glob(f"fold-*/{PREDICTIONS_FILE}"))
        if len(files) == fold_count:
            tables = (pd.read_csv(file, converters={"subject": str}) for file in files)
            predictions = pd.concat(tables)
            by_person_deg = predictions.groupby("subject")["error_deg"].mean()
            rows[settings_file.parent.name] = {
                "mean_error_deg": round(predictions["error_deg"].mean(), 2),
                "deviation_over_people_deg": round(by_person_deg.std(), 2),
                "people": len(by_person_deg),
                "samples": len(predictions),
            }
    for network, (error_deg, place) in quoted_errors(records.description.dataset).items():
        rows.setdefault(network, {}).update(quoted_error_deg=error_deg, quoted_from=place)
    table = pd.DataFrame(list(rows.values()), list(rows)).rename_axis("model").reset_index()
    return table.astype({"people": "Int64", "samples": "Int64"})
