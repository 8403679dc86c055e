"""Photos without gaze labels: people who look into the camera, and people with shut eyes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from keras_gaze import GazeEstimator, read_picture
from keras_gaze.geometry import to_angles_deg
from real_sets.common import Figures, by_skin_tone, cheek_lightness, flagged_share, largest_face


def eye_contact(estimator: GazeEstimator, paths: Sequence[Path], one_light: bool) -> Figures:
    """A person's files share their name up to the first underscore."""
    gazes, rows = [], []
    for path in paths:
        picture = read_picture(path)
        if gaze := largest_face(estimator, picture):
            gazes.append(gaze)
            if gaze.direction is not None:
                pitch_deg, _ = to_angles_deg(gaze.normalisation.apply(gaze.direction))
                subject, lightness = path.stem.partition("_")[0], cheek_lightness(picture, gaze)
                rows.append((subject, lightness, gaze.eye_contact_deg, pitch_deg))
    table = pd.DataFrame(rows, columns=["subject", "lightness", "error_deg", "pitch_deg"])
    return {
        "samples": len(gazes),
        "flagged_share": flagged_share(gazes),
        "from_eye_contact_deg": table["error_deg"].mean(),
        "pitch_bias_deg": table["pitch_deg"].mean(),
        **({"by_skin_tone_deg": by_skin_tone(table)} if one_light else {}),
    }


def closed_eyes(estimator: GazeEstimator, paths: Sequence[Path]) -> Figures:
    found = [largest_face(estimator, read_picture(path)) for path in paths]
    gazes = [gaze for gaze in found if gaze]
    return {
        "samples": len(gazes),
        "closed_share": np.mean([bool(gaze.eyes_closed) for gaze in gazes]),
        "closed_or_hidden_share": flagged_share(gazes),
    }
