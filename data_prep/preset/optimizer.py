"""Muon for convolutions too. Keras' own leaves everything but matrices to Adam."""

from typing import Any

import keras
from keras import ops


class KernelMuon(keras.optimizers.Muon):
    def _should_use_adamw(self, variable: Any) -> bool:
        return len(variable.shape) == 1 or "_output" in variable.path

    def _muon_update_step(self, gradient: Any, variable: Any, rate: Any, momentum: Any) -> None:
        self.assign(momentum, gradient + self.momentum * momentum)
        matrix = ops.reshape(gradient + self.momentum * momentum, (-1, variable.shape[-1]))
        # The iteration needs no precision, and is twice as fast without it.
        step = self.zeropower_via_newtonschulz5(ops.cast(matrix, "bfloat16"), self.ns_steps)
        step = ops.cast(step, "float32") * rate * self.rms_rate * max(matrix.shape) ** 0.5
        self.assign_sub(variable, ops.reshape(step, variable.shape))
