"""Gaze from single pictures, and through a video."""

from itertools import islice

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers import PORTRAIT, whole, write_rows
from keras_gaze import (
    GazeError,
    GazeEstimator,
    GazeTracker,
    draw,
    evaluate,
    load_model,
    prepare,
    read_picture,
    read_video,
)
from keras_gaze.geometry import angle_between_deg
from keras_gaze.tracking.smoothing import Smoother
from scenes import FACE, answering, scene

ONE = scene((320, 180, 1))


@pytest.fixture(scope="module")
def estimator():
    return GazeEstimator()


def test_the_preset_reads_a_rendered_gaze(estimator):
    (gaze,) = GazeEstimator(field_of_view_deg=16)(FACE)
    assert_allclose([gaze.pitch_deg, gaze.yaw_deg], [-21.7, 34.9], atol=10)  # As it was rendered.
    assert gaze.eye_contact_deg == pytest.approx(
        angle_between_deg(gaze.direction, (0, 0, -1)), abs=1
    )
    assert 0 < gaze.uncertainty_deg < 15 and gaze.eyes_closed is False
    assert estimator(scene()) == []


def test_a_yaw_of_30_degrees_is_30_with_no_pitch_and_a_level_arrow():
    stub = answering(lambda _: ((0, 30), {}), field_of_view_deg=2)
    level = cv2.warpAffine(
        ONE, cv2.getRotationMatrix2D((320, 180), stub(ONE)[0].head_angles_deg[2], 1), (640, 360)
    )
    (gaze,) = stub(level)
    assert_allclose([gaze.pitch_deg, gaze.yaw_deg], [0, 30], atol=3)
    rows, columns = np.nonzero((draw(level, [gaze]) == (60, 255, 90)).all(axis=-1))
    assert np.ptp(rows) < np.ptp(columns) / 4 and columns.min() < gaze.box_px[0]
    assert gaze.uncertainty_deg is None and gaze.eyes_closed is False


def test_a_pictures_own_field_of_view_counts_unless_the_estimator_has_one(estimator):
    (usual,), (narrow,) = estimator(ONE), estimator(ONE, field_of_view_deg=20)
    farther = np.tan(np.radians(30)) / np.tan(np.radians(10))
    assert narrow.origin_mm[2] == pytest.approx(farther * usual.origin_mm[2], rel=0.03)
    for options in ({"field_of_view_deg": 60}, {"camera": usual.view.camera}):
        (told,) = GazeEstimator(**options)(ONE, field_of_view_deg=20)
        assert_array_equal(told.origin_mm, usual.origin_mm)


def test_a_mirror_image_turns_the_yaw_unless_it_is_declared(estimator):
    (plain,), (flipped,) = estimator(ONE), estimator(ONE[:, ::-1])
    assert plain.yaw_deg > 20
    assert_allclose([flipped.pitch_deg, -flipped.yaw_deg], [plain.pitch_deg, plain.yaw_deg], atol=3)
    (declared,) = GazeEstimator(mirrored=True)(ONE[:, ::-1])
    assert_array_equal(declared.direction, plain.direction)
    assert_allclose(declared.box_px[::2], 639 - plain.box_px[2::-2])
    assert_allclose(declared.arrows_px()[..., 0], 639 - plain.arrows_px()[..., 0])


def test_prediction_cuts_the_crops_that_training_saw_and_gives_evaluates_answer(run, tmp_path):
    row = {"image": PORTRAIT, "subject": "new", "gaze_pitch_deg": 0, "gaze_yaw_deg": 0}
    (tmp_path / "a.png").write_bytes(cv2.imencode(".png", ONE[..., ::-1])[1])
    records = prepare(write_rows(tmp_path / "a.csv", [row | {"image": "a.png"}]), tmp_path / "r")
    seen, model = {}, load_model(run)
    estimator = GazeEstimator(run)
    answer = estimator.network.run
    estimator.network.run = lambda inputs: seen.update(inputs) or answer(inputs)
    (gaze,) = estimator(ONE)
    for name in ("left_eye", "right_eye"):  # The face is stored as a JPEG.
        assert_array_equal(seen[name], whole(records.dataset(model))[0][name])
    (expected,) = evaluate(model, records).predictions.itertuples()
    assert_allclose(
        [gaze.pitch_deg, gaze.yaw_deg], [expected.pitch_deg, expected.yaw_deg], atol=0.2
    )


def test_faces_come_largest_first_and_one_face_mode_keeps_that(estimator):
    picture = scene((130, 180, 0.7), (450, 180, 1))
    assert [(g.face, g.box_px[0] > 300) for g in estimator(picture)] == [(0, True), (1, False)]
    assert [g.box_px[0] > 300 for g in GazeEstimator(max_faces=1)(picture)] == [True]


def test_a_small_face_in_a_huge_picture_is_found(estimator):
    (gaze,) = estimator(scene((4700, 2300, 0.6), size_px=(6000, 4000)))
    assert gaze.box_px[0] < 4700 < gaze.box_px[2] and not gaze.flag


def test_an_upside_down_face_is_read_as_such(estimator):
    picture = scene((320, 180, 1), face=read_picture(PORTRAIT.parents[1] / "r1-000000/000.jpg"))
    (upright,), (turned,) = estimator(picture), estimator(picture[::-1, ::-1])
    assert angle_between_deg(turned.direction * (-1, -1, 1), upright.direction) < 4


