import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_gaze import GazeError
from keras_gaze.geometry import (
    SIX_POINT_MODEL_MM,
    Camera,
    CropSettings,
    HeadPose,
    angle_between_deg,
    cut_crops,
    normalisation_toward,
    pose_from_eye_corners,
    pose_from_landmarks,
    read_camera,
    to_angles_deg,
    to_vector,
)
from sketch_faces import FOCAL_PX, HEIGHT_PX, WIDTH_PX, Looks, rotation, sketch

# The example of Zhang, Sugano and Bulling (ETRA 2018): MPIIGaze p00/day01/0087.
MPII_CAMERA = Camera(
    np.array([[994.735326, 0, 624.663441], [0, 998.166468, 364.087426], [0, 0, 1]]),
    np.array([-0.163218884, 0.667834062, -0.001218544, -0.003031578, -1.021599273]),
)
MPII_LANDMARKS = [(551, 408), (603, 405), (698, 398), (755, 393), (603, 566), (724, 557)]
MPII_TARGET_MM = np.array([-127.790719, 4.621111, -12.025310])
WORKED_EXAMPLE = {
    "right eye": {
        "points": [0, 1],
        "centre": (-21.2230, 19.0141, 436.3004),
        "rotation": [
            (0.995498, -0.079317, 0.051881),
            (0.081405, 0.995900, -0.039442),
            (-0.048540, 0.043488, 0.997874),
        ],
        "head_rad": (0.083133, 0.192183),
        "2018": (-0.278078, -0.011553, -0.960489),
        "2014": (-0.206424, -0.008576, -0.978425),
        "gaze_rad": (0.011553, 0.281812),
    },
    "left eye": {
        "points": [2, 3],
        "centre": (44.2862, 13.2921, 427.0249),
        "rotation": [
            (0.991334, -0.084998, -0.100164),
            (0.081405, 0.995900, -0.039442),
            (0.103106, 0.030946, 0.994189),
        ],
        "head_rad": (0.083133, 0.039828),
        "2018": (-0.266877, -0.011293, -0.963665),
        "2014": (-0.194461, -0.008229, -0.980876),
        "gaze_rad": (0.011293, 0.270168),
    },
    "face": {
        "points": [0, 1, 2, 3, 4, 5],
        "centre": (13.1160, 38.7934, 428.8854),
        "rotation": [
            (0.996816, -0.076170, -0.023594),
            (0.073701, 0.993021, -0.092074),
            (0.030443, 0.090042, 0.995473),
        ],
        "head_rad": (0.029855, 0.117034),
        "2018": (-0.274599, -0.008020, -0.961525),
        "2014": (-0.200885, -0.005867, -0.979597),
        "gaze_rad": (0.008020, 0.278182),
    },
}
SKETCH_CAMERA = Camera.centred(WIDTH_PX, HEIGHT_PX, FOCAL_PX)


def test_the_worked_examples_head_pose():
    pose = pose_from_landmarks(MPII_LANDMARKS, MPII_CAMERA)
    assert_allclose(
        cv2.Rodrigues(pose.rotation)[0].ravel(), (-0.116592, 0.145203, -0.078258), atol=2e-4
    )
    assert_allclose(pose.translation_mm, (11.5316, 16.1531, 431.6627), atol=0.02)


@pytest.mark.parametrize("part", WORKED_EXAMPLE)
def test_the_worked_examples_normalisation(part):
    expected = WORKED_EXAMPLE[part]
    pose = pose_from_landmarks(MPII_LANDMARKS, MPII_CAMERA)
    centre_mm = pose.place(SIX_POINT_MODEL_MM[expected["points"]]).mean(axis=0)
    assert_allclose(centre_mm, expected["centre"], atol=0.02)
    for rule in ("2014", "2018"):
        normalisation = normalisation_toward(centre_mm, pose.rotation, 600, rule)
        gaze = normalisation.apply(MPII_TARGET_MM - centre_mm)
        assert_allclose(normalisation.rotation, expected["rotation"], atol=2e-4)
        assert_allclose(gaze, expected[rule], atol=2e-4)
    assert_allclose(np.radians(to_angles_deg(gaze)), expected["gaze_rad"], atol=2e-4)
    head = HeadPose(normalisation.rotation @ pose.rotation, np.zeros(3))
    assert_allclose(np.radians(head.angles_deg), expected["head_rad"], atol=2e-4)


