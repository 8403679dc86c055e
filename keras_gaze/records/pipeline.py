"""The tf.data pipeline: shards in, batches of (inputs, labels) out."""

import math
import os
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.geometry import CROP_NAMES
from keras_gaze.geometry.crops import GAZE_LABELS
from keras_gaze.records.schema import decode_crop, parse

_SHUFFLE_BUFFER_SAMPLES = 1024
_SHARDS_READ_AT_ONCE = 128
_READ_BUFFER_BYTES = 1 << 16
_BATCHES_AHEAD = 2
_MAX_THREADS = 16
_ALIGNMENT_BYTES = 64


class Share(NamedTuple):
    """This worker's `devices`, of `device_count`. A batch is dealt out to them like cards."""

    devices: range = range(1)
    device_count: int = 1

    def weighted(self, inputs: Any, labels: Any) -> tuple[Any, Any, tf.Tensor]:
        """One row for each device. Where a batch does not divide, a filler has no weight."""
        size = tf.shape(labels["labelled"])[0]
        places = np.array(self.devices, np.int32)[:, None] + tf.range(0, size, self.device_count)
        rows = tf.where(places < size, places, 0)
        shares = tf.nest.map_structure(lambda values: tf.gather(values, rows), (inputs, labels))
        return *shares, tf.cast(places < size, tf.float32)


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
    input_shapes: Mapping[str, tuple[int, ...]],
    augmentation: Augmentation | None = None,
    seed: int = 0,
    hide_target_labels: bool = False,
    extra_features: Sequence[str] = (),
    share: Share | None = None,
) -> tf.data.Dataset:
    """Turn batches of (serialised sample, is_target) into (inputs, labels)."""
    crop_shapes = {name: shape for name, shape in input_shapes.items() if name in CROP_NAMES}
    number_shapes = dict.fromkeys((*GAZE_LABELS, "head_direction"), (3,)) | {"face_box": (4,)}
    shapes = {**crop_shapes, **number_shapes}

    devices, device_count = share or Share()

    def decode_own(row: int, encoded: bytes) -> np.ndarray | None:
        return decode_crop(encoded) if row == 0 or row % device_count in devices else None

    def decode_batch(batch_seed: int, *columns: np.ndarray) -> list[np.ndarray]:
        numbers = dict(zip(shapes, columns, strict=True))
        crops = {name: map(decode_own, count(), numbers.pop(name)) for name in crop_shapes}
        boxes = numbers.pop("face_box").copy()
        out = {
            name: _aligned_bytes((len(columns[0]), *shape)) for name, shape in crop_shapes.items()
        }
        if augmentation:
            random = np.random.default_rng(batch_seed)
            numbers = augmentation(crops, numbers, random, out, face_boxes=boxes)
        else:
            for name, batch in out.items():
                for row, crop in enumerate(crops[name]):
                    if crop is not None:
                        batch[row] = crop
        return [*out.values(), *(values.astype(np.float32) for values in numbers.values()), boxes]

    def convert(batch: tuple[tf.Tensor, tf.Tensor], batch_seed: tf.Tensor) -> tuple[Any, Any]:
        serialised, is_target = batch
        stored = [*crop_shapes, *GAZE_LABELS, "head_rotation", "face_box", "label_depth_scale"]
        features = parse(serialised, [*stored, *extra_features])
        labels = {name: features[name] for name in ("label_depth_scale", *extra_features)}
        features["head_direction"] = -features["head_rotation"][:, :, 2]
        types = [tf.uint8] * len(crop_shapes) + [tf.float32] * len(number_shapes)
        columns = [batch_seed, *(features[name] for name in shapes)]
        arrays = tf.numpy_function(decode_batch, columns, types, stateful=False)
        for (name, shape), array in zip(shapes.items(), arrays, strict=True):
            features[name] = tf.ensure_shape(array, (None, *shape))
        labelled = tf.math.is_finite(features["gaze"][:, 0])
        if hide_target_labels:
            labelled &= is_target == 0
        for name in GAZE_LABELS:
            labels[name] = tf.where(labelled[:, None], features[name], (0.0, 0.0, -1.0))
        inputs = {name: features[name] for name in input_shapes}
        return inputs, labels | {"labelled": tf.cast(labelled, tf.float32), "is_target": is_target}

    # In TensorFlow 2.22 each epoch's end waits out the autotuner's sleep, of up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    batches = tf.data.Dataset.zip(batches, seeds).map(convert, threads, deterministic=True)
    if share:
        batches = batches.map(share.weighted).unbatch()
    return batches.prefetch(_BATCHES_AHEAD * len(devices)).with_options(options)
