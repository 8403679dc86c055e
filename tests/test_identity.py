"""Nobody whom a model has met is scored as new, and cross-validation keeps its work."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from helpers import TINY_WIDTH, read_rows, write_rows
from keras_gaze import (
    SAMPLE_MANIFEST,
    GazeError,
    Records,
    evaluate,
    load_model,
    prepare,
    read_manifest,
)
from keras_gaze.cli import main
from keras_gaze.files import write_json
from keras_gaze.models import FARENet
from keras_gaze.training import cross_validation
from keras_gaze.training.devices import announce_devices
from keras_gaze.training.plan import Choices, Plan

ROWS = read_rows(SAMPLE_MANIFEST)


def prepared(folder, dataset, rows_by_subject):
    rows = [row | {"subject": name} for name, own in rows_by_subject.items() for row in own]
    manifest = write_rows(folder / f"{dataset}.csv", rows)
    return prepare(read_manifest(manifest, dataset=dataset), folder / dataset, progress=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Records of one subject with 60 pictures, and a saved model that has met them."""
    folder = tmp_path_factory.mktemp("identity")
    records, model = prepared(folder, "day1", {"0001": ROWS[:60]}), FARENet(TINY_WIDTH)
    model.provenance.note(*records.dataset(model).gaze_contents, training=True)
    model.save(folder / "model.keras")
    return records, folder / "model.keras"


def test_any_one_picture_that_was_trained_on_gives_its_person_away(trained, tmp_path):
    subjects = {f"x{n}": [ROWS[n]] for n in range(60)} | {"new": ROWS[60:62]}
    records = Records(prepared(tmp_path, "other", subjects).folder, different_people=True)
    assert evaluate(load_model(trained[1]), records).summary()["subjects"] == ["new"]


def test_a_namesake_in_another_dataset_is_scored_only_on_the_users_word(trained, tmp_path, capsys):
    records = prepared(tmp_path, "day2", {"1": ROWS[60:62]})
    with pytest.raises(GazeError, match="nobody is left.*--different-people"):
        evaluate(load_model(trained[1]), records)
    command = f"evaluate {records.folder} --model {trained[1]} --json --different-people"
    assert main(command.split()) == 0
    assert json.loads(capsys.readouterr().out)["subjects"] == ["1"]


def test_records_keep_the_identity_that_they_had_with_32_fingerprints(trained, tmp_path):
    file = Path(shutil.copytree(trained[0].folder, tmp_path / "old"), "records.json")
    content = json.loads(file.read_text())
    content["people"]["0001"] = sorted(content["people"]["0001"])[:32]
    file.write_text(json.dumps(content))
    assert Records(file.parent).identity == trained[0].identity


def test_a_run_that_continues_keeps_its_stand_in_target_people(records):
    plan = Plan(Choices.of(records, "af-net", width=TINY_WIDTH, batch_size=60))
    plan.network.fit = lambda batches, **options: next(batches.as_numpy_iterator())[1]
    plan.recipe = type(plan.recipe)(**vars(plan.recipe) | {"augment": False})
    epochs = [plan.fit(epoch) for epoch in (0, 1, 2)]
    targets = [sorted(labels["gaze"][labels["is_target"] == 1, 0]) for labels in epochs]
    assert len(targets[0]) == 24 and targets[0] == targets[1] == targets[2]
    assert not np.array_equal(epochs[0]["gaze"], epochs[1]["gaze"])


def test_cross_validation_takes_any_name_and_keeps_a_fold_that_it_cannot_continue(
    trained, tmp_path, monkeypatch
):
    names = ["NA", "None", "null", "007"]
    subjects = {name: ROWS[60 + 2 * n :][:2] for n, name in enumerate(names)}
    records, model = prepared(tmp_path, "lab", subjects), load_model(trained[1])
    compared = {}
    monkeypatch.setattr(cross_validation, "train", lambda *arguments, **options: None)
    monkeypatch.setattr(cross_validation, "load_model", lambda run: model)
    monkeypatch.setattr(cross_validation, "write_report", lambda *arguments: None)
    monkeypatch.setattr(cross_validation, "write_comparison", lambda t, *_: compared.update(t))
    fold = tmp_path / "out/mnist/fold-0"
    real_claim = cross_validation.claim_folder

    def claim_beside_an_old_fold(file, *arguments, **options):
        real_claim(file, *arguments, **options)
        if file.parent == fold.parent:
            write_json(fold / "run.json", {"format_version": 1, "finished": False})
            (fold / "model.keras").write_text("hours of work")

    monkeypatch.setattr(cross_validation, "claim_folder", claim_beside_an_old_fold)
    cross_validation.cross_validate(records, tmp_path / "out", ["mnist"], folds=2, width=0.1)
    assert sorted(compared["mnist"]["subject"]) == sorted(names * 2)
    assert (fold.with_name("unfinished-fold-0-1") / "model.keras").read_text() == "hours of work"


def test_training_names_its_device_and_an_idle_gpu(monkeypatch, capsys, caplog):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr(shutil, "which", lambda program: program)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    announce_devices(tf.distribute.get_strategy(), "float32")
    assert capsys.readouterr().err == "Training on CPU, in float32.\n"
    assert "[gpu] extra" in caplog.text
