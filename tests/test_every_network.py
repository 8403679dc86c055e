"""Each network in the catalogue goes the whole way: records, a step, a file, a table, an export."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from tensorflow_serving.apis.predict_pb2 import PredictRequest

import rest_client
from helpers import TINY_WIDTH, whole
from keras_gaze import evaluate, export_saved_model, load_model
from keras_gaze.export.litert import to_litert
from keras_gaze.geometry import angle_between_deg, to_angles_deg
from keras_gaze.models import NETWORKS
from keras_gaze.models.precision import computing_in

EXPORTED = [name for name, network in NETWORKS.items() if network.EXPORTS]
# The others are made of these ones' layers, and are left to `pytest -m slow`.
DISTINCT = ("fare-net", "af-net", "mnist", "itracker", "full-face", "dilated-net", "eye-pair-net")


def quick_or_slow(names):
    return [pytest.param(n, marks=[] if n in DISTINCT else pytest.mark.slow) for n in names]


@pytest.fixture(scope="module")
def batch_of(records):
    return lambda model: whole(records.dataset(model, ["000"], batch_size=3).take(1))


@pytest.mark.parametrize("name", EXPORTED)
def test_a_step_moves_each_party_and_the_saved_model_scores_alike(name, batch_of, tmp_path):
    keras.utils.set_random_seed(0)
    model = NETWORKS[name](width=0.06)
    inputs, labels = batch_of(model)
    before = {p: [w.numpy() for w in weights] for p, weights in model.party_weights().items()}
    model.compile(run_eagerly=True)
    logs = model.train_step((inputs, labels))
    assert np.isfinite([logs[key] for key in ("loss", "error_deg", *model.log_names())]).all()
    for party, weights in model.party_weights().items():
        moved = [
            (old != new.numpy()).any() for old, new in zip(before[party], weights, strict=True)
        ]
        assert np.mean(moved) > 0.7, party
    model.save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras")
    assert (loaded.name, type(loaded)) == (name, NETWORKS[name])
    outputs = loaded(inputs)
    assert_allclose(outputs["gaze"], model(inputs)["gaze"], atol=1e-6)
    errors_deg = [angle_between_deg(outputs[key], labels[key]) for key in model.scored_outputs]
    model.reset_metrics()
    logged_deg = float(model.test_step((inputs, labels))["error_deg"])
    assert logged_deg == pytest.approx(np.mean(errors_deg), 1e-4)


@pytest.mark.parametrize("name", quick_or_slow(EXPORTED))
def test_mixed_precision_keeps_float32_answers(name):
    with computing_in("mixed_bfloat16"):
        model = NETWORKS[name](width=TINY_WIDTH)
    assert {output.dtype for output in model.output.values()} == {"float32"}
    convolutions = [layer for layer in model.layers if isinstance(layer, keras.layers.Conv2D)]
    assert convolutions[0].compute_dtype == "bfloat16"


@pytest.fixture(scope="module")
def plain_server():
    """A process with TensorFlow and without this package."""
    command = [sys.executable, Path(__file__).with_name("session_loader.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:

        def ask(export, request):
            print(json.dumps([str(export), str(request)]), file=run.stdin, flush=True)
            return json.loads(run.stdout.readline())

        yield ask


@pytest.mark.parametrize("name", quick_or_slow(EXPORTED))
def test_both_exports_answer_as_the_model_does(name, batch_of, plain_server, tmp_path):
    keras.utils.set_random_seed(0)
    model = NETWORKS[name](width=0.06)
    for layer in model.layers:  # Or every answer would be straight ahead.
        if layer.name.endswith("_output"):
            layer.kernel.assign(layer.kernel * 20)
    if "face" in model.input:
        model.get_layer("visible_part").show([(0, 0.1, 1, 0.5)])
    export, (three, _) = export_saved_model(model, tmp_path), batch_of(model)
    assert export == tmp_path / name / "1"
    expected = model(three)["gaze"].numpy()
    for count in (1, 3):
        inputs, request = {key: values[:count] for key, values in three.items()}, PredictRequest()
        for key, values in inputs.items():
            request.inputs[key].CopyFrom(tf.make_tensor_proto(values))
        (tmp_path / "request.pb").write_bytes(request.SerializeToString())
        (tmp_path / "request.json").write_bytes(rest_client.request_body(inputs))
        for file in ("request.pb", "request.json"):
            served = plain_server(export, tmp_path / file)
            assert_allclose(served["gaze"], expected[:count], atol=1e-4)
            angles_deg = np.transpose([served["pitch_deg"], served["yaw_deg"]])
            assert_allclose(angles_deg, to_angles_deg(expected[:count]), atol=0.01)
    assert to_litert(model)[4:8] == b"TFL3"  # It has checked itself against the model.


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPORTED)
def test_the_literal_network_is_scored(name, records):
    recipe = "default" if name == "eye-pair-net" else "paper"
    model = NETWORKS[name](width=TINY_WIDTH, recipe=recipe)
    assert np.isfinite(evaluate(model, records, ["000"]).mean_error_deg)
