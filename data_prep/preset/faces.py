"""Tables of faces, which every stage of the recipe reads and writes.

An axis of length 2 is (left, right). The right eye's crop and landmarks are mirrored, so that all
eyes look like left ones. Directions are unit vectors in the virtual camera's frame, unmirrored.

| Column | |
|---|---|
| `crops` | uint8 RGB, with a margin |
| `gaze`, `head` | From between the eyes |
| `sights` | Each eye's gaze, as a camera that looks at that eye sees it |
| `landmarks_px`, `openings_mm`, `visibility` | As in the renderer's `Photo` |
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_gaze.files import staged
from keras_gaze.geometry import Camera, Crops, CropSettings, HeadPose, cut_crops

Faces = dict[str, np.ndarray]
EYES = ("left_eye", "right_eye")
SIZE_PX = (CropSettings.eye_width_px, CropSettings.eye_height_px)
# Kept around each crop, so that no edge tells the network how far it was shifted.
MARGIN_PX = 8
WITH_MARGINS = CropSettings(
    eye_width_px=SIZE_PX[0] + 2 * MARGIN_PX, eye_height_px=SIZE_PX[1] + 2 * MARGIN_PX
)
MIDDLE_PX = np.add(SIZE_PX, 2 * MARGIN_PX - 1) / 2


def cut_eyes(picture: np.ndarray, camera: Camera, pose: HeadPose) -> tuple[np.ndarray, Crops]:
    """A row of the column `crops`, and how it was cut."""
    cut = cut_crops(picture, camera, pose, WITH_MARGINS, EYES)
    return np.array([cut.images["left_eye"], cut.images["right_eye"][:, ::-1]]), cut


def as_inputs(crops: np.ndarray) -> Faces:
    """From crops without margins."""
    return {"left_eye": crops[:, 0], "right_eye": crops[:, 1, :, ::-1]}


def without_margins(crops: np.ndarray, shift_px: tuple[int, int] = (0, 0)) -> np.ndarray:
    left, top = np.add(shift_px, MARGIN_PX)
    return crops[:, :, top : top + SIZE_PX[1], left : left + SIZE_PX[0]]


def table(rows: Sequence[Mapping[str, Any]]) -> Faces:
    return {
        name: np.array([row[name] for row in rows], np.uint8 if name == "crops" else np.float32)
        for name in rows[0]
    }


def rows_of(faces: Faces, rows: Any) -> Faces:
    return {name: values[rows] for name, values in faces.items()}


def joined(parts: Sequence[Faces]) -> Faces:
    """With the columns that all of them have."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def write(path: Path, faces: Faces) -> None:
    with staged(path) as draft:
        np.savez(draft, allow_pickle=False, **faces)


def read(*paths: Path) -> Faces:
    return joined([dict(np.load(path)) for path in paths])
