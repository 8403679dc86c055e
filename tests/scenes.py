"""Pictures, videos and stand-in networks for the tests of prediction."""

from fractions import Fraction

import av
import cv2
import numpy as np

from helpers import PORTRAIT
from keras_gaze import GazeEstimator, read_picture
from keras_gaze.geometry import to_vector
from keras_gaze.presets import preset_folder
from keras_gaze.tracking import Network

FACE = read_picture(PORTRAIT)


def scene(*faces, size_px=(640, 360), face=FACE):
    """Each of `faces` is (x, y, zoom), for the middle of the rendered portrait."""
    canvas = np.full((*size_px[::-1], 3), 90, np.uint8)
    for x, y, zoom in faces:
        small = cv2.resize(face, None, None, zoom, zoom, cv2.INTER_AREA)
        shift = np.column_stack([np.eye(2), (x, y) - np.array(small.shape[1::-1]) // 2])
        cv2.warpAffine(small, shift, size_px, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return canvas


def answering(answer, **options):
    """An estimator whose network gives `answer(inputs)`: (pitch, yaw), and any other outputs."""

    def run(inputs):
        angles_deg, others = answer(inputs)
        return {"gaze": to_vector([angles_deg])} | {k: np.array([v]) for k, v in others.items()}

    folder = preset_folder("rendered-eyes")
    return GazeEstimator(
        Network(run, folder / "keras_gaze.json", folder / "model.tflite"), **options
    )


def write_video(path, pictures, times_ms=None, turn_deg=0, hflip=False, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("h264", 25, options={"crf": "5", "preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.time_base = Fraction(1, 1000)
        if turn_deg or hflip:
            stream.set_display_rotation(turn_deg, hflip=hflip)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = (
                times_ms[index] if times_ms else 40 * index,
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
