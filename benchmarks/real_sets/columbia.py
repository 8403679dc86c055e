"""Columbia Gaze's eye regions. They show no whole face, so the manifest gives the pose."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from keras_gaze import GazeEstimator, read_manifest
from keras_gaze.datasets import Frame
from keras_gaze.geometry import angle_between_deg, to_angles_deg
from keras_gaze.geometry.correction import Correction
from keras_gaze.tracking.gaze import Gaze, View
from real_sets.common import (
    EYE_DISTANCES_PX,
    Figures,
    by_skin_tone,
    cheek_lightness,
    flagged_share,
)

# Model-labelled, from the photos.
WITH_GLASSES = (1, 10, 11, 17, 22, 23, 25, 26, 34, 37, 39, 41, 43, 46, 50, 55)
_CALIBRATION_SAMPLES, _DRAWS = 9, 10


def _gaze(estimator: GazeEstimator, frame: Frame) -> Gaze:
    view = View(frame.camera, frame.picture.shape[1::-1])
    posed = Gaze(0, np.zeros(4), frame.pose, view, frame.pose.translation_mm)
    return estimator.read_eyes(posed, frame.picture)


def _reduced(frame: Frame, eye_distance_px: float) -> Frame:
    """As coarse as a picture with the eyes so far apart, with noise of 3 levels."""
    apart_mm = math.dist(*frame.pose.eye_centres_mm)
    shrink = eye_distance_px * frame.pose.translation_mm[2] / frame.camera.matrix[0, 0] / apart_mm
    small = cv2.resize(frame.picture, None, None, shrink, shrink, cv2.INTER_AREA)
    noise = np.random.default_rng(0).normal(0, 3, (*small.shape[:2], 1))
    noisy = np.clip(small + noise, 0, 255).astype(np.uint8)
    return replace(frame, picture=cv2.resize(noisy, frame.picture.shape[1::-1]))


def _calibrated_errors_deg(rows: pd.DataFrame, random: np.random.Generator) -> list[float]:
    """One person's, on the photos that did not calibrate, over all draws."""
    gaze, head, truth = np.array(
        [
            each.normalisation.apply([each.direction, each.head_pose.facing, true])
            for each, true in zip(rows["gaze"], rows["truth"], strict=True)
        ]
    ).swapaxes(0, 1)
    lids_mm, errors_deg = np.array([each.lids_mm for each in rows["gaze"]]), []
    for _ in range(_DRAWS):
        fits = random.permutation(len(rows)) < _CALIBRATION_SAMPLES
        correction = Correction.fit(gaze[fits], head[fits], truth[fits], lids_mm[fits])
        errors_deg += list(angle_between_deg(correction(gaze, head, lids_mm), truth)[~fits])
    return errors_deg


def measure(estimator: GazeEstimator, manifest: Path) -> Figures:
    rows, small_errors_deg = [], []
    for index, entry in enumerate(read_manifest(manifest).entries()):
        frame = entry.load()
        gaze = _gaze(estimator, frame)
        lightness = cheek_lightness(frame.picture, gaze)
        rows.append(
            {"subject": entry.subject, "gaze": gaze, "truth": frame.gaze, "lightness": lightness}
        )
        for distance_px in EYE_DISTANCES_PX if index % 4 == 0 else ():
            if (direction := _gaze(estimator, _reduced(frame, distance_px)).direction) is not None:
                small_errors_deg.append((distance_px, angle_between_deg(direction, frame.gaze)))
    everything = pd.DataFrame(rows)
    table = everything[[gaze.direction is not None for gaze in everything["gaze"]]].copy()
    estimates, truth = (
        np.array([g.direction for g in table["gaze"]]),
        np.stack(list(table["truth"])),
    )
    errors_deg = table["error_deg"] = pd.Series(angle_between_deg(estimates, truth), table.index)
    glasses = table["subject"].astype(int).isin(WITH_GLASSES)
    reserved = table["subject"].isin(sorted(set(everything["subject"]))[2::3])
    random = np.random.default_rng(0)
    calibrated_deg = [_calibrated_errors_deg(own, random) for _, own in table.groupby("subject")]
    figures: Figures = {
        "samples": len(everything),
        "flagged_share": flagged_share(list(everything["gaze"])),
        "mean_error_deg": errors_deg.mean(),
        "after_nine_samples_deg": np.concatenate(calibrated_deg).mean(),
        "reserved_people_deg": errors_deg[reserved].mean(),
        "other_people_deg": errors_deg[~reserved].mean(),
        "with_glasses_deg": errors_deg[glasses].mean(),
        "without_glasses_deg": errors_deg[~glasses].mean(),
        "best_and_worst_person_deg": list(
            errors_deg.groupby(table["subject"]).mean().agg(["min", "max"])
        ),
        "by_skin_tone_deg": by_skin_tone(table),
        "by_eye_distance_px": pd.DataFrame(small_errors_deg).groupby(0)[1].mean().to_dict(),
    }
    for axis, true_deg, read_deg in zip(
        ("pitch", "yaw"), to_angles_deg(truth).T, to_angles_deg(estimates).T, strict=True
    ):
        slope = np.polyfit(true_deg, read_deg, 1)[0]
        figures[axis] = {"bias_deg": (read_deg - true_deg).mean(), "slope": slope}
    expected_deg = pd.Series([gaze.uncertainty_deg for gaze in table["gaze"]], table.index, float)
    if expected_deg.notna().all():
        by_fifth_deg = errors_deg.groupby(pd.qcut(expected_deg, 5, labels=False)).mean()
        figures["uncertainty"] = {
            "mean_deg": expected_deg.mean(),
            "surest_and_least_sure_fifth_deg": [by_fifth_deg[0], by_fifth_deg[4]],
            "errors_within_twice_it_share": (errors_deg < 2 * expected_deg).mean(),
        }
    return figures
