import json

import keras
import pandas as pd
import pytest

from helpers import TINY_WIDTH, read_rows, write_rows
from keras_gaze import CropSettings, GazeError, evaluate, load_model, prepare, train
from keras_gaze.evaluation import prediction_table
from keras_gaze.training.callbacks import WeightAverage


def test_a_run_holds_its_best_model_settings_people_and_history(records, run):
    settings = json.loads((run / "run.json").read_text())
    history = pd.read_csv(run / "history.csv")
    fold = records.folds()[0]
    assert sorted(path.name for path in run.iterdir()) == [
        "history.csv",
        "keras_gaze.json",
        "logs",
        "model.keras",
        "model.tflite",
        "run.json",
    ]
    assert len(list(run.glob("logs/*/events.*"))) == 2
    assert settings["finished"] and settings["network"]["width"] == 0.05
    assert settings["people"]["train"] == [person.subject for person in fold.train]
    assert len(history) == 3
    assert settings["best_epoch"] == history["val_error_deg"].argmin() + 1
    table = prediction_table(load_model(run), records, fold.validation)
    assert table["error_deg"].mean() == pytest.approx(history["val_error_deg"].min(), abs=1e-3)


def test_averaged_weights_are_validated_and_training_goes_on_from_its_own():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    average = WeightAverage()
    average.set_model(model)
    average.set_params({"epochs": 2, "steps": 100})
    average.on_train_begin({})
    for step in range(100):
        model.weights[0].assign([[5 + (-1) ** step]])
        average.on_train_batch_end(step, {})
    average.on_test_begin({})
    assert model.get_weights()[0].item() == pytest.approx(5, abs=0.05)
    average.on_epoch_end(0, {})
    assert model.get_weights()[0].item() == 4


def test_fine_tuning_keeps_the_first_models_people_out_of_validation_and_test(
    records, run, tmp_path
):
    with pytest.raises(GazeError, match="already met this fold's test people"):
        train(records, tmp_path, run, fold=2)
    train(records, tmp_path, run, epochs=1, progress=False, litert=False)
    settings = json.loads((tmp_path / "run.json").read_text())
    assert settings["trained_on_before"] == [person.subject for person in records.folds()[0].train]
    assert not set(settings["trained_on_before"]) & set(settings["people"]["validation"])
    with pytest.raises(GazeError, match="nobody is left"):
        evaluate(load_model(tmp_path), records)


def test_crop_settings_and_adapted_people_follow_the_model(manifest, records, tmp_path):
    settings = CropSettings(focal_px=1600, distance_mm=1100, face_size_px=96)
    rows = read_rows(manifest)
    source, target = (
        prepare(
            write_rows(tmp_path / f"{name}.csv", part), tmp_path / name, settings, progress=False
        )
        for name, part in (("source", rows[:36]), ("target", rows[36:48]))
    )
    train(
        source,
        tmp_path / "run",
        "extract-net",
        epochs=1,
        width=TINY_WIDTH,
        adapt_to=target,
        litert=False,
        progress=False,
    )
    model = load_model(tmp_path / "run")
    assert model.crop_settings == settings
    assert evaluate(model, target).summary()["adapted_to"] == ["003"]
    with pytest.raises(GazeError, match="nobody is left"):
        evaluate(model, source)
    with pytest.raises(GazeError, match="focal_px 1600 against 960"):
        evaluate(model, records)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fold": 5}, "no fold 5.*0 to 4"),
        ({"fold": -1}, "no fold -1"),
        ({"epochs": 0}, "epochs is 0"),
        ({"batch_size": 0, "width": TINY_WIDTH}, "batch size is 0"),
        ({"lambda_a": 1}, "fare-net has no setting lambda_a"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(records, tmp_path, options, message):
    with pytest.raises(GazeError, match=message):
        train(records, tmp_path / "run", "fare-net", **options)
    assert not (tmp_path / "run").exists()


def test_a_run_is_never_overwritten_or_loaded_with_other_settings(records, run, tmp_path):
    with pytest.raises(GazeError, match="already exists"):
        train(records, run, "fare-net")
    with pytest.raises(GazeError, match="width is 0.5, but .* was built with 0.05"):
        train(records, tmp_path, run, width=0.5)