@pytest.mark.parametrize(
    ("angles_deg", "vector"),
    [
        ((0, 0), (0, 0, -1)),
        ((30, 0), (0, -0.5, -0.866025)),
        ((0, 30), (-0.5, 0, -0.866025)),
        ((0, -150), (0.5, 0, 0.866025)),
    ],
)
def test_pitch_is_up_and_yaw_is_toward_the_pictures_left(angles_deg, vector):
    assert_allclose(to_vector(angles_deg), vector, atol=1e-6)
    assert_allclose(to_angles_deg(np.multiply(vector, 7)), angles_deg, atol=1e-4)


def test_angles_between_equal_opposite_and_nearly_equal_vectors():
    first = np.float32([0.3, -0.2, -0.93])
    others = [first, -first, first + np.float32(1e-7)]
    assert_allclose(angle_between_deg(first, others), (0, 180, 0), atol=1e-4)


def test_2018_labels_do_not_depend_on_distance_and_2014_labels_do():
    ray, head, gaze = np.array([0.28, 0, 0.96]), rotation(5, 20, 10), to_vector((10, -15))
    near, far = (normalisation_toward(ray * d, head).apply(gaze) for d in (400, 900))
    assert_allclose(near, far, atol=1e-12)
    scaled = normalisation_toward(ray * 400, head, 600, "2014").apply(gaze)
    assert scaled[0] / scaled[2] == pytest.approx(400 / 600 * near[0] / near[2])


@pytest.mark.parametrize("rule", ["2018", "2014"])
def test_undoing_the_normalisation_returns_any_direction(rule):
    random = np.random.default_rng(1)
    for _ in range(200):
        centre_mm = random.uniform((-300, -300, 250), (300, 300, 2500))
        head = rotation(*random.uniform(-60, 60, 3))
        gaze = to_vector(random.uniform(-1, 1, 2) * (89, 180))
        normalisation = normalisation_toward(centre_mm, head, 600, rule)
        assert_allclose(normalisation.undo(normalisation.apply(gaze)), gaze, atol=1e-9)


def test_eye_corners_and_head_angles_give_back_roll_and_position():
    random = np.random.default_rng(2)
    for _ in range(100):
        head_deg = random.uniform(-45, 45, 3)
        truth = HeadPose(rotation(*head_deg), random.uniform((-150, -80, 500), (150, 80, 900)))
        corners_px = MPII_CAMERA.project(truth.place(SIX_POINT_MODEL_MM[:4]))
        pose = pose_from_eye_corners(corners_px, head_deg[:2], MPII_CAMERA)
        assert_allclose(pose.rotation, truth.rotation, atol=2e-3)
        assert_allclose(pose.translation_mm, truth.translation_mm, atol=0.5, rtol=0.005)


def crops_of(looks, head_deg, position_mm, settings=None):
    picture, _ = sketch(looks, head_deg[:2], head_deg, position_mm)
    pose = HeadPose(rotation(*head_deg), np.array(position_mm, float))
    return cut_crops(picture, SKETCH_CAMERA, pose, settings or CropSettings())


def centre_of(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.mean(), rows.mean()])


def test_the_left_crop_is_the_persons_left_eye_in_rgb():
    looks = Looks(left_iris_rgb=(255, 0, 0), right_iris_rgb=(0, 0, 255))
    images = crops_of(looks, (0, 0, 0), (0, 0, 500)).images
    assert tuple(images["left_eye"][32, 48]) == (255, 0, 0)
    assert tuple(images["right_eye"][32, 48]) == (0, 0, 255)
    assert centre_of((images["face"] == (255, 0, 0)).all(axis=-1))[0] > 112


