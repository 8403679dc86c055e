"""A page that sets several models side by side, on the same people."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from keras_gaze.evaluation import analyses, figures
from keras_gaze.evaluation.page import Section, write_page


def write_comparison(
    models: Mapping[str, pd.DataFrame], results: pd.DataFrame, folder: Path, notes: Sequence[str]
) -> None:
    """`models` are tables of predictions. The figures set each against the first."""
    measured = results.dropna(subset="mean_error_deg")
    chart = figures.intervals(measured, "mean_over_people_deg", "Mean error over people (°)")
    text = "With 95% intervals over people. Quoted figures are the papers', and not measured here."
    sections = [Section("Results", text, {"results": results}, [chart]), *_sections(models)]
    write_page(folder, "Cross-validation", notes, sections)


def _rows(rows: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    return pd.DataFrame([{"model": name, **row} for name, row in rows.items()])


def _sections(models: Mapping[str, pd.DataFrame]) -> Iterator[Section]:
    first, *others = models
    people = {name: analyses.people(each).set_index("subject") for name, each in models.items()}
    if others:
        pairs = analyses.paired(models)
        label = f"Error less that of {first} (°)"
        yield Section(
            "Paired differences",
            "Each person's error under one model, less theirs under the other. An interval that "
            "holds zero does not tell the two apart. It does not cover training's own luck.",
            {"pairs": pairs},
            [figures.intervals(pairs[pairs["against"] == first], "difference_deg", label)],
        )
    gains = {name: (people[first] - people[name]).drop(columns="samples") for name in others}
    yield Section(
        "Each person",
        "Each person's mean and deviation. In the charts, a bar above zero is an improvement.",
        {"people": pd.concat(people, names=["model"]).reset_index()},
        [figures.bars_by_person(g.reset_index(), f"Gain of {n} (°)") for n, g in gains.items()],
    )
    curves = {name: analyses.cumulative(each) for name, each in models.items()}
    table = pd.concat(curves, names=["model"]).reset_index("model")
    text = "The share of the samples within each error."
    yield Section("Cumulative", text, {"cumulative": table}, [figures.cumulative(curves)])
    if two_eyed := {name: each for name, each in models.items() if "right_error_deg" in each}:
        yield Section(
            "The two eyes",
            "Each sample's worse and better eye, and the error when a mechanism picks one.",
            {
                "eyes": _rows({name: analyses.eyes(each) for name, each in two_eyed.items()}),
                "selection": _rows({n: analyses.selection(each) for n, each in two_eyed.items()}),
            },
        )
