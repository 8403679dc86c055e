"""ETH-XGaze: an HDF5 file of normalised faces for each person. The test files have no gaze."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import naming_damage, open_arrays
from keras_gaze.datasets.layouts.precut import NORMALISED_FACE_MM, View, head_rotation
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import to_vector

_PEOPLE = {"train": 80, "test": 15, "test_person_specific": 15}
_DISTANCE_MM = 1000.0


def face_frame(
    finder: FaceFinder, rgb: np.ndarray, head_rad: np.ndarray, gaze_rad: np.ndarray | None
) -> Frame:
    gaze = None if gaze_rad is None else to_vector(np.degrees(gaze_rad))
    view = View(Patch(rgb, NORMALISED_FACE_MM), gaze, head_rotation(head_rad), _DISTANCE_MM)
    return view.as_found_or_placed(finder)


def _entries(path: Path, labelled: bool, finder: FaceFinder) -> Iterator[Entry]:
    faces, heads, *gazes = open_arrays(
        path, "face_patch", "face_head_pose", *["face_gaze"] * labelled
    )

    def load(row: int) -> Frame:
        with naming_damage(path):
            rgb, head_rad = faces[row][..., ::-1].copy(), heads[row]
            gaze_rad = gazes[0][row] if labelled else None
        return face_frame(finder, rgb, head_rad, gaze_rad)

    for row in range(len(faces)):
        yield Entry(path.stem, f"{path.name}#{row}", row, partial(load, row))


def _read(folder: Path, subset: str | None) -> Source:
    subset, finder = subset or "train", FaceFinder()
    paths, labelled = sorted(folder.glob(f"{subset}/subject*.h5")), subset == "train"
    gap = f"{subset}/ has {len(paths)} of {_PEOPLE[subset]} people."
    return source_of(
        folder,
        "xgaze",
        [Recording(path.stem, partial(_entries, path, labelled, finder)) for path in paths],
        labelled,
        subset=subset,
        gaze_origin="face-centre",
        gaps=(gap,) if len(paths) < _PEOPLE[subset] else (),
    )


LAYOUT = Layout(("train/subject*.h5", "test*/subject*.h5"), _read, tuple(_PEOPLE))
