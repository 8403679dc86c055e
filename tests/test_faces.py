import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from helpers import read_rows, write_manifest, write_rows
from keras_gaze import SAMPLE_MANIFEST, GazeError, prepare, read_manifest
from keras_gaze.datasets import read_source
from keras_gaze.datasets.manifest import CORNER_COLUMNS
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import Camera, angle_between_deg, to_vector
from keras_gaze.pictures import read_picture

ROWS = read_rows(SAMPLE_MANIFEST)
HEAD_COLUMNS = ("head_pitch_deg", "head_yaw_deg")


def numbers(row, columns):
    return np.array([float(row[name]) for name in columns])


FRONTAL_ROW = min(ROWS, key=lambda row: np.abs(numbers(row, HEAD_COLUMNS)).sum())
FRONTAL = read_picture(FRONTAL_ROW["image"])


@pytest.fixture(scope="module")
def finder():
    return FaceFinder()


def corner_miss(face, true_px):
    """As a share of the distance between the outer corners."""
    misses_px = np.linalg.norm(face.eye_corners_px - true_px, axis=1)
    return misses_px.mean() / np.linalg.norm(true_px[3] - true_px[0])


def test_rendered_faces_give_their_true_corners_and_head_angles(finder):
    misses, head_errors_deg = [], []
    for row in ROWS[::16]:
        picture = read_picture(row["image"])
        (face,) = finder(picture)
        camera = Camera.centred(*picture.shape[1::-1], float(row["focal_px"]))
        misses.append(corner_miss(face, numbers(row, CORNER_COLUMNS).reshape(4, 2)))
        heads = to_vector([face.pose(camera).angles_deg, numbers(row, HEAD_COLUMNS)])
        head_errors_deg.append(angle_between_deg(*heads))
    assert np.median(misses) < 0.05
    assert np.mean(head_errors_deg) < 8


def test_every_london_face_is_found_with_its_corners(finder, real_data):
    marks = pd.read_csv(real_data / "london/eye_corners.csv", index_col="image")[
        list(CORNER_COLUMNS)
    ]
    faces = {path.name: finder(read_picture(path)) for path in (real_data / "london").glob("*.jpg")}
    assert [len(found) for found in faces.values()] == [1] * 154
    misses = [
        corner_miss(faces[name][0], row.to_numpy().reshape(4, 2)) for name, row in marks.iterrows()
    ]
    assert np.mean(misses) < 0.04


def test_faces_are_found_in_place_in_a_large_picture_the_largest_first(finder):
    (alone,) = finder(FRONTAL)
    height_px, width_px, _ = FRONTAL.shape
    scene = np.full((1300, 2400, 3), 120, np.uint8)
    scene[50 : 50 + height_px, 100 : 100 + width_px] = FRONTAL
    scene[90 : 90 + 4 * height_px, 1300 : 1300 + 4 * width_px] = FRONTAL.repeat(4, 0).repeat(4, 1)
    large, small = finder(scene)
    assert corner_miss(small, alone.eye_corners_px + (100, 50)) < 0.02
    assert corner_miss(large, alone.eye_corners_px * 4 + (1301.5, 91.5)) < 0.02


def test_a_face_that_looks_at_the_camera_from_the_side_of_the_picture_is_turned(finder):
    (face,) = finder(FRONTAL)
    camera = Camera.centred(*FRONTAL.shape[1::-1], 1000)
    ahead_deg = face.head_angles_deg(camera)
    camera.matrix[0, 2] -= 364  # The face is now 20° to the right of the optical axis.
    assert_allclose(face.head_angles_deg(camera) - ahead_deg, (0, 20), atol=0.5)


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1, 3), (2, 3000, 3)])
def test_a_picture_without_a_face_gives_an_empty_list(finder, shape):
    assert finder(np.zeros(shape, np.uint8)) == []
    assert finder(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


@pytest.mark.parametrize("dropped", [CORNER_COLUMNS, HEAD_COLUMNS, CORNER_COLUMNS + HEAD_COLUMNS])
def test_the_finder_supplies_what_a_manifest_lacks(finder, tmp_path, dropped):
    lacking = {name: value for name, value in FRONTAL_ROW.items() if name not in dropped}
    entries = read_manifest(write_rows(tmp_path / "m.csv", [FRONTAL_ROW, lacking])).entries()
    given, found = (entry.load() for entry in entries)
    (face,) = finder(FRONTAL)
    head = face.pose(given.camera) if HEAD_COLUMNS[0] in dropped else given.pose
    corners_px = numbers(FRONTAL_ROW, CORNER_COLUMNS).reshape(4, 2)
    corners_px = face.eye_corners_px if CORNER_COLUMNS[0] in dropped else corners_px
    assert_allclose(found.pose.angles_deg, head.angles_deg, atol=1e-6)
    centres_px = corners_px.reshape(2, 2, 2).mean(axis=1)
    assert_allclose(found.camera.project(found.pose.eye_centres_mm), centres_px, atol=1e-3)


def test_a_label_is_never_given_to_a_guessed_face(tmp_path):
    label = {"gaze_pitch_deg": 0, "gaze_yaw_deg": 0}
    pair = np.hstack([FRONTAL, FRONTAL])
    corners = {name: FRONTAL_ROW[name] for name in CORNER_COLUMNS}
    manifest = write_manifest(
        tmp_path, [(pair, label), (pair // 255, label), (pair, label | corners)]
    )
    crowded, empty, marked = read_manifest(manifest).entries()
    with pytest.raises(GazeError, match="several faces"):
        crowded.load()
    with pytest.raises(GazeError, match="no face was found"):
        empty.load()
    assert marked.load().pose.translation_mm[0] < -50


def test_a_folder_of_pictures_gives_unlabelled_records(tmp_path):
    folder = tmp_path / "me"
    (folder / "guest/monday").mkdir(parents=True)
    shutil.copy(FRONTAL_ROW["image"], folder / "one.JPG")
    Image.fromarray(FRONTAL).save(folder / "guest/monday/two.png")
    (folder / "clip.mp4").write_bytes(b"video")
    (folder / ".DS_Store").write_bytes(b"hidden")
    records = prepare(folder, tmp_path / "records", progress=False)
    assert [person.subject for person in records.people] == ["guest", "me"]
    assert (records.count(), records.description.labelled) == (2, False)
    assert list(records.description.skipped.values()) == [1]


def test_a_folder_with_labels_is_not_taken_as_unlabelled():
    with pytest.raises(GazeError, match="Name the manifest, .*labels.csv"):
        read_source(SAMPLE_MANIFEST.parent)
