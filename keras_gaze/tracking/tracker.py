"""Gaze through a video: lasting numbers, steady angles, and a profile that stays with its owner."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import Face
from keras_gaze.faces.follower import FaceFollower
from keras_gaze.geometry import unit
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.smoothing import Smoother

_SACCADE_DEG, _HEAD_JUMP_MM = 4.0, 20.0
_SEAT_TIME_CONSTANT_S = 10.0


@dataclass
class _Person:
    direction: Smoother = field(default_factory=lambda: Smoother(math.radians(_SACCADE_DEG)))
    origin_mm: Smoother = field(default_factory=lambda: Smoother(_HEAD_JUMP_MM))
    seen_beside_owner: bool = False


class GazeTracker:
    """Call it with each frame of one video and its time, for a `Gaze` a face, by number.

    The first largest face is the `owner`, to whom the `profile` applies. Faces are not recognised,
    so once the owner is long lost, it passes to a new face that appears where the owner sat.

    Args:
        search_interval_s: How often to look for new faces, while any is being followed.
        smooth: Steady the gaze. Closed eyes then keep the last open eyes' direction.
    """

    def __init__(
        self,
        estimator: GazeEstimator | None = None,
        *,
        search_interval_s: float = 0.5,
        smooth: bool = True,
    ) -> None:
        if not search_interval_s >= 0:
            raise GazeError(f"The search interval is {search_interval_s} s. It must be 0 or more.")
        self._estimator = estimator or GazeEstimator()
        self._follower = FaceFollower(self._estimator.finder, search_interval_s)
        self._smooth = smooth
        self._people: defaultdict[int, _Person] = defaultdict(_Person)
        self._seat = Smoother(math.inf, _SEAT_TIME_CONSTANT_S)
        self.profile = self._estimator.profile
        self.owner: int | None = None

    def __call__(self, picture: np.ndarray, time_s: float) -> list[Gaze]:
        picture, view = self._estimator.true_picture(picture)
        faces = self._follower(picture, time_s)
        for number in [n for n in self._people if not self._follower.remembers(n)]:
            del self._people[number]
        by_size = sorted(faces, key=lambda number: -faces[number].size_px)
        self._keep_owner(faces, by_size, time_s)
        if self.profile:
            by_size.sort(key=lambda number: number != self.owner)
        gazes = []
        for number in sorted(by_size[: self._estimator.max_faces]):
            if gaze := self._estimator.gaze_of(faces[number], picture, view):
                gaze = replace(gaze, face=number)
                gaze = self._steadied(gaze, time_s) if self._smooth else gaze
                if self.profile and number == self.owner:
                    gaze = self.profile.apply(gaze)
                gazes.append(gaze)
        return gazes

    def _keep_owner(self, faces: dict[int, Face], by_size: list[int], time_s: float) -> None:
        def could_be_owner(number: int) -> bool:
            if self._seat.value is None:
                return True
            gap_px = np.abs(faces[number].box_px - self._seat.value).max()
            return gap_px < faces[number].size_px and not self._people[number].seen_beside_owner

        if self.owner is None or not self._follower.remembers(self.owner):
            self.owner = next(filter(could_be_owner, by_size), self.owner)
        if self.owner in faces:
            self._seat(faces[self.owner].box_px, time_s)
            for number in faces:
                self._people[number].seen_beside_owner = number != self.owner

    def _steadied(self, gaze: Gaze, time_s: float) -> Gaze:
        person, direction = self._people[gaze.face], gaze.direction
        if direction is not None and not gaze.eyes_closed:
            direction = unit(person.direction(direction, time_s))
        elif direction is not None and person.direction.value is not None:
            direction = unit(person.direction.value)
        return replace(
            gaze, direction=direction, origin_mm=person.origin_mm(gaze.origin_mm, time_s)
        )
