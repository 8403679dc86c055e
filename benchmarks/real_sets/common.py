"""What the measures share."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import pandas as pd

from keras_gaze import GazeEstimator
from keras_gaze.tracking import Gaze

Figures = dict[str, Any]
EYE_DISTANCES_PX = (35, 50, 70)


def largest_face(estimator: GazeEstimator, picture: np.ndarray) -> Gaze | None:
    """None if no face is found, or if it is too small or too near the edge to judge."""
    gazes = estimator(picture)
    return gazes[0] if gazes and not (gazes[0].too_small or gazes[0].cut_off) else None


def flagged_share(gazes: Sequence[Gaze]) -> float:
    return float(np.mean([bool(gaze.eyes_closed or gaze.eyes_hidden) for gaze in gazes]))


def cheek_lightness(picture: np.ndarray, gaze: Gaze) -> float:
    """CIE L*, from 0 to 100, of the skin 2 cm below the eyes."""
    below_mm = [(x_mm, y_mm, 0) for x_mm in (-40, -32, -24, 24, 32, 40) for y_mm in (18, 21, 24)]
    points_px = gaze.view.camera.project(gaze.head_pose.place(np.array(below_mm, float)))
    columns, rows = np.clip(points_px, 0, np.subtract(gaze.view.size_px, 1)).astype(int).T
    lab = cv2.cvtColor(picture[None, rows, columns], cv2.COLOR_RGB2LAB)
    return float(np.median(lab[..., 0])) / 2.55


def by_skin_tone(table: pd.DataFrame) -> Figures:
    """The mean error of people in each band of `lightness`. It needs one light for all of them."""
    people = table.groupby("subject")[["lightness", "error_deg"]].mean()
    names = ["darkest_tenth", "rest_of_darker_half", "lighter_half"]
    bands = pd.qcut(people["lightness"], [0, 0.1, 0.5, 1], labels=names)
    return {str(band): errors.mean() for band, errors in people.groupby(bands)["error_deg"]}
