"""Calibration, on a simulated person whose estimates are wrong in a known way."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_gaze import (
    GazeError,
    GazeEstimator,
    GazeTracker,
    Profile,
    calibrate,
    evaluate,
    load_model,
)
from keras_gaze.evaluation.calibration import calibrated
from keras_gaze.geometry import Camera, HeadPose, angle_between_deg, to_angles_deg, to_vector, unit
from keras_gaze.geometry.eyes import LID_NAMES
from keras_gaze.geometry.screen import Screen
from keras_gaze.tracking.eyes import EyeState
from keras_gaze.tracking.gaze import Gaze, View
from scenes import scene

SIZE_PX = (1920, 1080)
NINE_PX = np.array(list(product((100, 960, 1820), (80, 540, 1000))))
RELEASED = Path(__file__).parent / "released/profile-v1.json"


def place_mm(point_px, below_mm=15):
    """On a screen of 0.25 mm pixels under the camera. The viewer's right is the camera's left."""
    return np.array([(960 - point_px[0]) / 4, below_mm + point_px[1] / 4, 0])


def look(point_px, seat_mm=(0, 80, 600), below_mm=15, **changes):
    """The estimate is 4° too low, 2° to the side, and too near the middle."""
    seat_mm = np.array(seat_mm, float)
    gaze = Gaze(
        0,
        np.zeros(4),
        HeadPose(np.eye(3), seat_mm),
        View(Camera.centred(640, 360), (640, 360)),
        seat_mm,
    )
    true_deg = to_angles_deg(gaze.normalisation.apply(place_mm(point_px, below_mm) - seat_mm))
    direction = gaze.normalisation.undo(to_vector(true_deg * (0.8, 0.92) + (-4, 2)))
    return replace(gaze, direction=direction, **changes)


@pytest.fixture(scope="module")
def estimator():
    return GazeEstimator()


@pytest.fixture(scope="module")
def profile(estimator):
    return calibrate(estimator, [(px, [look(px)]) for px in NINE_PX], SIZE_PX, screen_width_mm=480)


@pytest.mark.parametrize("origin_px", [(0, 0), (1080, 547), (-1920, -300)])
def test_exact_rays_land_on_their_desktop_pixels(origin_px):
    screen = Screen(SIZE_PX, origin_px, 480, (0, 15, 0))
    for seat_mm, point_px in product(
        [(0, 0, 600), (200, 90, 400), (-150, 300, 900)],
        [*product((0, 1920), (0, 1080)), (960, 540)],
    ):
        ray = unit(place_mm(point_px) - seat_mm)
        assert_allclose(screen.hit(np.array(seat_mm), ray), np.add(origin_px, point_px), atol=1e-6)
        assert screen.hit(np.array(seat_mm), -ray) is None


@pytest.mark.parametrize(("width_mm", "below_mm"), [(480, 15), (None, 15), (480, -290)])
def test_the_point_holds_as_the_head_moves(estimator, width_mm, below_mm):
    looks = [(px + (-1920, 50), [look(px, below_mm=below_mm)]) for px in NINE_PX]
    profile = calibrate(
        estimator, looks, SIZE_PX, screen_origin_px=(-1920, 50), screen_width_mm=width_mm
    )
    for shift_mm in (0, 100, -100):
        gaze = profile.apply(look((600, 300), (shift_mm, 80, 600), below_mm))
        assert_allclose(
            gaze.screen_px, (600 - 1920, 350), atol=60 if shift_mm else 15
        )  # 42 px is 1°.
    assert profile.error_deg < 1  # The fit holds back, as real looks are noisy.


def test_blinks_and_a_missed_target_do_no_harm(estimator, profile):
    looks = [(px, [look(px), *[look(px + (0, 900), eyes_closed=True)] * 3]) for px in NINE_PX]
    looks[2] = (NINE_PX[2], [look(NINE_PX[6])])
    looks[5] = (NINE_PX[5], [])
    rough = calibrate(estimator, looks, SIZE_PX, screen_width_mm=480)
    assert (rough.targets_used, rough.targets_missed) == (7, 2)
    assert_allclose(*(each.apply(look((300, 800))).screen_px for each in (rough, profile)), atol=42)


def test_the_reported_error_is_what_new_targets_show(estimator):
    random, reported_deg, found_deg = np.random.default_rng(0), [], []
    for _ in range(6):
        looks = [(px, [look(px + random.normal(0, 50, 2))]) for px in NINE_PX]
        profile = calibrate(estimator, looks, SIZE_PX, screen_width_mm=480)
        reported_deg.append(profile.error_deg)
        for px in NINE_PX:
            found_px = profile.apply(look(px + random.normal(0, 50, 2))).screen_px
            found_deg.append(
                angle_between_deg(*(place_mm(p) - (0, 80, 600) for p in (px, found_px)))
            )
    assert np.mean(reported_deg) == pytest.approx(np.mean(found_deg), rel=0.25)


@pytest.mark.parametrize(
    ("looks", "message"),
    [
        ([], "seen on 0 targets"),
        ([((x, 9), [look((x, 9))]) for x in range(0, 1800, 300)], "on one line"),
        ([(px, [look((900, 500))]) for px in NINE_PX], "did not follow"),
        ([(px * 2, [look(px)]) for px in NINE_PX], "off the screen"),
    ],
)
def test_a_calibration_that_cannot_be_right_is_refused(estimator, looks, message):
    with pytest.raises(GazeError, match=message):
        calibrate(estimator, looks, SIZE_PX)


def test_a_profile_comes_back_whole_and_only_for_its_model_and_camera(profile, tmp_path):
    profile.save(path := tmp_path / "me.json")
    for stored in (path, RELEASED):
        assert_allclose(Profile.load(stored).apply(look((500, 700))).screen_px, (500, 700), atol=25)
    with pytest.raises(GazeError, match="already exists"):
        profile.save(path)
    with pytest.raises(GazeError, match="made with a field of view of 60°, not 90°"):
        GazeEstimator(profile=path, field_of_view_deg=90)
    with pytest.raises(GazeError, match="1.78 times as wide as high, not 1.33"):
        GazeEstimator(profile=path)(scene(size_px=(640, 480)))
    content = json.loads(path.read_text())
    for change, message in {
        "model_fingerprint": "other weights",
        "format_version": "Upgrade",
        "screen": "damaged",
        "correction": "damaged",
        "eye": "damaged",
    }.items():
        path.write_text(json.dumps(content | {change: 3}))
        with pytest.raises(GazeError, match=message):
            GazeEstimator(profile=path)


def test_a_profile_selects_the_preset_and_the_eye_that_it_was_made_with(profile, tmp_path):
    earlier = GazeEstimator("rendered-eyes")
    content = json.loads(RELEASED.read_text()) | {"model_fingerprint": "8a160f01cb66a701"}
    (path := tmp_path / "v1.json").write_text(json.dumps(content))
    picture = scene((320, 180, 1))
    (corrected,), (plain,) = GazeEstimator(profile=path)(picture), earlier(picture)
    assert_allclose(corrected.screen_px, Profile.load(path).apply(plain).screen_px)
    # A profile of the first version does not read the lids.
    assert_allclose(
        corrected.screen_px, Profile.load(path).apply(replace(plain, eyes=None)).screen_px
    )
    with pytest.raises(GazeError, match="other weights, of rendered-eyes"):
        GazeEstimator("distilled-eyes", profile=path)
    assert GazeEstimator(profile=replace(profile, eye="left")).eye == "left"
    with pytest.raises(GazeError, match="made for both eyes"):
        GazeEstimator(profile=profile, eye="left")


def test_the_lids_steady_a_noisy_pitch_whatever_their_resting_height(estimator):
    random = np.random.default_rng(0)

    def noisy_look(point_px, resting_mm):
        """The pitch is 3° off at random. The lids and the iris follow the true one."""
        gaze = look(point_px)
        true_deg = to_angles_deg(place_mm(point_px) - gaze.origin_mm)[0]
        read_deg = to_angles_deg(gaze.direction) + (random.normal(0, 3), 0)
        lids_mm = resting_mm + true_deg * np.array([0.15, 0.05, 0.1]) + random.normal(0, 0.2, 3)
        eyes = EyeState(lids_mm)
        return replace(gaze, direction=to_vector(read_deg), eyes=eyes)

    misses_px = {True: [], False: []}
    for resting_mm in np.array([(5, -1, 3), (9, -3, 4), (7, -2, 5)]):
        looks = [(px, noisy_look(px, resting_mm)) for px in np.tile(NINE_PX, (5, 1))]
        for with_lids, misses in misses_px.items():
            seen = [(px, gaze if with_lids else replace(gaze, eyes=None)) for px, gaze in looks]
            profile = calibrate(estimator, [(px, [gaze]) for px, gaze in seen[:9]], SIZE_PX)
            misses += [abs(profile.apply(gaze).screen_px[1] - px[1]) for px, gaze in seen[9:]]
    assert np.mean(misses_px[True]) < 0.75 * np.mean(misses_px[False])


def test_a_bystander_never_takes_over_the_profile(profile):
    owner, other, estimator = (150, 180, 1), (480, 180, 0.8), GazeEstimator(profile=profile)
    assert [g.screen_px is not None for g in estimator(scene(owner, other))] == [True, False]
    larger = (480, 180, 1.15)
    for story in (
        [(owner, other), *[(other,)] * 6, (owner, other)],
        [(owner,), (other,), (owner, other), (owner,)],
        [(owner, other), *[()] * 5, (other,), (other,), (owner, other)],
        [(owner,), (owner, larger)],
    ):
        tracker = GazeTracker(GazeEstimator(profile=profile, max_faces=1))
        for time_s, faces in enumerate(story):
            on_screen = [g for g in tracker(scene(*faces), time_s) if g.screen_px is not None]
            assert [gaze.box_px[0] < 300 for gaze in on_screen] == [True] * (owner in faces)


def test_evaluate_fits_on_some_samples_and_scores_the_others(records):
    # The lids' columns belong to the true estimates, which made-up ones replace.
    table = evaluate(load_model(), records).predictions.drop(columns=list(LID_NAMES))
    skewed = table.assign(
        pitch_deg=0.8 * table["true_pitch_deg"] - 5, yaw_deg=table["true_yaw_deg"]
    )
    after = calibrated(skewed, 9)
    assert after.groupby("subject").size().tolist() == [3] * 6 and after["error_deg"].mean() < 1.5
    # Were the scored samples' truth used, spoiling it would move their estimates.
    scored = skewed["image"].isin(after["image"])
    spoiled = calibrated(skewed.assign(true_yaw_deg=skewed["true_yaw_deg"] + 20 * scored), 9)
    assert_allclose(spoiled["yaw_deg"], after["yaw_deg"])
    with pytest.raises(GazeError, match="subject 000 has 12"):
        calibrated(table, 12)