@pytest.mark.parametrize(("roll_deg", "distance_mm"), [(0, 600), (25, 450), (-15, 1100)])
def test_normalising_removes_roll_and_distance(roll_deg, distance_mm):
    looks = Looks(left_iris_rgb=(255, 0, 0), right_iris_rgb=(0, 0, 255))
    settings = CropSettings(reference_point="eye-midpoint")
    face = crops_of(looks, (0, 0, roll_deg), (0, 0, distance_mm), settings).images["face"]
    left, right = (
        centre_of(face[..., 1] + 200.0 < face[..., 0]),
        centre_of(face[..., 1] + 200.0 < face[..., 2]),
    )
    # The irises are 66.4 mm apart, at 960 px / 600 mm.
    assert_allclose(left - right, (107.3, 0), atol=1.2)
    # The face's centre, 22.9 mm below the eyes, is the crop's middle.
    assert_allclose((left + right) / 2, (111.5, 74.9), atol=0.6)


def test_crops_follow_a_distorting_lens():
    camera = Camera(MPII_CAMERA.matrix, np.array([-0.4, 0.1, 0, 0, 0]))
    pose = HeadPose(rotation(0, 25), np.array([250.0, 100, 600]))
    picture = np.zeros((720, 1280, 3), np.uint8)
    x, y = np.rint(camera.project(pose.eye_centres_mm[1:])[0]).astype(int)
    picture[y - 2 : y + 3, x - 2 : x + 3] = 255
    crop = cut_crops(picture, camera, pose, CropSettings()).images["left_eye"]
    assert_allclose(centre_of(crop[..., 0] > 127), (47.5, 31.5), atol=1)


def test_a_large_picture_is_averaged_and_stays_in_place():
    picture = np.zeros((2001, 2001, 3), np.uint8)
    picture[:, ::2] = 200
    picture[970:1031, 970:1031] = 255
    pose = HeadPose(np.eye(3), np.array([0.0, 0, 600]))
    settings = CropSettings(reference_point="eye-midpoint")
    face = cut_crops(picture, Camera.centred(2001, 2001, 5900), pose, settings).images["face"]
    assert np.abs(face[10:60].astype(int) - 100).max() < 20
    assert_allclose(centre_of(face[..., 0] > 180), (111.5, 74.9), atol=0.45)


def test_a_picture_that_ends_short_is_padded_and_its_visible_part_noted():
    picture = np.full((101, 401, 3), 200, np.uint8)
    pose = HeadPose(np.eye(3), np.array([0.0, 0, 600]))
    settings = CropSettings(reference_point="eye-midpoint")
    crops = cut_crops(picture, Camera.centred(401, 101, 960), pose, settings)
    assert_allclose(crops.visible_box * 224, (0, 25, 224, 125), atol=1)
    assert not crops.images["face"][:23].any()
    assert (crops.images["face"][26:124] == 200).all()


@pytest.mark.parametrize("suffix", ["xml", "yaml", "json"])
def test_reads_opencv_camera_files(tmp_path, suffix):
    path = tmp_path / f"camera.{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("Camera_Matrix", MPII_CAMERA.matrix)
    storage.write("Distortion_Coefficients", MPII_CAMERA.distortion[None])
    storage.release()
    camera = read_camera(path)
    assert_allclose(camera.matrix, MPII_CAMERA.matrix)
    assert_allclose(camera.distortion, MPII_CAMERA.distortion)


def test_reads_a_real_camera_file(real_data):
    camera = read_camera(real_data / "native/zhang2018_example/cameraCalib.xml")
    assert_allclose(camera.matrix, MPII_CAMERA.matrix, atol=1e-6)
    assert_allclose(camera.distortion, MPII_CAMERA.distortion, atol=1e-6)


@pytest.mark.parametrize("text", ["", "focal 900", '{"focal": 900}'])
def test_other_files_are_not_cameras(tmp_path, text):
    (tmp_path / "camera.json").write_text(text)
    with pytest.raises(GazeError, match="camera.json is not a camera file"):
        read_camera(tmp_path / "camera.json")
