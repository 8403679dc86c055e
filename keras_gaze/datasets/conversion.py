"""Labels in another frame, or from another origin, than a dataset's own."""

from dataclasses import replace

import numpy as np

from keras_gaze.datasets.source import Frame, Source
from keras_gaze.errors import GazeError
from keras_gaze.geometry import unit
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM


def converted(source: Source, gaze_frame: str | None, gaze_origin: str | None) -> Source:
    """None keeps the dataset's own."""
    frame_name, origin = gaze_frame or source.gaze_frame, gaze_origin or source.gaze_origin
    if frame_name not in ("camera", source.gaze_frame):
        raise GazeError(f"gaze_frame is {gaze_frame!r}. Labels convert only to 'camera'.")
    if origin not in REFERENCE_POINTS_MM:
        raise GazeError(f"gaze_origin is {origin!r}. Choose from {tuple(REFERENCE_POINTS_MM)}.")
    if frame_name == "head" and origin != source.gaze_origin:
        raise GazeError("Head-relative gaze has no other origin. Add --gaze-frame camera.")

    def convert(frame: Frame) -> Frame:
        if (gaze := frame.gaze) is None:  # A target needs no conversion.
            return frame
        if frame_name != source.gaze_frame:
            gaze = frame.pose.rotation @ gaze
        if origin != source.gaze_origin:
            # The target is unknown. On a screen, it is about as far away as the camera is.
            old_mm, new_mm = (
                frame.pose.place(REFERENCE_POINTS_MM[name]) for name in (source.gaze_origin, origin)
            )
            gaze = unit(old_mm + np.linalg.norm(old_mm) * unit(gaze) - new_mm)
        return replace(frame, gaze=gaze)

    return replace(source.with_frames(convert), gaze_frame=frame_name, gaze_origin=origin)
