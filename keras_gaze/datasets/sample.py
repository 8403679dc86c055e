"""One frame, normalised: its crops, its labels and what undoing the normalisation needs."""

import hashlib
from dataclasses import dataclass

import numpy as np

from keras_gaze.datasets.source import Entry
from keras_gaze.errors import GazeError
from keras_gaze.geometry import CropSettings, cut_crops

_MIN_TARGET_DISTANCE_MM = 50
_FINGERPRINT_BYTES = 6


@dataclass(frozen=True, eq=False)
class Sample:
    image: str
    subject: str
    crops: dict[str, np.ndarray]
    numbers: dict[str, np.ndarray]
    visible_box: np.ndarray
    fingerprint: str


def make_sample(entry: Entry, settings: CropSettings) -> Sample:
    frame = entry.load()
    crops = cut_crops(frame.picture, frame.camera, frame.pose, settings)
    if not any(np.ptp(crops.images[name], axis=(0, 1)).any() for name in ("left_eye", "right_eye")):
        raise GazeError("the picture is blank where the eyes should be")
    normalisation = crops.normalisation
    right_eye_mm, left_eye_mm = frame.pose.eye_centres_mm
    numbers = {
        "rotation": normalisation.rotation,
        "label_depth_scale": np.asarray(normalisation.label_depth_scale),
        "head_rotation": normalisation.rotation @ frame.pose.rotation,
        "left_eye_mm": left_eye_mm,
        "right_eye_mm": right_eye_mm,
        "face_box": crops.face_box,
    }
    origins_mm = {
        "gaze": (left_eye_mm + right_eye_mm) / 2,
        "left_gaze": left_eye_mm,
        "right_gaze": right_eye_mm,
    }
    if frame.target_mm is not None:
        numbers["target_mm"] = frame.target_mm
        for name, origin_mm in origins_mm.items():
            if np.linalg.norm(frame.target_mm - origin_mm) < _MIN_TARGET_DISTANCE_MM:
                raise GazeError(f"the target is within {_MIN_TARGET_DISTANCE_MM} mm of the eyes")
            numbers[name] = normalisation.apply(frame.target_mm - origin_mm)
    elif frame.gaze is not None:
        numbers |= dict.fromkeys(origins_mm, normalisation.apply(frame.gaze))
    fingerprint = hashlib.sha256(frame.picture.tobytes()).digest()[:_FINGERPRINT_BYTES]
    return Sample(
        entry.image, entry.subject, crops.images, numbers, crops.visible_box, fingerprint.hex()
    )
