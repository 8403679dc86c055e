"""The papers' tables, each from a table of predictions."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from keras_gaze.geometry import angle_between_deg, to_vector

CONDITIONS = {
    "head_pitch_deg": "Head pitch (°)",
    "head_yaw_deg": "Head yaw (°)",
    "gaze_angle_deg": "True gaze, from straight ahead (°)",
    "true_pitch_deg": "True pitch (°)",
    "true_yaw_deg": "True yaw (°)",
    "brightness_levels": "Brightness of the eyes (0 to 255)",
    "brightness_difference_levels": "Left eye's brightness less the right's",
}
POSE_CELL_DEG = 5
_EYES = ["left_error_deg", "right_error_deg"]
_CONFIDENCE = 0.95
_MIN_SPREAD_DEG = 0.5
_CURVE_STEP_DEG = 0.5
_CONDITION_BINS = 9  # Odd, so that a range about zero is not cut there.
_MAX_SORTED_BINS, _MIN_SORTED_BIN_SAMPLES = 90, 50


def interval(values: pd.Series) -> tuple[float, float]:
    """Student's 95% interval for the mean of one value a person. One person gives none."""
    if len(values) < 2:
        return np.nan, np.nan
    half = stats.t.ppf((1 + _CONFIDENCE) / 2, len(values) - 1) * stats.sem(values)
    return values.mean() - half, values.mean() + half


def people(predictions: pd.DataFrame) -> pd.DataFrame:
    errors_deg = predictions.groupby("subject")["error_deg"]
    return errors_deg.agg(samples="size", mean_error_deg="mean", deviation_deg="std").reset_index()


def overall(predictions: pd.DataFrame) -> dict[str, float]:
    by_person_deg = people(predictions)["mean_error_deg"]
    low_deg, high_deg = interval(by_person_deg)
    return {
        "mean_error_deg": predictions["error_deg"].mean(),
        "mean_over_people_deg": by_person_deg.mean(),
        "interval_low_deg": low_deg,
        "interval_high_deg": high_deg,
        "deviation_over_people_deg": by_person_deg.std(),
        "people": len(by_person_deg),
        "samples": len(predictions),
    }


