"""From looks at a few points on a screen to a profile."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keras_gaze.errors import GazeError
from keras_gaze.geometry import Normalisation, angle_between_deg, unit
from keras_gaze.geometry.correction import SPREADS, Correction, Prior, fit_robustly
from keras_gaze.geometry.eyes import LID_NAMES
from keras_gaze.geometry.screen import Screen
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.profile import Profile

MIN_TARGETS, MAX_TARGETS = 5, 200
_MAX_ERROR_DEG = 8.0
_MISSED_DEG, _MISSED_MEDIANS = 5.0, 3.0
_USUAL_WIDTH_MM, _WIDTHS_MM = 400.0, (40, 4000)
# A webcam is about in the screen's plane and faces as it does, but may sit anywhere around it.
_PLACE_SPREADS_MM, _TURN_SPREADS_DEG = (100, 120, 15), (6, 4, 2)
_KNOWN_WIDTH_SPREAD, _UNKNOWN_WIDTH_SPREAD = 0.01, 0.4


class _Looks(NamedTuple):
    """One row a target. `gaze` and `head` are in the virtual camera's frame."""

    target_px: np.ndarray
    origin_mm: np.ndarray
    rotation: np.ndarray
    gaze: np.ndarray
    head: np.ndarray
    lids_mm: np.ndarray

    def only(self, chosen: np.ndarray) -> "_Looks":
        return _Looks(*(column[chosen] for column in self))

    def directions(self, correction: Correction, screen: Screen) -> tuple[np.ndarray, np.ndarray]:
        truth = Normalisation(self.rotation).apply(screen.place(self.target_px) - self.origin_mm)
        return correction(self.gaze, self.head, self.lids_mm), truth


def calibrate(
    estimator: GazeEstimator,
    looks: Sequence[tuple[ArrayLike, Sequence[Gaze]]],
    screen_size_px: tuple[float, float],
    *,
    screen_origin_px: tuple[float, float] = (0, 0),
    screen_width_mm: float | None = None,
) -> Profile:
    """Fit a person's correction together with the screen's place.

    Args:
        looks: For each target, its desktop pixel and the gazes that the estimator gave meanwhile,
            without a profile. Blinks are passed over, and so is a target that was missed.
        screen_origin_px: The screen's top left corner, on a desktop of several.
        screen_width_mm: Estimated if it is left out.
    """
    if screen_width_mm is not None and not _WIDTHS_MM[0] <= screen_width_mm <= _WIDTHS_MM[1]:
        raise GazeError(f"The screen is {screen_width_mm} mm wide, not within {_WIDTHS_MM}.")
    if len(looks) > MAX_TARGETS:
        raise GazeError(f"There are {len(looks)} targets. The most is {MAX_TARGETS}.")
    if any(gaze.screen_px is not None for _, gazes in looks for gaze in gazes):
        raise GazeError("These gazes are already corrected. Gather them without a profile.")
    rows = [row for target_px, gazes in looks if (row := _typical(target_px, gazes))]
    _require_enough([row[0] for row in rows])
    usable = _Looks(*map(np.array, zip(*rows, strict=True)))
    shares = (usable.target_px - screen_origin_px) / np.maximum(screen_size_px, 1e-9)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise GazeError("A target lies off the screen. Targets are in the desktop's pixels.")

    guess = Screen(screen_size_px, screen_origin_px, screen_width_mm or _USUAL_WIDTH_MM)
    width_spread = _KNOWN_WIDTH_SPREAD if screen_width_mm else _UNKNOWN_WIDTH_SPREAD
    misses_deg = _held_out_misses_deg(usable, guess, width_spread)
    kept = misses_deg <= max(_MISSED_DEG, _MISSED_MEDIANS * float(np.median(misses_deg)))
    if not kept.all():
        usable = usable.only(kept)
        _require_enough(usable.target_px)
        misses_deg = _held_out_misses_deg(usable, guess, width_spread)
    correction, screen = _fit(usable, guess, width_spread)
    error_deg = float(misses_deg.mean())
    # A gaze that ignored the targets can still be fitted, by shrinking the screen to a point.
    toward = usable.directions(correction, screen)[1]
    spread_deg = angle_between_deg(toward, toward.mean(axis=0)).mean()
    if error_deg > min(_MAX_ERROR_DEG, 0.75 * spread_deg) or screen.width_mm < _WIDTHS_MM[0]:
        raise GazeError(
            "The gaze did not follow the targets. Light the face from the front, come nearer, "
            "and look at each target until it moves."
        )
    view = next(gaze.view for _, gazes in looks for gaze in gazes)
    return Profile(
        correction,
        screen,
        model=estimator.network.name,
        model_fingerprint=estimator.network.fingerprint,
        field_of_view_deg=view.field_of_view_deg,
        aspect_ratio=view.size_px[0] / view.size_px[1],
        mirrored=view.mirrored,
        error_deg=error_deg,
        targets_used=len(misses_deg),
        targets_missed=len(looks) - len(misses_deg),
        eye=estimator.eye,
    )


