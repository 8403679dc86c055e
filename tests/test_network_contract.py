"""What Keras users expect of a model, for the networks whose training steps differ."""

import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers import TINY_WIDTH, fit_without_dropout, random_batch
from keras_gaze import CropSettings
from keras_gaze.models import NETWORKS


@pytest.fixture(scope="module", params=["fare-net", "af-net", "eye-pair-net"])
def network(request):
    return NETWORKS[request.param]


@pytest.fixture(scope="module")
def fitted(network, records, tmp_path_factory):
    """A model after `fit` with the stock callbacks, its history and their folder."""
    folder = tmp_path_factory.mktemp("callbacks")
    keras.utils.set_random_seed(0)
    model, fold = network(width=TINY_WIDTH), records.folds()[0]
    model.compile()
    never_better = {"monitor": "val_error_deg", "mode": "min", "min_delta": 1000}
    history = model.fit(
        records.dataset(model, fold.train, training=True),
        validation_data=records.dataset(model, fold.validation),
        epochs=10,
        verbose=0,
        callbacks=[
            keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, **never_better),
            keras.callbacks.EarlyStopping(patience=2, **never_better),
            keras.callbacks.ModelCheckpoint(folder / "last.keras"),
            keras.callbacks.CSVLogger(folder / "log.csv"),
            keras.callbacks.TensorBoard(folder / "board"),
        ],
    )
    return model, history.history, folder


def test_fit_logs_every_term_and_obeys_the_stock_callbacks(fitted):
    model, history, folder = fitted
    eyes = {"left_error_deg", "right_error_deg"} if model.name in ("fare-net", "af-net") else set()
    assert {"error_deg", *eyes} <= set(model.LOGS)
    for name in ("loss", *model.LOGS):
        assert np.isfinite(history[name] + history[f"val_{name}"]).all()
    assert len(history["loss"]) == 3
    assert_allclose(pd.read_csv(folder / "log.csv")["val_error_deg"], history["val_error_deg"])
    assert list((folder / "board").rglob("events.*"))
    rates = {opt.name: float(opt.learning_rate) for opt in model.optimizer.optimizers}
    assert rates == pytest.approx({party: rate / 4 for party, rate in model.LEARNING_RATES.items()})


def test_evaluate_is_the_mean_angle_of_predict(fitted):
    model, _, _ = fitted
    crops, labels = random_batch(7, names=model.input)
    outputs = model.predict(crops, batch_size=4, verbose=0)
    assert_allclose(np.linalg.norm(outputs["gaze"], axis=1), 1, atol=1e-5)
    cosines = [(outputs[name] * labels[name]).sum(axis=1) for name in model.scored_outputs]
    logs = model.evaluate(crops, labels, batch_size=4, verbose=0, return_dict=True)
    assert logs["error_deg"] == pytest.approx(np.degrees(np.arccos(cosines)).mean(), abs=1e-3)


def test_a_saved_model_resumes_with_its_optimizers_state(fitted):
    model, _, folder = fitted
    first, second = (keras.models.load_model(folder / "last.keras") for _ in range(2))
    crops, labels = random_batch(names=model.input)
    assert first.get_config() == model.get_config()
    assert_array_equal(first(crops)["gaze"], model(crops)["gaze"])
    for loaded, original in zip(first.optimizer.variables, model.optimizer.variables, strict=True):
        assert_array_equal(loaded, original)
    second.compile()
    for each in (first, second):  # Keras does not save dropout's random state.
        for theirs, ours in zip(
            each.non_trainable_variables, model.non_trainable_variables, strict=True
        ):
            theirs.assign(ours)
    before = model.get_weights(), [variable.numpy() for variable in model.optimizer.variables]
    for each in (model, first, second):
        each.train_step((crops, labels))
    resumed, restarted, straight_on = (
        np.concatenate([weight.ravel() for weight in each.get_weights()])
        for each in (first, second, model)
    )
    model.set_weights(before[0])
    model.optimizer.set_weights(before[1])
    assert_allclose(resumed, straight_on, atol=1e-6)
    assert np.abs(restarted - straight_on).max() > 1e-5


def test_backup_and_restore_continues_an_interrupted_fit(network, tmp_path):
    def interrupt(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    def fit(model, *callbacks):
        backup = keras.callbacks.BackupAndRestore(str(tmp_path / "backup"))
        return model.fit(
            *random_batch(names=model.input), epochs=3, verbose=0, callbacks=[backup, *callbacks]
        )

    first, second = network(width=TINY_WIDTH), network(width=TINY_WIDTH)
    first.compile(run_eagerly=True)
    second.compile(run_eagerly=True)
    with pytest.raises(KeyboardInterrupt):
        fit(first, keras.callbacks.LambdaCallback(on_epoch_begin=interrupt))
    assert fit(second).epoch == [2]
    assert {int(optimizer.iterations) for optimizer in second.optimizer.optimizers} == {3}


def test_other_crop_sizes_work_and_are_remembered(network):
    settings = CropSettings(focal_px=500, face_size_px=96, eye_width_px=40, eye_height_px=24)
    config = json.loads(json.dumps(network(width=TINY_WIDTH, crop_settings=settings).get_config()))
    model = network.from_config(config)
    crops = {name: np.zeros((2, *settings.shape(name)), np.uint8) for name in model.input}
    assert model.crop_settings == settings
    assert np.isfinite(model(crops)["gaze"]).all()


def test_jax_takes_the_same_steps_without_tensorflow(network, tmp_path):
    keras.utils.set_random_seed(0)
    model = network(width=TINY_WIDTH)
    rates = zip(model.LEARNING_RATES, (0.002, 0.03), strict=False)
    model.compile(
        {party: keras.optimizers.SGD(rate, 0.5) for party, rate in rates}, run_eagerly=True
    )
    model.save(tmp_path / "start.keras")
    command = [sys.executable, Path(__file__).with_name("fit_on_jax.py"), tmp_path]
    subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)

    def groups(each):
        statistics = [weight for weight in each.weights if "moving" in weight.path]
        return [
            np.concatenate([weight.numpy().ravel() for weight in weights])
            for weights in (*each.party_weights().values(), statistics)
            if weights
        ]

    start, history = groups(model), fit_without_dropout(model)
    on_jax = groups(keras.models.load_model(tmp_path / "end.keras"))
    for before, ours, theirs in zip(start, groups(model), on_jax, strict=True):
        assert np.linalg.norm(theirs - ours) < 0.05 * np.linalg.norm(ours - before)
    jax_history = json.loads((tmp_path / "history.json").read_text())
    for name, values in history.items():
        one_sample = 0.17 if "accuracy" in name else 1e-4  # A near tie may fall either way.
        assert_allclose(jax_history[name], values, rtol=0.02, atol=one_sample)
