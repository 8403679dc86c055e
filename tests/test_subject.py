"""Whom `max_faces` and a profile follow."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import pytest
from numpy.testing import assert_allclose

from keras_gaze import GazeError, GazeEstimator, GazeTracker, Profile, read_video
from keras_gaze.cli import main
from scenes import answering, scene, write_video

RELEASED = Path(__file__).parent / "released/profile-v1.json"
LEFT, RIGHT, LARGER_RIGHT = (150, 180, 0.9), (480, 180, 0.7), (480, 180, 1.15)
CUT_OFF_RIGHT = (480, 10, 1.15)
FRAMES_A_SECOND = 5


def estimator_with_profile(answer=lambda _: ((0, 0), {}), **options):
    network = answering(answer).network
    profile = replace(Profile.load(RELEASED), model_fingerprint=network.fingerprint)
    return GazeEstimator(network, profile=profile, **options)


def side(gaze):
    return "L" if gaze.box_px[::2].mean() < gaze.view.size_px[0] / 2 else "R"


def on_screen(gazes):
    return "".join(side(gaze) for gaze in gazes if gaze.screen_px is not None) or "-"


def play(tracker, *acts):
    """Each act is (seconds, faces...). Gives each frame's gazes."""
    frames = [faces for seconds, *faces in acts for _ in range(round(seconds * FRAMES_A_SECOND))]
    return [tracker(scene(*faces), n / FRAMES_A_SECOND) for n, faces in enumerate(frames)]


def followed(*acts, **options):
    """A letter a frame for the side of the face that is kept, and that gets the screen point."""
    tracker = GazeTracker(estimator_with_profile(max_faces=1, **options), search_interval_s=0)
    frames = play(tracker, *acts)
    kept = "".join("".join(map(side, gazes)) or "-" for gazes in frames)
    assert "".join(map(on_screen, frames)) == kept
    return kept


def test_a_face_that_can_be_judged_outranks_a_larger_one_that_cannot():
    picture = scene(LEFT, CUT_OFF_RIGHT)
    gazes = estimator_with_profile()(picture)
    assert [(side(gaze), gaze.flag) for gaze in gazes] == [("R", "cut off"), ("L", "")]
    assert on_screen(gazes) == "L"
    assert [(gaze.face, side(gaze)) for gaze in GazeEstimator(max_faces=1)(picture)] == [(1, "L")]
    assert followed((1, LEFT, CUT_OFF_RIGHT)) == "L" * 5


def test_a_blink_does_not_lose_the_subject():
    def larger_face_blinks():
        closed = iter([1, 0] * 5)
        return estimator_with_profile(lambda _: ((0, 0), {"eyes_closed": next(closed)}))

    in_photo = larger_face_blinks()(scene(LEFT, RIGHT))
    for gazes in (in_photo, *play(GazeTracker(larger_face_blinks()), (1, LEFT, RIGHT))):
        assert [gaze.eyes_closed for gaze in gazes] == [True, False] and on_screen(gazes) == "L"


def test_the_subject_is_kept_when_a_larger_face_comes():
    assert followed((1.2, LEFT), (6, LEFT, LARGER_RIGHT)) == "L" * 36


def test_in_the_first_second_a_better_face_takes_over():
    assert followed((0.4, RIGHT), (1, LEFT, RIGHT)) == "RR" + "L" * 5
    assert followed((0.6, LEFT, LARGER_RIGHT), (2, LEFT)).endswith("L" * 5)


def test_a_passer_by_is_given_up_and_a_subject_who_stayed_is_awaited():
    assert followed((2, LEFT, LARGER_RIGHT), (12, LEFT)).strip("R-") in ("L" * 10, "L" * 11)
    awaited = followed((6, LEFT, RIGHT), (12, RIGHT), (1, LEFT, RIGHT))
    assert awaited == "L" * 30 + "-" * 60 + "L" * 5


def test_in_the_first_seconds_a_much_larger_face_takes_over():
    poster, user = (150, 180, 0.7), (480, 180, 1.35)
    assert followed((3, poster), (1, poster, user)) == "L" * 15 + "R" * 5
    assert followed((6, poster), (1, poster, user)) == "L" * 35
    assert followed((1, poster), (1, poster, user), subject=0) == "L" * 10
    assert followed((2, poster), (1, poster, (480, 10, 1.35))) == "L" * 15


