"""Run by test_devices.py: TensorFlow's devices and workers are set once a process."""

import sys
from unittest.mock import patch

import keras
import numpy as np
import tensorflow as tf

import keras_gaze
from helpers import random_batch
from keras_gaze.models import ExtractNet, blocks
from keras_gaze.models.precision import computing_in
from keras_gaze.models.recipe import Recipe


def train_with_fixed_statistics(records, folder):
    """Both parties, with augmentation, adapting, and batches that the devices cannot halve."""

    def frozen(name):
        return [
            keras.layers.BatchNormalization(trainable=False, name=f"{name}_norm"),
            keras.layers.ReLU(),
        ]

    # Adam would blow rounding noise up to whole steps.
    plain = dict.fromkeys(ExtractNet.LEARNING_RATES, keras.optimizers.SGD)
    with (
        patch.object(blocks, "normalised", frozen),
        patch.object(keras.layers.Dropout, "call", lambda self, inputs, training=False: inputs),
        patch.object(Recipe, "optimizers", lambda *_: {p: kind(0.01) for p, kind in plain.items()}),
    ):
        options = {"width": 0.04, "epochs": 2, "batch_size": 22, "lambda_a": 0.5, "litert": False}
        keras_gaze.train(records, folder, "extract-net", fold=0, adapt_to=records, **options)


def overflow_on_the_second_device(strategy):
    with strategy.scope(), computing_in("mixed_float16"):
        model = keras_gaze.models.Mnist(0.1)
        model.compile()
    inputs = keras_gaze.models.inputs.made_up_inputs(model, 4)
    before = [weight.numpy() for weight in model.trainable_weights]
    labels = random_batch(4)[1]["gaze"]
    labels[3] = np.nan
    model.fit(inputs, labels, shuffle=False, verbose=0)
    for old, weight in zip(before, model.trainable_weights, strict=True):
        assert all((old == copy).numpy().all() for copy in weight.value.values)


if __name__ == "__main__":
    way, records, folder = sys.argv[1:]
    if way == "workers":
        train_with_fixed_statistics(keras_gaze.Records(records), folder)
    else:
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        with strategy.scope():
            train_with_fixed_statistics(keras_gaze.Records(records), folder)
        overflow_on_the_second_device(strategy)
