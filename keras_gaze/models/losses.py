"""The losses. The papers' errors are in radians, and all but `appearance_loss` are per sample."""

from keras import ops

from keras_gaze.models.autodiff import summed_over_devices
from keras_gaze.models.directions import DEGREES_PER_RADIAN, Tensor

TYPICAL_ERROR_DEG = 8.0
_TINY = 1e-9
_SURPRISE_WEIGHT = 0.03


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Zero if every weight is. Where devices share a batch, each gets its part of the mean."""
    return ops.sum(values * weights) / ops.maximum(summed_over_devices(ops.sum(weights)), _TINY)


def asymmetric_loss(left_error: Tensor, right_error: Tensor) -> Tensor:
    """FARE-Net's Eq. 7: the harmonic mean, which leans on the better eye."""
    return 2 * left_error * right_error / (left_error + right_error + _TINY)


def of_better_eye(left_error: Tensor, right_error: Tensor, left_right: Tensor) -> Tensor:
    """Picks from (left, right) pairs by the paper's η. Of probabilities, this is Eq. 11's ω."""
    return ops.where(left_error <= right_error, left_right[..., 0], left_right[..., 1])


def fare_loss(left_error: Tensor, right_error: Tensor, reliability: Tensor, beta: float) -> Tensor:
    """FARE-Net's Eq. 10."""
    omega = of_better_eye(left_error, right_error, reliability)
    symmetric = (left_error + right_error) / 2
    return omega * asymmetric_loss(left_error, right_error) + (1 - omega) * beta * symmetric


def evaluation_loss(left_error: Tensor, right_error: Tensor, reliability_logits: Tensor) -> Tensor:
    """FARE-Net's Eq. 9, from logits so that a confident mistake still has a gradient."""
    log_reliability = ops.log_softmax(reliability_logits)
    gap = ops.abs(left_error - right_error)
    return -gap * of_better_eye(left_error, right_error, log_reliability)


def appearance_loss(source_logit: Tensor, is_target: Tensor, weights: Tensor = 1.0) -> Tensor:
    """AF-Net's Eq. 5: cross-entropy, averaged within each domain and summed over the two."""
    on_source = weighted_mean(ops.softplus(-source_logit), weights * (1 - is_target))
    on_target = weighted_mean(ops.softplus(source_logit), weights * is_target)
    return on_source + on_target


def uncertain_gaze_loss(miss_deg: Tensor, true_miss_deg: Tensor, expected_deg: Tensor) -> Tensor:
    """Lessens the miss, and teaches `expected_deg` to be the mean of the true miss.

    The two misses differ only where the label is a teacher's answer.
    """
    # A picture that hides the gaze has little to teach.
    worth = ops.stop_gradient(ops.sqrt(TYPICAL_ERROR_DEG / expected_deg))
    surprise = ops.stop_gradient(true_miss_deg) / expected_deg + ops.log(expected_deg)
    return worth * miss_deg / DEGREES_PER_RADIAN + _SURPRISE_WEIGHT * surprise
