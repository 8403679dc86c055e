"""Each party's loss updates only that party's weights, checked against the papers' formulas."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from helpers import TINY_WIDTH, random_batch
from keras_gaze import GazeError
from keras_gaze.models import AFNet, FARENet

BETA, LAMBDA_A = 0.3, 0.7


def fare_net_losses(labels, outputs):
    def error(name):
        return tf.acos(tf.reduce_sum(labels[name] * outputs[name], axis=1))

    e_l, e_r = error("left_gaze"), error("right_gaze")
    p_l, p_r = tf.unstack(outputs["reliability"], axis=1)
    eta = tf.cast(e_l <= e_r, tf.float32)
    omega = tf.stop_gradient((1 + (2 * eta - 1) * p_l + (1 - 2 * eta) * p_r) / 2)
    fare = omega * 2 * e_l * e_r / (e_l + e_r) + (1 - omega) * BETA * (e_l + e_r) / 2
    gap = tf.stop_gradient(tf.abs(e_l - e_r))
    e = -gap * (eta * tf.math.log(p_l) + (1 - eta) * tf.math.log(p_r))
    return {"far_net": tf.reduce_mean(fare), "e_net": tf.reduce_mean(e)}


def af_net_losses(labels, outputs):
    def miss(output, label):
        x, y, z = labels[label].T
        return outputs[output] - np.column_stack([np.arcsin(-y), np.arctan2(-x, -z)])

    l1 = tf.reduce_mean(tf.abs(miss("angles_rad", "gaze")))
    channels = {"left": "left_gaze", "right": "right_gaze", "face": "gaze"}
    misses = [miss(f"{channel}_angles_rad", label) for channel, label in channels.items()]
    l_g = tf.reduce_mean(tf.reduce_sum(tf.square(misses), axis=-1))
    t, is_target = tf.sigmoid(outputs["source_logit"][:, 0]), labels["is_target"] == 1
    l_a = -tf.reduce_mean(tf.math.log(t[~is_target])) - tf.reduce_mean(
        tf.math.log(1 - t[is_target])
    )
    return {"estimator": l1 + l_g - LAMBDA_A * l_a, "classifier": l_a}


GAMES = {
    "fare-net": (lambda: FARENet(0.05, BETA), fare_net_losses, {"far_net": 0.01, "e_net": 0.0005}),
    "af-net": (
        lambda: AFNet(0.05, LAMBDA_A),
        af_net_losses,
        {"estimator": 1e-4, "classifier": 1e-4},
    ),
}


def fresh(name):
    keras.utils.set_random_seed(0)
    return GAMES[name][0]()


def separate_tapes(name, crops, labels):
    """A twin model, and each party's (weights, gradients) from a tape of its own."""
    twin = fresh(name)
    _, losses_of, (lead, rival) = GAMES[name]
    result = {}
    state = [(variable, variable.numpy()) for variable in twin.non_trainable_variables]
    for party in (lead, rival):
        weights = [
            w for w in twin.trainable_weights if w.path.startswith(rival) == (party == rival)
        ]
        for variable, value in state:  # The same dropout mask for both tapes.
            variable.assign(value)
        with tf.GradientTape() as tape:
            loss = losses_of(labels, twin(crops, training=True))[party]
        result[party] = weights, tape.gradient(loss, weights)
    return twin, result


@pytest.mark.parametrize("name", GAMES)
def test_one_step_equals_separate_tapes_and_plain_adam(name):
    crops, labels = random_batch()
    twin, parties = separate_tapes(name, crops, labels)
    model = fresh(name)
    model.compile()
    model.train_step((crops, labels))
    stepped = dict(zip(map(id, twin.trainable_weights), model.trainable_weights, strict=True))
    for party, rate in GAMES[name][2].items():
        weights, gradients = parties[party]
        keras.optimizers.Adam(rate).apply(gradients, weights)
        # Adam blows a gradient that is only rounding noise up to a whole step.
        clear = np.concatenate([np.abs(gradient).ravel() > 1e-5 for gradient in gradients])
        expected = np.concatenate([weight.numpy().ravel() for weight in weights])
        actual = np.concatenate([stepped[id(weight)].numpy().ravel() for weight in weights])
        assert clear.sum() > 100
        assert_allclose(actual[clear], expected[clear], atol=rate / 50)
        assert_allclose(actual, expected, atol=rate)


@pytest.mark.parametrize("name", GAMES)
def test_each_optimizer_moves_only_its_own_party_by_its_own_loss(name):
    crops, labels = random_batch()
    twin, parties = separate_tapes(name, crops, labels)
    for moving, (weights, gradients) in parties.items():
        model = fresh(name)
        model.compile({party: keras.optimizers.SGD(float(party == moving)) for party in parties})
        model.train_step((crops, labels))
        own = dict(zip(map(id, weights), gradients, strict=True))
        assert max(np.abs(gradient).max() for gradient in gradients) > 1e-4
        for before, after in zip(twin.trainable_weights, model.trainable_weights, strict=True):
            if id(before) in own:
                assert_allclose(before - after, own[id(before)], rtol=5e-3, atol=2e-5)
            else:
                assert (before.numpy() == after.numpy()).all()


def test_a_frozen_party_stays_put():
    model = FARENet(TINY_WIDTH)
    for layer in model.layers:
        layer.trainable = not layer.name.startswith("far_net")
    before = model.get_layer("far_net_left_output").kernel.numpy()
    model.compile()
    model.train_step(random_batch())
    assert (model.get_layer("far_net_left_output").kernel.numpy() == before).all()


def test_compile_refuses_what_it_would_ignore():
    model = FARENet(TINY_WIDTH)
    with pytest.raises(GazeError, match="its own losses"):
        model.compile(loss="mse")
    with pytest.raises(GazeError, match="No party 'enet'"):
        model.compile({"enet": "sgd"})
