import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from keras_gaze import GazeError, read_manifest
from keras_gaze.geometry import to_angles_deg
from render_faces import render
from renderer.chance import Chance
from renderer.eyeball import Eyeball
from renderer.facekit import read_facekit
from renderer.head import Head
from renderer.individual import draw_individual
from renderer.portraits import Settings
from renderer.shot import Shot
from renderer.spectacles import draw_spectacles
from renderer.studio import Conditions, Studio

EYEBALL = Eyeball(12, 7.8, 5.8, 0.5, kappa_rad=(0, 0), pivots_mm=(0, 0))


@pytest.fixture(scope="module")
def photograph(facekit):
    head = Head(read_facekit(facekit))
    studio, person = Studio(head, "eyes"), draw_individual(head, Chance(0))
    # A pure blue iris and no other blue anywhere, so that it can be measured.
    no_blue = {
        name: np.multiply(rgb, (1, 1, 0)) for name, rgb in person.colouring.items() if "rgb" in name
    }
    colouring = person.colouring | no_blue | {"iris_rgb": (0, 0, 1), "lash_opacity": 0}
    person = replace(person, eyeball=EYEBALL, colouring=colouring, hair=None, spectacles=None)

    def take(gaze_deg, head_deg=(0, 0), spectacles=None, **conditions):
        shot = Shot(np.array(head_deg), 0, np.array(gaze_deg), distance_mm=2000, fixation_mm=1e6)
        wearer = replace(person, spectacles=spectacles and spectacles(person))
        return studio.photograph(
            wearer, shot, Chance(3), Conditions(poor_camera_share=0, **conditions)
        )

    return take


def iris_pixels(photo):
    """(x, y) of the blue pixels between the outer corners."""
    rows, columns = np.nonzero(photo.picture[..., 2] > photo.picture[..., 0] + 25.0)
    (left_px, height_px), (right_px, _) = photo.eye_corners_px[[0, 3]]
    near = (left_px < columns) & (columns < right_px) & (np.abs(rows - height_px) < 22)
    return np.column_stack([columns, rows])[near]


def test_the_irises_move_as_the_labels_say(photograph):
    def irises_px(gaze_deg):
        pixels = iris_pixels(photograph(gaze_deg))
        eyes = [pixels[(pixels[:, 0] < 140) == side] for side in (0, 1)]
        return np.mean([np.percentile(eye, [0.5, 99.5], axis=0) for eye in eyes], axis=(0, 1))

    left, right, up, down = map(irises_px, [(0, 12), (0, -12), (12, 0), (-12, 0)])
    # The iris's rim is 10.5 mm from the eye's centre: 2 × 10.5 × sin 12° × 2 px/mm is 8.7 px.
    assert_allclose(right - left, (8.7, 0), atol=1)
    assert_allclose(down - up, (0, 8.7), atol=2.5)  # The lids cover part of it.


def test_a_blink_hides_the_irises(photograph):
    open_eyes, shut = photograph((0, 0)), photograph((0, 0), blink=1)
    assert open_eyes.openings_mm.min() > 7 and shut.openings_mm.max() < 1
    assert len(iris_pixels(shut)) < len(iris_pixels(open_eyes)) / 10


def test_the_opening_is_the_gap_that_the_picture_shows(photograph):
    for blink in (0, 0.4):
        photo = photograph((0, 0), blink=blink)
        gaps_px = photo.landmarks_px[:, 5, 1] - photo.landmarks_px[:, 4, 1]
        assert_allclose(photo.openings_mm, gaps_px / 2, atol=0.8)
    assert photograph((-40, 0)).openings_mm.min() > 3