def paired(models: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Every two models, person by person. A negative difference is in `model`'s favour."""
    errors_deg = {
        name: each.groupby("subject")["error_deg"].mean() for name, each in models.items()
    }
    rows = []
    for against, model in combinations(models, 2):
        gaps_deg = (errors_deg[model] - errors_deg[against]).dropna()
        counts = (gaps_deg < 0).sum(), len(gaps_deg)
        rows.append((model, against, gaps_deg.mean(), *interval(gaps_deg), *counts))
    columns = ["difference_deg", "interval_low_deg", "interval_high_deg", "better_for", "people"]
    return pd.DataFrame(rows, columns=["model", "against", *columns])


def cumulative(predictions: pd.DataFrame) -> pd.DataFrame:
    errors_deg = np.sort(predictions["error_deg"])
    limits_deg = np.arange(np.ceil(errors_deg[-1] / _CURVE_STEP_DEG) + 1) * _CURVE_STEP_DEG
    shares = np.searchsorted(errors_deg, limits_deg, "right") / len(errors_deg)
    return pd.DataFrame({"error_at_most_deg": limits_deg, "share": shares})


def bias_and_slope(predictions: pd.DataFrame) -> dict[str, dict[str, float | None]]:
    """Estimate against truth, for pitch and for yaw. Truth that never varies has no slope."""
    axes = {}
    for axis in ("pitch", "yaw"):
        truth_deg = predictions[f"true_{axis}_deg"]
        miss_deg = (predictions[f"{axis}_deg"] - truth_deg + 180) % 360 - 180
        varies = truth_deg.std() > _MIN_SPREAD_DEG
        slope = 1 + truth_deg.cov(miss_deg) / truth_deg.std() ** 2 if varies else None
        axes[axis] = {"bias_deg": float(miss_deg.mean()), "slope": slope}
    return axes


def conditions(predictions: pd.DataFrame) -> pd.DataFrame:
    """The error in equally wide bins of each condition. `value` is the bin's mean."""
    truth = to_vector(predictions[["true_pitch_deg", "true_yaw_deg"]])
    table = predictions.filter([*CONDITIONS, "error_deg"])
    table = table.assign(gaze_angle_deg=angle_between_deg(truth, (0, 0, -1)))
    parts = {}
    for name in filter(table.__contains__, CONDITIONS):
        bins = table.groupby(pd.cut(table[name].round(2), _CONDITION_BINS), observed=True)
        parts[name] = bins.agg(
            value=(name, "mean"), samples=(name, "size"), mean_error_deg=("error_deg", "mean")
        )
    return pd.concat(parts, names=["condition"]).reset_index("condition").reset_index(drop=True)


def head_poses(predictions: pd.DataFrame) -> pd.DataFrame:
    cells = [
        (predictions[name] / POSE_CELL_DEG).round().astype(int) * POSE_CELL_DEG
        for name in ("head_pitch_deg", "head_yaw_deg")
    ]
    errors_deg = predictions["error_deg"].groupby(cells)
    return errors_deg.agg(samples="size", mean_error_deg="mean").reset_index()


def eyes(predictions: pd.DataFrame) -> dict[str, float]:
    worse_deg, better_deg = predictions[_EYES].max(axis=1), predictions[_EYES].min(axis=1)
    return {
        "worse_eye_deg": worse_deg.mean(),
        "better_eye_deg": better_deg.mean(),
        "difference_deg": (worse_deg - better_deg).mean(),
    }


def selection(predictions: pd.DataFrame) -> dict[str, float]:
    """The error when both eyes count, and when each mechanism picks one."""
    left_is_picked = {
        "near_deg": predictions.get("left_is_nearer"),
        "frontal_deg": predictions.get("left_is_more_frontal"),
        "e_net_selection_deg": _e_net_picks_left(predictions),
    }
    left_deg, right_deg = (predictions[name] for name in _EYES)
    return {"two_eyes_deg": predictions["error_deg"].mean()} | {
        name: left_deg.where(picked, right_deg).mean()
        for name, picked in left_is_picked.items()
        if picked is not None
    }


def _e_net_picks_left(predictions: pd.DataFrame) -> pd.Series | None:
    return predictions["left_reliability"] >= 0.5 if "left_reliability" in predictions else None


def selection_accuracy(predictions: pd.DataFrame) -> pd.DataFrame:
    """How often E-Net picks the better eye, in bins of equal size from large errors to small."""
    left_deg, right_deg = (predictions[name] for name in _EYES)
    correct = ((left_deg <= right_deg) == _e_net_picks_left(predictions)).to_numpy()
    count = np.clip(len(correct) // _MIN_SORTED_BIN_SAMPLES, 1, _MAX_SORTED_BINS)
    keys_deg = {
        "mean error": (left_deg + right_deg) / 2,
        "difference": (left_deg - right_deg).abs(),
    }
    return pd.DataFrame(
        {
            "sorted_by": name,
            "bin": number,
            "samples": len(rows),
            "value_deg": values_deg.iloc[rows].mean(),
            "accuracy": correct[rows].mean(),
        }
        for name, values_deg in keys_deg.items()
        for number, rows in enumerate(np.array_split(np.argsort(-values_deg.to_numpy()), count), 1)
    )


def channels(predictions: pd.DataFrame) -> pd.DataFrame:
    """`weight` is how far the fused answer follows that channel's own, by least squares."""
    names = [c for c in ("left", "right", "face") if f"{c}_channel_error_deg" in predictions]

    def centred_deg(prefix: str) -> np.ndarray:
        angles_deg = predictions[[f"{prefix}pitch_deg", f"{prefix}yaw_deg"]]
        return (angles_deg - angles_deg.mean()).to_numpy().ravel()

    own_deg = np.column_stack([centred_deg(f"{name}_channel_") for name in names])
    columns = [*(f"{name}_channel_error_deg" for name in names), "error_deg"]
    return pd.DataFrame(
        {
            "channel": [*names, "fused"],
            "mean_error_deg": predictions[columns].mean().to_numpy(),
            "weight": [*np.linalg.lstsq(own_deg, centred_deg(""))[0], np.nan],
        }
    )


def channels_by_person(predictions: pd.DataFrame) -> pd.DataFrame:
    errors_deg = predictions.filter(regex="(^|_channel_)error_deg$")
    return errors_deg.groupby(predictions["subject"]).mean().reset_index()


def attention(predictions: pd.DataFrame, grid: tuple[int, int]) -> pd.DataFrame:
    """Each position's mean share. The right eye's columns are turned back from its mirror image."""
    rows, columns = np.indices(grid).reshape(2, -1)
    return pd.concat(
        pd.DataFrame({"eye": side, "row": rows, "column": places}).assign(
            share=predictions.filter(like=f"{side}_attention_").mean().to_numpy()
        )
        for side, places in (("left", columns), ("right", grid[1] - 1 - columns))
    )
