"""A person's own correction to estimated gaze, fitted to a few looks at known targets."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from keras_gaze.geometry.angles import to_angles_deg, to_vector

# How far people differ, in what each term adds to pitch and to yaw. With these, a few looks can
# settle all these numbers.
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
        (0.8, 0.05),  # the upper lid's height, in millimetres
        (0.8, 0.05),  # the lower lid's
        (0.8, 0.05),  # the iris's
    ]
)
# What the same terms add to the pitch on average, where the lids are known. These are the weights
# that data_prep/calibration_prior.py finds on renders, with a tenth more gain for real eyes.
MEANS = np.zeros(SPREADS.shape)
MEANS[:, 0] = 0, -0.52, 0, 0.26, 0, 0, 0, 0, 2.2, 0.3, 1.4
_LIDS = slice(-3, None)
_FAR_TURN_DEG = 30.0
_NOISE_DEG = 2.0
_OUTLIER_DEG = 10.0


def _terms(gaze: np.ndarray, head: np.ndarray, lids_mm: np.ndarray | None) -> np.ndarray:
    gaze_deg, head_deg = to_angles_deg(gaze), to_angles_deg(head)
    turn_deg = head_deg[..., 1:]
    terms = [np.ones_like(turn_deg), gaze_deg, head_deg]
    terms += [np.abs(turn_deg) - _FAR_TURN_DEG / 2, gaze_deg * turn_deg / _FAR_TURN_DEG]
    lids_mm = np.zeros(gaze.shape) if lids_mm is None else np.nan_to_num(lids_mm)
    return np.concatenate([*terms, lids_mm], axis=-1)


@dataclass(frozen=True, eq=False)
class Correction:
    """It works in the virtual camera's frame, where it does not depend on the head's place."""

    weights: np.ndarray = field(default_factory=lambda: np.zeros(SPREADS.shape))

    def __call__(
        self, gaze: np.ndarray, head: np.ndarray, lids_mm: np.ndarray | None = None
    ) -> np.ndarray:
        terms = _terms(gaze, head, lids_mm)
        return to_vector(terms[..., 1:3] + terms @ self.weights)

    @classmethod
    def fit(
        cls,
        gaze: np.ndarray,
        head: np.ndarray,
        truth: np.ndarray,
        lids_mm: np.ndarray | None = None,
    ) -> "Correction":
        prior = Prior.around(gaze, head, lids_mm)

        def estimates(departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return prior.plus(departures)(gaze, head, lids_mm), truth

        return prior.plus(fit_robustly(estimates, SPREADS.ravel()))


@dataclass(frozen=True, eq=False)
class Prior:
    """The correction to expect of a person, once their own resting lids are known.

    Lids differ too much between people to tell a network the pitch. Within one person they do.
    """

    weights: np.ndarray
    usual_lids_mm: np.ndarray

    @classmethod
    def around(cls, gaze: np.ndarray, head: np.ndarray, lids_mm: np.ndarray | None) -> "Prior":
        """It leaves the mean of these looks where it is."""
        usual_terms = _terms(gaze, head, lids_mm).mean(axis=0)
        has_lids = lids_mm is not None and np.isfinite(lids_mm).all()
        weights = MEANS.copy() if has_lids else np.zeros(SPREADS.shape)
        weights[0] -= usual_terms @ weights
        return cls(weights, usual_terms[_LIDS])

    def plus(self, departures: np.ndarray) -> Correction:
        """`departures` are the person's own, one for each of `SPREADS`."""
        weights = departures.reshape(SPREADS.shape).copy()
        weights[0] -= self.usual_lids_mm @ weights[_LIDS]
        return Correction(self.weights + weights)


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
