"""How a network is trained."""

from collections.abc import Mapping
from dataclasses import dataclass

import keras

RECIPES = ("default", "paper")
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    """The rates of the `scheduled` parties warm up to their value, then fall along a cosine.

    With `average_weights`, a moving average of the weights is what gets validated and kept.
    """

    epochs: int
    batch_size: int
    learning_rates: Mapping[str, float]
    scheduled: tuple[str, ...] = ()
    augment: bool = True
    average_weights: bool = False
    min_warm_up_steps: int = 0
    adam_beta_2: float = 0.999

    def optimizers(self, total_steps: int) -> dict[str, keras.optimizers.Optimizer]:
        """For `model.compile`."""
        warm_up_steps = max(round(total_steps * _WARM_UP_SHARE), self.min_warm_up_steps)
        optimizers = {}
        for party, rate in self.learning_rates.items():
            if party in self.scheduled:
                rate = keras.optimizers.schedules.CosineDecay(
                    rate / 25 if warm_up_steps else rate,
                    max(total_steps - warm_up_steps, 1),
                    warmup_target=rate if warm_up_steps else None,
                    warmup_steps=warm_up_steps,
                )
            optimizers[party] = keras.optimizers.Adam(rate, beta_2=self.adam_beta_2, name=party)
        return optimizers
