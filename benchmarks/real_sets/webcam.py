"""Laptop sittings: calibrate on nine random targets of each, and test on the rest.

The miss is a share of the screen's width. It is averaged over targets, then draws, then sittings.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from keras_gaze import GazeError, GazeEstimator, calibrate, read_picture
from keras_gaze.tracking import Gaze
from real_sets.common import Figures, flagged_share, largest_face

_TARGETS, _DRAWS = 9, 4


def _draws(targets_px: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Which frames calibrate. Repeats of a target stay together."""
    distinct, groups = np.unique(targets_px, axis=0, return_inverse=True)
    for _ in range(_DRAWS if len(distinct) > _TARGETS else 0):
        yield (random.permutation(len(distinct)) < _TARGETS)[groups]


def _affine_points_px(
    gazes: list[Gaze], directions: np.ndarray, targets_px: np.ndarray, fits: np.ndarray
) -> np.ndarray:
    """From where each ray meets the camera's plane."""
    origins_mm = np.array([gaze.origin_mm for gaze in gazes])
    hits_mm = origins_mm - directions * origins_mm[:, 2:] / directions[:, 2:]
    hits_mm[:, 2] = 1
    return hits_mm @ np.linalg.lstsq(hits_mm[fits], targets_px[fits])[0]


def _summary(misses: pd.DataFrame) -> Figures:
    by_draw = misses.groupby(["sitting", "draw"])[["miss", "horizontal", "vertical"]].mean()
    return {f"{k}_percent": 100 * v for k, v in by_draw.groupby("sitting").mean().mean().items()}


def measure(estimator: GazeEstimator, folder: Path) -> Figures:
    table = pd.read_csv(folder / "labels.csv")
    found = [largest_face(estimator, read_picture(folder / name)) for name in table["image"]]
    table["gaze"] = pd.Series(found)
    table = table[table["gaze"].notna()]
    random, misses, refusals = np.random.default_rng(0), [], []
    for sitting, rows in table.groupby("sitting"):
        gazes, targets_px = list(rows["gaze"]), rows[["target_x_px", "target_y_px"]].to_numpy()
        size_px = tuple(rows[["screen_width_px", "screen_height_px"]].iloc[0])
        intel = rows[["intel_x", "intel_y", "intel_z"]].to_numpy()
        for draw, fits in enumerate(_draws(targets_px, random)):
            points_px = {"intel": _affine_points_px(gazes, intel, targets_px, fits)}
            try:
                looks = [(targets_px[index], [gazes[index]]) for index in np.flatnonzero(fits)]
                profile = calibrate(estimator, looks, size_px)
            except GazeError:
                refusals.append(True)
            else:
                refusals.append(False)
                seen_px = (profile.apply(gaze).screen_px for gaze in gazes)
                points_px["ours"] = np.array([[np.nan] * 2 if px is None else px for px in seen_px])
            for who, px in points_px.items():
                for x, y in np.abs(px - targets_px)[~fits] / size_px[0]:
                    misses.append((who, sitting, draw, np.hypot(x, y), x, y))
    columns = ["who", "sitting", "draw", "miss", "horizontal", "vertical"]
    by_whom = dict(list(pd.DataFrame(misses, columns=columns).groupby("who")))
    return {
        "samples": len(table),
        "flagged_share": flagged_share(list(table["gaze"])),
        "calibrations_refused": f"{sum(refusals)} of {len(refusals)}",
        **_summary(by_whom["ours"]),
        "intel": _summary(by_whom["intel"]),
    }
