"""What a run trains on: one device, several GPUs, or the machines that TF_CONFIG names."""

import functools
import logging
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import tensorflow as tf

from keras_gaze.errors import GazeError, WorkerLost
from keras_gaze.records.pipeline import Share

# NVIDIA's compute capabilities from which each format has tensor cores.
_BFLOAT16_FROM, _FLOAT16_FROM = (8, 0), (7, 0)
_logger = logging.getLogger(__name__)


def fastest_precision() -> str:
    """bfloat16 comes first, as it cannot overflow. A processor is fastest in float32."""
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    oldest = min((each.get("compute_capability", (0, 0)) for each in details), default=(0, 0))
    if oldest >= _BFLOAT16_FROM:
        return "mixed_bfloat16"
    return "mixed_float16" if oldest >= _FLOAT16_FROM else "float32"


def announce_devices(
    strategy: tf.distribute.Strategy, precision: str, on_cpu: bool = False
) -> None:
    """Say what a run trains on, and why a GPU in this machine is idle."""
    gpus = tf.config.get_visible_devices("GPU")
    if on_cpu:
        device = "CPU"
    elif keras.backend.backend() != "tensorflow":
        device = f"{keras.backend.backend()}'s default device"
    elif gpus:
        device = f"GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name')})"
    else:
        device = "CPU"
    count = strategy.num_replicas_in_sync
    devices = device if count == 1 else f"{count} × {device}"
    print(f"Training on {devices}, in {precision}.", file=sys.stderr)
    is_unasked = not (on_cpu or "CUDA_VISIBLE_DEVICES" in os.environ)
    if device == "CPU" and is_unasked and shutil.which("nvidia-smi"):
        _logger.warning(
            "This machine has an NVIDIA driver, but TensorFlow sees no GPU. Install keras-gaze "
            "with its [gpu] extra, on Linux or in WSL2."
        )


def default_strategy() -> tf.distribute.Strategy:
    if tf.distribute.has_strategy() or keras.backend.backend() != "tensorflow":
        return tf.distribute.get_strategy()
    if len(_workers()) > 1:
        return _multi_worker_strategy()
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def _workers() -> list[str]:
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        jobs = resolver.cluster_spec().as_dict()
    except (ValueError, TypeError, AttributeError) as error:
        raise GazeError(f"TF_CONFIG cannot be read: {error}.") from None
    if resolver.task_id and not jobs:
        raise GazeError('TF_CONFIG has a task, but no "cluster".')
    return [address for addresses in jobs.values() for address in addresses]


@functools.cache
def _multi_worker_strategy() -> tf.distribute.Strategy:
    _logger.warning("Waiting for all of %s.", ", ".join(_workers()))
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # The wait is deaf to Python's handlers.
                stack.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, RuntimeError, tf.errors.UnknownError) as error:
            cause = str(error).splitlines()[0]
            raise GazeError(f"The workers in TF_CONFIG cannot be joined: {cause}") from None


@contextmanager
def naming_lost_workers() -> Iterator[None]:
    errors = tf.errors
    try:
        yield
    except (errors.UnavailableError, errors.AbortedError, errors.DeadlineExceededError) as error:
        if len(_workers()) < 2:
            raise
        raise WorkerLost("Another worker has stopped, or cannot be reached.") from error


def require_one_machine(command: str) -> None:
    if len(_workers()) > 1:
        raise GazeError(
            f"TF_CONFIG names several workers, but only train uses them, not {command}."
        )


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    return not hasattr(strategy.cluster_resolver, "task_id") or strategy.extended.should_checkpoint


def all_agree(strategy: tf.distribute.Strategy, number: int) -> bool:
    """Waits for every worker, and says whether they all gave the same number."""
    numbers = strategy.gather(strategy.run(lambda: tf.constant([number], tf.int64)), axis=0)
    return bool(tf.reduce_all(numbers == number))


def shared_out(dataset: Callable[..., tf.data.Dataset], strategy: tf.distribute.Strategy) -> Any:
    """Each device gets its share of every batch, and no worker decodes another's."""
    whole = dataset()
    if strategy.num_replicas_in_sync == 1:
        return whole

    def of_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        devices = context.num_replicas_in_sync // context.num_input_pipelines
        first = context.input_pipeline_id * devices
        return dataset(share=Share(range(first, first + devices), context.num_replicas_in_sync))

    shared = strategy.distribute_datasets_from_function(of_worker)
    shared.gaze_contents, shared._cardinality = whole.gaze_contents, len(whole)
    return shared
