"""What a release wrote opens whole. Add a folder for each new format; never rewrite an old one."""

import json
from pathlib import Path

import keras
import pytest

import keras_gaze.models

MODELS = sorted(Path(__file__).with_name("released").glob("*/*.keras"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_gives_its_answer_on_released_records(path):
    model = keras.models.load_model(path)
    predictions = keras_gaze.evaluate(
        model, keras_gaze.Records(path.parent / "records")
    ).predictions
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    assert predictions[list(expected)].to_dict("records") == [pytest.approx(expected, abs=0.01)]
    assert [int(optimizer.iterations) for optimizer in model.optimizer.optimizers] == [2, 2]
