"""The timed jobs that are no command. Each loads only what it needs, and returns its seconds."""

import csv
import importlib
import io
import shutil
import threading
import time
from pathlib import Path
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
    """The preset's network, with about that many times the weights."""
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

    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags.append(f"--use-file-for-fake-video-capture={webcam}")
    with (
        LiveServer(keras_gaze.GazeEstimator(), webcam.with_name("live")) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, answered_s = browser.new_page(), []
        page.on("response", lambda r: "frame" in r.url and answered_s.append(time.perf_counter()))
        page.goto(server.url)
        with page.expect_response(lambda _: len(answered_s) > frames, timeout=1000 * frames):
            pass
        server.shutdown()
    return answered_s[frames] - answered_s[0]


def step_ms(records: Path, network: str, width: float, batch_size: int) -> tuple[float, float]:
    """A step of `fit` from records, and a bare forward and backward pass on one batch."""
    import keras
    import numpy as np
    import tensorflow as tf

    model = keras_gaze.models.NETWORKS[network](width=width)
    model.compile()
    dataset = keras_gaze.Records(records).dataset(model, training=True, batch_size=batch_size)

    @tf.function(autograph=False)
    def bare(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            score = model.score(labels, model(inputs, training=True), tf.ones(batch_size))
            loss = sum(score.losses.values())
        return tape.gradient(loss, model.trainable_weights)

    batch, bare_s = next(iter(dataset)), []
    bare(*batch)
    while sum(bare_s) < 1.5 or len(bare_s) < 4:
        started_s = time.perf_counter()
        bare(*batch)
        bare_s.append(time.perf_counter() - started_s)
    ends_s = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_: ends_s.append(time.perf_counter())
    )
    model.fit(dataset.repeat(), steps_per_epoch=len(bare_s) + 2, callbacks=[clock], verbose=0)
    return 1000 * float(np.median(np.diff(ends_s))), 1000 * float(np.median(bare_s))
