"""Score a model on all the real sets, through the code that `predict` runs, and print JSON.

Run it with PYTHONPATH=data_prep. The peer is a command that takes `accuracy MANIFEST` or
`photos FOLDER` and prints JSON. The webcam set's labels already hold Intel's answers.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from keras_gaze import GazeEstimator
from keras_gaze.files import read_json, write_json
from keras_gaze.presets import DEFAULT_PRESET, RECORD_FILE, preset_folder
from preset.photos import split_congress
from real_sets import columbia, photos, webcam
from real_sets.common import Figures


def _peer_on_photos(peer: list[str], paths: Sequence[Path]) -> Figures:
    """It gives the angle from the camera's axis, which is near eye contact in a portrait."""
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            shutil.copyfile(path, Path(folder, path.name))
        answer = json.loads(subprocess.check_output([*peer, "photos", folder]))
    return {"from_camera_axis_deg": answer["mean_off_axis_deg"]}


def measure(options: argparse.Namespace) -> Figures:
    estimator, peer, figures = GazeEstimator(options.model), options.peer, {}
    if options.webcam:
        figures["webcam"] = webcam.measure(estimator, options.webcam)
    if options.columbia:
        figures["columbia"] = columbia.measure(estimator, options.columbia)
        if peer:
            answer = subprocess.check_output([*peer, "accuracy", options.columbia])
            figures["columbia"]["intel"] = json.loads(answer)
    portraits = {
        "london": options.london and sorted(options.london.glob("*.jpg")),
        "congress": options.congress and split_congress(options.congress).test,
    }
    for name, paths in portraits.items():
        if paths:
            figures[name] = photos.eye_contact(estimator, paths, one_light=name == "london")
            if peer:
                figures[name]["intel"] = _peer_on_photos(peer, paths)
    if options.closed_eyes:
        paths = sorted(options.closed_eyes.glob("*.jpg"))
        figures["closed_eyes"] = photos.closed_eyes(estimator, paths)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--webcam", type=Path, metavar="DIR", help="laptop frames, with labels.csv")
    add("--columbia", type=Path, metavar="CSV", help="a manifest of Columbia's eye regions")
    add("--london", type=Path, metavar="DIR")
    add("--congress", type=Path, metavar="DIR", help="only its test third is scored")
    add("--closed-eyes", type=Path, metavar="DIR")
    add("--model", default=DEFAULT_PRESET)
    add("--peer", type=shlex.split, metavar="COMMAND")
    add("--record", action="store_true", help="add the figures to the preset's record")
    options = parser.parse_args()
    if not (exact := measure(options)):
        parser.error("Name at least one set.")
    figures = json.loads(
        json.dumps(exact, default=float), parse_float=lambda text: round(float(text), 3)
    )
    print(json.dumps(figures, indent=1))
    if options.record:
        path = preset_folder(options.model) / RECORD_FILE
        record = read_json(path)
        write_json(path, record | {"errors": record["errors"] | figures})


if __name__ == "__main__":
    main()
