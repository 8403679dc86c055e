"""A person's own correction to estimated gaze, fitted to a few looks at known targets."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from keras_gaze.geometry.angles import to_angles_deg, to_vector

# How far people differ, in what each term adds to pitch and to yaw. With these, a few looks can
# settle sixteen numbers.
SPREADS = np.array(
    [
        (5.0, 1.3),  # a constant
        (0.17, 0.04),  # the gaze's pitch
        (0.02, 0.09),  # the gaze's yaw
        (0.1, 0.05),  # the head's pitch
        (0.03, 0.13),  # the head's yaw
        (0.06, 0.04),  # how far the head is turned, either way
        (0.03, 0.06),  # the gaze's pitch, as the head turns
        (0.08, 0.03),  # the gaze's yaw, as the head turns
    ]
)
_FAR_TURN_DEG = 30.0
_NOISE_DEG = 2.0
_OUTLIER_DEG = 10.0


@dataclass(frozen=True, eq=False)
class Correction:
    """It works in the virtual camera's frame, where it does not depend on the head's place."""

    weights: np.ndarray = field(default_factory=lambda: np.zeros(SPREADS.shape))

    def __call__(self, gaze: np.ndarray, head: np.ndarray) -> np.ndarray:
        gaze_deg, head_deg = to_angles_deg(gaze), to_angles_deg(head)
        turn_deg = head_deg[..., 1:]
        terms = [np.ones_like(turn_deg), gaze_deg, head_deg]
        terms += [np.abs(turn_deg) - _FAR_TURN_DEG / 2, gaze_deg * turn_deg / _FAR_TURN_DEG]
        return to_vector(gaze_deg + np.concatenate(terms, axis=-1) @ self.weights)

    @classmethod
    def fit(cls, gaze: np.ndarray, head: np.ndarray, truth: np.ndarray) -> "Correction":
        def estimates(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return cls(weights.reshape(SPREADS.shape))(gaze, head), truth

        return cls(fit_robustly(estimates, SPREADS.ravel()).reshape(SPREADS.shape))


def fit_robustly(
    directions: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], spreads: np.ndarray
) -> np.ndarray:
    """The likeliest values, each about zero, under which two sets of directions agree."""
    from scipy.optimize import least_squares  # Slow to load, and only fitting needs it.

    def residuals(scaled: np.ndarray, power: float) -> np.ndarray:
        first_deg, second_deg = map(to_angles_deg, directions(scaled * spreads))
        misses_deg = (first_deg - second_deg + 180) % 360 - 180
        excess = 1 + np.square(misses_deg).sum(axis=1, keepdims=True) / _OUTLIER_DEG**2
        return np.concatenate([(misses_deg / excess**power).ravel() / _NOISE_DEG, scaled])

    scaled = np.zeros(len(spreads))
    # The first loss still pulls from far away. The second lets go of a missed target.
    for power in (0.25, 0.5):
        scaled = least_squares(residuals, scaled, method="lm", args=(power,)).x
    return scaled * spreads
