"""Whom `max_faces`, a profile and the live page follow."""

import math
from collections.abc import Callable, Collection, Sequence
from numbers import Integral

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces.face import share_in_picture
from keras_gaze.faces.follower import relative_box
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.smoothing import Smoother

# A face's number, or a pixel (x, y) inside its box.
SubjectChoice = int | tuple[float, float]

# Until the subject has been judged for this long, a better face that appears takes over.
_SETTLING_S = 1.0
# A subject that was judged for less than the first, then not for the second, was a passer-by.
_PASSING_S, _PASSED_S = 5.0, 10.0
# Until the subject is more than a passer-by, a face this many times its size takes over.
_MUCH_LARGER = 1.5
# For this long, an absent subject's place under `max_faces` is kept from other people.
_AWAITED_S = 15.0
# A face keeps its rank through a flag this short, since a blink can raise one.
_BLINK_S = 0.4
# Faces of about one size must not take turns at the last place of `max_faces`.
_KEPT_ADVANTAGE = 1.1
_SEAT_TIME_CONSTANT_S = 10.0


def checked_choice(choice: SubjectChoice | None) -> SubjectChoice | None:
    if choice is None:
        return None
    if isinstance(choice, Integral) and not isinstance(choice, bool) and int(choice) >= 0:
        return int(choice)
    try:
        point_px = np.asarray(choice)
        if point_px.shape == (2,) and np.isfinite(point_px).all():
            return float(point_px[0]), float(point_px[1])
    except (TypeError, ValueError):
        pass
    raise GazeError(
        f"The subject is {choice!r}. Give a face's number, from 0, or a pixel (x, y) in the face."
    )


def _size_in_view_px(gaze: Gaze) -> float:
    """The face's size, times the share of its box that is inside the picture."""
    left, top, right, bottom = gaze.box_px.tolist()
    return max(right - left, bottom - top) * share_in_picture(gaze.box_px, gaze.view.size_px)


def _relative_size(gaze: Gaze) -> float:
    return _size_in_view_px(gaze) / gaze.view.size_px[1]


def is_named(gaze: Gaze, choice: SubjectChoice) -> bool:
    if isinstance(choice, int):
        return gaze.face == choice
    return bool((gaze.box_px[:2] <= choice).all() and (gaze.box_px[2:] >= choice).all())


