"""Mixed precision, several devices and several workers."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from helpers import random_batch
from keras_gaze import load_model, train
from keras_gaze.models import ARENet, ExtractNet
from keras_gaze.models.inputs import made_up_inputs
from keras_gaze.models.precision import computing_in
from keras_gaze.training.devices import fastest_precision
from train_on_devices import train_with_fixed_statistics

SCRIPT = [sys.executable, Path(__file__).with_name("train_on_devices.py")]


def flat(weights):
    return np.concatenate([np.ravel(weight) for weight in weights])


def stepped(precision, scale_losses=lambda losses: losses):
    """How one step of plain descent moves each party, and the optimizer."""
    keras.utils.set_random_seed(0)
    with computing_in(precision):
        model = ARENet(0.05, recipe="paper")
    score = model.score
    model.score = lambda *batch: (s := score(*batch))._replace(losses=scale_losses(s.losses))
    model.compile({party: keras.optimizers.SGD(1e6) for party in model.LEARNING_RATES})
    before = {party: flat(weights) for party, weights in model.party_weights().items()}
    model.train_step((made_up_inputs(model, 4), random_batch(4)[1]))
    return {p: flat(w) - before[p] for p, w in model.party_weights().items()}, model.optimizer


def test_float16_scales_every_partys_loss():
    def faint(losses):  # Unscaled, most of these gradients would be under float16's least.
        return {party: loss * 1e-5 for party, loss in losses.items()}

    (exact, _), (mixed, _) = (stepped(each, faint) for each in ("float32", "mixed_float16"))
    for party, step in exact.items():
        assert np.linalg.norm(mixed[party] - step) < 0.2 * np.linalg.norm(step), party


@pytest.mark.parametrize("party", ARENet.LEARNING_RATES)
def test_an_overflow_in_one_party_moves_no_weight_and_halves_the_scale(party):
    steps, optimizer = stepped(
        "mixed_float16", lambda losses: losses | {party: losses[party] * 1e9}
    )
    assert not flat(steps.values()).any()
    assert float(optimizer.dynamic_scale) == optimizer.initial_scale / 2


@pytest.mark.parametrize(
    ("capabilities", "precision"),
    [
        ([], "float32"),
        ([(6, 1)], "float32"),
        ([(9, 0), (7, 5)], "mixed_float16"),
        ([(8, 0)], "mixed_bfloat16"),
    ],
)
def test_the_default_precision_suits_the_oldest_gpu(capabilities, precision, monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: capabilities)
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda c: {"compute_capability": c}
    )
    assert fastest_precision() == precision


def test_a_run_in_float16_loads_in_float32_and_leaves_the_policy_alone(records, tmp_path):
    options = {"width": 0.1, "epochs": 1, "litert": False, "progress": False}
    train(records, tmp_path, "mnist", precision="mixed_float16", **options)
    assert json.loads((tmp_path / "run.json").read_text())["precision"] == "mixed_float16"
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert isinstance(loaded.optimizer, keras.optimizers.LossScaleOptimizer)
    assert {layer.compute_dtype for layer in loaded.layers} == {keras.config.dtype_policy().name}


@pytest.fixture
def start_worker():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]}
    with ExitStack() as stack:

        def start(index, command, **options):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            process = subprocess.Popen(command, env=os.environ | {"TF_CONFIG": config}, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture(scope="module")
def on_one_device(records, tmp_path_factory):
    train_with_fixed_statistics(records, folder := tmp_path_factory.mktemp("one"))
    return folder


@pytest.mark.parametrize("way", ["devices", "workers"])
def test_two_learn_what_one_does_at_the_same_global_batch(
    way, records, on_one_device, start_worker, tmp_path
):
    command = [*SCRIPT, way, records.folder]
    if way == "devices":
        subprocess.run([*command, tmp_path / "0"], check=True)
    else:
        workers = [start_worker(index, [*command, tmp_path / str(index)]) for index in (0, 1)]
        assert [worker.wait(240) for worker in workers] == [0, 0]
    assert [path.name for path in tmp_path.iterdir()] == ["0"]
    keras.utils.set_random_seed(0)
    start = ExtractNet(0.04).party_weights()
    one, two = (load_model(folder).party_weights() for folder in (on_one_device, tmp_path / "0"))
    for party in start:
        moved, apart = (
            np.linalg.norm(flat(each[party]) - flat(one[party])) for each in (start, two)
        )
        assert apart < 0.005 * moved, party
    ours, theirs = (pd.read_csv(f / "history.csv") for f in (on_one_device, tmp_path / "0"))
    assert_allclose(
        theirs.drop(columns="val_loss"), ours.drop(columns="val_loss"), rtol=1e-3, atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("victim", [1, 0])
def test_a_killed_worker_is_started_again_and_the_run_finishes(
    victim, records, start_worker, tmp_path
):
    command = [sys.executable, "-m", "keras_gaze", "train", records.folder, tmp_path]
    command += ["--model", "mnist", "--width", "0.1", "--epochs", "30"]
    workers = [start_worker(index, command, stderr=subprocess.PIPE, text=True) for index in (0, 1)]
    next(line for line in workers[victim].stderr if line.startswith("epoch 3/"))
    workers[victim].kill()
    workers[victim] = start_worker(victim, command)
    assert [worker.wait(240) for worker in workers] == [0, 0]
    assert pd.read_csv(tmp_path / "history.csv")["epoch"].tolist() == list(range(30))
