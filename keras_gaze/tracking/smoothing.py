"""Steadies a vector between jumps, and follows each jump at once."""

import math

import numpy as np


class Smoother:
    """An exponential average. It gives way as a change nears `jump`, and wholly from there."""

    def __init__(self, jump: float, time_constant_s: float = 0.15) -> None:
        self._jump, self._time_constant_s = jump, time_constant_s
        self.value: np.ndarray | None = None
        self._time_s = -math.inf

    def __call__(self, value: np.ndarray, time_s: float) -> np.ndarray:
        if self.value is not None:
            change = value - self.value
            by_time = -math.expm1(-abs(time_s - self._time_s) / self._time_constant_s)
            by_change = min(1.0, math.hypot(*change.tolist()) / self._jump) ** 3
            value = self.value + max(by_time, by_change) * change
        self.value, self._time_s = value, time_s
        return value