def _typical(target_px: ArrayLike, gazes: Sequence[Gaze]) -> tuple[np.ndarray, ...] | None:
    seen = [gaze for gaze in gazes if gaze.direction is not None and not gaze.eyes_closed]
    if not seen:
        return None
    turn = seen[len(seen) // 2].normalisation
    origin_mm = np.median([gaze.origin_mm for gaze in seen], axis=0)
    direction = np.median(np.array([gaze.direction for gaze in seen]), axis=0)
    head = np.median([gaze.head_pose.facing for gaze in seen], axis=0)
    lids_mm = [gaze.eyes.lids_mm for gaze in seen if gaze.eyes]
    return (
        np.asarray(target_px, float),
        origin_mm,
        turn.rotation,
        *turn.apply(unit([direction, head])),
        np.median(lids_mm, axis=0) if lids_mm else np.full(len(LID_NAMES), np.nan),
    )


def _require_enough(targets_px: Sequence[np.ndarray] | np.ndarray) -> None:
    distinct = np.unique(np.reshape(targets_px, (-1, 2)), axis=0)
    if len(distinct) < MIN_TARGETS:
        raise GazeError(
            f"Open eyes were seen on {len(distinct)} targets, and calibration needs {MIN_TARGETS}."
        )
    if np.linalg.matrix_rank(distinct - distinct[0]) < 2:
        raise GazeError("The targets lie on one line. Spread them over the screen.")


def _fit(looks: _Looks, guess: Screen, width_spread: float) -> tuple[Correction, Screen]:
    prior = Prior.around(looks.gaze, looks.head, looks.lids_mm)

    def unpacked(values: np.ndarray) -> tuple[Correction, Screen]:
        weights, place_mm, turn_deg, growth = np.split(values, SPREADS.size + np.array([0, 3, 6]))
        return prior.plus(weights), replace(
            guess,
            width_mm=guess.width_mm * float(np.exp(growth[0])),
            top_centre_mm=tuple(place_mm.tolist()),
            turn_deg=tuple(turn_deg.tolist()),
        )

    spreads = np.array([*SPREADS.flat, *_PLACE_SPREADS_MM, *_TURN_SPREADS_DEG, width_spread])
    return unpacked(fit_robustly(lambda values: looks.directions(*unpacked(values)), spreads))


def _held_out_misses_deg(looks: _Looks, guess: Screen, width_spread: float) -> np.ndarray:
    """Repeats of one target are held out together."""
    _, groups = np.unique(looks.target_px, axis=0, return_inverse=True)
    misses_deg = np.zeros(len(groups))
    for held in (groups == group for group in np.unique(groups)):
        fitted = _fit(looks.only(~held), guess, width_spread)
        misses_deg[held] = angle_between_deg(*looks.only(held).directions(*fitted))
    return misses_deg