def test_an_eye_is_visible_unless_it_is_covered_or_turned_away(photograph):
    def spectacles(transmission):
        def draw(person):
            pair = draw_spectacles(Chance(2), person.eye_centres_mm["left"], person.points_mm)
            clear = {"lens_transmission": transmission, "lens_reflection_rgb": np.zeros(3)}
            return replace(pair, uniforms=pair.uniforms | clear)

        return draw

    for seen in ({}, {"blink": 1}, {"spectacles": spectacles(0.9)}):
        assert photograph((0, 0), **seen).visibility.tolist() == [1, 1]
    assert photograph((0, 0), spectacles=spectacles(0.01)).visibility.tolist() == [0, 0]
    assert photograph((0, 0), hand=True).visibility.min() < 0.5
    # Turned toward the picture's left, a face shows its left eye.
    right, left = photograph((0, 80), head_deg=(0, 80)).visibility
    assert right < 0.1 and left > 0.6


def test_a_sitting_keeps_its_light_and_gives_each_eye_its_own_line_to_the_target(facekit, tmp_path):
    manifest = render(facekit, tmp_path, 1, Settings(pictures=6, view="eyes", poses="sitting"))
    frames = [entry.load() for entry in read_manifest(manifest).entries()]
    levels = [frame.picture.mean() for frame in frames]
    assert np.ptp(levels) < 0.15 * np.mean(levels)
    for frame, row in zip(frames, pd.read_csv(manifest).itertuples(), strict=True):
        between_deg = to_angles_deg(frame.target_mm - frame.pose.translation_mm)
        assert_allclose(between_deg, (row.gaze_pitch_deg, row.gaze_yaw_deg), atol=0.1)
        right_deg, left_deg = to_angles_deg(frame.target_mm - frame.pose.eye_centres_mm)
        assert 3 < left_deg[1] - right_deg[1] < 12  # Eyes 66 mm apart, on a screen within reach.


def test_the_optical_axis_lies_outside_and_below_the_line_of_sight():
    eyeball = replace(EYEBALL, kappa_rad=tuple(np.radians([5, 2])))
    for side in (-1, 1):
        axis = eyeball.look_at(np.array([0, 0, 1e9]), np.array([32.0 * side, 0, 0])).optical_axis
        assert_allclose(np.degrees(np.arcsin(axis[:2])), (5 * side, -2), atol=0.01)


def test_shots_cover_the_stated_ranges():
    chance = Chance(0)
    shots = [Shot.draw(chance) for _ in range(600)]
    spans = np.array([[*shot.head_deg, *shot.gaze_deg] for shot in shots])
    assert_allclose(
        [spans.min(axis=0), spans.max(axis=0)], np.outer([-1, 1], [30, 45, 40, 40]), atol=1.5
    )


def test_a_resumed_render_is_the_same_and_feeds_prepare(facekit, tmp_path):
    settings = Settings(pictures=2, view="eyes")
    render(facekit, tmp_path, 2, settings)
    second = tmp_path / "r0-000001"
    before = {path.name: path.read_bytes() for path in second.iterdir()}
    shutil.rmtree(second)
    manifest = render(facekit, tmp_path, 3, settings)
    assert {path.name: path.read_bytes() for path in second.iterdir()} == before
    rows, entries = pd.read_csv(manifest), read_manifest(manifest).entries()
    assert rows["subject"].nunique() == 3
    for row, entry in zip(rows.itertuples(), entries, strict=True):
        frame = entry.load()
        true_distance_mm = row.focal_px / (frame.picture.shape[1] / 140)
        assert frame.pose.translation_mm[2] == pytest.approx(true_distance_mm, rel=0.2)
    with pytest.raises(GazeError, match="was begun with the settings"):
        render(facekit, tmp_path, 3, replace(settings, seed=1))


def test_a_wrong_folder_or_archive_is_named(tmp_path):
    (tmp_path / "head.tar").write_text("not an archive")
    with pytest.raises(GazeError, match="has no .*obj"):
        read_facekit(tmp_path)
    with pytest.raises(GazeError, match="head.tar is not a folder"):
        read_facekit(tmp_path / "head.tar")
