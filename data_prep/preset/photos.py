"""The eyes of real portraits, which come without labels, and patches of them that hold no eye."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import Camera
from keras_gaze.pictures import read_picture
from preset import faces
from preset.faces import Faces
from renderer.chance import Chance

_PATCHES_PER_PICTURE = 2
_MIN_EYE_SPAN_PX = 50


class Split(NamedTuple):
    training: list[Path]
    validation: list[Path]
    test: list[Path]


def _jpegs(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.glob("*.jpg"))):
        raise GazeError(f"{folder} holds no JPEG files.")
    return paths


def split_congress(folder: Path) -> Split:
    """Of each six portraits by name, three train, one validates and two test."""
    paths = _jpegs(folder)
    return Split(sorted(paths[0::3] + paths[4::6]), paths[1::6], paths[2::3])


def training_photos(portraits: Path) -> dict[Path, bool]:
    """Each picture, and whether its sitter was posed to look into the camera."""
    posed = dict.fromkeys(split_congress(portraits / "congress").training, True)
    return posed | dict.fromkeys(_jpegs(portraits / "cc0"), False)


def cut_photos(portraits: Path, seed: int) -> tuple[Faces, Faces]:
    """The training pictures' eyes, and their patches."""
    finder, chance = FaceFinder(rough_corners=True), Chance(seed)
    found, patches = [], []
    for path, posed in training_photos(portraits).items():
        picture = read_picture(path)
        camera = Camera.centred(*picture.shape[1::-1])
        for face in finder(picture)[:1]:
            if np.ptp(face.eye_corners_px[:, 0]) < _MIN_EYE_SPAN_PX:
                continue
            pose = face.pose(camera)
            found.append({"crops": faces.cut_eyes(picture, camera, pose)[0], "posed": posed})
            for _ in range(_PATCHES_PER_PICTURE):
                down_mm = chance.between(50, 170) if chance.happens(0.7) else chance.around(-70, 8)
                elsewhere_mm = pose.place(np.array([chance.around(0, 45), down_mm, 0]))
                moved = replace(pose, translation_mm=elsewhere_mm)
                patches.append({"crops": faces.cut_eyes(picture, camera, moved)[0]})
    return faces.table(found), faces.table(patches)
