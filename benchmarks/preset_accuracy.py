"""Score a model on Columbia Gaze's eye regions and on the London portraits, and print JSON."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

import keras_gaze
from keras_gaze.datasets import Frame, Source
from keras_gaze.evaluation.analyses import bias_and_slope
from keras_gaze.evaluation.calibration import calibrated
from keras_gaze.files import write_json
from keras_gaze.presets import DEFAULT_PRESET, RECORD_FILE, preset_folder

# Model-labelled, from the photos.
COLUMBIA_WITH_GLASSES = (1, 10, 11, 17, 22, 23, 25, 26, 34, 37, 39, 41, 43, 46, 50, 55)


def eye_contact(frame: Frame) -> Frame:
    return replace(frame, target_mm=np.zeros(3))


def poor_webcam(frame: Frame) -> Frame:
    """About 0.75 pixels a millimetre, with noise of 4 levels."""
    small = cv2.resize(frame.picture, None, None, 0.4, 0.4, cv2.INTER_AREA)
    noise = np.random.default_rng(0).normal(0, 4, (*small.shape[:2], 1))
    noisy = np.clip(small + noise, 0, 255).astype(np.uint8)
    return replace(frame, picture=cv2.resize(noisy, frame.picture.shape[1::-1]))


def predict(model: Any, source: Source, change: Any = lambda frame: frame) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        changed = replace(source.with_frames(change), labelled=True)
        records = keras_gaze.prepare(changed, scratch, model.crop_settings, progress=False)
        return keras_gaze.evaluate(model, records).predictions


def summary(table: pd.DataFrame) -> dict[str, Any]:
    return {
        "samples": len(table),
        "mean_error_deg": table["error_deg"].mean(),
        **bias_and_slope(table),
    }


def on_columbia(model: Any, manifest: Path) -> dict[str, Any]:
    source = keras_gaze.read_source(manifest)
    table = predict(model, source)
    errors_deg, by_person_deg = table["error_deg"], table.groupby("subject")["error_deg"].mean()
    glasses = table["subject"].astype(int).isin(COLUMBIA_WITH_GLASSES)
    reserved = table["subject"].isin(sorted(source.counts)[2::3])
    pitch_offsets_deg = (
        (table["pitch_deg"] - table["true_pitch_deg"]).groupby(table["subject"]).mean()
    )
    figures = summary(table) | {
        "reserved_people_deg": errors_deg[reserved].mean(),
        "other_people_deg": errors_deg[~reserved].mean(),
        "with_glasses_deg": errors_deg[glasses].mean(),
        "without_glasses_deg": errors_deg[~glasses].mean(),
        "best_person_deg": by_person_deg.min(),
        "worst_people_deg": by_person_deg.nlargest(5).to_dict(),
        "pitch_offset_spread_deg": pitch_offsets_deg.std(),
        "poor_webcam_deg": predict(model, source, poor_webcam)["error_deg"].mean(),
    }
    draws = pd.concat(calibrated(table, 9, seed) for seed in range(10))
    is_reserved = draws["subject"].isin(table["subject"][reserved])
    figures["after_nine_samples_deg"] = draws["error_deg"].mean()
    figures["reserved_after_nine_samples_deg"] = draws["error_deg"][is_reserved].mean()
    if "uncertainty_deg" in table:
        sure = table["uncertainty_deg"] < table["uncertainty_deg"].median()
        figures |= {
            "mean_uncertainty_deg": table["uncertainty_deg"].mean(),
            "surer_half_deg": errors_deg[sure].mean(),
            "other_half_deg": errors_deg[~sure].mean(),
            "within_uncertainty_share": (errors_deg < table["uncertainty_deg"]).mean(),
            "within_twice_uncertainty_share": (errors_deg < 2 * table["uncertainty_deg"]).mean(),
            "flagged_closed_share": (table["eyes_closed"] > 0.5).mean(),
        }
    return figures


def on_london(model: Any, folder: Path) -> dict[str, Any]:
    table = predict(model, keras_gaze.read_source(folder, format="pictures"), eye_contact)
    axes = bias_and_slope(table)
    biases = {f"{axis}_bias_deg": line["bias_deg"] for axis, line in axes.items()}
    return {"samples": len(table), "from_eye_contact_deg": table["error_deg"].mean(), **biases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columbia", type=Path, help="a manifest of Columbia's eye regions")
    parser.add_argument("london", type=Path, help="a folder of people who look into the camera")
    parser.add_argument("--model", default=DEFAULT_PRESET)
    parser.add_argument("--record", action="store_true", help="add them to the preset's record")
    options = parser.parse_args()
    path = preset_folder(options.model) / RECORD_FILE if options.record else None
    model = keras_gaze.load_model(options.model)
    exact = {
        "columbia": on_columbia(model, options.columbia),
        "london": on_london(model, options.london),
    }
    figures = json.loads(
        json.dumps(exact, default=float), parse_float=lambda text: round(float(text), 3)
    )
    print(json.dumps(figures, indent=1))
    if path:
        record = json.loads(path.read_text("utf-8"))
        write_json(path, record | {"errors": record["errors"] | figures})


if __name__ == "__main__":
    main()
