"""The recipe that makes the default preset."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_gaze
from keras_gaze import GazeError, GazeEstimator, load_model
from keras_gaze.geometry import angle_between_deg, to_angles_deg, to_vector
from preset import faces, networks
from preset.augment import augmented
from preset.optimizer import KernelMuon
from preset.photos import split_congress
from preset.plan import Plan
from preset.redirect import shut_eyes, turn_eyes
from rebuild_preset import rebuild
from renderer.chance import Chance
from scenes import eye_state

# The iris, the eyeball's centre, the outer and inner corner, and the upper and lower lid.
LANDMARKS_PX = np.array([(56, 38), (56, 39), (78, 42), (34, 42), (56, 30), (56, 46)], np.float32)


def spotted_faces(count):
    """Grey crops with a white spot for an iris, which looks into the camera."""
    crops = np.full((count, 2, 80, 112, 3), 40, np.uint8)
    crops[:, :, 37:40, 55:58] = 255
    ahead = np.tile(np.float32([0, 0, -1]), (count, 1))
    return {
        "crops": crops,
        **{name: ahead.copy() for name in ("gaze", "taught_gaze", "head")},
        "sights": np.stack([ahead, ahead], axis=1),
        "landmarks_px": np.tile(LANDMARKS_PX, (count, 2, 1, 1)),
        "openings_mm": np.full((count, 2), 10, np.float32),
        "visibility": np.ones((count, 2), np.float32),
    }


def spot_px(crop):
    grey = crop.astype(float).mean(axis=-1)
    return np.argwhere(grey > (grey.max() + np.median(grey)) / 2).mean(axis=0)[::-1]


def test_landmarks_and_directions_follow_the_augmented_crops():
    table = spotted_faces(40)
    table["gaze"][:] = to_vector((0, 30))
    inputs, labels = augmented(table, Chance(0), webcam_share=0)
    crops = np.stack([inputs["left_eye"], inputs["right_eye"][:, :, ::-1]], axis=1)
    seen_px = np.array([[spot_px(crop) for crop in pair] for pair in crops])
    misses_px = np.abs(seen_px - (47.5, 31.5) - 1.6 * labels["landmarks_mm"][:, :, 0]).max(axis=-1)
    assert np.mean(misses_px < 0.7) > 0.85  # Painted glare outshines a few of the spots.
    # The line between the corners and a sideways gaze roll alike, the right eye's in its mirror.
    across_mm = labels["landmarks_mm"][:, :, 2] - labels["landmarks_mm"][:, :, 3]
    rolls = across_mm[..., 1] / across_mm[..., 0] * (1, -1)
    assert_allclose(rolls.T, [labels["gaze"][:, 1] / labels["gaze"][:, 0]] * 2, atol=1e-4)


def test_a_turned_iris_moves_as_far_as_its_label_says():
    table = spotted_faces(2)
    turn_eyes(table, np.array([1]), np.array([[10.0, 15.0]]))
    assert_allclose(to_angles_deg(table["gaze"]), [(0, 0), (10, 15)], atol=1e-4)
    # 15° on an arm of 12.8 mm is 5.4 px toward the picture's left, and 10° on 5.8 mm is 1.6 px up.
    for crop, sign in zip(table["crops"][1], (1, -1), strict=True):
        assert_allclose(spot_px(crop) - (56, 38), (-5.4 * sign, -1.6), atol=0.6)
    assert_allclose(spot_px(table["crops"][0, 0]), (56, 38))


def test_a_shut_lid_covers_the_iris():
    table = spotted_faces(1)
    shut_eyes(table, np.array([0]), Chance(0))
    assert table["crops"].max() <= 40 and not table["openings_mm"].any()


def test_the_grown_network_starts_with_the_earlier_presets_answers():
    grey = np.array([eye_state("open", n)[140:204, 130:226, 1] for n in range(3)])
    crops = grey[..., None].repeat(3, axis=-1)
    inputs = {"left_eye": crops, "right_eye": crops[::-1, :, ::-1]}
    grown, earlier = networks.grown_from_earlier_preset(1), load_model("rendered-eyes")
    assert angle_between_deg(grown(inputs)["gaze"], earlier(inputs)["gaze"]).max() < 0.01


def test_no_portrait_is_in_two_parts(tmp_path):
    for number in range(20):
        (tmp_path / f"{number:02d}.jpg").touch()
    split = split_congress(tmp_path)
    assert sorted(sum(split, [])) == sorted(tmp_path.iterdir())
    assert list(map(len, split)) == [10, 4, 6]


def test_muon_evens_out_a_kernels_step():
    kernel = keras.Variable(np.zeros((3, 3, 2, 4), "float32"))
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(18, 4)))
    gradient = (basis * (20, 5, 2, 1)).reshape(kernel.shape).astype("float32")
    KernelMuon(1.0, weight_decay=None).apply([gradient], [kernel])
    steps = -basis.T @ kernel.numpy().reshape(18, 4)
    assert_allclose(steps, 0.8 * np.eye(4), atol=0.25)  # 0.2 × √18, give or take.


def test_the_recipe_resumes_on_jax_without_tensorflow_and_then_packages(
    facekit, real_data, tmp_path
):
    for name in ("congress", "cc0"):
        (tmp_path / name).mkdir()
        for path in sorted((real_data / "portraits" / name).glob("*.jpg"))[:3]:
            shutil.copyfile(path, tmp_path / name / path.name)
    brief = {"rounds": 1, "steps_per_round": 2, "batch_size": 4}
    changes = {"people_per_shard": 4, "validation_shards": 1, "teacher_shards": 1}
    changes |= {"student_shards": 1, "precision": "float32", "photo_share": 0.25}
    changes |= {"plain_teacher": brief | {"rounds": 2}, "resnet_teacher": brief, "student": brief}
    script = Path(keras_gaze.__file__).parents[1] / "data_prep/rebuild_preset.py"
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    work = tmp_path / "work"
    on_jax = subprocess.run(
        [sys.executable, script, facekit, tmp_path, work, "--minutes", "0", "--jobs", "1"]
        + ["--plan", json.dumps(changes)],
        env=os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert on_jax.returncode == 3 and "round 1/2" in on_jax.stderr, on_jax.stderr
    with pytest.raises(GazeError, match="these differ: width"):
        rebuild(facekit, tmp_path, work, Plan.with_changes(changes | {"width": 2}))
    plan = Plan.with_changes(changes)
    # With no minutes it does one round, which can be the last only if JAX's is kept.
    assert rebuild(facekit, tmp_path, work, plan, minutes=0, only="plain-teacher")
    assert rebuild(facekit, tmp_path, work, plan)
    model = load_model(work / "preset")
    assert model.provenance.is_preset and not model.provenance.is_renders_alone
    # So few steps leave it near the weights that it started from.
    renders = faces.read(work / "renders/0000.npz")
    inputs = faces.as_inputs(faces.without_margins(renders["crops"]))
    moved_deg = angle_between_deg(
        model(inputs)["gaze"], load_model("rendered-eyes")(inputs)["gaze"]
    )
    assert 0 < np.median(moved_deg) < 3
    assert GazeEstimator(work / "preset")(eye_state("open"))
