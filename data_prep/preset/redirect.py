"""Turns the eye in a real picture by a known angle, or shuts it, by warping the picture.

Portraits nearly all look into the camera. A network that learnt from them as they are would learn
that real eyes never look elsewhere.
"""

from typing import NamedTuple

import cv2
import numpy as np

from keras_gaze.geometry import to_angles_deg, to_vector
from keras_gaze.models.eye_landmarks import IRIS_ARM_MM
from preset.faces import WITH_MARGINS, Faces
from renderer.chance import Chance

_PX_PER_MM = WITH_MARGINS.px_per_mm
_ROWS, _COLUMNS = np.indices(WITH_MARGINS.shape("left_eye")[:2], np.float32)
# How far each part moves against the corners for a radian of gaze, as in the renderer.
_IRIS_SIDEWAYS_MM, _IRIS_UP_MM, _UPPER_LID_MM, _LOWER_LID_MM = 12.8, 5.8, 8.6, 2.9
_LIDS_SIDEWAYS_SHARE = 0.16
_MAX_TURN_DEG = 20


class Lashes(NamedTuple):
    """The dark line that lashes and liner make along a shut eye. `strands` varies it by column."""

    width_px: float
    darkness: float
    strands: np.ndarray


def _ramp(values: np.ndarray, start: np.ndarray | float, end: np.ndarray | float) -> np.ndarray:
    return np.clip((values - start) / (end - start), 0, 1)


def _lids_px(landmarks_px: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column: how wide the eye is open there, from 0 to 1, and the two lids' rows."""
    _, _, outer, inner, upper, lower = landmarks_px
    along = _ramp(_COLUMNS[0], inner[0], max(outer[0], inner[0] + 10))
    arch = 4 * along * (1 - along)
    corners_px, middle_px = inner[1] + along * (outer[1] - inner[1]), (inner[1] + outer[1]) / 2
    upper_px = corners_px + arch * (upper[1] - middle_px)
    return arch, upper_px, np.maximum(corners_px + arch * (lower[1] - middle_px), upper_px + 0.01)


def turned(
    crop: np.ndarray, landmarks_px: np.ndarray, turn_rad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The crop and its landmarks, after the eye has turned by (pitch, yaw)."""
    up_px, aside_px = -turn_rad * _PX_PER_MM * (1, _IRIS_SIDEWAYS_MM)
    moved_px = landmarks_px.copy()
    moved_px[0] += aside_px, up_px * _IRIS_UP_MM
    moved_px[1] += np.array([aside_px, up_px]) * (
        1 - IRIS_ARM_MM / _IRIS_SIDEWAYS_MM,
        _IRIS_UP_MM - IRIS_ARM_MM,
    )
    moved_px[4:, 1] += up_px * np.array([_UPPER_LID_MM, _LOWER_LID_MM])
    arch, upper_px, lower_px = _lids_px(moved_px)

    above, below = (
        1 - _ramp(_ROWS, upper_px - 1, upper_px + 1),
        _ramp(_ROWS, lower_px - 1, lower_px + 1),
    )
    upper_lid = above * _ramp(_ROWS, upper_px - 13, upper_px - 2) * arch
    lower_lid = below * (1 - _ramp(_ROWS, lower_px + 2, lower_px + 12)) * arch
    # The iris moves as a whole, and the white between it and each corner takes up the change.
    iris_px, (outer_px, inner_px) = moved_px[0, 0], landmarks_px[2:4, 0]
    reach_px = 6.3 * _PX_PER_MM
    rigid = _ramp(_COLUMNS[0], inner_px, max(iris_px - reach_px, inner_px + 3))
    rigid *= 1 - _ramp(_COLUMNS[0], min(iris_px + reach_px, outer_px - 3), outer_px)
    eyeball = np.maximum(1 - above - below, 0) * rigid

    from_x = _COLUMNS - aside_px * (eyeball + _LIDS_SIDEWAYS_SHARE * (upper_lid + lower_lid))
    from_y = _ROWS - up_px * (
        _IRIS_UP_MM * eyeball + _UPPER_LID_MM * upper_lid + _LOWER_LID_MM * lower_lid
    )
    return _remapped(crop, from_x, from_y), moved_px


def shut(
    crop: np.ndarray, landmarks_px: np.ndarray, sag_px: float, lashes: Lashes
) -> tuple[np.ndarray, np.ndarray]:
    """The upper lid's skin is drawn down until its lashes lie on the lower lid."""
    arch, upper_px, lower_px = _lids_px(landmarks_px)
    meeting_px = lower_px + sag_px * arch
    drop_px = (meeting_px - upper_px - 0.5 * arch) * _ramp(_ROWS, upper_px - 12, meeting_px - 1.5)
    sunk_px = (sag_px - 1) * arch * (1 - _ramp(_ROWS, meeting_px, meeting_px + 12))
    upper, lower = (_remapped(crop, _COLUMNS, _ROWS - px) for px in (drop_px, sunk_px))
    cover = _ramp(_ROWS, meeting_px - 0.5, meeting_px + 1.5).astype(np.float32)
    joined = cv2.blendLinear(lower, upper, cover, 1 - cover)
    line = np.exp(-(((_ROWS - meeting_px) / lashes.width_px / (arch + 0.01) ** 0.3) ** 2))
    shade = 1 - lashes.darkness * line * lashes.strands * (arch > 0)
    moved_px = landmarks_px.copy()
    moved_px[4:, 1] = landmarks_px[5, 1] + sag_px
    return (joined * shade[..., None]).astype(np.uint8), moved_px


def _remapped(crop: np.ndarray, from_x: np.ndarray, from_y: np.ndarray) -> np.ndarray:
    maps = from_x.astype(np.float32), from_y.astype(np.float32)
    return cv2.remap(crop, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def turn_eyes(faces: Faces, rows: np.ndarray, turns_deg: np.ndarray) -> None:
    """Turn both eyes in each of these rows by its (pitch, yaw), in place, with their labels."""
    turns_deg = turns_deg.clip(-_MAX_TURN_DEG, _MAX_TURN_DEG)
    for row, turn_rad in zip(rows, np.radians(turns_deg), strict=True):
        for side, sign in enumerate((1, -1)):
            crop, landmarks_px = faces["crops"][row, side], faces["landmarks_px"][row, side]
            crop[:], landmarks_px[:] = turned(crop, landmarks_px, turn_rad * (1, sign))
        faces["openings_mm"][row] += turn_rad[0] * (_UPPER_LID_MM - _LOWER_LID_MM)
    for directions in (faces["gaze"], faces["taught_gaze"], *faces["sights"].swapaxes(0, 1)):
        directions[rows] = to_vector(to_angles_deg(directions[rows]) + turns_deg)


def shut_eyes(faces: Faces, rows: np.ndarray, chance: Chance) -> None:
    """Shut both eyes in each of these rows, in place."""
    for row in rows:
        sag_px, strands = chance.between(0, 4), chance.between(0.7, 1, _COLUMNS.shape[1])
        lashes = Lashes(chance.log_between(1, 3.5), chance.sometimes(0.7, 0.3, 1), strands)
        for crop, landmarks_px in zip(faces["crops"][row], faces["landmarks_px"][row], strict=True):
            crop[:], landmarks_px[:] = shut(crop, landmarks_px, sag_px, lashes)
        faces["openings_mm"][row] = 0
        # Where such an eye looks cannot be known, and renders spread it as widely.
        anywhere = to_vector(chance.around(0, 18, 2))
        faces["gaze"][row] = faces["taught_gaze"][row] = faces["sights"][row] = anywhere
