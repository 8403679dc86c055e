"""Finds the blinks of a video that never quite shut the eyes, by the person's own usual lids."""

from collections import deque
from statistics import median
from typing import NamedTuple

from keras_gaze.tracking.eyes import EyeState

_MEMORY_S, _MEMORY_FRAMES = 3.0, 720
# As shares of the usual opening: what a blink leaves of it, and how far the upper lid then sinks
# toward the iris's centre.
_BLINK_OPENING, _BLINK_COVER = 0.67, 0.2
# In a look down the iris sinks too, so the lid gains on it only by this share a degree.
_COVER_PER_DEG = 0.01


class _Lids(NamedTuple):
    time_s: float
    opening_mm: float
    above_iris_mm: float
    pitch_deg: float


class BlinkDetector:
    """Call it with each state of one face's eyes and its time, for whether they are closed.

    A smile or a look down narrows the eyes too, but only a blink brings the lid over the pupil.
    Lids that stay low for half of the memory are usual from then on, unless they are shut.
    """

    def __init__(self) -> None:
        self._recent: deque[_Lids] = deque(maxlen=_MEMORY_FRAMES)

    def __call__(self, eyes: EyeState, time_s: float) -> bool:
        if eyes.closed or eyes.opening_mm is None:
            return eyes.closed
        while self._recent and abs(time_s - self._recent[0].time_s) > _MEMORY_S:
            self._recent.popleft()
        upper_mm, _, iris_mm = eyes.lids_mm.tolist()
        now = _Lids(time_s, eyes.opening_mm, upper_mm - iris_mm, eyes.pitch_in_head_deg)
        self._recent.append(now)
        usual = _Lids(*map(median, zip(*self._recent, strict=True)))
        cover = _BLINK_COVER + _COVER_PER_DEG * max(usual.pitch_deg - now.pitch_deg, 0)
        is_covered = usual.above_iris_mm - now.above_iris_mm > cover * usual.opening_mm
        return is_covered and now.opening_mm < _BLINK_OPENING * usual.opening_mm
