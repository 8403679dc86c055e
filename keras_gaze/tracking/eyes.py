"""How wide a face's eyes are open, whether they can be seen, and whether they agree."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from keras_gaze.geometry import to_angles_deg
from keras_gaze.geometry.eyes import LID_NAMES, SIDES

Answer = Mapping[str, np.ndarray]
# The disagreement, in units of what the eyes' own errors explain, from which one eye may be
# wandering, and from which it surely is.
_WANDERING_ERRORS = (1.2, 2.4)
# Sound eyes turn inward by up to this much more than on the camera, to look at something nearer.
_CONVERGENCE_DEG = 6.0


@dataclass(frozen=True, eq=False)
class EyeState:
    """What the default preset reads from the eyes, whichever network gives the gaze.

    Attributes:
        lids_mm: The heights in `LID_NAMES`, of the chosen eye or else of the pair.
        closed, hidden, opening_mm: Likewise.
        openings_mm: The gap between the lids, by side, of the eyes that can be seen.
        sides: The eyes that the gaze is read from.
        pitch_in_head_deg: How far up the eyes look in their sockets.
        disagreement_deg: Between the two eyes' gazes, if both are visible and open.
        wandering_deg: The error to expect of the two eyes' mean, for not knowing which one looks.
    """

    lids_mm: np.ndarray
    closed: bool = False
    hidden: bool = False
    opening_mm: float | None = None
    openings_mm: dict[str, float] = field(default_factory=dict)
    sides: tuple[str, ...] = SIDES
    pitch_in_head_deg: float = 0.0
    disagreement_deg: float | None = None
    wandering_deg: float = 0.0

    @classmethod
    def read(cls, answer: Answer, eye: str | None) -> "EyeState":
        whose = f"{eye}_eye" if eye else "eyes"
        lids_mm = np.array(answer[f"{eye}_lids_mm"] if eye else [answer[n] for n in LID_NAMES])
        openings_mm = {
            side: float(answer[f"{side}_opening_mm"])
            for side in SIDES
            if answer[f"{side}_eye_hidden"] < 0.5
        }
        if answer[f"{whose}_hidden"] > 0.5:
            return cls(lids_mm, hidden=True, openings_mm=openings_mm if eye else {})
        chosen_mm = [mm for side, mm in openings_mm.items() if eye in (None, side)]
        _, gaze_y, _ = answer[f"{eye}_sight" if eye else "gaze"]
        pitch_rad = math.asin(answer["head"][1]) - math.asin(gaze_y)
        open_sides = [side for side in openings_mm if answer[f"{side}_eye_closed"] < 0.5]
        both_open = len(open_sides) == 2
        disagreement_deg, wandering_deg = _disagreement_deg(answer) if both_open else (None, 0.0)
        return cls(
            lids_mm,
            closed=bool(answer[f"{whose}_closed"] > 0.5),
            opening_mm=fmean(chosen_mm) if chosen_mm else None,
            openings_mm=openings_mm,
            sides=(eye,) if eye else tuple(open_sides) or SIDES,
            pitch_in_head_deg=math.degrees(pitch_rad),
            disagreement_deg=disagreement_deg,
            wandering_deg=wandering_deg,
        )


def _disagreement_deg(answer: Answer) -> tuple[float, float]:
    """All of it, and half of it as far as a wandering eye is the likely cause."""
    left_deg, right_deg = to_angles_deg([answer["left_sight"], answer["right_sight"]])
    pitch_deg, inward_deg = (left_deg - right_deg).tolist()
    disagreement_deg = math.hypot(pitch_deg, inward_deg)
    odd_deg = math.hypot(pitch_deg, inward_deg - min(max(inward_deg, 0), _CONVERGENCE_DEG))
    explained_deg = math.hypot(answer["left_uncertainty_deg"], answer["right_uncertainty_deg"])
    chance = np.interp(odd_deg / explained_deg, _WANDERING_ERRORS, (0, 1))
    return disagreement_deg, float(chance) * disagreement_deg / 2
