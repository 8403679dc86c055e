"""Columbia Gaze: portraits from two metres, labelled in their file names."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from keras_gaze.datasets.found_pose import only_face
from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.source import Entry, Frame, Source
from keras_gaze.errors import GazeError
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import Camera, pose_from_eye_corners, to_vector
from keras_gaze.geometry.head_pose import eye_centres
from keras_gaze.pictures import read_picture

_PERSON, _PICTURES = "[0-9]" * 4, "[0-9]*_2m_*.[jJ][pP][gG]"
_NAME = re.compile(r"\d+_2m_(-?\d+)P_(-?\d+)V_(-?\d+)H")
_DISTANCE_MM, _PEOPLE, _PICTURES_EACH = 2000, 56, 105


def _load(path: Path, finder: FaceFinder) -> Frame:
    if not (match := _NAME.fullmatch(path.stem)):
        raise GazeError("the name is not like 0007_2m_-15P_10V_-5H.jpg")
    pose_deg, up_deg, sideways_deg = map(int, match.groups())
    picture = read_picture(path)
    corners_px, head_deg = only_face(finder, picture).eye_corners_px, (0, -pose_deg)
    # The lens is not published, but the distance is, and 0V_0H is eye contact.
    camera = Camera.centred(*picture.shape[1::-1])
    camera.matrix[:2, 2] = eye_centres(corners_px).mean(axis=0)
    zoom = _DISTANCE_MM / pose_from_eye_corners(corners_px, head_deg, camera).translation_mm[2]
    camera.matrix[:2, :2] *= zoom
    pose = pose_from_eye_corners(corners_px, head_deg, camera)
    return Frame(picture, camera, pose, to_vector(np.array([up_deg, -sideways_deg])))


def _entries(person: Path, finder: FaceFinder) -> Iterator[Entry]:
    for number, path in enumerate(sorted(person.glob(_PICTURES)), 1):
        yield Entry(person.name, f"{person.name}/{path.name}", number, partial(_load, path, finder))


def _read(folder: Path, subset: None) -> Source:
    finder, people = FaceFinder(), sorted(folder.glob(_PERSON))
    found = sum(1 for _ in folder.glob(f"{_PERSON}/{_PICTURES}"))
    gap = f"It has {found} of {_PEOPLE * _PICTURES_EACH} pictures."
    recordings = [Recording(person.name, partial(_entries, person, finder)) for person in people]
    gaps = (gap,) if found < _PEOPLE * _PICTURES_EACH else ()
    return source_of(folder, "columbia", recordings, gaps=gaps)


LAYOUT = Layout((f"{_PERSON}/{_PICTURES}",), _read)
