"""The whole way through, on the embedded sample."""

import sys
from pathlib import Path

import numpy as np

from keras_gaze.datasets import Source, read_manifest
from keras_gaze.datasets.sample import make_sample
from keras_gaze.evaluation import Evaluation, evaluate
from keras_gaze.export import export_saved_model
from keras_gaze.files import PathLike, require_unused
from keras_gaze.geometry import CropSettings, Normalisation, angle_between_deg, to_vector
from keras_gaze.models import load_model
from keras_gaze.records import prepare
from keras_gaze.records.contact_sheet import write_contact_sheet
from keras_gaze.sample import SAMPLE_DATASET, SAMPLE_LICENCE, SAMPLE_MANIFEST
from keras_gaze.training.run import train

_WIDTHS_AND_EPOCHS = {"fare-net": (0.125, 14), "af-net": (0.2, 14)}
_BATCH_SIZE = 16
_PICTURES_SHOWN = 16


def run_demo(folder: PathLike) -> dict[str, float]:
    """Returns each network's test error in degrees, and that of always answering straight ahead."""
    folder = Path(folder)
    require_unused(folder)
    source = read_manifest(SAMPLE_MANIFEST, dataset=SAMPLE_DATASET, licence=SAMPLE_LICENCE)
    records = prepare(source, folder / "records")
    errors_deg = {}
    for name, (width, epochs) in _WIDTHS_AND_EPOCHS.items():
        print(f"Training {name} at width {width}", file=sys.stderr)
        run = folder / name
        train(records, run, name, fold=0, width=width, epochs=epochs, batch_size=_BATCH_SIZE)
        model = load_model(run)
        result = evaluate(model, records)
        _draw_estimates(source, result, records.crop_settings, folder / f"{name}-test.png")
        export_saved_model(model, folder / "savedmodels")
        errors_deg[name] = result.mean_error_deg
    truth = to_vector(result.predictions[["true_pitch_deg", "true_yaw_deg"]])
    return errors_deg | {"straight ahead": float(np.mean(angle_between_deg(truth, (0, 0, -1))))}


def _draw_estimates(source: Source, result: Evaluation, settings: CropSettings, path: Path) -> None:
    shown = result.predictions.sample(_PICTURES_SHOWN, random_state=0).set_index("image")
    gazes = dict(zip(shown.index, to_vector(shown[["pitch_deg", "yaw_deg"]]), strict=True))
    samples = [make_sample(e, source, settings) for e in source.entries() if e.image in gazes]
    estimates = {
        sample.image: Normalisation(sample.numbers["rotation"]).apply(gazes[sample.image])
        for sample in samples
    }
    write_contact_sheet(samples, path, estimates)
