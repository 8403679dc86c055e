import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers import TINY_WIDTH, random_batch, read_rows, write_manifest, write_rows
from keras_gaze import CropSettings, GazeError, evaluate, load_model, prepare, read_manifest
from keras_gaze.geometry import to_vector
from keras_gaze.models import AFNet, FARENet
from sketch_faces import Looks, sketch


def subjects(people):
    return [person.subject for person in people]


def always_answering(left_deg, right_deg, settings):
    model = FARENet(TINY_WIDTH, recipe="paper", crop_settings=settings)
    for side, angles_deg in (("left", left_deg), ("right", right_deg)):
        layer = model.get_layer(f"far_net_{side}_output")
        layer.set_weights([np.zeros(layer.kernel.shape), to_vector(angles_deg)])
    return model


def test_a_two_eye_error_is_the_mean_of_both_and_yaw_stays_yaw(tmp_path):
    settings = CropSettings()
    manifest = write_manifest(tmp_path, [sketch(Looks(), (0, 28))])
    records = prepare(manifest, tmp_path / "records", settings, progress=False)
    row = evaluate(always_answering((0, 25), (0, 35), settings), records, ["a"]).predictions.iloc[0]
    columns = ["pitch_deg", "yaw_deg", "left_error_deg", "right_error_deg", "error_deg"]
    assert_allclose(row[columns].astype(float), (0, 30, 3, 7, 5), atol=0.01)


def test_error_is_measured_in_the_real_cameras_frame(tmp_path):
    settings = CropSettings(label_rule="2014")
    manifest = write_manifest(tmp_path, [sketch(Looks(), (0, 0), position_mm=(0, 0, 300))])
    records = prepare(manifest, tmp_path / "records", settings, progress=False)
    # At half the virtual distance, the 2014 rule halves the tangent of a yaw.
    answer_deg = (0, np.degrees(np.arctan(0.5)))
    result = evaluate(always_answering(answer_deg, answer_deg, settings), records, ["a"])
    assert result.mean_error_deg == pytest.approx(45, abs=0.02)


def test_only_people_whom_the_model_never_met_are_scored(records, run):
    fold = records.folds()[0]
    summary = evaluate(load_model(run), records).summary()
    assert (summary["split"], summary["subjects"]) == ("test", subjects(fold.test))
    assert summary["samples"] == 12 * len(fold.test)
    assert summary["left_out"]["trained_on"] == subjects(fold.train)
    assert summary["left_out"]["validated_on"] == subjects(fold.validation)


@pytest.mark.parametrize("change", ["moved", "renamed", "other pictures"])
def test_people_are_recognised_when_prepared_again(manifest, records, run, tmp_path, change):
    rows = [
        row for row in read_rows(manifest) if row["subject"] in subjects(records.folds()[0].train)
    ]
    if change == "renamed":
        rows = [row | {"subject": int(row["subject"])} for row in rows]
    path = write_rows(tmp_path / "again.csv", rows[::3])
    if change == "other pictures":
        picture, row = sketch(Looks(), (0, 0))
        path = write_manifest(tmp_path, [(picture, row | {"subject": rows[0]["subject"]})])
    again = prepare(read_manifest(path, dataset="new"), tmp_path / "records", progress=False)
    with pytest.raises(GazeError, match="nobody is left to test.*--fold"):
        evaluate(load_model(run), again)


def test_people_follow_a_dataset_through_its_transformations_and_then_the_weights(
    records, tmp_path
):
    other, model, reloaded = (AFNet(TINY_WIDTH) for _ in range(3))
    first, second, validation = (records.dataset(other, [name]) for name in ("000", "001", "002"))
    model.compile(run_eagerly=True)
    model.fit(first.concatenate(second).take(1), validation_data=validation.cache(), verbose=0)
    model.save_weights(tmp_path / "model.weights.h5")
    reloaded.load_weights(tmp_path / "model.weights.h5")
    assert evaluate(reloaded, records).summary()["subjects"] == ["003", "004", "005"]


def test_a_model_that_met_unknown_people_must_be_told_whom_to_score(records, run):
    model, fold = load_model(run), records.folds()[0]
    model.compile(run_eagerly=True)
    model.fit(*random_batch(2), verbose=0)
    for unknown in (model, AFNet(TINY_WIDTH)):
        with pytest.raises(GazeError, match="does not know who it was trained on"):
            evaluate(unknown, records)
    summary = evaluate(model, records, fold.test + fold.train).summary()
    assert summary["subjects"] == subjects(fold.test)
