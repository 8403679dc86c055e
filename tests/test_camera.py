"""Lens models, and the calibration files that name them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from keras_gaze import CropSettings, GazeError
from keras_gaze.geometry import (
    SIX_POINT_MODEL_MM,
    Camera,
    HeadPose,
    cut_crops,
    pose_from_eye_corners,
    pose_from_landmarks,
    read_camera,
)
from keras_gaze.geometry.camera import camera_for, require_field_of_view

MATRIX = [[490.0, 0, 640], [0, 490, 360], [0, 0, 1]]
FIVE, FOUR = [-0.3, 0.09, 0, 0, 0.01], [0.05, 0, 0, 0]


def matrix(values):
    rows, cols = np.atleast_2d(values).shape
    return {"rows": rows, "cols": cols, "dt": "d", "data": np.ravel(values).tolist()}


@pytest.fixture
def camera_with(tmp_path):
    def read(**keys):
        (tmp_path / "c.json").write_text(json.dumps({"camera_matrix": matrix(MATRIX)} | keys))
        return read_camera(tmp_path / "c.json")

    return read


@pytest.mark.parametrize("key", ["dist_coeff", "distCoeffs", "distortion", "D", "dist_coefs"])
def test_distortion_is_read_under_its_usual_names(camera_with, key):
    for values in (matrix(FIVE), FIVE, [FIVE]):
        assert_allclose(camera_with(**{key: values}).distortion, FIVE)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"Verzeichnung": matrix(FIVE)}, "has Verzeichnung, which may be"),
        ({"k1": -0.3, "k2": 0.09}, "has k1, k2, which may be"),
        ({"D": FIVE, "dist": FIVE}, "has D, dist, which may be"),
        ({"D": FOUR}, "two lens models"),
        ({"D": FOUR, "distortion_model": "double_sphere"}, "distortion_model 'double_sphere'"),
        ({"D": FIVE, "distortion_model": "fisheye"}, "4 for a fisheye"),
        ({"D": FIVE, "model": "fisheye"}, "4 for a fisheye"),
        ({"D": FIVE, "camera_model": "omni", "xi": 1.2}, r"not supported \(omni\)"),
        ({"D": FIVE, "xi": 1.2}, r"not supported \(xi\)"),
        ({"D": FOUR, "camera_model": "eucm", "distortion_model": "equi"}, "not supported"),
        ({"D": FOUR, "model": "fisheye", "distortion_model": "plumb_bob"}, "names both"),
    ],
)
def test_distortion_that_is_in_doubt_is_named(camera_with, keys, message):
    with pytest.raises(GazeError, match=message):
        camera_with(**keys)


def test_the_file_says_which_lens_model_four_coefficients_follow(camera_with):
    assert camera_with(D=FOUR, distortion_model="equidistant").fisheye
    assert camera_with(D=FOUR, fisheye_model=1).fisheye
    assert not camera_with(D=FOUR, distortion_model="plumb_bob").fisheye
    assert not camera_with(per_view_errors=FIVE, distance_mm=600).distortion.any()


def test_a_lens_model_is_read_under_other_keys_and_a_products_name_is_not(camera_with):
    for keys in ({"model": "fisheye"}, {"model_type": "KANNALA_BRANDT"}, {"fisheye": "true"}):
        assert camera_with(**keys).fisheye and camera_with(D=FOUR, **keys).fisheye
    assert camera_with(D=FOUR, camera_model="pinhole", distortion_model="equidistant").fisheye
    assert not camera_with(D=FIVE, model="OmniVision OV5640").fisheye


def test_a_face_45_degrees_off_a_fisheyes_axis_is_placed_and_cut_truly(camera_with):
    camera = camera_with(D=FOUR, distortion_model="fisheye")

    def seen_px(points_mm):
        """Kannala and Brandt's model, written out."""
        radii_mm = np.linalg.norm(points_mm[:, :2], axis=1, keepdims=True)
        angles = np.arctan2(radii_mm, points_mm[:, 2:])
        return (640, 360) + 490 * angles * (1 + 0.05 * angles**2) * points_mm[:, :2] / radii_mm

    turn = Rotation.from_euler("y", 45, degrees=True).as_matrix()
    true = HeadPose(turn, np.array([400.0, 50, 400]))
    marks_px = seen_px(true.place(SIX_POINT_MODEL_MM))
    assert_allclose(camera.project(true.place(SIX_POINT_MODEL_MM)), marks_px, atol=1e-6)
    for pose in (
        pose_from_landmarks(marks_px, camera),
        pose_from_eye_corners(marks_px[:4], true.angles_deg, camera),
    ):
        assert_allclose(pose.translation_mm, true.translation_mm, atol=2)
    picture = np.zeros((720, 1280, 3), np.uint8)
    x, y = np.rint(seen_px(true.eye_centres_mm)[1]).astype(int)
    picture[y - 1 : y + 2, x - 1 : x + 2] = 255
    eye = cut_crops(picture, camera, true, CropSettings()).images["left_eye"]
    assert_allclose(np.argwhere(eye[..., 0] > 100).mean(axis=0), (31.5, 47.5), atol=1.5)


def test_a_fisheyes_angle_alone_and_a_focal_length_in_millimetres_are_refused():
    require_field_of_view(120)
    with pytest.raises(GazeError, match="fisheye.*--camera"):
        require_field_of_view(150)
    with pytest.raises(GazeError, match="not millimetres"):
        camera_for(np.zeros((720, 1280, 3)), Camera.centred(1280, 720, 35))
