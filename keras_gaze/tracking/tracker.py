"""Gaze through a video: lasting numbers, steady angles, and a subject who is kept."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces.follower import FaceFollower
from keras_gaze.geometry import unit
from keras_gaze.tracking.blinks import BlinkDetector
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.smoothing import Smoother
from keras_gaze.tracking.subject import SubjectChoice, SubjectSelector, checked_choice

_SACCADE_DEG, _HEAD_JUMP_MM = 4.0, 20.0


@dataclass
class _Person:
    direction: Smoother = field(default_factory=lambda: Smoother(math.radians(_SACCADE_DEG)))
    origin_mm: Smoother = field(default_factory=lambda: Smoother(_HEAD_JUMP_MM))
    blinks: BlinkDetector = field(default_factory=BlinkDetector)


class GazeTracker:
    """Call it with each frame of one video and its time, for a `Gaze` a face, by number.

    The `profile` applies to the `subject`, whom the estimator's `max_faces` always keeps.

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
        self._selector = SubjectSelector(self._estimator.subject)
        self.profile = self._estimator.profile

    @property
    def subject(self) -> int | None:
        """The number of the face that is followed, which may be out of view."""
        return self._selector.subject

    def choose(self, subject: SubjectChoice | None) -> None:
        """From the next frame, follow the face of this number, or at this pixel (x, y).

        With None the subject is chosen afresh, as at the start of a video.
        """
        self._selector = SubjectSelector(checked_choice(subject))

    def __call__(self, picture: np.ndarray, time_s: float) -> list[Gaze]:
        picture, view = self._estimator.true_picture(picture)
        faces, max_faces = self._follower(picture, time_s), self._estimator.max_faces
        for number in [n for n in self._people if not self._follower.remembers(n)]:
            del self._people[number]
        # The network need not run on faces that cannot be kept.
        only_subject = max_faces == 1 and self._selector.is_settled_on(faces)
        gazes = [
            replace(gaze, face=number)
            for number, face in faces.items()
            if (number == self.subject or not only_subject)
            and (gaze := self._estimator.gaze_of(face, picture, view))
        ]
        self._selector.update(gazes, time_s, faces, self._follower.remembers)
        gazes = self._selector.keep(gazes, max_faces)
        return [self._finished(gaze, time_s) for gaze in gazes]

    def _finished(self, gaze: Gaze, time_s: float) -> Gaze:
        profile = self.profile if gaze.face == self.subject else None
        if gaze.eyes and self._people[gaze.face].blinks(gaze.eyes, time_s):
            gaze = replace(gaze, eyes_closed=True)
        # The correction reads this frame's lids, so it comes before the smoothing.
        gaze = profile.corrected(gaze) if profile else gaze
        gaze = self._steadied(gaze, time_s) if self._smooth else gaze
        return profile.located(gaze) if profile else gaze

    def _steadied(self, gaze: Gaze, time_s: float) -> Gaze:
        person, direction = self._people[gaze.face], gaze.direction
        if direction is not None and not gaze.eyes_closed:
            direction = unit(person.direction(direction, time_s))
        elif direction is not None and person.direction.value is not None:
            direction = unit(person.direction.value)
        return replace(
            gaze, direction=direction, origin_mm=person.origin_mm(gaze.origin_mm, time_s)
        )
