"""The shipped presets and their networks."""

import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from numpy.testing import assert_allclose

from helpers import read_rows, whole, write_manifest, write_rows
from keras_gaze import CropSettings, GazeError, GazeEstimator, evaluate, load_model, prepare, train
from keras_gaze.geometry import angle_between_deg, to_angles_deg
from keras_gaze.pictures import read_picture
from keras_gaze.presets import DEFAULT_PRESET, preset_folder
from keras_gaze.tracking import Network
from preset.faces import joined
from preset.plan import Plan
from scenes import eye_state

FOLDER = preset_folder(DEFAULT_PRESET)


@pytest.fixture(scope="module")
def preset():
    return load_model()


@pytest.fixture(scope="module")
def crops(preset, records):
    return whole(records.dataset(preset))[0]


def test_the_record_matches_the_weights_and_the_recipe(preset):
    record = json.loads((FOLDER / "preset.json").read_text())
    assert record["crop_settings"] == asdict(preset.crop_settings) == asdict(CropSettings())
    assert record["recipe"] == asdict(Plan())
    assert preset.provenance.licences == [record["licence"]] == ["Apache-2.0"]
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 5_000_000


def test_it_reads_rendered_people_whom_it_never_met(preset, records):
    predictions = evaluate(preset, records).predictions
    assert predictions["error_deg"].mean() < 7  # Straight ahead scores 27°.


def test_a_mirror_image_negates_yaw_and_changes_nothing_else(preset, crops):
    mirrored = {
        "left_eye": crops["right_eye"][:, :, ::-1],
        "right_eye": crops["left_eye"][:, :, ::-1],
    }
    ours, theirs = preset(crops), preset(mirrored)
    assert_allclose(theirs["gaze"], ours["gaze"] * np.array([-1, 1, 1]), atol=1e-4)
    assert_allclose(theirs["uncertainty_deg"], ours["uncertainty_deg"], rtol=1e-3)


def test_blur_and_a_covered_eye_raise_the_uncertainty(preset, crops):
    blurred = {
        name: np.array([cv2.blur(c, (11, 11)) for c in batch]) for name, batch in crops.items()
    }
    covered = crops | {"left_eye": np.full_like(crops["left_eye"], 200)}
    clear_deg = preset(crops)["uncertainty_deg"].numpy()
    for worse in (blurred, covered):
        assert (preset(worse)["uncertainty_deg"].numpy() > clear_deg).mean() > 0.9


def test_where_the_eyes_lie_in_their_crops_hardly_matters(preset, crops):
    moved = {name: np.roll(batch, (3, 3), (1, 2)) for name, batch in crops.items()}
    changes_deg = to_angles_deg(preset(moved)["gaze"]) - to_angles_deg(preset(crops)["gaze"])
    assert np.abs(changes_deg.mean(axis=0)).max() < 0.6  # Taken for gaze, 3 px would be 10°.


def test_a_face_that_is_cut_off_below_the_eyes_gives_the_same_gaze(preset, manifest, tmp_path):
    pictures = []
    for row in read_rows(manifest)[:6]:
        picture = read_picture(row.pop("image")).copy()
        pictures.append((picture.copy(), row))
        eyes_y_px = max(float(row[f"{side}_outer_y"]) for side in ("left", "right"))
        picture[int(eyes_y_px + 30 * picture.shape[1] / 200) :] = 0  # 3 cm of the sample's 20.
        pictures.append((picture, row))
    records = prepare(write_manifest(tmp_path, pictures), tmp_path / "records", progress=False)
    angles_deg = evaluate(preset, records).predictions[["pitch_deg", "yaw_deg"]].to_numpy()
    assert_allclose(angles_deg[::2], angles_deg[1::2], atol=0.3)


def test_the_earlier_preset_is_as_it_was_released(crops):
    folder, earlier = preset_folder("rendered-eyes"), load_model("rendered-eyes")
    assert Network.open("rendered-eyes").fingerprint == "8a160f01cb66a701"
    one = {name: batch[:1] for name, batch in crops.items()}
    answers = Interpreter(str(folder / "model.tflite")).get_signature_runner()(**one)
    for name in ("gaze", "uncertainty_deg", "eyes_closed"):
        assert_allclose(answers[name], earlier(one)[name], atol=1e-3)


def test_the_int8_file_answers_nearly_as_the_keras_one(preset, crops):
    runner, exact = Interpreter(str(FOLDER / "model.tflite")).get_signature_runner(), preset(crops)
    faces = [{name: batch[[n]] for name, batch in crops.items()} for n in range(len(exact["gaze"]))]
    answers = joined([runner(**face) for face in faces])
    assert angle_between_deg(answers["gaze"], exact["gaze"]).mean() < 0.5
    assert_allclose(answers["left_opening_mm"], exact["left_opening_mm"], atol=0.5)


def test_each_eye_answers_from_its_own_crop_and_a_spoilt_one_loses_its_weight(preset, crops):
    patch = np.random.default_rng(0).integers(180, 220, crops["left_eye"].shape, np.uint8)
    clear, covered = preset(crops), preset(crops | {"left_eye": patch})
    assert_allclose(covered["right_sight"], clear["right_sight"], atol=1e-5)
    assert np.mean(covered["left_reliability"] < 0.2) > 0.9
    assert np.mean(covered["left_eye_hidden"] > 0.5) > 0.95
    assert np.mean(clear["left_eye_hidden"] > 0.5) < 0.1


@pytest.mark.parametrize("epochs", [1, None])
def test_fine_tuning_on_a_few_pictures_does_no_harm(preset, records, tmp_path, epochs):
    run = train(records, tmp_path, DEFAULT_PRESET, fold=0, epochs=epochs, progress=False)
    before_deg = evaluate(preset, records, records.fold(0).validation).mean_error_deg
    assert run.validation_error_deg < before_deg + 1
    assert load_model(tmp_path).provenance.licences == ["Apache-2.0", "unknown"]
    assert not Network.open(tmp_path).is_preset and Network.open(DEFAULT_PRESET).is_preset
    assert "eyes_closed" not in load_model(tmp_path).inference_model().output
    flags = [
        GazeEstimator(tmp_path)(eye_state(name))[0].flag for name in ("open", "shut", "sunglasses")
    ]
    assert flags == ["", "eyes closed", "eyes hidden"]


def test_a_run_folder_of_the_presets_name_is_not_passed_over(run, tmp_path, monkeypatch):
    (tmp_path / DEFAULT_PRESET).symlink_to(run)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GazeError, match="both a preset and a run folder"):
        load_model(DEFAULT_PRESET)


def test_real_photos(preset, real_data, tmp_path):
    rows = read_rows(real_data / "columbia/labels.csv")[::11]
    records = prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "records", progress=False)
    predictions = evaluate(preset, records).predictions.sort_values("uncertainty_deg")
    sure_deg, unsure_deg = (
        half.mean() for half in np.array_split(predictions["error_deg"].to_numpy(), 2)
    )
    assert (sure_deg + unsure_deg) / 2 < 5.5
    assert sure_deg < 0.85 * unsure_deg
