"""The timed jobs that are no command. Each loads only what it needs, and returns its seconds."""

import csv
import importlib
import io
import shutil
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat, timeit
from typing import Any

import keras_gaze


def import_s(module: str) -> float:
    started_s = time.perf_counter()
    importlib.import_module(module)
    return time.perf_counter() - started_s


def frame_ms(path: Path) -> float:
    """`predict` on one thread, decoding included and loading not."""
    from keras_gaze.tracking.prediction import predict

    estimator, out = keras_gaze.GazeEstimator(), io.StringIO()
    started_s = time.perf_counter()
    predict([path], out, estimator, threads=1)
    spent_s = time.perf_counter() - started_s
    rows = csv.DictReader(out.getvalue().splitlines())
    return 1000 * spent_s / len({(row["source"], row["frame"]) for row in rows})


def save_network(path: Path, times: int) -> None:
    """The network of `rendered-eyes`, with about that many times the weights."""
    keras_gaze.models.EyePairNet(times**0.5, window_width_mm=60).save(path)


def pipeline_s(records: Path) -> float:
    """An epoch of augmented FARE-Net batches, with nothing to consume them."""
    model = keras_gaze.models.FARENet(width=0.05)
    dataset = keras_gaze.Records(records).dataset(model, training=True, batch_size=48)
    started_s = time.perf_counter()
    for _ in dataset:
        pass
    return time.perf_counter() - started_s


def exported_s(folder: Path, faces: int) -> float:
    """One face a call."""
    import numpy as np

    if (folder / "saved_model.pb").exists():
        import tensorflow as tf

        loaded = tf.saved_model.load(str(folder))

        def run(inputs: Any) -> Any:
            return loaded.signatures["serving_default"](**inputs)
    else:
        run = keras_gaze.tracking.Network.open(folder).run
    crops = np.random.default_rng(0).integers(0, 255, (2, 1, 64, 96, 3), np.uint8)
    run(inputs := {"left_eye": crops[0], "right_eye": crops[1]})
    started_s = time.perf_counter()
    for _ in range(faces):
        run(inputs)
    return time.perf_counter() - started_s


def live_s(webcam: Path, frames: int) -> float:
    """Until the page in Chromium has had that many frames answered."""
    from playwright.sync_api import sync_playwright

    from keras_gaze.tracking.live import LiveServer

    answered_s = []

    def note(response: Any) -> None:
        if "/frame?" in response.url:
            answered_s.append(time.perf_counter())

    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags.append(f"--use-file-for-fake-video-capture={webcam}")
    with (
        LiveServer(keras_gaze.GazeEstimator(), webcam.with_name("live")) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.on("response", note)
        page.goto(server.url)
        with page.expect_response(lambda _: len(answered_s) > frames, timeout=1000 * frames):
            pass
        server.shutdown()
    return answered_s[frames] - answered_s[0]


def steps_ms(records: Path, network: str, width: float) -> list[tuple[float, float]]:
    """At batches of 10 and 100: a step of `fit` from records, and a bare forward and backward pass.

    The two take turns, so that a slow spell of the machine meets both.
    """
    import keras
    import numpy as np
    import tensorflow as tf

    from keras_gaze.models.catalogue import build_network

    model = build_network(network, width=width)
    model.compile()
    ends_s: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: ends_s.append(time.perf_counter())
    )

    def bare_pass(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs, weights = model(inputs, training=True), tf.ones_like(labels["labelled"])
            loss = sum(model.score(labels, outputs, weights).losses.values())
        return tape.gradient(loss, model.trainable_weights)

    results = []
    for size in (10, 100):
        dataset = keras_gaze.Records(records).dataset(model, training=True, batch_size=size)
        bare = partial(tf.function(bare_pass, autograph=False), *next(iter(dataset)))
        bare()
        count = max(3, round(0.7 / timeit(bare, number=1)))
        bare_s: list[float] = []
        fit_s: list[float] = []
        for _ in range(2):
            bare_s += repeat(bare, number=1, repeat=count)
            ends_s.clear()
            model.fit(dataset.repeat(), steps_per_epoch=count + 1, callbacks=[clock], verbose=0)
            fit_s.extend(np.diff(ends_s))
        results.append((1000 * median(fit_s), 1000 * median(bare_s)))
    return results
