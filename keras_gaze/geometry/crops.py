"""The one function that cuts crops, for training and prediction alike."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from keras_gaze.geometry.camera import Camera
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM, CropSettings
from keras_gaze.geometry.head_pose import HeadPose
from keras_gaze.geometry.normalisation import Normalisation, normalisation_toward

CROP_NAMES = ("face", "left_eye", "right_eye")
GAZE_LABELS = ("gaze", "left_gaze", "right_gaze")
WHOLE_FACE = (0.0, 0.0, 1.0, 1.0)
# Bilinear sampling starts to alias at about this many picture pixels to one crop pixel.
_MAX_SAMPLING_STEP_PX = 1.5


@dataclass(frozen=True, eq=False)
class Crops:
    """uint8 RGB `images` by crop name, black where the picture ends.

    Boxes are (left, top, right, bottom) fractions: `visible_box` is the part of the face crop
    that the picture fills, and `face_box` is the part of the picture that the face crop covers.
    `projections` are the 3×3 matrices that take camera-frame points into each crop.
    """

    images: dict[str, np.ndarray]
    normalisation: Normalisation
    projections: dict[str, np.ndarray]
    _maps: dict[str, np.ndarray]
    _picture_size_px: np.ndarray

    @property
    def visible_box(self) -> np.ndarray:
        return _visible_box(self._maps["face"], self._picture_size_px)

    @property
    def face_box(self) -> np.ndarray:
        return (_bounds_px(self._maps["face"]) / self._picture_size_px).ravel()


def cut_crops(
    picture: np.ndarray,
    camera: Camera,
    pose: HeadPose,
    settings: CropSettings,
    names: Collection[str] = CROP_NAMES,
) -> Crops:
    centre_mm = pose.place(REFERENCE_POINTS_MM[settings.reference_point])
    normalisation = normalisation_toward(
        centre_mm, pose.rotation, settings.distance_mm, settings.label_rule
    )
    depth_scale = settings.distance_mm / float(np.linalg.norm(centre_mm))
    to_virtual = np.diag([1, 1, depth_scale]) @ normalisation.rotation
    step_px = camera.matrix[0, 0] * depth_scale / settings.focal_px

    right_eye_mm, left_eye_mm = pose.eye_centres_mm
    maps, projections = {}, {}
    face_mm = pose.place(REFERENCE_POINTS_MM["face-centre"])
    for name, middle_mm in zip(CROP_NAMES, (face_mm, left_eye_mm, right_eye_mm), strict=True):
        if name not in names:
            continue
        height_px, width_px, _ = settings.shape(name)
        # The crops share one virtual camera. Only the window onto its picture moves.
        x, y, z = to_virtual @ middle_mm
        window = Camera.centred(width_px, height_px, settings.focal_px).matrix
        window[:2, 2] -= settings.focal_px * np.array([x, y]) / z
        projections[name] = window @ to_virtual
        maps[name] = camera.sampling_map(to_virtual, window, (width_px, height_px))
    images = {name: _sample(picture, where, step_px) for name, where in maps.items()}
    return Crops(images, normalisation, projections, maps, np.array(picture.shape[1::-1]))


def _bounds_px(where: np.ndarray) -> np.ndarray:
    rim = np.concatenate([where[0], where[-1], where[:, 0], where[:, -1]])
    return np.array([rim.min(axis=0), rim.max(axis=0)])


def _sample(picture: np.ndarray, where: np.ndarray, step_px: float) -> np.ndarray:
    """Read the picture at the (x, y) in each of `where`'s pixels."""
    if step_px > _MAX_SAMPLING_STEP_PX:
        padded_px = _bounds_px(where) + np.array([[-2], [2]]) * step_px
        (left, top), (right, bottom) = np.clip(padded_px, 0, picture.shape[1::-1]).astype(int)
        if min(right - left, bottom - top) > step_px:
            shrink = 1 / step_px
            picture = cv2.resize(
                picture[top:bottom, left:right], None, None, shrink, shrink, cv2.INTER_AREA
            )
            to_shrunk = np.array([[shrink, 0, 0], [0, shrink, 0]])
            to_shrunk[:, 2] = (0.5 - np.array([left, top])) * shrink - 0.5
            where = cv2.transform(where, to_shrunk)
    return cv2.remap(picture, where, None, cv2.INTER_LINEAR)


def _visible_box(where: np.ndarray, size_px: np.ndarray) -> np.ndarray:
    """The rows, and the columns within them, that lie mostly inside the picture."""
    inside = cv2.inRange(where, np.zeros(2), size_px - 1.0) > 0
    if not inside.any():
        return np.zeros(4)

    def span(filled: np.ndarray) -> tuple[int, int]:
        kept = np.flatnonzero(filled >= 0.75 * filled.max())
        return kept[0], kept[-1] + 1

    top, bottom = span(np.count_nonzero(inside, axis=1))
    left, right = span(np.count_nonzero(inside[top:bottom], axis=0))
    return np.array([left, top, right, bottom]) / len(inside)
