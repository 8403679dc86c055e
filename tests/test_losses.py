import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from keras_gaze.models import directions, losses


@pytest.mark.parametrize(
    ("left", "right", "eq_7", "omega", "eq_10", "eq_9"),
    [(0.1, 0.2, 0.133333, 0.7, 0.097833, 0.035667), (0.2, 0.1, 0.133333, 0.3, 0.050500, 0.120397)],
)
def test_fare_nets_equations(left, right, eq_7, omega, eq_10, eq_9):
    errors, reliability = (tf.constant([left]), tf.constant([right])), tf.constant([[0.7, 0.3]])
    assert_allclose(losses.asymmetric_loss(*errors), eq_7, atol=1e-6)
    assert_allclose(losses.of_better_eye(*errors, reliability), omega, atol=1e-6)
    assert_allclose(losses.fare_loss(*errors, reliability, beta=0.1), eq_10, atol=1e-6)
    assert_allclose(losses.evaluation_loss(*errors, tf.math.log(reliability)), eq_9, atol=1e-6)


def test_the_appearance_loss_averages_each_domain_apart():
    source_probability = np.float32([0.9, 0.6, 0.2])
    logits = np.log(source_probability / (1 - source_probability))
    expected = -(np.log(0.9) + np.log(0.6)) / 2 - np.log(0.8)
    assert_allclose(losses.appearance_loss(logits, np.float32([0, 0, 1])), expected, rtol=1e-5)
    assert_allclose(losses.appearance_loss(logits[:1], np.float32([0])), -np.log(0.9), rtol=1e-5)


@pytest.mark.parametrize(
    ("factor", "nudge", "expected_deg"), [(1, 0, 0), (-1, 0, 180), (1, 1e-7, 0), (0, 0, 90)]
)
def test_errors_and_gradients_are_finite_at_0_and_180_degrees(factor, nudge, expected_deg):
    truth = tf.constant([[0.3, -0.2, -0.93], [0, 0, -1]])
    estimate = tf.Variable(truth * factor + nudge)
    with tf.GradientTape() as tape:
        error = directions.angle_between_rad(truth, estimate)
        loss = losses.fare_loss(error, error, tf.constant([[0.5, 0.5]]), beta=0.1)
    assert_allclose(np.degrees(error), expected_deg, atol=1e-4)
    assert np.isfinite(loss).all() and np.isfinite(tape.gradient(loss, estimate)).all()


def test_the_angle_equals_the_papers_arccos():
    first, second = np.random.default_rng(0).normal(size=(2, 500, 3))
    cosine = (
        (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)
    )
    assert_allclose(directions.angle_between_rad(first, second), np.arccos(cosine), atol=1e-5)


def test_30_degrees_of_yaw_in_radians():
    assert_allclose(directions.to_angles_rad([-0.5, 0, -0.866025]), (0, 0.5236), atol=1e-4)
    assert_allclose(directions.to_vector([0.5236, 0]), (0, -0.5, -0.866025), atol=1e-4)


def test_the_logged_error_undoes_the_2014_scaling():
    # A face at 300 mm has z doubled, so a yaw of 45° is stored as (-1, 0, -2).
    error = directions.error_deg(
        np.float32([[-1, 0, -2]]), np.float32([[0, 0, -1]]), np.float32([2])
    )
    assert_allclose(error, 45, atol=1e-4)
