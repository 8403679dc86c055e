"""Render some more people, train on all so far, save; and again."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import keras
import numpy as np

from keras_gaze.files import staged
from keras_gaze.models import EyePairNet, GazeModel
from keras_gaze.models.precision import computing_in
from preset.batches import as_crops, training_batches
from preset.optimizer import KernelMuon
from preset.plan import Plan
from preset.shards import read_shards, shard_path, write_shard

CHECKPOINT_FILE = "checkpoint.weights.h5"
_WARM_UP_SHARE = 0.01


def resumed_model(work: Path, plan: Plan, start: GazeModel | None = None) -> EyePairNet:
    keras.utils.set_random_seed(plan.seed)
    with computing_in(plan.precision):
        model = EyePairNet(plan.width, window_width_mm=plan.window_width_mm)
    if start:
        model.set_weights(start.get_weights())
        model.provenance = start.provenance
    steps = plan.rounds * plan.steps_per_round
    warm_up_steps = max(1, round(steps * _WARM_UP_SHARE))
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up_steps, warmup_target=plan.learning_rate, warmup_steps=warm_up_steps
    )
    optimizer = KernelMuon(
        rate,
        momentum=0.92,
        ns_steps=4,
        weight_decay=plan.weight_decay,
        adam_weight_decay=None,
        adam_beta_2=0.99,
        adam_lr_ratio=0.5,
    )
    model.compile(optimizer)
    if (work / CHECKPOINT_FILE).exists():
        model.load_weights(work / CHECKPOINT_FILE)
    return model


def _render_missing(facekit: Path, work: Path, plan: Plan, count: int, jobs: int) -> None:
    os.environ.setdefault("LP_NUM_THREADS", "0")  # One process a core is faster than threads.
    missing = [shard for shard in range(count) if not shard_path(work, shard).exists()]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(write_shard, facekit, work, plan, shard) for shard in missing]:
            job.result()


def advance(
    model: EyePairNet, facekit: Path, work: Path, plan: Plan, seconds: float, jobs: int
) -> bool:
    """Do one round, and any more that fit in the time. Returns whether all are done."""
    deadline_s = time.monotonic() + seconds
    for index in range(int(model.optimizer.iterations) // plan.steps_per_round, plan.rounds):
        started_s = time.monotonic()
        _render_missing(facekit, work, plan, plan.shard_count(index), jobs)
        renders = read_shards(work, range(plan.validation_shards, plan.shard_count(index)))
        # Not `fit`, which on TensorFlow idles for up to a minute when a generator ends.
        errors_deg = [
            model.train_on_batch(*batch, return_dict=True)["error_deg"]
            for batch in training_batches(renders, plan, index)
        ]
        with staged(work / CHECKPOINT_FILE) as draft:
            model.save_weights(draft)

        held_out = read_shards(work, range(plan.validation_shards))
        labels = {name: held_out[name].astype(np.float32) for name in ("gaze", "eyes_closed")}
        logs = model.test_on_batch(as_crops(held_out), labels, return_dict=True)
        print(
            f"round {index + 1}/{plan.rounds}: training {np.mean(errors_deg):.2f}°, "
            f"held-out renders {logs['error_deg']:.2f}°",
            file=sys.stderr,
        )
        if index + 1 < plan.rounds and 2 * time.monotonic() - started_s > deadline_s:
            return False
    return True
