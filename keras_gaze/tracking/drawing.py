"""Gazes, drawn on their picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from keras_gaze.tracking.gaze import Gaze

_ARROW_RGB, _BOX_RGB, _FLAGGED_RGB = (60, 255, 90), (255, 255, 255), (255, 170, 40)


def draw(picture: np.ndarray, gazes: Iterable[Gaze]) -> np.ndarray:
    """A copy, with each face's box and number, and an arrow from each open eye."""
    canvas = picture.copy()
    for gaze in gazes:
        left, top, right, bottom = np.rint(gaze.box_px).astype(int).tolist()
        line_px = max(1, round((right - left) / 120))
        rgb = _FLAGGED_RGB if gaze.flag else _BOX_RGB
        cv2.rectangle(canvas, (left, top), (right, bottom), rgb, line_px)
        place, font = (left, top - 4 * line_px), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(
            canvas,
            f"{gaze.face} {gaze.flag}",
            place,
            font,
            0.45 * line_px,
            rgb,
            line_px,
            cv2.LINE_AA,
        )
        for start, tip in np.rint(gaze.arrows_px()).astype(int).tolist():
            cv2.arrowedLine(canvas, start, tip, _ARROW_RGB, line_px + 1, cv2.LINE_AA, tipLength=0.2)
    return canvas
