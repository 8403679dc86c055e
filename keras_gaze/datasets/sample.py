"""One frame, normalised: its crops, its labels and what undoing the normalisation needs."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.errors import GazeError
from keras_gaze.geometry import (
    SIX_POINT_MODEL_MM,
    CropSettings,
    HeadPose,
    Normalisation,
    cut_crops,
    normalisation_toward,
)
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM
from keras_gaze.geometry.crops import GAZE_LABELS, WHOLE_FACE
from keras_gaze.geometry.head_pose import eye_centres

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
    caveat: str


def make_sample(entry: Entry, source: Source, settings: CropSettings) -> Sample:
    frame = entry.load()
    if frame.patches:
        images = {name: _to_scale(frame.patches.get(name), name, settings) for name in source.crops}
        normalisation = normalisation_toward(
            frame.pose.translation_mm, np.eye(3), settings.distance_mm, settings.label_rule
        )
        visible_box = face_box = np.array(WHOLE_FACE)
    else:
        crops = cut_crops(frame.picture, frame.camera, frame.pose, settings)
        images = {name: crops.images[name] for name in source.crops}
        normalisation, visible_box, face_box = (
            crops.normalisation,
            crops.visible_box,
            crops.face_box,
        )
        if not any(np.ptp(images[eye], axis=(0, 1)).any() for eye in ("left_eye", "right_eye")):
            raise GazeError("the picture is blank where the eyes should be")
    right_eye_mm, left_eye_mm = frame.pose.eye_centres_mm
    numbers = {
        "rotation": normalisation.rotation,
        "label_depth_scale": np.asarray(normalisation.label_depth_scale),
        "head_rotation": normalisation.rotation @ frame.pose.rotation,
        "left_eye_mm": left_eye_mm,
        "right_eye_mm": right_eye_mm,
        "face_box": face_box,
        **_labels(frame, source.gaze_origin, normalisation),
    }
    if not all(np.isfinite(values).all() for values in numbers.values()):
        raise GazeError("the pose or the gaze is zero or not a number")
    return Sample(
        entry.image,
        entry.subject,
        images,
        numbers,
        visible_box,
        _fingerprint(frame),
        frame.caveat,
    )


def _fingerprint(frame: Frame) -> str:
    """A dataset's blank stand-in for a crop is nobody's, and has none."""
    is_blank = frame.patches and not np.ptp(frame.picture)
    return "" if is_blank else picture_fingerprint(frame.picture)


def picture_fingerprint(picture: np.ndarray) -> str:
    """A hash of the pixels."""
    digest = hashlib.sha256(np.ascontiguousarray(picture).data).digest()
    return digest[:_FINGERPRINT_BYTES].hex()


def gaze_origins_mm(pose: HeadPose, origin: str) -> dict[str, np.ndarray]:
    """Where each label starts. From the face's centre there is one, which serves the eyes too."""
    points_mm = [REFERENCE_POINTS_MM[origin]] * 3
    if origin == "eye-midpoint":
        points_mm[1:] = eye_centres(SIX_POINT_MODEL_MM)[::-1]
    # Unlike HeadPose.place, this also takes a batch of poses.
    placed_mm = (pose.rotation @ point_mm + pose.translation_mm for point_mm in points_mm)
    return dict(zip(GAZE_LABELS, placed_mm, strict=True))


def _labels(frame: Frame, origin: str, normalisation: Normalisation) -> dict[str, np.ndarray]:
    if frame.target_mm is not None:
        sights_mm = frame.target_mm - np.array(list(gaze_origins_mm(frame.pose, origin).values()))
        if np.linalg.norm(sights_mm, axis=1).min() < _MIN_TARGET_DISTANCE_MM:
            raise GazeError(f"the target is within {_MIN_TARGET_DISTANCE_MM} mm of the eyes")
        labels = dict(zip(GAZE_LABELS, normalisation.apply(sights_mm), strict=True))
        return labels | {"target_mm": frame.target_mm}
    if frame.gaze is None:
        return {}
    if not frame.gaze.any():
        raise GazeError("the gaze is a vector of zeros")
    eyes = [frame.gaze] * 2 if frame.eye_gazes is None else frame.eye_gazes[::-1]
    return dict(zip(GAZE_LABELS, normalisation.apply([frame.gaze, *eyes]), strict=True))


def _to_scale(patch: Patch | None, name: str, settings: CropSettings) -> np.ndarray:
    """In the middle of a crop, with black where the patch ends."""
    shape = settings.shape(name)
    if patch is None:
        return np.zeros(shape, np.uint8)
    zoom = patch.width_mm * settings.px_per_mm / patch.image.shape[1]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    image = cv2.resize(patch.image, None, None, zoom, zoom, method)
    shift_px = (np.array(shape[1::-1]) - image.shape[1::-1]) // 2
    return cv2.warpAffine(image, np.column_stack([np.eye(2), shift_px]), shape[1::-1])
