"""Follows faces through a video, under numbers that stay with them."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from keras_gaze.faces.detector import Detection
from keras_gaze.faces.face import Face
from keras_gaze.faces.finder import FaceFinder
from keras_gaze.faces.region import Pyramid
from keras_gaze.faces.tiles import TileQueue, whole_view

MEMORY_S = 3.0
_MAX_RETURN_GAP = 0.7
# A search's share of the tiles, for each face after the first. A face costs more to follow.
_TILES_A_FACE = 4


def relative_box(box_px: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """From the picture's middle, in picture heights, so that it holds at any resolution."""
    width_px, height_px = size_px
    return box_px / height_px - (width_px / height_px / 2, 0.5) * 2


def _gap(first: Face, second: Face) -> float:
    """How far apart in place and size, in faces."""
    return max(map(abs, (first.box_px - second.box_px).tolist())) / first.size_px


class FaceFollower:
    """Each face is sought where it last was. New ones are searched for only now and then.

    A face that is lost keeps its number for `MEMORY_S`, for whoever then appears in its place.
    """

    def __init__(self, finder: FaceFinder, search_interval_s: float) -> None:
        self._finder, self._search_interval_s = finder, search_interval_s
        self._numbers: Iterator[int] = count()
        self._visible: dict[int, Face] = {}
        self._last_seen: dict[int, tuple[Face, float]] = {}
        self._searched_s = -np.inf
        self._searches = count()
        self._failed: list[Detection] = []
        self._size_px: np.ndarray | None = None

    def __call__(self, picture: np.ndarray, time_s: float) -> dict[int, Face]:
        pyramid = Pyramid(picture)
        self._resize(pyramid.size_px)
        before = self._visible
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
        if is_due:
            self._searched_s, self._failed = time_s, []
            # A mesh can slide from a face onto something else, and stay there.
            visible = {
                n: face for n, face in visible.items() if self._finder.is_real(pyramid, face)
            }
        if is_due or not visible or len(visible) < len(before):
            known = list(visible.values())
            self._admit(self._search(pyramid, known, is_due, len(known) < len(before)), visible)
        self._last_seen |= {number: (face, time_s) for number, face in visible.items()}
        self._visible = dict(sorted(visible.items()))
        return self._visible

    def remembers(self, number: int) -> bool:
        return number in self._last_seen

    def _resize(self, size_px: np.ndarray) -> None:
        """A call's or a browser's recording changes resolution as it goes."""
        if self._size_px is not None and size_px.tolist() == self._size_px.tolist():
            return
        if self._size_px is not None:
            scale = size_px[1] / self._size_px[1]
            shift_px = (size_px - 1 - scale * (self._size_px - 1)) / 2
            self._last_seen = {
                number: (face.moved(scale, shift_px), seen_s)
                for number, (face, seen_s) in self._last_seen.items()
            }
            self._visible = {number: self._last_seen[number][0] for number in self._visible}
        self._size_px, self._searched_s = size_px, -np.inf
        self._tiles = TileQueue(size_px)

    def _search(
        self, pyramid: Pyramid, known: list[Face], is_due: bool, one_was_lost: bool
    ) -> list[Face]:
        """New faces, the largest first.

        Tiles take turns while the same faces stay in view. All are searched when those change.
        """
        view = whole_view(pyramid.size_px)
        # Every other search spends the whole view's time on a tile, so a lone face costs no more.
        if len(known) == 1 and not one_was_lost and next(self._searches) % 2:
            (view,) = self._tiles.take(pyramid, 1) or [view]
        found = self._finder.search_near(pyramid, view, known, self._failed)
        found += self._finder.search_far(pyramid, known + found, self._failed)
        lately = [face for face, _ in self._last_seen.values()]
        one_has_come = any(all(_gap(old, new) > _MAX_RETURN_GAP for old in lately) for new in found)
        nobody_is_left = not known and not found and (is_due or one_was_lost)
        if one_has_come or len(found) > 1 or nobody_is_left:
            tiles = self._tiles.take(pyramid)
        else:
            tiles = self._tiles.take(pyramid, _TILES_A_FACE * len(known[1:]))
        found += self._finder.search_tiles(pyramid, tiles, known + found, self._failed)
        return sorted(found, key=lambda face: -face.size_px)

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
