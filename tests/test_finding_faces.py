"""Every face is found, in a crowd as when alone, and nothing else is."""

from collections import Counter

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_gaze import GazeEstimator, GazeTracker, read_picture, read_video
from keras_gaze.faces import FaceFinder
from keras_gaze.faces.litert import LiteModel
from scenes import FACE, gallery, lettering, scene

# Points of the mesh, around the jaw and over the nose.
MASK_OUTLINE = [234, 132, 172, 150, 152, 379, 397, 361, 454, 346, 197, 117]


@pytest.fixture(scope="module")
def finder():
    return FaceFinder(rough_corners=True)


def boxes_around(found, points_px):
    """How many of the boxes hold each point."""
    boxes_px = np.reshape([each.box_px for each in found], (-1, 1, 4))
    inside = (boxes_px[..., :2] < points_px) & (points_px < boxes_px[..., 2:])
    return inside.all(axis=-1).sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("side", "size_px"), [(4, (1280, 720)), (6, (1920, 1080)), (7, (3840, 2160))]
)
def test_everyone_in_a_gallery_is_found_once_in_place(finder, side, size_px):
    picture, eyes_px = gallery(side, size_px)
    faces = finder(picture)
    assert len(faces) == side**2 and boxes_around(faces, eyes_px) == [1] * side**2
    for face in faces:
        misses_px = np.linalg.norm(eyes_px - face.eye_corners_px.mean(axis=0), axis=1)
        assert misses_px.min() < 0.1 * face.size_px


def test_a_gallery_in_a_video_is_whole_from_its_first_frame():
    picture, eyes_px = gallery(6, (1920, 1080))
    tracker = GazeTracker()
    tracker(scene((960, 540, 3), size_px=(1920, 1080)), 0)
    first, *later = (tracker(picture, time_s) for time_s in (0.04, 0.6, 1.2))
    assert boxes_around(first, eyes_px) == [1] * 36
    assert all([gaze.face for gaze in gazes] == [gaze.face for gaze in first] for gazes in later)


def test_a_crowd_that_joins_a_lone_face_is_found():
    alone = scene((400, 540, 2), size_px=(1920, 1080))
    crowd, eyes_px = gallery(5, (800, 800))
    joined, tracker = alone.copy(), GazeTracker()
    joined[140:940, 1100:1900] = crowd
    tracker(alone, 0)
    *_, gazes = (tracker(joined, time_s) for time_s in np.arange(0.5, 6, 0.5))
    assert boxes_around(gazes, eyes_px + (1100, 140)) == [1] * 25 and len(gazes) == 26


@pytest.mark.parametrize("light", [1, 0.2])
@pytest.mark.parametrize("count", [1, 5])
def test_small_faces_beside_a_speaker_are_found(finder, count, light):
    small = [(1800, 108 + 216 * row, 0.6) for row in range(count)]
    faces = [(780, 540, 4), *small]
    picture = (light * scene(*faces, size_px=(1920, 1080))).astype(np.uint8)
    found = finder(picture)
    assert len(found) == len(faces)
    assert boxes_around(found, np.array(faces)[:, :2]) == [1] * len(faces)


def test_a_lone_face_is_spared_plain_tiles_and_in_a_video_all(finder, monkeypatch):
    calls, run = Counter(), LiteModel.run
    monkeypatch.setattr(LiteModel, "run", lambda m, x: calls.update([m._name]) or run(m, x))

    def detections():
        return sum(count for name, count in calls.items() if "detection" in name)

    assert len(finder(scene((270, 270, 2), size_px=(540, 540)))) == 1 and detections() == 1
    calls.clear()
    # Three views for the face, and the four of 21 tiles that show the portrait.
    assert len(finder(scene((160, 170, 1.3), size_px=(1920, 1080)))) == 1 and detections() == 7
    picture, tracker = scene((960, 540, 2), size_px=(1920, 1080)), GazeTracker()
    tracker(picture, 0)
    calls.clear()
    assert all(len(tracker(picture, index / 4)) == 1 for index in range(1, 9))
    assert detections() == 2 * 4


def test_lettering_is_no_face(finder):
    assert [seed for seed in range(40) if finder(lettering(seed))] == []


@pytest.mark.parametrize("colour", [(150, 190, 225), (240, 240, 240)])
def test_a_masked_face_is_found_and_followed(finder, colour):
    picture = scene((320, 180, 1))
    (bare,) = finder(picture)
    cv2.fillPoly(picture, [bare.mesh_px[MASK_OUTLINE, :2].astype(np.int32)], colour)
    tracker = GazeTracker()
    for found in (finder(picture), *(tracker(picture, time_s) for time_s in range(3))):
        assert boxes_around(found, bare.eye_corners_px) == [1] * 4


def test_the_meshes_see_the_pictures_edge_repeated_below_a_cut_chin():
    finder = FaceFinder()
    (whole,) = finder(FACE)
    centre_px = whole.box_px.reshape(2, 2).mean(axis=0)
    cut = FACE[: int(whole.box_px[3] - 0.2 * whole.size_px)]
    padded = np.pad(cut, ((0, 200), (0, 0), (0, 0)), "edge")
    found, expected = (finder.near(each, centre_px, whole.size_px) for each in (cut, padded))
    assert_allclose(found.mesh_px, expected.mesh_px, atol=0.05)
    assert_allclose(found.eye_corners_px, expected.eye_corners_px, atol=0.05)


def test_real_crowds_are_found(finder, real_data):
    assert len(finder(read_picture(real_data / "faults/gallery-25.jpg"))) == 25
    assert len(finder(np.tile(read_picture(real_data / "scenes/group.jpg"), (2, 2, 1)))) == 12


def test_real_lettering_is_no_face_and_real_sunglasses_hide_none(finder, real_data):
    tracker = GazeTracker(GazeEstimator())
    frames = read_video(real_data / "faults/lettering.mp4")
    assert not any(tracker(frame, time_s) for time_s, frame in frames)
    paths = [*real_data.glob("faults/sunglasses/*.jpg"), real_data / "faults/nearly-black.jpg"]
    assert [len(finder(read_picture(path))) for path in paths] == [1] * 7
