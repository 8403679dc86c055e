"""What MPIIGaze and MPIIFaceGaze share: cameras, poses and the evaluation subset."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from keras_gaze.datasets.layouts.parsing import lines_of, read_mat
from keras_gaze.datasets.source import Frame
from keras_gaze.errors import GazeError
from keras_gaze.geometry import Camera, HeadPose
from keras_gaze.pictures import read_picture

SUBSETS = ("evaluation", "all")
PERSON = "p[0-9][0-9]"
_LISTS = "Evaluation Subset/sample list for eye image"
Label = TypeVar("Label")


def find_lists(subset: str | None, *places: Path) -> tuple[Path | None, tuple[str, ...]]:
    """The folder of the evaluation subset's lists, or None for every frame; and any gap."""
    found = next((place / _LISTS for place in places if (place / _LISTS).is_dir()), None)
    if subset == "all" or found:
        return None if subset == "all" else found, ()
    lack = f"MPIIGaze's '{_LISTS}' is not in {places[0]}"
    if subset:
        raise GazeError(f"{lack}. Copy it there, or use --subset all.")
    return None, (f"{lack}, so each frame is taken once, not the published 3,000 a person.",)


def chosen(
    labels: Mapping[str, Label], lists: Path | None, subject: str
) -> Iterator[tuple[int, str, Label | None]]:
    """(line, image, label). The list names some frames twice, and they count twice."""
    if lists is None:
        yield from ((line, name, labels[name]) for line, name in enumerate(labels, 1))
        return
    if not (lists / f"{subject}.txt").is_file():
        raise GazeError(f"{lists} has no {subject}.txt. Add it, or use --subset all.")
    for line, text in lines_of(lists / f"{subject}.txt"):
        yield line, text.split()[0], labels.get(text.split()[0])


def require_label(label: Label | None) -> Label:
    if label is None:
        raise GazeError("the evaluation subset lists this picture, but it has no label")
    return label


@lru_cache(maxsize=4)
def _camera(path: Path, _modified_ns: int) -> Camera:
    matrix, distortion = read_mat(path, "cameraMatrix", "distCoeffs")
    return Camera(matrix.astype(float), distortion.astype(float).ravel())


def read_frame(person: Path, image: str, pose_values: np.ndarray, target_mm: np.ndarray) -> Frame:
    """`pose_values` are a Rodrigues vector and a translation."""
    picture, calibration = read_picture(person / image), person / "Calibration/Camera.mat"
    if not calibration.is_file():
        raise GazeError("the person's Calibration/Camera.mat is missing")
    if not pose_values[5] > 0:
        raise GazeError("the head is not in front of the camera")
    pose = HeadPose(cv2.Rodrigues(pose_values[:3])[0], pose_values[3:])
    camera = _camera(calibration, calibration.stat().st_mtime_ns)
    return Frame(picture, camera, pose, target_mm=target_mm)
