"""Closed, hidden and wandering eyes: on renders, and on real footage where it is at hand."""

import io
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from keras_gaze import GazeError, GazeEstimator, GazeTracker, read_picture, read_video
from keras_gaze.cli import main
from keras_gaze.geometry import angle_between_deg, to_angles_deg, to_vector
from keras_gaze.geometry.eyes import with_head_pose
from scenes import answering, eye_state

PEOPLE = range(3)
LEFT_OPENINGS_MM = json.loads((Path(__file__).parent / "eyes/left_openings_mm.json").read_text())
# Model-labelled: the first and last frame of each.
CLOSURES = [(52, 54), (76, 89), (113, 115), (157, 159), (211, 213), (259, 262)]


@pytest.fixture(scope="module")
def estimator():
    return GazeEstimator()


@pytest.fixture(scope="module", params=["distilled-eyes", "rendered-eyes", "another network"])
def any_estimator(request):
    if request.param == "another network":
        return answering(lambda _: ((0, 0), {}))
    return GazeEstimator(request.param)


@pytest.mark.parametrize("person", PEOPLE)
def test_every_network_tells_open_eyes_from_closed_and_hidden_ones(any_estimator, person):
    names = ("open", "down-35", "shut", "sunglasses")
    ahead, down, shut, covered = (any_estimator(eye_state(name, person))[0] for name in names)
    assert [gaze.flag for gaze in (ahead, down, shut)] == ["", "", "eyes closed"]
    rendered_mm = [LEFT_OPENINGS_MM[f"{person}-{name}"] for name in names[:3]]
    assert_allclose([gaze.left_opening_mm for gaze in (ahead, down, shut)], rendered_mm, atol=1.2)
    assert covered.eyes_hidden and not covered.eyes_closed
    assert (covered.direction, covered.uncertainty_deg, covered.left_opening_mm) == (None,) * 3
    assert len(covered.arrows_px()) == 0


@pytest.mark.parametrize("person", PEOPLE)
def test_a_nearly_black_face_gets_no_angles_and_a_dim_one_does(estimator, person):
    picture = eye_state("open", person)
    (clear,) = estimator(picture)
    for top_level, hidden in ((8, True), (70, False)):
        darker = np.rint(picture * (top_level / picture.max())).astype(np.uint8)
        posed = type(clear)(0, clear.box_px, clear.head_pose, clear.view, clear.origin_mm)
        assert estimator.read_eyes(posed, darker).eyes_hidden == hidden


@pytest.mark.parametrize("person", PEOPLE)
def test_a_profile_is_read_as_one_or_not_at_all(estimator, person):
    for gaze in estimator(eye_state("profile", person)):
        assert gaze.eyes_hidden or gaze.yaw_deg == pytest.approx(85, abs=15)


@pytest.mark.parametrize("person", PEOPLE)
def test_a_wandering_eye_shows_and_can_be_left_out(estimator, person):
    picture = eye_state("wandering", person)
    (usual,), (both,) = estimator(eye_state("open", person)), estimator(picture)
    assert usual.eye_disagreement_deg < 10
    assert both.eye_disagreement_deg == pytest.approx(25, abs=8)
    assert both.uncertainty_deg > 2 * usual.uncertainty_deg
    (left,), (right,) = (GazeEstimator(eye=side)(picture) for side in ("left", "right"))
    assert left.eye_contact_deg < 7
    assert right.eye_contact_deg == pytest.approx(25, abs=7) and right.yaw_deg > 0
    # The person's own left eye is on the picture's right.
    assert left.origin_mm[0] - right.origin_mm[0] == pytest.approx(66, abs=2)


def test_a_known_head_corrects_the_yaw_a_little_and_a_profile_does_not():
    def corrected(read_deg, known_deg):
        heads = to_vector([(0, read_deg), (0, known_deg)])
        gaze, uncertainty_deg = with_head_pose(to_vector((5, 0)), 4.0, *heads)
        return [*to_angles_deg(gaze), uncertainty_deg]

    assert_allclose(corrected(20, 20), (5, 0, 4), atol=1e-6)
    assert_allclose(corrected(20, 30), (5, 2.9, 4.94), atol=0.01)
    assert_allclose(corrected(-30, 30), (5, 3.48, 5.3), atol=0.01)
    assert_allclose(corrected(70, 55), (5, 0, 4), atol=1e-6)


def test_one_covered_eye_leaves_the_other(estimator):
    picture = eye_state("open").copy()
    (clear,) = estimator(picture)
    x_px, y_px = clear.arrows_px()[1, 0].astype(int)
    picture[y_px - 22 : y_px + 22, x_px - 30 : x_px + 35] = 235
    (both,), (left,) = estimator(picture), GazeEstimator(eye="left")(picture)
    assert both.left_opening_mm is None and both.eye_disagreement_deg is None
    assert both.right_opening_mm == pytest.approx(clear.right_opening_mm, abs=1)
    assert angle_between_deg(both.direction, clear.direction) < 7
    assert left.eyes_hidden and left.direction is None
    assert_allclose(both.arrows_px()[:, 0], clear.arrows_px()[:1, 0], atol=3)


