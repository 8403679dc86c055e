"""One row a sample, in the real camera's frame. Every analysis starts from this table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from tqdm import tqdm

from keras_gaze.datasets.sample import gaze_origins_mm
from keras_gaze.errors import GazeError
from keras_gaze.geometry import HeadPose, Normalisation, angle_between_deg, to_angles_deg
from keras_gaze.models import GazeModel
from keras_gaze.people import Person
from keras_gaze.records import Records

_BATCH_SIZE = 64
_FEATURES = [
    "image",
    "subject",
    "rotation",
    "head_rotation",
    "left_eye_mm",
    "right_eye_mm",
    "target_mm",
]


def prediction_table(
    model: GazeModel, records: Records, people: Sequence[Person], progress: bool = False
) -> pd.DataFrame:
    """`error_deg` is the mean over both eyes for a two-eye network, which also gets one an eye."""
    records.require_labels()
    if model.provenance.gaze_frame != records.description.gaze_frame:
        raise GazeError(
            f"The model's gaze is relative to the {model.provenance.gaze_frame}, and that of "
            f"{records.folder} to the {records.description.gaze_frame}. Prepare the head-relative "
            "dataset again with --gaze-frame camera, and use those records."
        )
    batches = records.dataset(model, people, batch_size=_BATCH_SIZE, extra_features=_FEATURES)
    network = model.inference_model()
    parts = []
    for crops, labels in tqdm(
        batches.as_numpy_iterator(), "evaluate", len(batches), disable=not progress or None
    ):
        outputs = network.predict_on_batch(crops)
        normalisation = Normalisation(labels["rotation"], labels["label_depth_scale"])
        if model.provenance.gaze_origin != records.description.gaze_origin:
            sights_mm = _sights_mm(labels, model.provenance.gaze_origin, records)
            labels |= {name: normalisation.apply(sight) for name, sight in sights_mm.items()}
        undo = normalisation.undo
        columns = {name: [text.decode() for text in labels[name]] for name in ("subject", "image")}
        part = pd.DataFrame(columns)
        part[["true_pitch_deg", "true_yaw_deg"]] = to_angles_deg(undo(labels["gaze"]))
        part[["pitch_deg", "yaw_deg"]] = to_angles_deg(undo(outputs["gaze"]))
        for name in model.EXTRA_OUTPUTS:
            part[name] = outputs[name]
        errors = {
            name.replace("gaze", "error_deg"): angle_between_deg(
                undo(labels[name]), undo(outputs[name])
            )
            for name in model.SCORED_OUTPUTS
        }
        parts.append(part.assign(**errors | {"error_deg": np.mean(list(errors.values()), axis=0)}))
    return pd.concat(parts, ignore_index=True)


def _sights_mm(
    labels: dict[str, np.ndarray], origin: str, records: Records
) -> dict[str, np.ndarray]:
    """From the model's own origin to the targets."""
    if not np.isfinite(labels["target_mm"]).all():
        raise GazeError(
            f"The model's gaze starts at the {origin}, and that of {records.folder} at the "
            f"{records.description.gaze_origin}: about 2° apart, with no target to convert by. "
            f"Prepare them again with --gaze-origin {origin}, which estimates the targets."
        )
    between_eyes_mm = (labels["left_eye_mm"] + labels["right_eye_mm"]) / 2
    pose = HeadPose(labels["rotation"].mT @ labels["head_rotation"], between_eyes_mm)
    return {name: labels["target_mm"] - mm for name, mm in gaze_origins_mm(pose, origin).items()}
