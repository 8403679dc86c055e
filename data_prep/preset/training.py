"""Trains one network in rounds, with a checkpoint after each."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_gaze.files import staged
from keras_gaze.geometry import angle_between_deg
from preset.faces import Faces
from preset.loss import face_loss
from preset.optimizer import KernelMuon
from preset.plan import Schedule
from renderer.chance import Chance
from renderer.studio import CLOSED_BELOW_MM

Batch = tuple[Faces, Faces]
_WARM_UP_STEPS = 60


class OutOfTime(Exception):
    """Raised between rounds, when all that was done is saved."""


class Learner(keras.Model):
    """Gives any network with the outputs of `fused_outputs` the recipe's loss."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.network, self.built = network, True

    def call(self, inputs: Any) -> Any:
        return self.network(inputs)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool) -> Any:
        return ops.mean(face_loss(y, y_pred))


def _optimizer(schedule: Schedule) -> keras.optimizers.Optimizer:
    steps = schedule.rounds * schedule.steps_per_round

    class UpThenDown(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step: Any) -> Any:
            step = ops.cast(step, "float32")
            return schedule.learning_rate * ops.minimum(step / _WARM_UP_STEPS, 1 - step / steps)

    return KernelMuon(
        UpThenDown(),
        momentum=0.92,
        ns_steps=4,
        weight_decay=schedule.weight_decay,
        adam_weight_decay=None,
        adam_beta_2=0.99,
        adam_lr_ratio=0.5,
    )


def open_eye_errors_deg(outputs: Faces, labels: Faces) -> np.ndarray:
    """NaN where no eye is both open and visible."""
    readable = (labels["openings_mm"] > CLOSED_BELOW_MM) & (labels["visibility"] > 0.5)
    errors_deg = angle_between_deg(outputs["gaze"], labels["gaze"])
    return np.where(readable.any(axis=1), errors_deg, np.nan)


def train(
    network: keras.Model,
    weights_file: Path,
    schedule: Schedule,
    draw_batch: Callable[[Chance], Batch],
    held_out: Batch,
    deadline_s: float,
) -> None:
    """Go on from the checkpoint, and write `weights_file` after the last round."""
    learner, checkpoint = Learner(network), weights_file.with_name(f"partial-{weights_file.name}")
    learner.compile(_optimizer(schedule), jit_compile=keras.backend.backend() == "jax")
    learner.optimizer.build(learner.trainable_variables)
    if checkpoint.exists():
        learner.load_weights(checkpoint)
    done = int(learner.optimizer.iterations) // schedule.steps_per_round
    for index in range(done, schedule.rounds):
        # A round's batches depend only on the plan, so a resumed run is the same run.
        chance = Chance(schedule.seed, index)
        # Not `fit`, which on TensorFlow idles for up to a minute when a generator ends.
        losses = [
            learner.train_on_batch(*draw_batch(chance)) for _ in range(schedule.steps_per_round)
        ]
        with staged(checkpoint) as draft:
            learner.save_weights(draft)
        errors_deg = open_eye_errors_deg(network.predict_on_batch(held_out[0]), held_out[1])
        print(
            f"{weights_file.name} round {index + 1}/{schedule.rounds}: loss {np.mean(losses):.4f}, "
            f"held-out renders {np.nanmean(errors_deg):.2f}°",
            file=sys.stderr,
        )
        if index + 1 < schedule.rounds and time.monotonic() > deadline_s:
            raise OutOfTime
    with staged(weights_file) as draft:
        network.save_weights(draft)
    checkpoint.unlink()
