"""Published folds, records in parts, scoring across datasets, and cross-validation."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import miniatures
from helpers import TINY_WIDTH, whole
from keras_gaze import (
    CropSettings,
    GazeError,
    Records,
    cross_validate,
    evaluate,
    load_model,
    prepare,
    prepare_part,
    read_source,
    train,
)
from keras_gaze.cli import main
from keras_gaze.datasets import person_folds
from keras_gaze.datasets.protocols import PROTOCOLS
from keras_gaze.models import EyePairNet
from keras_gaze.people import Person, among
from keras_gaze.training import cross_validation


def subjects(people):
    return [person.subject for person in people]


def prepared(folder, name="records", **options):
    return prepare(read_source(folder / "set", **options), folder / name, progress=False)


@pytest.fixture(scope="module")
def rt_gene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rt-gene")
    miniatures.rt_gene(folder / "set", people=range(17), kinds=["original"])
    return prepared(folder)


def test_rt_genes_folds_are_the_makers_and_keep_second_sessions_from_the_test(rt_gene):
    folds = rt_gene.folds()
    assert [subjects(fold.test) for fold in folds] == [
        ["s001", "s002", "s008", "s010"],
        ["s003", "s004", "s007", "s009"],
        ["s005", "s006", "s011", "s012", "s013"],
    ]
    assert [subjects(fold.validation) for fold in folds] == [
        ["s000", "s015", "s016"],
        ["s000", "s014", "s015", "s016"],
        ["s000", "s014", "s016"],
    ]
    assert set(folds[0].train) == set(folds[1].test + folds[2].test)


@pytest.mark.parametrize(
    ("name", "everyone", "fold_count"),
    [
        ("mpii", [f"p{n:02d}" for n in range(15)], 15),
        ("eyediap", [str(n) for n in (*range(1, 12), 14, 15, 16)], 14),
        ("gazehub-eyediap", [str(n) for n in (*range(1, 12), 14, 15, 16)], 4),
    ],
)
def test_each_person_is_tested_once_and_never_trained_on_then(name, everyone, fold_count):
    people = [Person(name, subject) for subject in everyone]
    folds = PROTOCOLS[name].folds(people)
    assert len(folds) == fold_count
    assert sorted(person for fold in folds for person in fold.test) == sorted(people)
    for fold in folds:
        assert fold.validation and sorted(fold.train + fold.validation + fold.test) == sorted(
            people
        )
    assert PROTOCOLS[name].missing(everyone[1:]) == everyone[:1]


def test_a_second_session_is_the_same_person():
    first, second, other = (Person("rt-gene", name) for name in ("s002", "s014", "s003"))
    assert among([second, other], [first]) == [second]
    assert among([first, other], [second]) == [first]
    for fold in person_folds([Person("rt-gene", f"s{n:03d}") for n in range(2, 17)]):
        for people in vars(fold).values():
            assert (first in people) == (second in people)


def test_gaze360s_fold_is_its_split_and_part_of_a_set_gets_plain_folds(tmp_path, caplog):
    miniatures.gaze360(tmp_path / "a/set")
    records = prepared(tmp_path / "a")
    (fold,) = records.folds()
    train(records, tmp_path / "run", "eye-pair-net", epochs=1, width=TINY_WIDTH, progress=False)
    assert load_model(tmp_path / "run").provenance.trained_on == list(fold.train)
    assert [[s.split("/")[0] for s in subjects(people)] for people in vars(fold).values()] == [
        ["train", "train"],
        ["val"],
        ["test"],
    ]
    miniatures.mpiifacegaze(tmp_path / "b/set")
    partial = prepared(tmp_path / "b")
    assert (partial.protocol, len(partial.folds())) == (None, 4)
    assert "also need p04" in caplog.text and "also need p04" in partial.gaps[0]


def test_a_network_that_needs_a_face_says_so_before_training(tmp_path):
    miniatures.mpiigaze_normalised(tmp_path / "set")
    with pytest.raises(GazeError, match="already follow the 2014 rule"):
        prepare(tmp_path / "set", tmp_path / "records", CropSettings())
    records = prepared(tmp_path)
    assert records.crop_settings.label_rule == "2014"
    with pytest.raises(GazeError, match="fare-net needs the face, but .* has only right_eye and"):
        train(records, tmp_path / "run", "fare-net", width=TINY_WIDTH)
    assert not (tmp_path / "run").exists()


def test_head_relative_gaze_is_never_scored_against_the_cameras(rt_gene, records, tmp_path):
    with pytest.raises(GazeError, match="relative to the camera, .* to the head.*--gaze-frame"):
        evaluate(load_model(), rt_gene)
    model = EyePairNet(TINY_WIDTH)
    model.compile(run_eagerly=True)
    relative = rt_gene.dataset(model, ["s001"])
    with pytest.raises(GazeError, match="mix head-relative and camera-relative"):
        model.fit(relative, validation_data=records.dataset(model))
    model.fit(relative, verbose=0)
    model.save(tmp_path / "model.keras")
    with pytest.raises(GazeError, match="relative to the head"):
        evaluate(load_model(tmp_path / "model.keras"), records)
    source = read_source(rt_gene.description.source, gaze_frame="camera").share(1, 17)
    assert (
        evaluate(load_model(), prepare(source, tmp_path / "r", progress=False)).mean_error_deg < 11
    )


def test_another_origin_is_worked_out_from_the_targets_or_refused(tmp_path):
    miniatures.mpiifacegaze(tmp_path / "set")
    origins = ("eye-midpoint", "face-centre")
    both = [prepared(tmp_path, origin, gaze_origin=origin) for origin in origins]
    model, truths_deg = load_model(), []
    for model.provenance.gaze_origin in origins:
        first, second = (evaluate(model, r).predictions["true_pitch_deg"] for r in both)
        np.testing.assert_allclose(first, second, atol=1e-3)
        truths_deg.append(first)
    # 23 mm lower, with the target 500 mm away.
    assert (truths_deg[1] - truths_deg[0]).mean() == pytest.approx(2.5, abs=0.3)
    miniatures.xgaze(tmp_path / "angles/set")
    with pytest.raises(GazeError, match="no target to convert by.*--gaze-origin eye-midpoint"):
        evaluate(load_model(), prepared(tmp_path / "angles"))


def test_parts_join_into_the_same_records(manifest, records, tmp_path):
    source, folder = read_source(manifest), tmp_path / "records"
    for number in (3, 1):
        prepare_part(source, folder, number, 3, progress=False)
    with pytest.raises(GazeError, match="lacks part-2-of-3"):
        Records(folder)
    with pytest.raises(GazeError, match="no part of 4"):
        prepare_part(source, folder, 2, 4)
    odd, _ = prepare_part(source, folder, 2, 3, CropSettings(label_rule="2014"), progress=False)
    with pytest.raises(GazeError, match="part-2-of-3 differs in crop_settings"):
        Records(folder)
    shutil.rmtree(odd)
    assert main(["prepare", str(manifest), str(tmp_path / "elsewhere"), "--part", "2/3"]) == 0
    shutil.move(tmp_path / "elsewhere/part-2-of-3", folder)
    joined, model = Records(folder), EyePairNet(TINY_WIDTH)
    assert joined.description.people == records.description.people
    for person in records.people:
        ours, theirs = (whole(each.dataset(model, [person])) for each in (joined, records))
        np.testing.assert_equal(ours, theirs)
    for number, count in ((0, 3), (4, 3), (1, 7)):
        with pytest.raises(GazeError, match=f"no part {number}/{count}"):
            source.share(number, count)


def test_cross_validation_resumes_and_quotes_the_papers(rt_gene, tmp_path, monkeypatch, capsys):
    trained = []

    def interrupted_once(records, run, *arguments, **options):
        trained.append(run.name)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return train(records, run, *arguments, **options)

    monkeypatch.setattr(cross_validation, "train", interrupted_once)
    command = (
        f"cross-validate {rt_gene.folder} {tmp_path} --model eye-pair-net --epochs 1 --width 0.1"
    )
    assert [main(command.split()) for _ in range(2)] == [130, 0]
    assert trained == ["fold-0", "fold-1", "fold-1", "fold-2"]
    assert "the makers' three folds" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "results.csv", index_col="model")
    folds = [pd.read_csv(path) for path in sorted(tmp_path.glob("*/fold-*/predictions.csv"))]
    assert table.loc["eye-pair-net", ["people", "samples"]].tolist() == [13, 52]
    assert table.loc["eye-pair-net", "mean_error_deg"] == round(
        pd.concat(folds)["error_deg"].mean(), 2
    )
    assert table.loc["af-net", "quoted_error_deg"] == 8.06
    assert np.isnan(table.loc["af-net", "mean_error_deg"])
    recorded = json.loads((tmp_path / "cross-validation.json").read_text())["folds"]
    assert recorded[1]["test"] == [f"rt-gene/{subject}" for subject in folds[1]["subject"].unique()]
    with pytest.raises(GazeError, match="these differ: epochs"):
        cross_validate(rt_gene, tmp_path, ["eye-pair-net"], epochs=2, width=0.1)
    with pytest.raises(GazeError, match="farenet is not"):
        cross_validate(rt_gene, tmp_path / "new", ["eye-pair-net", "farenet"])
    assert len(trained) == 4


def test_the_real_mpiifacegaze_frame_is_prepared_and_scored(real_data, tmp_path, capsys):
    assert main(["prepare", str(real_data / "native/mpiifacegaze"), str(tmp_path)]) == 0
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["samples"], summary["subjects"]) == (1, ["p00"])
    assert summary["mean_error_deg"] < 10  # Straight ahead scores 16°.


def test_a_missing_picture_of_a_dataset_is_named_and_counted(tmp_path):
    miniatures.mpiigaze(tmp_path / "set")
    (tmp_path / "set/Data/Original/p02/day01/0001.jpg").unlink()
    records = prepared(tmp_path)
    assert (records.count(), records.description.skipped) == (3, {"the picture is missing": 1})
    assert "p02/day01/0001.jpg" in (records.folder / "skipped.csv").read_text()


def test_two_models_are_compared_person_by_person_on_chosen_folds(records, tmp_path, capsys):
    command = f"cross-validate {records.folder} {tmp_path} --folds 2 --model random-forest mnist"
    assert main([*command.split(), "--width", "0.1", "--epochs", "1"]) == 0
    people = pd.read_csv(tmp_path / "people.csv").pivot(index="subject", columns="model")
    gaps_deg = people["mean_error_deg", "mnist"] - people["mean_error_deg", "random-forest"]
    (pair,) = pd.read_csv(tmp_path / "pairs.csv").to_dict("records")
    assert (pair["model"], pair["against"], pair["people"]) == ("mnist", "random-forest", 6)
    assert pair["difference_deg"] == pytest.approx(gaps_deg.mean(), abs=1e-3)
    assert re.search(r"mnist +random-forest +-?\d", capsys.readouterr().out)
    assert (tmp_path / "report.html").exists() and (tmp_path / "mnist/report/report.html").exists()
