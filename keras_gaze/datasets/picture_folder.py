"""A folder of unlabelled pictures. Each subfolder is a person, and so are the loose pictures."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from keras_gaze.datasets.found_pose import find_pose
from keras_gaze.datasets.source import Entry, Frame, Source
from keras_gaze.errors import GazeError
from keras_gaze.faces import FaceFinder
from keras_gaze.files import PathLike, visible_files
from keras_gaze.geometry import Camera
from keras_gaze.geometry.camera import camera_for
from keras_gaze.people import UNNAMED_DATASET
from keras_gaze.pictures import read_photo


def read_picture_folder(
    folder: PathLike,
    *,
    camera: Camera | None = None,
    dataset: str = UNNAMED_DATASET,
    licence: str = "unknown",
) -> Source:
    """Every file counts but hidden ones, so that one which is no picture is reported."""
    folder = Path(folder)
    finder = FaceFinder()

    def load(path: Path) -> Frame:
        picture, field_of_view_deg = read_photo(path)
        its_camera = camera_for(picture, camera, field_of_view_deg)
        return Frame(picture, its_camera, find_pose(finder, picture, its_camera))

    def all_entries() -> Iterator[Entry]:
        for number, path in enumerate(visible_files(folder), 1):
            image = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
            subject = image.split("/")[0] if "/" in image else folder.resolve().name
            yield Entry(subject, image, number, partial(load, path))

    source = Source.of(
        all_entries,
        str(folder),
        dataset=dataset,
        licence=licence,
        labelled=False,
        layout="pictures",
    )
    if not source.count:
        raise GazeError(f"{folder} holds no pictures.")
    return source
