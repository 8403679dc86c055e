"""Which reader a path needs."""

from pathlib import Path
from typing import Any

from keras_gaze.datasets.manifest import is_labelled_manifest, read_manifest
from keras_gaze.datasets.picture_folder import read_picture_folder
from keras_gaze.datasets.source import Source
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike


def read_source(path: PathLike, **options: Any) -> Source:
    """A manifest, or a folder of unlabelled pictures. `options` are those of `read_manifest`."""
    path = Path(path)
    if not path.is_dir():
        return read_manifest(path, **options)
    for file in sorted(path.glob("*.[ctCT][sS][vV]")):
        if is_labelled_manifest(file):
            raise GazeError(f"{path} has labels. Name the manifest, {file}, not its folder.")
    return read_picture_folder(path, **options)
