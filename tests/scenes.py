"""Pictures, videos and stand-in networks for the tests of prediction."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from helpers import PORTRAIT, read_rows
from keras_gaze import SAMPLE_MANIFEST, GazeEstimator, read_picture
from keras_gaze.datasets.manifest import CORNER_COLUMNS
from keras_gaze.geometry import to_vector
from keras_gaze.presets import DEFAULT_PRESET, preset_folder
from keras_gaze.tracking import Network

FACE = read_picture(PORTRAIT)
_OPEN_EYE = {"eye_hidden": 0, "eye_closed": 0, "opening_mm": 9, "uncertainty_deg": 4}
OPEN_EYES = {
    **{f"{side}_{name}": value for side in ("left", "right") for name, value in _OPEN_EYE.items()},
    **{"left_sight": (0, 0, -1), "right_sight": (0, 0, -1), "uncertainty_deg": 3, "eyes_hidden": 0},
    **{"upper_lid_mm": 7, "lower_lid_mm": -2, "iris_height_mm": 4, "head": (0, 0, -1)},
}


def scene(*faces, size_px=(640, 360), face=FACE):
    """Each of `faces` is (x, y, zoom), for the middle of the rendered portrait."""
    canvas = np.full((*size_px[::-1], 3), 90, np.uint8)
    for x, y, zoom in faces:
        small = cv2.resize(face, None, None, zoom, zoom, cv2.INTER_AREA)
        shift = np.column_stack([np.eye(2), (x, y) - np.array(small.shape[1::-1]) // 2])
        cv2.warpAffine(small, shift, size_px, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return canvas


def eye_state(name, person=0):
    """One of three rendered people who face the camera. See data_prep/render_test_faces.py."""
    return read_picture(Path(__file__).with_name("eyes") / f"{person}-{name}.jpg")


def answering(answer, **options):
    """An estimator whose network gives `answer(inputs)`: (pitch, yaw), and any other outputs.

    If `eyes_closed` is among those, the network judges the eyes too, as the default preset does.
    """

    def run(inputs):
        angles_deg, others = answer(inputs)
        others = OPEN_EYES | others if "eyes_closed" in others else others
        return {"gaze": to_vector([angles_deg])} | {k: np.array([v]) for k, v in others.items()}

    return GazeEstimator(in_place_of_the_preset(run), **options)


def in_place_of_the_preset(run):
    folder = preset_folder(DEFAULT_PRESET)
    return Network(run, folder / "keras_gaze.json", folder / "model.tflite")


def keras_estimator(model):
    """The preset's weights in float32, as its exports hold them."""
    network = model.inference_model()
    return GazeEstimator(in_place_of_the_preset(network.predict_on_batch))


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


def gallery(side, size_px):
    """A square grid of rendered people, and the true middle of each one's eyes."""
    rows = sorted(read_rows(SAMPLE_MANIFEST), key=lambda row: abs(float(row["head_yaw_deg"])))
    canvas, eyes_px = np.full((*size_px[::-1], 3), 40, np.uint8), []
    cell_px = np.array(size_px) // side
    for index, row in enumerate(rows[: side**2]):
        portrait = read_picture(row["image"])
        zoom = (cell_px / portrait.shape[1::-1]).min()
        small = cv2.resize(portrait, None, None, zoom, zoom, cv2.INTER_AREA)
        left, top = cell_px * (index % side, index // side)
        canvas[top : top + small.shape[0], left : left + small.shape[1]] = small
        corners_px = np.array([float(row[name]) for name in CORNER_COLUMNS]).reshape(4, 2)
        eyes_px.append(zoom * corners_px.mean(axis=0) + (left, top))
    return canvas, np.array(eyes_px)


def lettering(seed):
    """A title in fat, outlined letters, which the face mesh is apt to fit."""
    random = np.random.default_rng(seed)
    canvas = np.full((360, 640, 3), random.integers(40, 220, 3), np.uint8)
    for left in range(60, 560, 45):
        letter, top = random.choice(list("aodes@8")), int(random.integers(190, 215))
        for colour, width in (((90, 30, 10), 16), ((240, 160, 90), 8)):
            outline = np.zeros(canvas.shape[:2], np.uint8)
            cv2.putText(outline, letter, (left, top), cv2.FONT_HERSHEY_SIMPLEX, 3, 255, 2)
            pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
            canvas[cv2.dilate(outline, pen) > 127] = colour
    return cv2.GaussianBlur(canvas, (0, 0), random.uniform(1, 4))
