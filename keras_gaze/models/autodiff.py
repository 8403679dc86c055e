"""What differs between the TensorFlow and JAX backends: gradients, and where state lives."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from keras_gaze.models.directions import Tensor

Losses = dict[str, Tensor]
Gradient = Callable[[str, Sequence[keras.Variable]], list[Tensor]]


def differentiate(
    forward: Callable[[], tuple[Losses, Any]], model: keras.Model
) -> tuple[Gradient, Any]:
    """Run `forward` once. Returns gradient(loss name, weights), and `forward`'s second result."""
    backends = {"tensorflow": _with_tape, "jax": _with_vjp}
    if keras.backend.backend() not in backends:
        raise NotImplementedError("Training needs KERAS_BACKEND=tensorflow or KERAS_BACKEND=jax.")
    return backends[keras.backend.backend()](forward, model)


def summed_over_devices(value: Tensor) -> Tensor:
    """Over those that share this step's batch. JAX's arrays span its devices by themselves."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        context = tf.distribute.get_replica_context()
        if context and context.num_replicas_in_sync > 1:
            return context.all_reduce("sum", tf.stop_gradient(value))
    return value


def run_step(
    step: Callable[[Any], Any], groups: Sequence[Sequence[keras.Variable]], *state_and_data: Any
) -> Any:
    """Call `step(data)` as Keras asks: on JAX, the values of `groups` come in and go out too."""
    *state, data = state_and_data
    if not state:
        return step(data)
    mapping = zip(keras.tree.flatten(groups), keras.tree.flatten(state), strict=True)
    with keras.StatelessScope(list(mapping)):
        logs = step(data)
        return logs, tuple([variable.value for variable in group] for group in groups)


def _with_tape(
    forward: Callable[[], tuple[Losses, Any]], model: keras.Model
) -> tuple[Gradient, Any]:
    import tensorflow as tf

    with tf.GradientTape(persistent=True) as tape:
        losses, extra = forward()
    return lambda name, weights: tape.gradient(losses[name], weights), extra


def _with_vjp(
    forward: Callable[[], tuple[Losses, Any]], model: keras.Model
) -> tuple[Gradient, Any]:
    import jax

    trainable, updated = model.trainable_variables, model.non_trainable_variables
    constants = [(variable, variable.value) for variable in updated + model.optimizer.variables]

    def pure_forward(values: list[Tensor]) -> tuple[Losses, Any]:
        with keras.StatelessScope([*zip(trainable, values, strict=True), *constants]):
            losses, extra = forward()
            return losses, (extra, [variable.value for variable in updated])

    start = [variable.value for variable in trainable]
    losses, pull_back, (extra, new_values) = jax.vjp(pure_forward, start, has_aux=True)
    for variable, value in zip(updated, new_values, strict=True):
        variable.assign(value)

    def gradient(name: str, weights: Sequence[keras.Variable]) -> list[Tensor]:
        (everything,) = pull_back({key: jax.numpy.float32(key == name) for key in losses})
        by_weight = dict(zip(map(id, trainable), everything, strict=True))
        return [by_weight[id(weight)] for weight in weights]

    return gradient, extra
