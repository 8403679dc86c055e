"""From a finished work folder to a preset's folder. The LiteRT converter needs TensorFlow."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_gaze.errors import GazeError
from keras_gaze.files import staged, write_json
from keras_gaze.geometry import angle_between_deg
from keras_gaze.models import EyePairNet, GazeModel, load_model
from keras_gaze.models.provenance import Provenance
from keras_gaze.people import Person
from keras_gaze.presets import RECORD_FILE, RENDERS_DATASET, RUN_MODEL_FILE
from preset.batches import as_crops
from preset.plan import Plan
from preset.shards import read_shards

FORMAT_VERSION = 1
LICENCE = "Apache-2.0"
_DARK_SKIN_REFLECTANCE = 0.1


def _on_held_out_renders(model: GazeModel, work: Path, plan: Plan) -> dict[str, Any]:
    renders = read_shards(work, range(plan.validation_shards))
    outputs = model.predict(as_crops(renders), verbose=0)
    errors_deg = pd.Series(angle_between_deg(outputs["gaze"], renders["gaze"]))
    closed, flagged = renders["eyes_closed"] == 1, pd.Series(outputs["eyes_closed"] > 0.5)
    dark, glasses = renders["skin_reflectance"] < _DARK_SKIN_REFLECTANCE, renders["glasses"] == 1
    measures = {
        "mean_error_deg": errors_deg[~closed].mean(),
        "with_glasses_deg": errors_deg[~closed & glasses].mean(),
        "without_glasses_deg": errors_deg[~closed & ~glasses].mean(),
        "dark_skin_deg": errors_deg[~closed & dark].mean(),
        "other_skin_deg": errors_deg[~closed & ~dark].mean(),
        "closed_eyes_flagged_share": flagged[closed].mean(),
        "open_eyes_flagged_share": flagged[~closed].mean(),
    }
    known = {name: round(float(v), 3) for name, v in measures.items() if np.isfinite(v)}
    return {"samples": len(closed), **known}


def read_start(model: str, plan: Plan) -> GazeModel:
    """An earlier preset to go on from."""
    start = load_model(model)
    if not start.provenance.is_renders_alone:
        raise GazeError(f"{model} is no preset: it has not been trained on renders alone.")
    if start.hyperparameters["width"] != plan.width:
        raise GazeError(f"{model} has another width than the plan's, {plan.width}.")
    return start


def package(trained: GazeModel, work: Path, plan: Plan, folder: Path) -> None:
    from keras_gaze.export.litert import to_litert, write_litert

    model = EyePairNet(**trained.hyperparameters)
    model.set_weights(trained.get_weights())
    earlier = trained.provenance.trained_on
    # One name stands for them all: no other render can have this seed.
    people = Person(RENDERS_DATASET, f"seed-{plan.seed}")
    model.provenance = Provenance(trained_on=sorted({*earlier, people}), licences=[LICENCE])
    record = {
        "format_version": FORMAT_VERSION,
        "licence": LICENCE,
        "trained_on": "Renders of ICT-FaceKit (USC Institute for Creative Technologies, MIT)",
        "network": {"name": model.name, **model.hyperparameters},
        "crop_settings": asdict(model.crop_settings),
        "recipe": asdict(plan),
        "started_from_renders_of": [person.subject for person in earlier],
        "errors": {"held_out_renders": _on_held_out_renders(model, work, plan)},
    }
    with staged(folder) as draft:
        draft.mkdir()
        model.save(draft / RUN_MODEL_FILE)
        write_litert(model, draft, to_litert(model))
        write_json(draft / RECORD_FILE, record)
