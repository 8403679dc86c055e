"""A sample as a tf.train.Example. docs/records.md describes each feature."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from keras_gaze.datasets.sample import Sample
from keras_gaze.geometry.crops import GAZE_LABELS

NUMBER_SHAPES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(GAZE_LABELS, (3,)),
    "target_mm": (3,),
    "rotation": (3, 3),
    "label_depth_scale": (),
    "head_rotation": (3, 3),
    "left_eye_mm": (3,),
    "right_eye_mm": (3,),
    "face_box": (4,),
}


def _encode_crop(name: str, crop: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR)
    # The eyes stay exact, and unpacked because PNG would take a quarter of the pipeline's time.
    if name == "face":
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    return cv2.imencode(".bmp", bgr)[1].tobytes()


def decode_crop(encoded: bytes) -> np.ndarray:
    crop = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert crop is not None, "the record's checksum has passed"
    return crop


def serialise(sample: Sample) -> bytes:
    example = tf.train.Example()
    features = example.features.feature
    features["image"].bytes_list.value.append(sample.image.encode())
    features["subject"].bytes_list.value.append(sample.subject.encode())
    for name, crop in sample.crops.items():
        features[name].bytes_list.value.append(_encode_crop(name, crop))
    for name, values in sample.numbers.items():
        features[name].float_list.value.extend(values.ravel().tolist())
    return example.SerializeToString(deterministic=True)


def parse(serialised: tf.Tensor, names: Iterable[str]) -> dict[str, Any]:
    """Those features of a batch. Crops stay encoded, and numbers that a sample lacks are NaN."""
    features = {}
    for name in names:
        if name in NUMBER_SHAPES:
            absent = np.full(NUMBER_SHAPES[name], np.nan, np.float32)
            features[name] = tf.io.FixedLenFeature(absent.shape, tf.float32, absent)
        else:
            features[name] = tf.io.FixedLenFeature((), tf.string)
    return tf.io.parse_example(serialised, features)
