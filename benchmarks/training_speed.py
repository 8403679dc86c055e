"""Samples a second that FARE-Net and AF-Net train at, in each precision, without their input.

It runs on either backend: KERAS_BACKEND=jax needs no TensorFlow.
"""

import argparse
import shutil
import subprocess
import time

import keras
import numpy as np

from keras_gaze.models.catalogue import build_network
from keras_gaze.models.inputs import made_up_inputs
from keras_gaze.models.precision import PRECISIONS, computing_in


def samples_a_second(network: str, width: float, precision: str, seconds: float) -> float:
    with computing_in(precision):
        model = build_network(network, width=width)
    model.compile()
    count = model.training_recipe(10**6).batch_size
    labels = {"gaze": np.tile((0.1, 0.1, -1), (count, 1)), "is_target": np.arange(count) % 2}
    batch = keras.tree.map_structure(
        keras.ops.convert_to_tensor, (made_up_inputs(model, count), labels)
    )
    for _ in range(2):  # These compile the step.
        model.train_on_batch(*batch)
    steps, started_s = 0, time.perf_counter()
    while (spent_s := time.perf_counter() - started_s) < seconds:
        model.train_on_batch(*batch)
        steps += 1
    return steps * count / spent_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=float, default=1.0)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    print(keras.backend.backend(), *keras.distribution.list_devices(), flush=True)
    if shutil.which("nvidia-smi"):
        subprocess.run(["nvidia-smi", "--list-gpus"], check=True)
    for network in ("fare-net", "af-net"):
        speeds = {
            p: samples_a_second(network, options.width, p, options.seconds) for p in PRECISIONS
        }
        for precision, speed in speeds.items():
            print(f"{network} {precision}: {speed:.0f} a second, {speed / speeds['float32']:.2f}×")


if __name__ == "__main__":
    main()
