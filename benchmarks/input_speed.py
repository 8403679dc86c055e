"""Time `prepare` and the training pipeline on a manifest, and on that manifest several times over.

Each measurement has a process of its own, so that its peak memory is its own.
"""

import argparse
import csv
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import keras_gaze

HEADING = "          samples  seconds  a second  peak MB"


def repeat_manifest(manifest: Path, times: int, copy: Path) -> None:
    with manifest.open(encoding="utf-8") as file, copy.open("w", encoding="utf-8") as out:
        reader = csv.DictReader(file)
        writer = csv.DictWriter(out, reader.fieldnames or ())
        writer.writeheader()
        rows = [row | {"image": manifest.resolve().parent / row["image"]} for row in reader]
        writer.writerows(rows * times)


def time_prepare(folder: Path) -> tuple[int, float]:
    """Loading TensorFlow included, as on the command line."""
    started_s = time.perf_counter()
    records = keras_gaze.prepare(folder / "labels.csv", folder / "records", progress=False)
    return records.count(), time.perf_counter() - started_s


def time_pipeline(folder: Path) -> tuple[int, float]:
    """Two epochs of augmented FARE-Net batches, with nothing to consume them."""
    model = keras_gaze.models.FARENet(width=0.25)
    dataset = keras_gaze.Records(folder / "records").dataset(model, training=True)
    started_s = time.perf_counter()
    samples = sum(len(labels["gaze"]) for _ in range(2) for _, labels in dataset)
    return samples, time.perf_counter() - started_s


def report(job: Callable[[Path], tuple[int, float]], folder: Path) -> str:
    samples, seconds = job(folder)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    name = job.__name__.removeprefix("time_")
    return f"{name:<9}{samples:>8}{seconds:>9.1f}{samples / seconds:>10.0f}{peak_mb:>9.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="a plain, comma-separated manifest")
    parser.add_argument("--times", type=int, default=5, help="how much larger the second run is")
    options = parser.parse_args()
    print(HEADING)
    for times in (1, options.times):
        with tempfile.TemporaryDirectory() as scratch:
            repeat_manifest(options.manifest, times, Path(scratch) / "labels.csv")
            for job in (time_prepare, time_pipeline):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    print(process.submit(report, job, Path(scratch)).result(), flush=True)


if __name__ == "__main__":
    main()
