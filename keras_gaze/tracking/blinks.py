"""Finds the blinks of a video that never quite shut the eyes, by the person's own usual lids."""

from collections import deque
from statistics import median
from typing import NamedTuple

from keras_gaze.tracking.eyes import EyeState

_MEMORY_S = 3.0
# As shares of the usual opening: what is left of it in a blink, and how far the upper lid drops.
_BLINK_OPENING, _BLINK_DROP = 0.66, 0.25
# A blink itself reads as a look down by this much. Each degree beyond it narrows open eyes.
_BLINK_PITCH_DEG, _NARROWING_PER_DEG = 12.0, 0.02


class _Lids(NamedTuple):
    time_s: float
    opening_mm: float
    upper_lid_mm: float
    pitch_deg: float


class BlinkDetector:
    """Call it with each state of one face's eyes and its time, for whether they are closed.

    A smile narrows the eyes from below, and a look down shows the iris, so neither is a blink.
    Lids that stay low for half of the memory are usual from then on, unless they are shut.
    """

    def __init__(self) -> None:
        self._recent: deque[_Lids] = deque()

    def __call__(self, eyes: EyeState, time_s: float) -> bool:
        if eyes.closed or eyes.opening_mm is None:
            return eyes.closed
        while self._recent and abs(time_s - self._recent[0].time_s) > _MEMORY_S:
            self._recent.popleft()
        now = _Lids(time_s, eyes.opening_mm, float(eyes.lids_mm[0]), eyes.pitch_in_head_deg)
        self._recent.append(now)
        usual = _Lids(*map(median, zip(*self._recent, strict=True)))
        down_deg = max(usual.pitch_deg - now.pitch_deg - _BLINK_PITCH_DEG, 0)
        expected_mm = usual.opening_mm * (1 - _NARROWING_PER_DEG * down_deg)
        has_dropped = usual.upper_lid_mm - now.upper_lid_mm > _BLINK_DROP * usual.opening_mm
        return has_dropped and now.opening_mm < _BLINK_OPENING * expected_mm