class SubjectSelector:
    """Chooses the subject of one photo or video, and ranks the other faces.

    A face that can be judged outranks one that cannot, and then the larger wins. Faces are not
    recognised, so a subject that is lost is awaited where they sat.

    Args:
        choice: The user's own. Nobody is the subject until that face is seen.
    """

    subject: int | None
    # For how long the subject has been judged, and when last.
    _tenure_s: float
    _subject_judged_at_s: float
    # When the subject was last in view, and its size in picture heights when last judged.
    _subject_seen_at_s: float
    _subject_size: float
    # Faces that were seen beside the subject, and so are other people.
    _bystanders: set[int]
    _seat: Smoother

    def __init__(self, choice: SubjectChoice | None = None) -> None:
        self._choice = choice
        self._judged_at_s: dict[int, float] = {}
        self._kept: set[int] = set()
        self._time_s = 0.0
        self._follow(None)

    def is_settled_on(self, numbers: Collection[int]) -> bool:
        """The subject is one of these faces, and none of the others could take over."""
        return self.subject in numbers and self._tenure_s >= _PASSING_S

    def update(
        self,
        gazes: Sequence[Gaze],
        time_s: float = 0.0,
        in_view: Collection[int] = (),
        is_tracked: Callable[[int], bool] = lambda number: True,
    ) -> None:
        """Take in the next frame.

        Args:
            in_view: The numbers of the faces in view, with or without a `Gaze`.
            is_tracked: Whether a number can still come back.
        """
        if self._subject_judged_at_s == self._time_s:
            self._tenure_s += abs(time_s - self._time_s)
        self._time_s = time_s
        judged_before = set(self._judged_at_s)
        self._judged_at_s = {n: at_s for n, at_s in self._judged_at_s.items() if is_tracked(n)}
        self._judged_at_s |= {gaze.face: time_s for gaze in gazes if gaze.can_be_judged}
        self._bystanders = {number for number in self._bystanders if is_tracked(number)}

        ranked = sorted(gazes, key=self._rank, reverse=True)
        if self.subject is not None and not is_tracked(self.subject):
            self.subject = next((g.face for g in ranked if self._is_in_seat(g)), self.subject)
        if self.subject is None and self._choice is not None:
            named = (gaze.face for gaze in ranked if is_named(gaze, self._choice))
            self._follow(next(named, None))
        elif ranked and self._yields_to(ranked[0], judged_before, in_view):
            self._follow(ranked[0].face)

        if own := next((gaze for gaze in gazes if gaze.face == self.subject), None):
            self._seat(relative_box(own.box_px, own.view.size_px), time_s)
            self._bystanders |= set(in_view) - {own.face}
            if own.can_be_judged:
                self._subject_judged_at_s, self._subject_size = time_s, _relative_size(own)
        if own or self.subject in in_view:
            self._subject_seen_at_s = time_s

    def keep(self, gazes: Sequence[Gaze], max_faces: int | None) -> list[Gaze]:
        """The subject and the best of the rest, by number.

        An absent subject's place stays empty for a while, unless a face in view could be the same
        person. Whoever then fills it does not become the subject, and so gets no profile.
        """
        if max_faces is None:
            return list(gazes)
        ranked = sorted(gazes, key=self._rank, reverse=True)
        first = [gaze for gaze in ranked if gaze.face == self.subject]
        if not first and self._choice is None:
            first = [gaze for gaze in ranked if gaze.face not in self._bystanders][:1]
            if abs(self._time_s - self._subject_seen_at_s) > _AWAITED_S:
                first = ranked[:1]
        kept = first + [gaze for gaze in ranked if gaze not in first][: max_faces - 1]
        self._kept = {gaze.face for gaze in kept if gaze.face != self.subject}
        return sorted(kept, key=lambda gaze: gaze.face)

    def _follow(self, number: int | None) -> None:
        self.subject = number
        self._tenure_s = 0.0 if self._choice is None else math.inf
        self._subject_judged_at_s = self._subject_seen_at_s = -math.inf
        self._subject_size = math.inf
        self._bystanders = set()
        self._seat = Smoother(math.inf, _SEAT_TIME_CONSTANT_S)

    def _rank(self, gaze: Gaze) -> tuple[bool, float]:
        since_s = abs(self._time_s - self._judged_at_s.get(gaze.face, math.inf))
        advantage = _KEPT_ADVANTAGE if gaze.face in self._kept else 1
        return since_s <= _BLINK_S, advantage * _size_in_view_px(gaze)

    def _yields_to(self, best: Gaze, judged_before: set[int], in_view: Collection[int]) -> bool:
        if self.subject in (None, best.face):
            return self.subject is None
        is_much_larger = _relative_size(best) >= _MUCH_LARGER * self._subject_size
        if self._tenure_s < _PASSING_S and is_much_larger and best.can_be_judged:
            return True
        unjudged_s = abs(self._time_s - self._subject_judged_at_s)
        if self._tenure_s < _SETTLING_S:
            if self.subject in in_view:
                is_new = best.face not in judged_before
                return best.can_be_judged and (is_new or unjudged_s > _BLINK_S)
            return unjudged_s > _SETTLING_S
        return self._tenure_s < _PASSING_S and unjudged_s > _PASSED_S and best.can_be_judged

    def _is_in_seat(self, gaze: Gaze) -> bool:
        if gaze.face in self._bystanders or self._seat.value is None:
            return False
        box = relative_box(gaze.box_px, gaze.view.size_px)
        return bool(np.abs(box - self._seat.value).max() < (box[2:] - box[:2]).max())
