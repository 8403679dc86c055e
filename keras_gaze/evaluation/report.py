"""One model's report: every analysis that its table of predictions allows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from keras_gaze.errors import GazeError
from keras_gaze.evaluation import analyses, figures
from keras_gaze.evaluation.cases import draw_cases
from keras_gaze.evaluation.page import PAGE_FILE, Section, write_csv, write_page
from keras_gaze.files import PathLike, require_unused, staged
from keras_gaze.models.af_net import TOKEN_GRID
from keras_gaze.records import Records

PREDICTIONS_FILE = "predictions.csv"
_CASES_SHOWN = 8


def write_report(
    predictions: pd.DataFrame,
    records: Records,
    folder: PathLike,
    title: str = "Gaze errors",
    notes: Sequence[str] = (),
) -> Path:
    """Into a new folder. `predictions` may be any of `evaluate`'s rows, for those records."""
    folder = Path(folder)
    require_unused(folder)
    if predictions.empty:
        raise GazeError("There are no predictions to report on.")
    sections = [*_errors(predictions), *_conditions(predictions), *_two_eyes(predictions)]
    sections += [*_channels(predictions), *_cases(predictions, records)]
    with staged(folder) as draft:
        write_csv(predictions, draft / PREDICTIONS_FILE)
        write_page(draft, title, notes, sections)
    return folder / PAGE_FILE


def _errors(predictions: pd.DataFrame) -> Iterator[Section]:
    overall = analyses.overall(predictions)
    text = "The mean error is {mean_error_deg:.2f}°, over {samples} samples. "
    text += (
        "Over the {people} people it is {mean_over_people_deg:.2f}°, with a 95% interval from "
        "{interval_low_deg:.2f}° to {interval_high_deg:.2f}°."
        if overall["people"] > 1
        else "One person gives no interval."
    )
    yield Section("Overall", text.format(**overall), {"overall": pd.DataFrame([overall])})
    people = analyses.people(predictions)
    text = "A large mean with a small deviation is a constant offset, which calibration removes."
    yield Section("Each person", text, {"people": people}, [figures.people(people)])
    curve = analyses.cumulative(predictions)
    limits_deg = predictions["error_deg"].quantile([0.5, 0.9])
    text = "Half of the errors are at most {:.1f}°, and nine in ten {:.1f}°.".format(*limits_deg)
    yield Section("Cumulative", text, {"cumulative": curve}, [figures.cumulative({"": curve})])
    axes = pd.DataFrame(analyses.bias_and_slope(predictions), dtype=float).T
    yield Section(
        "Bias and slope",
        "A slope under 1 means that the estimates stay too near the middle.",
        {"bias-and-slope": axes.rename_axis("axis").reset_index()},
        [figures.estimate_against_truth(predictions)],
    )


def _conditions(predictions: pd.DataFrame) -> Iterator[Section]:
    bins = analyses.conditions(predictions)
    tables, charts = {"conditions": bins}, [figures.conditions(bins)]
    if "head_yaw_deg" in predictions:
        tables["head-poses"] = analyses.head_poses(predictions)
        charts.append(figures.head_poses(tables["head-poses"]))
    text = "The head's angles are from the line to the camera. A larger dot has more samples."
    yield Section("Pose, gaze and light", text, tables, charts)


def _two_eyes(predictions: pd.DataFrame) -> Iterator[Section]:
    if "right_error_deg" not in predictions:
        return
    yield Section(
        "The two eyes",
        "Each sample's worse eye and better eye. Then the error when both count, and when only the "
        "one that is nearer, is more frontal, or that E-Net prefers.",
        {
            "eyes": pd.DataFrame([analyses.eyes(predictions)]),
            "selection": pd.DataFrame([analyses.selection(predictions)]),
        },
    )
    if "left_reliability" in predictions:
        bins = analyses.selection_accuracy(predictions)
        accuracy = (bins["accuracy"] * bins["samples"]).sum() / bins["samples"].sum()
        text = f"E-Net picks the better eye in {accuracy:.1%} of the samples. Chance is 50%."
        chart = figures.selection_accuracy(bins)
        yield Section("E-Net", text, {"selection-accuracy": bins}, [chart])


def _channels(predictions: pd.DataFrame) -> Iterator[Section]:
    if "left_channel_error_deg" in predictions:
        by_person = analyses.channels_by_person(predictions)
        yield Section(
            "Channels",
            "Each channel's own estimate, beside the fused one. A weight is how far the fused "
            "answer follows that channel's, by least squares.",
            {"channels": analyses.channels(predictions), "channels-by-person": by_person},
            [figures.bars_by_person(by_person)],
        )
    if "left_attention_00" in predictions:
        shares = analyses.attention(predictions, TOKEN_GRID)
        text = (
            "Where in each eye the other eye's queries look, as the picture shows the eyes. The "
            "face is added to both eyes' features, and has no attention of its own."
        )
        yield Section("Attention", text, {"attention": shares}, [figures.attention(shares)])


def _cases(predictions: pd.DataFrame, records: Records) -> Iterator[Section]:
    placed = predictions
    if "position" not in placed:  # An earlier release's table is in the records' order.
        placed = placed.assign(position=placed.groupby("subject").cumcount())
    for name, choose in (("best", placed.nsmallest), ("worst", placed.nlargest)):
        cases = choose(_CASES_SHOWN, "error_deg")
        yield Section(
            f"{name.capitalize()} cases",
            "Red is the true gaze, and green the estimate. The person's left eye is on the right.",
            {f"{name}-cases": cases[["subject", "image", "error_deg"]]},
            pictures=draw_cases(cases, records),
        )
