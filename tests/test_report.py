"""The analyses, against figures worked out by hand, and the page that shows them."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy import stats

from helpers import TINY_WIDTH, read_rows, write_rows
from keras_gaze import GazeError, evaluate, prepare, write_report
from keras_gaze.cli import main
from keras_gaze.evaluation import analyses
from keras_gaze.models import AFNet, Mnist

FOUR = pd.DataFrame(
    {
        "subject": ["a", "a", "a", "b"],
        "left_error_deg": [1.0, 4, 2, 10],
        "right_error_deg": [3.0, 2, 6, 4],
        "error_deg": [2.0, 3, 4, 7],
        "left_reliability": [0.9, 0.8, 0.6, 0.1],
        "left_is_nearer": [True, True, True, True],
        "left_is_more_frontal": [False, False, False, True],
    }
)


def test_the_interval_is_over_people_and_not_samples():
    overall = analyses.overall(FOUR)
    assert (overall["mean_error_deg"], overall["mean_over_people_deg"]) == (4, 5)
    assert overall["interval_high_deg"] == pytest.approx(5 + 12.706 * 2, abs=0.01)
    assert analyses.people(FOUR).iloc[0].tolist() == ["a", 3, 3, 1]
    assert analyses.cumulative(FOUR).set_index("error_at_most_deg")["share"][
        [1.5, 3, 7]
    ].tolist() == [0, 0.5, 1]


def test_the_eyes_and_the_four_mechanisms():
    assert list(analyses.eyes(FOUR).values()) == [5.75, 2.25, 3.5]
    assert list(analyses.selection(FOUR).values()) == [4, 4.25, 5.25, 2.75]
    bins = analyses.selection_accuracy(pd.concat([FOUR] * 50)).groupby("sorted_by")["accuracy"]
    assert bins.apply(list).to_dict()["mean error"] == [1, 1, 0, 1]


def test_pairs_match_scipys_paired_test_whatever_the_order():
    errors_deg = np.random.default_rng(0).uniform(2, 8, (2, 9))
    first, second = (
        pd.DataFrame({"subject": list("abcdefghi"), "error_deg": e}) for e in errors_deg
    )
    (row,) = analyses.paired({"first": first, "second": second[::-1]}).to_dict("records")
    expected = stats.ttest_rel(*errors_deg[::-1]).confidence_interval()
    assert_allclose([row["interval_low_deg"], row["interval_high_deg"]], expected)
    assert (row["model"], row["better_for"]) == ("second", np.greater(*errors_deg).sum())


def test_the_conditions_of_a_sample(manifest, tmp_path):
    row = read_rows(manifest)[0] | {"head_pitch_deg": 0, "head_yaw_deg": 25}
    picture = np.array(Image.open(row["image"]))
    middle_px = round((float(row["right_inner_x"]) + float(row["left_inner_x"])) / 2)
    picture[:, :middle_px], picture[:, middle_px:] = 50, 150
    picture[::7] += 1
    Image.fromarray(picture).save(tmp_path / "a.png")
    records = prepare(write_rows(tmp_path / "a.csv", [row | {"image": "a.png"}]), tmp_path / "r")
    (found,) = evaluate(Mnist(TINY_WIDTH), records, ["000"]).predictions.to_dict("records")
    # The left eye is on the picture's right, and a turn to the picture's left brings it nearer.
    assert found["left_is_nearer"] and found["head_yaw_deg"] == pytest.approx(25, abs=1)
    assert found["brightness_levels"] == pytest.approx(100, abs=5)
    assert found["brightness_difference_levels"] == pytest.approx(100, abs=8)


def test_fare_nets_report_agrees_with_its_table_and_is_never_overwritten(records, run, tmp_path):
    command = ["evaluate", str(records.folder), "--model", str(run), "--report", str(tmp_path)]
    assert [main(command) for _ in range(2)] == [0, 1]
    table, page = (
        pd.read_csv(tmp_path / "predictions.csv"),
        (tmp_path / "report.html").read_text("utf-8"),
    )
    assert f"The mean error is {table['error_deg'].mean():.2f}°" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    shown = re.findall(r"<summary>(.*?)</summary>", page)
    assert {"eyes.csv", "selection.csv", "selection-accuracy.csv", "conditions.csv"} < set(shown)
    assert {path.name for path in tmp_path.iterdir()} == {*shown, "report.html", "predictions.csv"}
    worst = table.loc[table["error_deg"].idxmax()]
    png = re.search(r'Worst cases</h2>.*?png;base64,(.*?)"', page, re.DOTALL)[1]
    eyes = np.array(Image.open(io.BytesIO(base64.b64decode(png))))
    batches = records.dataset(Mnist(TINY_WIDTH), records.fold(0).test, extra_features=["image"])
    crops, labels = next(batches.as_numpy_iterator())
    gaps = np.abs(crops["left_eye"].astype(int) - eyes[::2, 192::2]).mean(axis=(1, 2, 3))
    assert labels["image"][gaps.argmin()].decode() == worst["image"]


def test_af_nets_report_has_channels_and_attention_and_keeps_names_as_text(manifest, tmp_path):
    names = ["=<script>$x^$", "李"]
    rows = [row | {"subject": names[n % 2]} for n, row in enumerate(read_rows(manifest)[:6])]
    records = prepare(write_rows(tmp_path / "labels.csv", rows), tmp_path / "records")
    table = evaluate(AFNet(TINY_WIDTH), records, names).predictions
    page = write_report(table, records, tmp_path / "report", "<b>").read_text("utf-8")
    assert "<script>" not in page and "<b>" not in page and "李" in page
    read = lambda name: pd.read_csv(tmp_path / "report" / f"{name}.csv")  # noqa: E731
    assert read("people")["subject"][0] == "'=<script>$x^$"
    assert read("channels")["channel"].tolist() == ["left", "right", "face", "fused"]
    assert_allclose(read("attention").groupby("eye")["share"].sum(), 1, atol=0.01)
    with pytest.raises(GazeError, match="already exists"):
        write_report(table, records, tmp_path / "report")