def test_a_shrinking_face_is_steady_until_it_is_flagged(estimator):
    full, *smaller = (estimator(scene((320, 180, z)))[0] for z in (1, 0.8, 0.6, 0.5, 0.35, 0.25))
    assert [gaze.too_small for gaze in smaller] == [False] * 3 + [True] * 2
    assert all(angle_between_deg(g.direction, full.direction) < 8 for g in smaller[:3])
    assert (smaller[-1].pitch_deg, smaller[-1].eye_contact_deg, smaller[-1].eyes_closed) == (
        None,
    ) * 3


def test_eyes_beyond_the_edge_are_flagged():
    tracker = GazeTracker()
    seen = [g for i in range(30) for g in tracker(scene((320, 90 - 4 * i, 1)), i / 25)]
    assert not seen[0].flag and seen[-1].cut_off and seen[-1].direction is None


def test_a_real_face_that_ends_below_its_eyes_gets_no_gaze(real_data):
    (clip,) = real_data.glob("scenes/*.mp4")
    frames = islice(read_video(clip), 350, 415)
    tracker = GazeTracker()
    at_top = [g for time_s, frame in frames for g in tracker(frame, time_s) if g.box_px[1] < 0]
    assert len(at_top) > 30 and np.mean([gaze.cut_off for gaze in at_top]) > 0.9


def test_glare_on_one_eye_leaves_the_estimate_or_raises_its_uncertainty(estimator):
    (clear,) = estimator(ONE)
    for start_px, _ in clear.arrows_px().astype(int).tolist():
        (glared,) = estimator(
            cv2.ellipse(ONE.copy(), start_px, (16, 10), 0, 0, 360, (255,) * 3, -1)
        )
        moved_deg = angle_between_deg(glared.direction, clear.direction)
        assert moved_deg < 3 or glared.uncertainty_deg > 1.1 * clear.uncertainty_deg


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GazeEstimator()(FACE / 255), "uint8 RGB"),
        (lambda: GazeEstimator()("photo.jpg"), "NumPy arrays, not str"),
        (lambda: GazeEstimator(field_of_view_deg=200), "must be 1 to 120"),
        (lambda: GazeEstimator()(FACE, field_of_view_deg=0), "between 0 and 180"),
        (lambda: GazeEstimator("fare-net"), "fare-net is untrained"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(GazeError, match=message):
        make()


def test_numbers_stay_with_their_faces_through_a_change_of_size_and_an_absence():
    tracker, numbers = GazeTracker(search_interval_s=0.2), []
    for index in range(24):
        left, right = (150 + index, 180, 1 - index / 80), (480, 180, 0.7 + index / 80)
        gazes = tracker(scene(*[left] * (not 8 <= index < 14), *[right] * (index > 0)), index / 25)
        numbers.append({"left" if g.box_px[0] < 300 else "right": g.face for g in gazes})
    assert numbers[4] == {"left": 0} and numbers[5] == numbers[-1] == {"left": 0, "right": 1}
    assert numbers[10] == {"right": 1} and tracker.subject == 0
    assert tracker(scene(right), 1.1)[0].face == 1 and tracker.subject == 0
    assert tracker(scene(), 1.2) == tracker(scene(), 9) == []
    assert tracker(scene(left), 9.1)[0].face == tracker.subject == 2


def test_a_still_face_hardly_wavers_and_less_when_smoothed():
    def spread_deg(smooth):
        random, tracker = np.random.default_rng(0), GazeTracker(smooth=smooth)
        directions = []
        for index in range(40):
            picture = scene((*random.integers(-1, 2, 2) + (320, 180), 1)) + random.normal(
                0, 2, (360, 640, 1)
            )
            directions.append(
                tracker(picture.clip(0, 255).astype(np.uint8), index / 30)[0].direction
            )
        return angle_between_deg(directions, np.mean(directions, axis=0)).mean()

    raw_deg, smoothed_deg = spread_deg(False), spread_deg(True)
    assert raw_deg < 1.5 and smoothed_deg < 0.7 * raw_deg


def test_a_saccade_is_followed_at_once_and_a_blink_is_left_out():
    answers = iter([(0, 0, 0), (0, 0, 0), (-25, 0, 1), (0, 0, 0), (0, 10, 0)])
    tracker = GazeTracker(answering(lambda _: ((a := next(answers))[:2], {"eyes_closed": a[2]})))
    gazes = [tracker(ONE, index / 30)[0] for index in range(5)]
    assert [gaze.eyes_closed for gaze in gazes] == [False, False, True, False, False]
    moved_deg = [angle_between_deg(gaze.direction, gazes[0].direction) for gaze in gazes]
    assert_allclose(moved_deg, [0, 0, 0, 0, 10], atol=0.2)


def test_smoothing_depends_on_time_and_not_on_the_frame_rate():
    def after_a_fifth_second(rate):
        smoother = Smoother(jump=100)
        return [smoother(np.array([min(n, 1.0)]), n / rate) for n in range(rate // 5 + 1)][-1]

    assert_allclose([after_a_fifth_second(r) for r in (15, 120)], 1 - np.exp(-0.2 / 0.15))


def test_a_real_face_and_its_mirror_image(real_data, estimator):
    picture = read_picture(real_data / "scenes/group.jpg")
    plain, flipped = (
        min(estimator(p), key=lambda g: g.uncertainty_deg or np.inf)
        for p in (picture, picture[:, ::-1])
    )
    assert plain.yaw_deg < -30
    assert_allclose([flipped.pitch_deg, -flipped.yaw_deg], [plain.pitch_deg, plain.yaw_deg], atol=5)