def test_a_face_that_is_left_alone_for_long_gets_rows_but_not_the_profile():
    acts = (6, LEFT), (1, LEFT, RIGHT), (17, RIGHT), (1, LEFT, RIGHT)
    frames = play(GazeTracker(estimator_with_profile(max_faces=1), search_interval_s=0), *acts)
    assert not any(frames[35:109])
    assert [(g.face, g.screen_px) for (g,) in frames[111:120]] == [(1, None)] * 9
    assert "".join(map(on_screen, frames[120:])) == "L" * 5
    assert followed(*acts, subject=0) == "L" * 35 + "-" * 85 + "L" * 5


def test_predict_names_a_subject_that_is_nobody_or_has_no_effect(tmp_path, capsys, caplog):
    cv2.imwrite(photo := str(tmp_path / "a.png"), scene(LEFT)[..., ::-1])
    video = str(write_video(tmp_path / "a.mp4", [scene(LEFT)]))
    for subject, missing in {"0": "", "150,180": "", "1": "number 1", "9,9": "at 9,9"}.items():
        caplog.clear()
        assert main(["predict", photo, video, "--max-faces", "2", "--subject", subject]) == 0
        assert caplog.messages == [
            f"{path}: there is no face {missing}, so nobody is the subject."
            for path in (photo, video)
            if missing
        ]
    assert main(["predict", photo, "--subject", "0"]) == 1
    assert "add --max-faces 1" in capsys.readouterr().err


def test_after_a_cut_the_new_face_gets_rows_but_not_the_profile():
    tracker = GazeTracker(estimator_with_profile(max_faces=1))
    *_, (gaze,) = play(tracker, (2, LEFT), (4, RIGHT))
    assert (gaze.face, side(gaze), gaze.screen_px) == (1, "R", None)


@pytest.mark.parametrize(("subject", "mirrored"), list(product([1, (480, 180)], [False, True])))
def test_the_user_names_a_face_by_its_number_or_by_a_pixel(subject, mirrored):
    options = {"subject": subject, "mirrored": mirrored}
    assert on_screen(estimator_with_profile(**options)(scene(LEFT, RIGHT))) == "R"
    assert GazeEstimator(max_faces=1, **options)(scene(LEFT)) == []
    assert followed((0.4, LEFT), (0.4, LEFT, RIGHT), (1, LEFT), **options) == "--RR-----"


def test_another_face_can_be_chosen_during_a_video():
    tracker, sides = GazeTracker(estimator_with_profile()), ""
    for time_s, choice in enumerate([None, 1, (150, 180), 1, None]):
        tracker.choose(choice)
        sides += on_screen(tracker(scene(LEFT, RIGHT), time_s))
    assert sides == "LRLRL"


@pytest.mark.parametrize("subject", [-1, 1.5, True, "12", (1, 2, 3), (1, float("nan"))])
def test_a_subject_that_names_no_face_is_refused(subject):
    with pytest.raises(GazeError, match="a face's number"):
        GazeEstimator(subject=subject)


def test_numbers_and_screen_points_survive_a_change_of_resolution():
    tracker, picture = GazeTracker(estimator_with_profile(subject=1)), scene(LEFT, RIGHT)
    points_px = []
    for index, zoom in enumerate([1, 1, 2, 2, 3, 1]):
        gazes = tracker(cv2.resize(picture, None, None, zoom, zoom), index / 25)
        assert [(gaze.face, side(gaze)) for gaze in gazes] == [(0, "L"), (1, "R")]
        points_px.append(gazes[1].screen_px)
    assert_allclose(points_px, [points_px[0]] * 6, atol=20)
    # Away for longer than a number is kept, and back at another resolution.
    assert tracker(scene(), 1) == tracker(scene(), 9) == []
    assert on_screen(tracker(cv2.resize(picture, None, None, 2, 2), 10)) == "R"


def test_the_woman_in_the_real_clip_is_the_subject(real_data):
    profile = Profile.load(real_data / "faults/profile.json")
    tracker = GazeTracker(GazeEstimator(profile=profile, max_faces=1))
    frames = read_video(real_data / "scenes/conversation.mp4")
    sides = "".join(on_screen(tracker(frame, time_s)) for time_s, frame in frames)
    assert sides[13:] == "L" * 420


def test_a_real_clip_that_grows_has_one_face_with_points_throughout(real_data):
    tracker = GazeTracker(GazeEstimator(profile=real_data / "faults/profile.json"))
    for time_s, frame in read_video(real_data / "faults/growing.webm"):
        assert [(g.face, g.screen_px is not None) for g in tracker(frame, time_s)] == [(0, True)]
