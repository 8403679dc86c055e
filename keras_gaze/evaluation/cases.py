"""Single samples as pictures: the eyes, with the true and the estimated gaze."""

import io

import numpy as np
import pandas as pd
from PIL import Image

from keras_gaze.geometry import Normalisation, to_vector
from keras_gaze.records import Records
from keras_gaze.records.contact_sheet import ESTIMATE_RGB, GAZE_RGB, with_arrows

_EYE_SIZE_PX = (192, 128)
_CAPTION_PARTS = {
    "left_error_deg": "left {:.1f}°",
    "right_error_deg": "right {:.1f}°",
    "left_channel_error_deg": "left alone {:.1f}°",
    "right_channel_error_deg": "right alone {:.1f}°",
    "left_reliability": "E-Net gives the left {:.0%}",
}


def draw_cases(cases: pd.DataFrame, records: Records) -> list[tuple[bytes, str]]:
    """(PNG, caption) for each row. Its `position` counts within its person."""
    eyes = [name for name in ("right_eye", "left_eye") if name in records.description.crops]
    pictures = []
    for case in cases.to_dict("records"):
        stored = records.stored(case["subject"], case["position"], [*eyes, "rotation"])
        turn = Normalisation(stored["rotation"]).apply
        arrows = {
            GAZE_RGB: turn(to_vector((case["true_pitch_deg"], case["true_yaw_deg"]))),
            ESTIMATE_RGB: turn(to_vector((case["pitch_deg"], case["yaw_deg"]))),
        }
        picture = np.hstack([with_arrows(stored[name], _EYE_SIZE_PX, arrows) for name in eyes])
        Image.fromarray(picture).save(png := io.BytesIO(), "png")
        parts = [text.format(case[name]) for name, text in _CAPTION_PARTS.items() if name in case]
        errors = ", ".join([f"{case['error_deg']:.1f}°", *parts])
        pictures.append((png.getvalue(), f"{errors}\n{case['subject']}: {case['image']}"))
    return pictures
