"""What both clients share. Faces are found and cut here, and only the crops are sent."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from keras_gaze import GazeError, GazeEstimator
from keras_gaze.tracking.network import Batch, Network
from keras_gaze.tracking.prediction import predict


def main(ask: Callable[[str, str, int, Batch], Batch], default_server: str) -> None:
    """`ask(server, model's name, version, inputs)` gives the outputs."""
    parser = ArgumentParser(description="Print each face's gaze, in the camera's frame, as CSV.")
    parser.add_argument("export", type=Path, help="the served version, as savedmodels/fare-net/1")
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--server", default=default_server, help="default: %(default)s")
    options = parser.parse_args()
    export = options.export.resolve()
    if not export.name.isdecimal():
        parser.error(f"{options.export} is not a numbered version.")
    try:
        network = Network(
            partial(ask, options.server, export.parent.name, int(export.name)),
            export / "assets.extra/keras_gaze.json",
            export / "saved_model.pb",
        )
        predict(options.photos, sys.stdout, GazeEstimator(network))
    except (GazeError, OSError) as error:
        sys.exit(str(error))