def test_a_chosen_eye_is_read_without_the_other_eyes_lids():
    left, pair = GazeEstimator(eye="left"), GazeEstimator()
    ahead, drooping = eye_state("open", 1), eye_state("open", 1).copy()
    drooping[:, :140] = eye_state("half-shut", 1)[:, :140]
    assert_allclose(left(drooping)[0].lids_mm, left(ahead)[0].lids_mm, atol=0.4)
    assert pair(drooping)[0].lids_mm[0] < pair(ahead)[0].lids_mm[0] - 0.8


def test_an_eye_can_be_chosen_only_of_a_network_that_answers_for_each(run):
    (gaze,) = GazeEstimator(run, eye="left")(eye_state("open"))
    assert gaze.direction is not None
    with pytest.raises(GazeError, match="only for the two eyes together"):
        GazeEstimator("rendered-eyes", eye="left")
    with pytest.raises(GazeError, match="must be 'left' or 'right'"):
        GazeEstimator(eye="both")


@pytest.mark.parametrize("person", PEOPLE)
def test_in_a_video_half_a_blink_is_a_closure_and_a_look_down_is_not(any_estimator, person):
    script = ["open"] * 6 + ["half-shut", "shut", "half-shut"] + ["open"] * 3 + ["down-35"] * 3
    tracker = GazeTracker(any_estimator)
    gazes = [tracker(eye_state(name, person), n / 25)[0] for n, name in enumerate(script)]
    assert [gaze.eyes_closed for gaze in gazes] == ["shut" in name for name in script]
    assert (
        angle_between_deg([gaze.direction for gaze in gazes[5:9]], gazes[5].direction).max() < 0.1
    )


def test_the_new_columns_come_last_and_hidden_eyes_leave_the_angles_empty(tmp_path, capsys):
    for name in ("sunglasses", "wandering"):
        Image.fromarray(eye_state(name)).save(tmp_path / f"{name}.png")
    assert main(["predict", str(tmp_path), "--eye", "left"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    new = ["eyes_hidden", "left_opening_mm", "right_opening_mm", "eye_disagreement_deg"]
    assert list(table)[-5:] == ["bottom_px", *new]
    assert table["eyes_hidden"].tolist() == [1, 0]
    assert table.loc[0, ["pitch_deg", "yaw_deg", "eye_contact_deg", *new[1:]]].isna().all()
    assert table.loc[1, "eye_contact_deg"] < 7 < table.loc[1, "eye_disagreement_deg"]


def test_the_six_closures_of_a_real_conversation_and_no_other(real_data):
    tracker, closed = GazeTracker(GazeEstimator(max_faces=1)), []
    for time_s, frame in read_video(real_data / "scenes/conversation.mp4"):
        closed.append(any(gaze.eyes_closed for gaze in tracker(frame, time_s)))
    runs = [list(run) for shut, run in groupby(range(len(closed)), closed.__getitem__) if shut]
    assert_allclose([(run[0], run[-1]) for run in runs], CLOSURES, atol=2)


def test_real_sunglasses_darkness_and_a_profile_get_no_angles(real_data, estimator):
    faults = real_data / "faults"
    for path in [*faults.glob("sunglasses/*.jpg"), faults / "nearly-black.jpg"]:
        assert [gaze.flag for gaze in estimator(read_picture(path))] == ["eyes hidden"]
    tracker = GazeTracker(estimator)
    gazes = [
        g
        for time_s, frame in read_video(faults / "profile-view.mp4")
        for g in tracker(frame, time_s)
    ]
    turned = [gaze for gaze in gazes if gaze.head_angles_deg[1] > 80]
    assert len(turned) > 50
    assert all(gaze.direction is None or gaze.yaw_deg > 75 for gaze in turned)


def test_real_wandering_eyes(real_data, estimator):
    left, errors_deg, ratios, disagreements_deg = GazeEstimator(eye="left"), [], [], []
    for path in sorted((real_data / "faults/wandering-eye").glob("*.jpg")):
        picture = read_picture(path)
        (usual,) = estimator(read_picture(real_data / f"london/{path.stem}_neutral.jpg"))
        (both,) = estimator(picture)
        disagreements_deg.append(both.eye_disagreement_deg)
        ratios.append(both.uncertainty_deg / usual.uncertainty_deg)
        errors_deg.append(left(picture)[0].eye_contact_deg)
    # One of the six goes unnoticed: those narrow eyes seem to turn inward before the edit.
    assert sorted(disagreements_deg)[1] > 10 and sorted(ratios)[1] > 1.2
    assert np.median(ratios) > 2 and np.mean(errors_deg) < 5
