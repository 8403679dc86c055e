"""Follows faces through a video, under numbers that stay with them."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from keras_gaze.faces.face import Face
from keras_gaze.faces.finder import FaceFinder
from keras_gaze.faces.region import Pyramid

MEMORY_S = 3.0
_MAX_RETURN_GAP = 0.7


def _gap(first: Face, second: Face) -> float:
    """How far apart in place and size, in faces."""
    return float(np.abs(first.box_px - second.box_px).max()) / first.size_px


class FaceFollower:
    """Each face is sought where it last was. The whole frame is searched only now and then.

    A face that is lost keeps its number for `MEMORY_S`, for whoever then appears in its place.
    """

    def __init__(self, finder: FaceFinder, search_interval_s: float) -> None:
        self._finder, self._search_interval_s = finder, search_interval_s
        self._numbers: Iterator[int] = count()
        self._visible: dict[int, Face] = {}
        self._last_seen: dict[int, tuple[Face, float]] = {}
        self._searched_s = -np.inf

    def __call__(self, picture: np.ndarray, time_s: float) -> dict[int, Face]:
        pyramid, before = Pyramid(picture), self._visible
        self._last_seen = {
            number: (face, seen_s)
            for number, (face, seen_s) in self._last_seen.items()
            if number in before or abs(time_s - seen_s) <= MEMORY_S
        }
        moved = {n: new for n, face in before.items() if (new := self._finder.refit(pyramid, face))}
        visible: dict[int, Face] = {}
        # When one face passes before another, both fits end on it. It is the one that moved less.
        for number in sorted(moved, key=lambda n: _gap(before[n], moved[n])):
            if not any(face.overlaps(moved[number]) for face in visible.values()):
                visible[number] = moved[number]
        is_due = not 0 <= time_s - self._searched_s < self._search_interval_s
        if is_due or not visible or len(visible) < len(before):
            self._searched_s = time_s
            self._admit(self._finder.search(pyramid, list(visible.values())), visible)
        self._last_seen |= {number: (face, time_s) for number, face in visible.items()}
        self._visible = dict(sorted(visible.items()))
        return self._visible

    def remembers(self, number: int) -> bool:
        return number in self._last_seen

    def _admit(self, newcomers: list[Face], visible: dict[int, Face]) -> None:
        gaps = sorted(
            (_gap(old, new), number, index)
            for number, (old, _) in self._last_seen.items()
            for index, new in enumerate(newcomers)
        )
        waiting = dict(enumerate(newcomers))
        for gap, number, index in gaps:
            if gap <= _MAX_RETURN_GAP and number not in visible and index in waiting:
                visible[number] = waiting.pop(index)
        visible.update((next(self._numbers), face) for face in waiting.values())
