"""The shipped preset, its network and the recipe that makes it."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import cv2
import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from numpy.testing import assert_allclose

import keras_gaze
from helpers import read_rows, whole, write_manifest, write_rows
from keras_gaze import CropSettings, GazeError, evaluate, load_model, prepare, train
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.geometry import angle_between_deg, to_angles_deg
from keras_gaze.pictures import read_picture
from keras_gaze.presets import DEFAULT_PRESET, preset_folder
from keras_gaze.tracking import Network
from preset import shards
from preset.batches import as_crops
from preset.optimizer import KernelMuon
from preset.packaging import read_start
from preset.plan import Plan
from rebuild_preset import rebuild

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


def test_the_litert_file_answers_as_the_keras_one(preset, crops):
    one = {name: batch[:1] for name, batch in crops.items()}
    answers = Interpreter(str(FOLDER / "model.tflite")).get_signature_runner()(**one)
    for name in ("gaze", "uncertainty_deg", "eyes_closed"):
        assert_allclose(answers[name], preset(one)[name], atol=1e-3)


def test_it_tells_closed_eyes_from_open_ones(preset, facekit, tmp_path):
    for seed, blinks in ((1, 0), (2, 1)):
        plan = Plan(seed=seed, people_per_shard=15, blinks=blinks)
        shards.write_shard(facekit, tmp_path, plan, 1)
        renders = shards.read_shards(tmp_path, range(1, 2))
        flagged = preset(as_crops(renders))["eyes_closed"].numpy() > 0.5
        assert (flagged == renders["eyes_closed"]).mean() > 0.85
        assert (flagged.mean() > 0.5) == bool(blinks)


@pytest.mark.parametrize("epochs", [1, None])
def test_fine_tuning_on_a_few_pictures_does_no_harm(preset, records, tmp_path, epochs):
    run = train(records, tmp_path, DEFAULT_PRESET, fold=0, epochs=epochs, progress=False)
    before_deg = evaluate(preset, records, records.fold(0).validation).mean_error_deg
    assert run.validation_error_deg < before_deg + 1
    assert load_model(tmp_path).provenance.licences == ["Apache-2.0", "unknown"]
    assert not Network.open(tmp_path).renders_alone
    assert Network.open(DEFAULT_PRESET).renders_alone
    with pytest.raises(GazeError, match="renders alone"):
        read_start(str(tmp_path), Plan())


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


def test_landmarks_move_with_their_crops():
    points_px = {
        "left_eye": np.array([[[30.0, 20]]] * 8),
        "right_eye": np.array([[[60.0, 40]]] * 8),
    }
    crops = {name: np.zeros((8, 64, 96, 1), np.uint8) for name in points_px}
    crops["left_eye"][:, 19:22, 29:32] = crops["right_eye"][:, 39:42, 59:62] = 255
    out = {name: np.empty_like(batch) for name, batch in crops.items()}
    Augmentation(roll_deg=10, tone=0, patch=0)(crops, {}, np.random.default_rng(0), out, points_px)
    for name, batch in out.items():
        seen_px = [np.argwhere(crop[..., 0] > 60).mean(axis=0)[::-1] for crop in batch]
        assert_allclose(seen_px, points_px[name][:, 0], atol=0.5)


def test_the_recipe_resumes_on_jax_without_tensorflow_and_then_packages(facekit, tmp_path):
    changes = {"people_per_shard": 2, "validation_shards": 1, "training_shards": 2, "rounds": 2}
    changes |= {"steps_per_round": 3, "batch_size": 4, "width": 0.1}
    script = Path(keras_gaze.__file__).parents[1] / "data_prep/rebuild_preset.py"
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    on_jax = subprocess.run(
        [sys.executable, script, facekit, tmp_path / "work", "--minutes", "0", "--jobs", "1"]
        + ["--plan", json.dumps(changes)],
        env=os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert on_jax.returncode == 3 and "round 1/2" in on_jax.stderr, on_jax.stderr
    with pytest.raises(GazeError, match="these differ: seed"):
        rebuild(facekit, tmp_path / "work", Plan(**changes, seed=1), 0, 1)
    # With no minutes it does one round, which can be the last only if JAX's is kept.
    assert rebuild(facekit, tmp_path / "work", Plan(**changes), 0, 1)
    renders = shards.read_shards(tmp_path / "work", range(1))
    gaze = load_model(tmp_path / "work/preset")(as_crops(renders))["gaze"]
    errors_deg = angle_between_deg(gaze, renders["gaze"])[renders["eyes_closed"] == 0]
    record = json.loads((tmp_path / "work/preset/preset.json").read_text())
    assert record["errors"]["held_out_renders"]["mean_error_deg"] == pytest.approx(
        errors_deg.mean(), abs=0.01
    )


def test_muon_evens_out_a_kernels_step():
    kernel = keras.Variable(np.zeros((3, 3, 2, 4), "float32"))
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(18, 4)))
    gradient = (basis * (20, 5, 2, 1)).reshape(kernel.shape).astype("float32")
    KernelMuon(1.0, weight_decay=None).apply([gradient], [kernel])
    steps = -basis.T @ kernel.numpy().reshape(18, 4)
    assert_allclose(steps, 0.8 * np.eye(4), atol=0.25)  # 0.2 × √18, give or take.
