"""The papers' figures, each from one of the analyses. They also show in a notebook."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keras_gaze.evaluation.analyses import CONDITIONS, POSE_CELL_DEG

_ERROR = "Mean error (°)"
_MAX_NAMED_PEOPLE = 60
_MIN_BIN_SHARE = 0.002
_LINE_STYLES = ("-", "--", ":")


def _panels(count: int = 1, height_in: float = 3.2) -> tuple[Figure, list[Axes]]:
    columns = min(count, 4)
    rows = -(-count // columns)
    figure = Figure((10, height_in * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _name_people(axes: Axes, subjects: Sequence[str] | pd.Series) -> None:
    if len(subjects) <= _MAX_NAMED_PEOPLE:
        names = [subject[:16] for subject in subjects]
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8, parse_math=False)
    axes.set_xlabel("Person")


def _filled(bins: pd.DataFrame) -> pd.DataFrame:
    """A bin of a few stray samples would only show noise."""
    return bins[bins["samples"] >= _MIN_BIN_SHARE * bins["samples"].sum()]


def people(table: pd.DataFrame) -> Figure:
    figure, (axes,) = _panels()
    table = table.sort_values("mean_error_deg")
    spread_deg = table["deviation_deg"].fillna(0)
    axes.errorbar(range(len(table)), table["mean_error_deg"], spread_deg, fmt="o", elinewidth=1)
    _name_people(axes, table["subject"])
    axes.set(ylabel="Error, mean ± deviation (°)", ylim=0)
    return figure


def cumulative(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (axes,) = _panels(height_in=3.2 + 0.1 * len(curves))
    lines = []
    for index, curve in enumerate(curves.values()):
        style = _LINE_STYLES[index // 10 % len(_LINE_STYLES)]
        lines += axes.plot(curve["error_at_most_deg"], 100 * curve["share"], style)
    end_deg = max(c.loc[c["share"] >= 0.99, "error_at_most_deg"].min() for c in curves.values())
    axes.set(xlabel="Error at most (°)", ylabel="Samples (%)", xlim=(0, end_deg + 1), ylim=(0, 100))
    axes.grid(alpha=0.3)
    if len(curves) > 1:
        for text in axes.legend(lines, curves, fontsize=8, loc="lower right").get_texts():
            text.set_parse_math(False)
    return figure


def estimate_against_truth(predictions: pd.DataFrame) -> Figure:
    figure, panels = _panels(2, 4)
    for axes, axis in zip(panels, ("pitch", "yaw"), strict=True):
        both_deg = predictions[[f"true_{axis}_deg", f"{axis}_deg"]].to_numpy()
        limits_deg = both_deg.min() - 1, both_deg.max() + 1
        axes.hist2d(
            both_deg[:, 0],
            both_deg[:, 1],
            bins=60,
            range=[limits_deg] * 2,
            cmin=1,
            cmap="viridis_r",
            rasterized=True,
        )
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        axes.set(xlabel=f"True {axis} (°)", ylabel=f"Estimated {axis} (°)", aspect=1)
        axes.set(xlim=limits_deg, ylim=limits_deg)
    return figure


def conditions(table: pd.DataFrame) -> Figure:
    groups = [(name, _filled(bins)) for name, bins in table.groupby("condition", sort=False)]
    figure, panels = _panels(len(groups), 2.6)
    top_deg = 1.1 * max(bins["mean_error_deg"].max() for _, bins in groups) + 0.1
    for axes, (name, bins) in zip(panels, groups, strict=True):
        axes.plot(bins["value"], bins["mean_error_deg"], linewidth=1)
        axes.scatter(
            bins["value"], bins["mean_error_deg"], 8 + 200 * bins["samples"] / bins["samples"].sum()
        )
        axes.set(ylabel=_ERROR, ylim=(0, top_deg))
        axes.set_xlabel(CONDITIONS[str(name)], fontsize=8)
    return figure


def head_poses(table: pd.DataFrame) -> Figure:
    figure, (axes,) = _panels()
    table = table[table["samples"] >= min(10, table["samples"].median())]
    grid = table.pivot(index="head_pitch_deg", columns="head_yaw_deg", values="mean_error_deg")
    pitches_deg, yaws_deg = (
        np.arange(cells.min() - POSE_CELL_DEG, cells.max() + POSE_CELL_DEG + 1, POSE_CELL_DEG)
        for cells in grid.axes
    )
    mesh = axes.pcolormesh(yaws_deg, pitches_deg, grid.reindex(pitches_deg, columns=yaws_deg))
    figure.colorbar(mesh, label=_ERROR)
    axes.set(xlabel="Head yaw (°)", ylabel="Head pitch (°)")
    return figure


def selection_accuracy(table: pd.DataFrame) -> Figure:
    figure, panels = _panels(2)
    for axes, (name, bins) in zip(panels, table.groupby("sorted_by", sort=False), strict=True):
        percent = 100 * bins["accuracy"]
        axes.plot(bins["bin"], percent, "x")
        if len(bins) > 3:
            axes.plot(
                bins["bin"], np.polynomial.Polynomial.fit(bins["bin"], percent, 2)(bins["bin"])
            )
        axes.axhline(50, color="grey", linewidth=1)
        axes.set(xlabel=f"Bin, by the eyes' {name}: large to small", ylabel="Picked the better (%)")
    return figure


def bars_by_person(table: pd.DataFrame, label: str = _ERROR) -> Figure:
    """One bar for each column but `subject`."""
    figure, (axes,) = _panels()
    values = table.set_index("subject")
    width = 0.8 / len(values.columns)
    for index, name in enumerate(values):
        axes.bar(
            np.arange(len(values)) + (index + 0.5) * width - 0.4, values[name], width, label=name
        )
    _name_people(axes, table["subject"])
    axes.set_ylabel(label, parse_math=False)
    axes.legend(fontsize=8)
    return figure


def attention(table: pd.DataFrame) -> Figure:
    figure, panels = _panels(2, 2.6)
    for axes, side in zip(panels, ("right", "left"), strict=True):
        grid = table[table["eye"] == side].pivot(index="row", columns="column", values="share")
        picture = axes.imshow(100 * grid, vmin=0, vmax=100 * table["share"].max())
        axes.set(title=f"{side.capitalize()} eye", xticks=[], yticks=[])
    figure.colorbar(picture, ax=panels, label="Attention (%)")
    return figure


def intervals(table: pd.DataFrame, column: str, label: str) -> Figure:
    """Each model's `column`, with its interval."""
    figure, (axes,) = _panels(height_in=1 + 0.25 * len(table))
    places = -np.arange(len(table))
    axes.hlines(places, table["interval_low_deg"], table["interval_high_deg"])
    axes.plot(table[column], places, "o")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(places, table["model"], parse_math=False)
    axes.set_xlabel(label, parse_math=False)
    return figure


def error_by_parameter(trials: pd.DataFrame, names: Sequence[str]) -> Figure:
    """`trials` has the best first. Those of fewer epochs are paler."""
    figure, panels = _panels(len(names), 4)
    for axes, name in zip(panels, names, strict=True):
        opacity = (trials["epochs"] / trials["epochs"].max()).clip(0.25, 1)
        axes.scatter(trials[name], trials["val_error_deg"], alpha=opacity.to_numpy())
        axes.plot(trials[name][:1], trials["val_error_deg"][:1], "r*", markersize=14, label="best")
        axes.set(xscale="log", xlabel=name, ylabel="Error on the validation people (°)")
        axes.legend()
    return figure
