"""Time `prepare` on a generated MPIIFaceGaze folder of 720p frames, and on ten times as many."""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import scipy.io

import keras_gaze
from input_speed import HEADING, report

_PEOPLE = 15
_CAMERA = {
    "cameraMatrix": np.array([[995.0, 0, 640], [0, 995, 360], [0, 0, 1]]),
    "distCoeffs": np.array([-0.16, 0.67, 0, 0, -1.02]),
}
_LABEL = "0 " * 14 + "0 0 0 0 0 500 0 23 500 -50 100 -20 left"


def write_dataset(folder: Path, frames: int) -> None:
    """As in the real set, all but the face is black."""
    jpegs = []
    for path in sorted(keras_gaze.SAMPLE_MANIFEST.parent.glob("*/000.jpg")):
        frame = np.zeros((720, 1280, 3), np.uint8)
        frame[110:610, 440:840] = cv2.resize(np.asarray(cv2.imread(str(path))), (400, 500))
        jpegs.append(cv2.imencode(".jpg", frame)[1].tobytes())
    for number in range(_PEOPLE):
        person = folder / f"p{number:02d}"
        for name in ("Calibration", "day01"):
            (person / name).mkdir(parents=True)
        scipy.io.savemat(person / "Calibration/Camera.mat", _CAMERA)
        names = [f"day01/{index:05d}.jpg" for index in range(frames // _PEOPLE)]
        for index, name in enumerate(names):
            (person / name).write_bytes(jpegs[index % len(jpegs)])
        (person / f"{person.name}.txt").write_text("".join(f"{n} {_LABEL}\n" for n in names))


def time_prepare(folder: Path) -> tuple[int, float]:
    """After TensorFlow has loaded."""
    prepare, started_s = keras_gaze.prepare, time.perf_counter()
    source = keras_gaze.read_source(folder / "set", subset="all")
    records = prepare(source, folder / "records", progress=False)
    return records.count(), time.perf_counter() - started_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1500, help="in the smaller folder")
    frames = parser.parse_args().frames
    print(HEADING)
    for times in (1, 10):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            write_dataset(Path(scratch) / "set", times * frames)
            print(process.submit(report, time_prepare, Path(scratch)).result(), flush=True)


if __name__ == "__main__":
    main()
