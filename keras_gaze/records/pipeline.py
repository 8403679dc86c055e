"""The tf.data pipeline: shards in, batches of (crops, labels) out."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.models.gaze_model import GAZE_LABELS
from keras_gaze.records.schema import decode_crop, parse

_SHUFFLE_BUFFER_SAMPLES = 1024
_SHARDS_READ_AT_ONCE = 128
_READ_BUFFER_BYTES = 1 << 16
_BATCHES_AHEAD = 2
_MAX_THREADS = 16
_ALIGNMENT_BYTES = 64


def shuffled_samples(files: Sequence[str], is_target: Sequence[bool], seed: int) -> tf.data.Dataset:
    """(serialised sample, is_target), drawn from many people's shards at once."""

    def read(file: tf.Tensor, flag: tf.Tensor) -> tf.data.Dataset:
        samples = tf.data.TFRecordDataset(file, buffer_size=_READ_BUFFER_BYTES)
        return samples.map(lambda sample: (sample, flag))

    return (
        tf.data.Dataset.from_tensor_slices((list(files), np.array(is_target, np.float32)))
        .shuffle(len(files), seed=seed)
        .interleave(read, cycle_length=min(len(files), _SHARDS_READ_AT_ONCE))
        .shuffle(_SHUFFLE_BUFFER_SAMPLES, seed=seed)
    )


def ordered_samples(files: Sequence[str]) -> tf.data.Dataset:
    return tf.data.TFRecordDataset(list(files)).map(lambda sample: (sample, 0.0))


def joined(source: tf.data.Dataset, target: tf.data.Dataset) -> tf.data.Dataset:
    """Both domains in each batch: apart, batch statistics would hide how they differ."""
    return tf.data.Dataset.zip(source, target).map(
        lambda *halves: tuple(tf.concat(parts, 0) for parts in zip(*halves, strict=True))
    )


def _aligned_bytes(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array that TensorFlow can take over without copying."""
    size = math.prod(shape)
    spare = np.empty(size + _ALIGNMENT_BYTES, np.uint8)
    return spare[-spare.ctypes.data % _ALIGNMENT_BYTES :][:size].reshape(shape)


def decoded(
    batches: tf.data.Dataset,
    crop_shapes: Mapping[str, tuple[int, int, int]],
    augmentation: Augmentation | None = None,
    seed: int = 0,
    hide_target_labels: bool = False,
    extra_features: Sequence[str] = (),
) -> tf.data.Dataset:
    """Turn batches of (serialised sample, is_target) into (crops, labels)."""

    def decode_batch(batch_seed: int, *columns: np.ndarray) -> list[np.ndarray]:
        crops = {
            name: map(decode_crop, column)
            for name, column in zip(crop_shapes, columns, strict=False)
        }
        labels = dict(zip(GAZE_LABELS, columns[len(crop_shapes) :], strict=True))
        out = {
            name: _aligned_bytes((len(columns[0]), *shape)) for name, shape in crop_shapes.items()
        }
        if augmentation:
            labels = augmentation(crops, labels, np.random.default_rng(batch_seed), out)
        else:
            for name, batch in out.items():
                np.stack(list(crops[name]), out=batch)
        return [*out.values(), *(values.astype(np.float32) for values in labels.values())]

    def convert(batch: tuple[tf.Tensor, tf.Tensor], batch_seed: tf.Tensor) -> tuple[Any, Any]:
        serialised, is_target = batch
        shapes = {**crop_shapes, **dict.fromkeys(GAZE_LABELS, (3,))}
        features = parse(serialised, [*shapes, "label_depth_scale", *extra_features])
        types = [tf.uint8] * len(crop_shapes) + [tf.float32] * len(GAZE_LABELS)
        columns = [batch_seed, *(features[name] for name in shapes)]
        arrays = tf.numpy_function(decode_batch, columns, types, stateful=False)
        for (name, shape), array in zip(shapes.items(), arrays, strict=True):
            features[name] = tf.ensure_shape(array, (None, *shape))
        labelled = tf.math.is_finite(features["gaze"][:, 0])
        if hide_target_labels:
            labelled &= is_target == 0
        for name in GAZE_LABELS:
            features[name] = tf.where(labelled[:, None], features[name], (0.0, 0.0, -1.0))
        crops = {name: features.pop(name) for name in crop_shapes}
        return crops, features | {"labelled": tf.cast(labelled, tf.float32), "is_target": is_target}

    # In TensorFlow 2.22 each epoch's end waits out the autotuner's sleep, of up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    return (
        tf.data.Dataset.zip(batches, seeds)
        .map(convert, num_parallel_calls=min(os.cpu_count() or 1, _MAX_THREADS), deterministic=True)
        .prefetch(_BATCHES_AHEAD)
        .with_options(options)
    )
