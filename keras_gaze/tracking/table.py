"""Gazes as CSV: a row a face, or one empty row for a frame without any."""

import csv
from collections.abc import Sequence
from typing import Any, TextIO

from keras_gaze.tracking.gaze import FLAGS, Gaze

_GAZE_COLUMNS = ("pitch_deg", "yaw_deg", "eye_contact_deg", "uncertainty_deg")
_EYE_COLUMNS = ("left_opening_mm", "right_opening_mm", "eye_disagreement_deg")
_VECTOR_COLUMNS = {
    "head_angles_deg": ("head_pitch_deg", "head_yaw_deg", "head_roll_deg"),
    "origin_mm": ("origin_x_mm", "origin_y_mm", "origin_z_mm"),
    "box_px": ("left_px", "top_px", "right_px", "bottom_px"),
    "screen_px": ("screen_x_px", "screen_y_px"),
}


class GazeTable:
    def __init__(self, file: TextIO, with_screen: bool) -> None:
        self._vectors = {
            k: v for k, v in _VECTOR_COLUMNS.items() if with_screen or k != "screen_px"
        }
        columns = ["source", "frame", "time_s", "face", *_GAZE_COLUMNS]
        columns += ["eyes_closed", "too_small", "cut_off"]
        columns += [name for names in self._vectors.values() for name in names]
        columns += ["eyes_hidden", *_EYE_COLUMNS]
        self._writer = csv.DictWriter(file, columns, lineterminator="\n")
        self._writer.writeheader()

    def add(self, source: str, frame: int, time_s: float, gazes: Sequence[Gaze]) -> None:
        if source.startswith(("=", "+", "-", "@")):  # A spreadsheet would run it as a formula.
            source = f"./{source}"
        start = {"source": source, "frame": frame, "time_s": f"{time_s:.4f}"}
        self._writer.writerows([start | self._cells(gaze) for gaze in gazes] or [start])

    def _cells(self, gaze: Gaze) -> dict[str, Any]:
        numbers = {name: getattr(gaze, name) for name in (*_GAZE_COLUMNS, *_EYE_COLUMNS)}
        for attribute, names in self._vectors.items():
            if (values := getattr(gaze, attribute)) is not None:
                numbers.update(zip(names, values, strict=True))
        flags = {name: getattr(gaze, name) for name in FLAGS}
        return {
            "face": gaze.face,
            **{name: f"{value:.2f}" for name, value in numbers.items() if value is not None},
            **{name: int(flag) for name, flag in flags.items() if flag is not None},
        }
