"""One row a sample, in the real camera's frame. Every analysis starts from this table."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from keras_gaze.datasets.sample import gaze_origins_mm
from keras_gaze.errors import GazeError
from keras_gaze.geometry import HeadPose, Normalisation, angle_between_deg, to_angles_deg, to_vector
from keras_gaze.geometry.eyes import SIDES, with_head_pose
from keras_gaze.models import GazeModel
from keras_gaze.models.af_net import CHANNEL_LABELS
from keras_gaze.models.gaze_model import error_name
from keras_gaze.people import Person
from keras_gaze.records import Records
from keras_gaze.records.schema import decode_crop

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
Columns = dict[str, np.ndarray]


def prediction_table(
    model: GazeModel, records: Records, people: Sequence[Person], progress: bool = False
) -> pd.DataFrame:
    """docs/evaluation.md lists the columns."""
    records.require_labels()
    if model.provenance.gaze_frame != records.description.gaze_frame:
        raise GazeError(
            f"The model's gaze is relative to the {model.provenance.gaze_frame}, and that of "
            f"{records.folder} to the {records.description.gaze_frame}. Prepare the head-relative "
            "dataset again with --gaze-frame camera, and use those records."
        )
    eyes = [name for name in records.description.crops if name != "face"]
    batches = records.dataset(
        model, people, batch_size=_BATCH_SIZE, extra_features=_FEATURES + eyes
    )
    network = model.inference_model(analysed=True)
    parts = []
    for inputs, labels in tqdm(
        batches.as_numpy_iterator(), "evaluate", len(batches), disable=not progress or None
    ):
        outputs = network.predict_on_batch(inputs)
        if "head" in outputs:  # As `predict` does.
            facing = -labels["head_rotation"][:, :, 2]
            read = outputs["gaze"], outputs["uncertainty_deg"], outputs["head"]
            outputs["gaze"], outputs["uncertainty_deg"] = with_head_pose(*read, facing)
        normalisation = Normalisation(labels["rotation"], labels["label_depth_scale"])
        if model.provenance.gaze_origin != records.description.gaze_origin:
            sights_mm = _sights_mm(labels, model.provenance.gaze_origin, records)
            labels |= {name: normalisation.apply(sight) for name, sight in sights_mm.items()}
        parts.append(
            {name: np.array([t.decode() for t in labels[name]]) for name in ("subject", "image")}
            | _answers(model, labels, outputs, normalisation)
            | _conditions(labels)
            | _insides(labels, outputs, normalisation)
        )
    table = pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    return table.assign(position=table.groupby("subject").cumcount())


def _angles(prefix: str, vectors: np.ndarray) -> Columns:
    pitch_deg, yaw_deg = to_angles_deg(vectors).T
    return {f"{prefix}pitch_deg": pitch_deg, f"{prefix}yaw_deg": yaw_deg}


def _answers(
    model: GazeModel, labels: Columns, outputs: Columns, normalisation: Normalisation
) -> Columns:
    undo = normalisation.undo
    errors_deg = {
        error_name(name): angle_between_deg(undo(labels[name]), undo(outputs[name]))
        for name in model.scored_outputs
    }
    return {
        **_angles("true_", undo(labels["gaze"])),
        **_angles("", undo(outputs["gaze"])),
        **{name: outputs[name] for name in model.extra_outputs if outputs[name].ndim == 1},
        **errors_deg,
        "error_deg": np.mean(list(errors_deg.values()), axis=0),
    }


def _conditions(labels: Columns) -> Columns:
    """What the picture was like, whatever the model."""
    facing = -labels["head_rotation"][:, :, 2]
    facing_in_camera = Normalisation(labels["rotation"]).undo(facing)
    turns_deg = np.degrees(Rotation.from_matrix(labels["rotation"].astype(float)).as_rotvec())
    eyes_mm = [labels[f"{side}_eye_mm"] for side in SIDES]
    left_turn_deg, right_turn_deg = (angle_between_deg(facing_in_camera, -mm) for mm in eyes_mm)
    levels = [
        np.array([_brightness(crop) for crop in labels[name]])
        for name in ("left_eye", "right_eye")
        if name in labels
    ]
    return {
        **_angles("head_", facing),
        **{f"camera_turn_{axis}_deg": turn for axis, turn in zip("xyz", turns_deg.T, strict=True)},
        "brightness_levels": np.mean(levels, axis=0),
        **({"brightness_difference_levels": levels[0] - levels[1]} if len(levels) == 2 else {}),
        "left_is_nearer": eyes_mm[0][:, 2] <= eyes_mm[1][:, 2],
        "left_is_more_frontal": left_turn_deg <= right_turn_deg,
    }


def _brightness(encoded: bytes) -> float:
    """Pure black is padding, and does not count."""
    grey = cv2.cvtColor(decode_crop(encoded), cv2.COLOR_RGB2GRAY)
    return cv2.mean(grey, grey)[0]


def _insides(labels: Columns, outputs: Columns, normalisation: Normalisation) -> Columns:
    """E-Net's verdict, and AF-Net's channels and attention."""
    columns = {}
    if "reliability" in outputs:
        columns["left_reliability"] = outputs["reliability"][:, 0]
    for channel, label in CHANNEL_LABELS.items():
        if (angles_rad := outputs.get(f"{channel}_angles_rad")) is not None:
            gaze = normalisation.undo(to_vector(np.degrees(angles_rad)))
            columns |= _angles(f"{channel}_channel_", gaze)
            truth = normalisation.undo(labels[label])
            columns[f"{channel}_channel_error_deg"] = angle_between_deg(truth, gaze)
    for name in (f"{side}_attention" for side in SIDES):
        if name in outputs:
            columns |= {f"{name}_{place:02d}": each for place, each in enumerate(outputs[name].T)}
    return columns


def _sights_mm(labels: Columns, origin: str, records: Records) -> Columns:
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
