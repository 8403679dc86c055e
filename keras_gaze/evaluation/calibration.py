"""The errors that would remain after each person's own calibration."""

import zlib

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from keras_gaze.errors import GazeError
from keras_gaze.geometry import Normalisation, angle_between_deg, to_angles_deg, to_vector
from keras_gaze.geometry.correction import Correction
from keras_gaze.geometry.eyes import LID_NAMES


def calibrated(predictions: pd.DataFrame, count: int, seed: int = 0) -> pd.DataFrame:
    """`count` samples of each person fit their correction, and are left out.

    The correction is of the single gaze, so the columns of each eye and channel go.
    """
    sizes = predictions.groupby("subject").size()
    if not 1 <= count < sizes.min():
        raise GazeError(
            f"Cannot calibrate on {count} samples. It takes at least 1, and must leave some to "
            f"score, but subject {sizes.idxmin()} has {sizes.min()}."
        )
    parts = []
    for subject, rows in predictions.groupby("subject", sort=False):
        random = np.random.default_rng([seed % 2**32, zlib.crc32(str(subject).encode())])
        fits = random.permutation(len(rows)) < count
        turns = Rotation.from_rotvec(
            np.radians(rows.filter(like="camera_turn_").to_numpy(copy=True))
        )
        virtual = Normalisation(turns.as_matrix())
        gaze, truth, head = (
            to_vector(rows[[f"{prefix}pitch_deg", f"{prefix}yaw_deg"]])
            for prefix in ("", "true_", "head_")
        )
        gaze, truth = virtual.apply(gaze), virtual.apply(truth)
        lids_mm = rows[list(LID_NAMES)].to_numpy() if LID_NAMES[0] in rows else None
        known_mm = None if lids_mm is None else lids_mm[fits]
        gaze = Correction.fit(gaze[fits], head[fits], truth[fits], known_mm)(gaze, head, lids_mm)
        pitch_deg, yaw_deg = to_angles_deg(virtual.undo(gaze)).T
        error_deg = angle_between_deg(gaze, truth)
        parts.append(rows.assign(pitch_deg=pitch_deg, yaw_deg=yaw_deg, error_deg=error_deg)[~fits])
    table = pd.concat(parts, ignore_index=True)
    return table.drop(columns=table.filter(regex="^(left|right|face)_").columns)
