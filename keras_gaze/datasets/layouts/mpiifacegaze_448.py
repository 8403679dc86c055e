"""MPIIFaceGaze's normalised release: a MATLAB 7.3 file of 448-pixel faces for each person."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.mpii import PERSON
from keras_gaze.datasets.layouts.parsing import naming_damage, open_arrays
from keras_gaze.datasets.layouts.precut import NORMALISED_FACE_MM, View, head_rotation
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import to_vector

_FILES = f"{PERSON}.mat"


def _entries(path: Path, finder: FaceFinder) -> Iterator[Entry]:
    faces, labels = open_arrays(path, "Data/data", "Data/label")

    def load(row: int) -> Frame:
        with naming_damage(path):
            rgb = np.dstack(list(faces[row].astype(np.uint8)[::-1]))
            gaze_rad, head_rad = labels[row, :4].reshape(2, 2)
        patch = Patch(rgb, NORMALISED_FACE_MM)
        view = View(patch, to_vector(np.degrees(gaze_rad)), head_rotation(head_rad))
        return view.as_found_or_placed(finder)

    for row in range(len(faces)):
        yield Entry(path.stem, f"{path.name}#{row}", row, partial(load, row))


def _read(folder: Path, subset: None) -> Source:
    finder = FaceFinder()
    recordings = [
        Recording(path.stem, partial(_entries, path, finder))
        for path in sorted(folder.glob(_FILES))
    ]
    return source_of(folder, "mpii", recordings, gaze_origin="face-centre", protocol="mpii")


LAYOUT = Layout((_FILES,), _read)
