"""Label files, read so that damage is named."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from keras_gaze.errors import GazeError


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from ((n, line.strip()) for n, line in enumerate(file, 1) if line.strip())


def numbers(cells: Sequence[str], count: int) -> np.ndarray:
    if len(cells) != count:
        raise GazeError(f"the label has the wrong number of values: {len(cells)}, not {count}")
    try:
        values = np.array(cells, float)
    except ValueError as error:
        raise GazeError(f"the label is not all numbers: {error}") from None
    if not np.isfinite(values).all():
        raise GazeError("the label is not all numbers: one is infinite or NaN")
    return values


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except GazeError:
        raise
    except (OSError, ValueError, LookupError, TypeError, scipy.io.matlab.MatReadError) as error:
        raise GazeError(f"{path} is missing, damaged or not as published: {error}") from None


def read_mat(path: Path, *names: str) -> list[Any]:
    with naming_damage(path):
        content = scipy.io.loadmat(path, variable_names=names)
        return [content[name] for name in names]


def open_arrays(path: Path, *names: str) -> list[h5py.Dataset]:
    """HDF5 arrays of equal length, which stay on disk. The file closes when they are dropped."""
    with naming_damage(path):
        file = h5py.File(path, "r")
        arrays = [file[name] for name in names]
    if len(set(map(len, arrays))) > 1:
        raise GazeError(f"{path} is damaged: {' and '.join(names)} differ in length.")
    return arrays
