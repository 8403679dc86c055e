"""From a trained student to a preset's folder. The LiteRT converter needs TensorFlow."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_gaze.datasets.sample import picture_fingerprint
from keras_gaze.errors import GazeError
from keras_gaze.faces.litert import LiteModel
from keras_gaze.files import staged, write_json
from keras_gaze.geometry import angle_between_deg
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models import load_model
from keras_gaze.models.provenance import Provenance
from keras_gaze.people import Person
from keras_gaze.pictures import read_picture
from keras_gaze.presets import PORTRAITS_DATASET, RECORD_FILE, RENDERS_DATASET, RUN_MODEL_FILE
from preset import faces, networks
from preset.faces import Faces
from preset.photos import training_photos
from preset.recipe import Recipe
from preset.training import open_eye_errors_deg
from renderer.studio import CLOSED_BELOW_MM

FORMAT_VERSION = 1
LICENCE = "Apache-2.0"
SOURCES = (
    "Renders of ICT-FaceKit (USC Institute for Creative Technologies, MIT)",
    "Official portraits of members of the US Congress (unitedstates/images, public domain)",
    "Stock portraits (cjdowner/interfaces, CC0)",
    f"As a teacher's first weights, {networks.RESNET} (torchvision's ResNet-18, BSD-3-Clause)",
    f"As the other teacher's first weights, and so the student's, {networks.EARLIER_PRESET}",
)
_DARK_SKIN_REFLECTANCE = 0.1
# A broken conversion is off by many degrees.
_MAX_INT8_GAP_DEG = 1.5


def _errors(outputs: Faces, labels: Faces, traits: Faces) -> dict[str, Any]:
    errors_deg = pd.Series(open_eye_errors_deg(outputs, labels))
    dark, glasses = traits["skin_reflectance"] < _DARK_SKIN_REFLECTANCE, traits["glasses"] == 1
    openings_mm = np.column_stack([outputs[f"{side}_opening_mm"] for side in SIDES])
    plain = labels["visibility"].min(axis=1) > 0.9
    covered = labels["visibility"].max(axis=1) < 0.1
    hidden, closed = (pd.Series(outputs[name] > 0.5) for name in ("eyes_hidden", "eyes_closed"))
    true_opening_mm = labels["openings_mm"].mean(axis=1)
    measures = {
        "mean_error_deg": errors_deg.mean(),
        "with_glasses_deg": errors_deg[glasses].mean(),
        "without_glasses_deg": errors_deg[~glasses].mean(),
        "dark_skin_deg": errors_deg[dark].mean(),
        "other_skin_deg": errors_deg[~dark].mean(),
        "opening_error_mm": pd.Series(
            np.abs(openings_mm - labels["openings_mm"])[plain].ravel()
        ).mean(),
        "closed_eyes_flagged_share": closed[plain & (true_opening_mm < CLOSED_BELOW_MM)].mean(),
        "covered_eyes_flagged_share": hidden[covered].mean(),
        "open_eyes_flagged_share": (closed | hidden)[plain & (true_opening_mm > 4)].mean(),
    }
    known = {name: round(float(v), 3) for name, v in measures.items() if np.isfinite(v)}
    return {"samples": len(errors_deg), **known}


def _provenance(recipe: Recipe) -> Provenance:
    # One name stands for all the renders: no other render can have this seed.
    people = [Person(RENDERS_DATASET, f"seed-{recipe.plan.seed}")]
    people += load_model(networks.EARLIER_PRESET).provenance.trained_on
    # With their fingerprints, `evaluate` never scores the preset on its own pictures.
    pictures = map(read_picture, training_photos(recipe.portraits))
    people += [Person(PORTRAITS_DATASET, "portraits", tuple(map(picture_fingerprint, pictures)))]
    return Provenance(trained_on=sorted(people), licences=[LICENCE])


def package(recipe: Recipe, folder: Path) -> None:
    from keras_gaze.export.litert import to_litert, write_litert

    model = networks.student(recipe.plan.width)
    model.set_weights(recipe.student().get_weights())
    model.provenance = _provenance(recipe)
    content = to_litert(model, int8=True)

    inputs, labels = recipe.held_out()
    lite = LiteModel("The student", content)
    answers = [
        lite.run({name: crops[index : index + 1].copy() for name, crops in inputs.items()})
        for index in range(len(labels["gaze"]))
    ]
    outputs = faces.joined(answers)
    gap_deg = angle_between_deg(outputs["gaze"], model.predict(inputs, verbose=0)["gaze"]).mean()
    if not gap_deg < _MAX_INT8_GAP_DEG:
        raise GazeError(f"In int8 the student's gaze is {gap_deg:.2f}° off. No preset was kept.")
    traits = faces.read(*recipe.renders(range(recipe.plan.validation_shards)))
    record = {
        "format_version": FORMAT_VERSION,
        "licence": LICENCE,
        "trained_on": SOURCES,
        "network": {"name": model.name, **model.hyperparameters},
        "crop_settings": asdict(model.crop_settings),
        "recipe": asdict(recipe.plan),
        "int8_gap_deg": round(float(gap_deg), 3),
        "errors": {"held_out_renders": _errors(outputs, labels, traits)},
    }
    with staged(folder) as draft:
        draft.mkdir()
        model.save(draft / RUN_MODEL_FILE)
        write_litert(model, draft, content)
        write_json(draft / RECORD_FILE, record)
