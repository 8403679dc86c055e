"""What every reader hands to `prepare`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from keras_gaze.geometry import Camera, HeadPose


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture of one face. Labelled frames have either `gaze` or `target_mm` (camera frame)."""

    picture: np.ndarray
    camera: Camera
    pose: HeadPose
    gaze: np.ndarray | None = None
    target_mm: np.ndarray | None = None


@dataclass(frozen=True)
class Entry:
    """A frame that is yet to be read. `load` raises GazeError with the reason if it is unusable."""

    subject: str
    image: str
    line: int
    load: Callable[[], Frame]


@dataclass(frozen=True)
class Source:
    """`entries` yields `count` entries, one at a time so that no dataset has to fit in memory."""

    path: str
    dataset: str
    licence: str
    labelled: bool
    count: int
    entries: Callable[[], Iterator[Entry]]
