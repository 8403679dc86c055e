"""A run survives whatever stops it."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import keras_gaze
from helpers import read_rows, write_rows
from keras_gaze import GazeError, Records, load_model, train
from keras_gaze.evaluation import prediction_table
from keras_gaze.files import locked
from keras_gaze.training import keeper

OPTIONS = {"fold": 0, "width": 0.1, "epochs": 4, "progress": False, "litert": False}


def holds_its_best_epoch(folder, records):
    errors_deg = pd.read_csv(folder / "history.csv")["val_error_deg"]
    table = prediction_table(load_model(folder), records, records.fold(0).validation)
    return table["error_deg"].mean() == pytest.approx(errors_deg.min(), abs=1e-3)


def test_an_interrupted_run_goes_on_with_its_weights_optimizer_and_average(
    records, manifest, tmp_path, monkeypatch
):
    states, begin, publish = [], keeper.Keeper.on_train_begin, keeper.Keeper._publish

    def state(self):
        variables = [*self.model.weights, *self.model.optimizer.variables]
        states.append([v.numpy() for v in variables] + [w.copy() for w in self._average._average])

    def stop_between_the_checkpoint_and_the_model(self, folder):
        if len(self.history) == 2 and not states:
            state(self)
            raise KeyboardInterrupt
        publish(self, folder)

    monkeypatch.setattr(keeper.Keeper, "_publish", stop_between_the_checkpoint_and_the_model)
    folder = tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        train(records, folder, "eye-pair-net", **OPTIONS)
    assert holds_its_best_epoch(folder, records)
    with pytest.raises(GazeError, match="these differ: network.width, seed"):
        train(records, folder, "eye-pair-net", **OPTIONS | {"width": 0.2, "seed": 1})
    rows = read_rows(manifest)
    rows[30]["gaze_yaw_deg"] = 0.5
    other = keras_gaze.prepare(write_rows(tmp_path / "fixed.csv", rows), tmp_path / "other").folder
    with pytest.raises(GazeError, match="these differ: records_identity"):
        train(Records(other), folder, "eye-pair-net", **OPTIONS)
    checkpoint = shutil.copytree(folder, tmp_path / "cut") / "checkpoint.weights.h5"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(GazeError, match="checkpoint.weights.h5 is cut short"):
        train(records, checkpoint.parent, "eye-pair-net", **OPTIONS)
    checkpoint.unlink()
    with pytest.raises(GazeError, match="has lost its checkpoint"):
        train(records, checkpoint.parent, "eye-pair-net", **OPTIONS)

    monkeypatch.setattr(keeper.Keeper, "on_train_begin", lambda s, logs: state(s) or begin(s, logs))
    moved = keras_gaze.prepare(manifest, tmp_path / "again")
    train(moved, folder, "eye-pair-net", **OPTIONS)
    for before, after in zip(*states, strict=True):
        assert_array_equal(before, after)
    assert pd.read_csv(folder / "history.csv")["epoch"].tolist() == [0, 1, 2, 3]
    assert holds_its_best_epoch(folder, records)


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_model(
    records, tmp_path, monkeypatch
):
    begin = keeper.Keeper.on_epoch_begin

    def spoil(self, epoch, logs):
        if epoch == 1:
            self.model.get_layer("angles_output").bias.assign([np.nan, 0])
        begin(self, epoch, logs)

    monkeypatch.setattr(keeper.Keeper, "on_epoch_begin", spoil)
    with pytest.raises(GazeError, match="diverged in epoch 2.*holds epoch 1"):
        train(records, tmp_path, "mnist", **OPTIONS)
    assert holds_its_best_epoch(tmp_path, records)


def test_a_second_process_is_kept_out(records, tmp_path):
    with locked(tmp_path), pytest.raises(GazeError, match="Another process is at work"):
        train(records, tmp_path, "mnist", **OPTIONS)


def killed(arguments, has_begun, seconds):
    """What it had printed."""
    command = [sys.executable, "-m", "keras_gaze", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        printed = ""
        while not has_begun(printed) and process.poll() is None:
            printed += os.read(process.stderr.fileno(), 999).decode(errors="replace")
        time.sleep(seconds)
        process.kill()
        assert process.wait() == -9, printed
        return printed + process.stderr.read()


@pytest.mark.slow
def test_ten_kills_of_training_lose_an_epoch_at_most(records, tmp_path):
    arguments = ["train", records.folder, tmp_path, "--model", "eye-pair-net", "--fold", 0]
    arguments += ["--width", 0.1, "--epochs", 120]
    reached = 0
    for seconds in np.random.default_rng(0).uniform(0, 1.5, 10):
        printed = killed(arguments, lambda printed: "epoch" in printed, seconds)
        epochs = [
            int(line[6:].split("/")[0]) for line in printed.splitlines() if line[:6] == "epoch "
        ]
        assert epochs[0] >= reached
        reached = epochs[-1]
        if (tmp_path / "model.keras").exists():
            assert all(np.isfinite(weight).all() for weight in load_model(tmp_path).get_weights())
    subprocess.run([sys.executable, "-m", "keras_gaze", *map(str, arguments)], check=True)
    assert pd.read_csv(tmp_path / "history.csv")["epoch"].tolist() == list(range(120))
    assert holds_its_best_epoch(tmp_path, records) and not list(tmp_path.glob(".*"))


@pytest.mark.slow
def test_ten_kills_of_prepare_leave_no_records_or_whole_ones(tmp_path):
    folder = tmp_path / "records"
    for seconds in np.random.default_rng(0).uniform(0, 1.2, 10):
        killed(
            ["prepare", keras_gaze.SAMPLE_MANIFEST, folder], lambda text: "prepare" in text, seconds
        )
        if folder.exists():
            assert Records(folder).count() == 480
            shutil.rmtree(folder)
    assert keras_gaze.prepare(keras_gaze.SAMPLE_MANIFEST, folder).count() == 480
    assert list(tmp_path.iterdir()) == [folder]
