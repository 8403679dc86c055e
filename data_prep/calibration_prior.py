"""Measure on rendered sittings how one person's lids tell their pitch, for calibration."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from keras_gaze import GazeEstimator
from keras_gaze.geometry import pose_from_eye_corners, to_angles_deg, to_vector
from keras_gaze.geometry.eyes import LID_NAMES
from keras_gaze.tracking.gaze import Gaze, View
from renderer.portraits import Settings, portraits

_SITTING = Settings(12, 11, "eyes", (0.6, 1.5), blinks=0, poor_cameras=0.7, poses="sitting")


def _looks(facekit: Path, people: int, estimator: GazeEstimator) -> pd.DataFrame:
    rows = []
    for person in range(people):
        for portrait in portraits(facekit, _SITTING, person):
            photo, size_px = portrait.photo, portrait.photo.picture.shape[1::-1]
            camera = photo.camera
            pose = pose_from_eye_corners(photo.eye_corners_px, portrait.shot.head_deg, camera)
            posed = Gaze(0, np.zeros(4), pose, View(camera, size_px), pose.translation_mm)
            gaze = estimator.read_eyes(posed, photo.picture)
            if gaze.direction is not None and gaze.lids_mm is not None:
                directions = [to_vector(portrait.shot.gaze_deg), gaze.direction, pose.facing]
                truth, read, head = to_angles_deg(gaze.normalisation.apply(directions))[:, 0]
                rows.append((person, truth - read, read, head, *gaze.lids_mm))
    return pd.DataFrame(rows, columns=["person", "miss", "pitch", "head_pitch", *LID_NAMES])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("facekit", type=Path)
    parser.add_argument("--people", type=int, default=150)
    parser.add_argument("--model")
    options = parser.parse_args()
    looks = _looks(options.facekit, options.people, GazeEstimator(options.model))
    terms = looks.drop(columns="person") - looks.groupby("person").transform("mean")
    misses_deg = terms.pop("miss")
    weights = np.linalg.lstsq(terms, misses_deg)[0]
    print(pd.Series(weights, terms.columns).round(2).to_string())
    before_deg, after_deg = misses_deg.abs().mean(), (misses_deg - terms @ weights).abs().mean()
    print(f"The pitch error within a person falls from {before_deg:.2f}° to {after_deg:.2f}°.")


if __name__ == "__main__":
    main()
