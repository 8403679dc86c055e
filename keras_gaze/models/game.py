"""A model of several parties, in which each party's loss updates only that party's weights."""

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
from keras import ops

from keras_gaze.errors import GazeError
from keras_gaze.models.autodiff import Losses, differentiate, run_step, summed_over_devices
from keras_gaze.models.directions import Tensor


class Score(NamedTuple):
    """Each party's loss, and what to log: name -> (values, their weights)."""

    losses: Losses
    logs: dict[str, tuple[Tensor, Tensor]]


def _weight_pattern(party: str) -> str:
    return f"(.*/)?{party}_.*"


class Game(keras.Model):
    """A functional model that a subclass gives `LEARNING_RATES`, `LOGS` and `score`.

    `LEARNING_RATES` names the parties. A layer belongs to the party whose name its own begins
    with, and otherwise to the first party, whose loss is logged as `loss`.
    """

    LEARNING_RATES: ClassVar[Mapping[str, float]]
    LOGS: ClassVar[tuple[str, ...]]

    def __init__(self, **functional_arguments: Any) -> None:
        super().__init__(**functional_arguments)
        self.log_means = [keras.metrics.Mean(name=name) for name in self.log_names()]

    def log_names(self) -> tuple[str, ...]:
        return self.LOGS

    @property
    def learning_rates(self) -> dict[str, float]:
        """Of the parties that are in this model. A variant may leave one out."""
        lead, *_ = self.LEARNING_RATES
        return {
            party: rate
            for party, rate in self.LEARNING_RATES.items()
            if party == lead or any(layer.name.startswith(f"{party}_") for layer in self.layers)
        }

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        raise NotImplementedError

    def party_weights(self) -> dict[str, list[keras.Variable]]:
        lead, *others = self.learning_rates
        owned: dict[str, list[keras.Variable]] = {party: [] for party in (lead, *others)}
        for weight in self.trainable_weights:
            owners = (
                party for party in others if re.fullmatch(_weight_pattern(party), weight.path)
            )
            owned[next(owners, lead)].append(weight)
        return owned

    def compile(self, optimizer: Any = None, **options: Any) -> None:
        """Each party gets the paper's Adam, unless given another.

        `optimizer` may be {party: optimizer} for some or all parties, or one optimizer for all.
        """
        if options.get("loss") is not None:
            raise GazeError(f"{type(self).__name__} has its own losses. Leave `loss` out.")
        if optimizer is None or isinstance(optimizer, Mapping):
            optimizer = self._party_optimizers(optimizer or {})
        optimizer, scaler = keras.optimizers.get(optimizer), keras.optimizers.LossScaleOptimizer
        if self.compute_dtype == "float16" and not isinstance(optimizer, scaler):
            # Keras would do this too, but leave it out of the file, which then would not load.
            optimizer = scaler(optimizer)
        super().compile(optimizer=optimizer, **options)
        # An optimizer that is not built yet would drop the state that a backup restores.
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def _party_optimizers(self, given: Mapping[str, Any]) -> keras.optimizers.MultiOptimizer:
        if unknown := sorted(set(given) - set(self.learning_rates)):
            raise GazeError(
                f"No party {unknown[0]!r}. The parties are {list(self.learning_rates)}."
            )
        (_, lead), *others = (
            (
                party,
                keras.optimizers.get(given.get(party) or keras.optimizers.Adam(rate, name=party)),
            )
            for party, rate in self.learning_rates.items()
        )
        patterns = {_weight_pattern(party): optimizer for party, optimizer in others}
        return keras.optimizers.MultiOptimizer(keras.optimizers.OptimizerMap(lead, patterns))

    def train_step(self, *state_and_data: Any) -> Any:
        state = (
            self.trainable_variables,
            self.non_trainable_variables,
            self.optimizer.variables,
            self.metrics_variables,
        )
        return run_step(self._train_on, state, *state_and_data)

    def test_step(self, *state_and_data: Any) -> Any:
        state = (self.trainable_variables, self.non_trainable_variables, self.metrics_variables)
        return run_step(self._test_on, state, *state_and_data)

    def _maybe_symbolic_build(self, *arguments: Any, **options: Any) -> None:
        """All is built already, and Keras' way fails on several workers (keras#20585)."""

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        return self._lead_loss(self._score_batch(y, y_pred, sample_weight))

    def _train_on(self, data: Any) -> dict[str, Tensor]:
        inputs, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)

        def forward() -> tuple[Losses, tuple[Any, Score]]:
            outputs = self(inputs, training=True)
            score = self._score_batch(labels, outputs, sample_weight)
            scaled = {
                party: self.optimizer.scale_loss(loss) for party, loss in score.losses.items()
            }
            return scaled, (outputs, score)

        gradient, (outputs, score) = differentiate(forward, self)
        gradients: dict[int, Tensor] = {}
        for party, weights in self.party_weights().items():
            if weights:
                gradients.update(zip(map(id, weights), gradient(party, weights), strict=True))
        weights = self.trainable_weights
        in_order = [gradients[id(weight)] for weight in weights]
        if in_order and isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer):
            # Keras skips a step by one device's overflow alone, so each must see the others'.
            overflows = summed_over_devices(
                1 - ops.cast(self.optimizer.check_finite(in_order), "float32")
            )
            in_order[0] = ops.where(overflows > 0, math.nan, in_order[0])
        self.optimizer.apply(in_order, weights)
        self._log(score)
        return self._logs_so_far(inputs, labels, outputs, sample_weight)

    def _test_on(self, data: Any) -> dict[str, Tensor]:
        inputs, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        outputs = self(inputs, training=False)
        self._log(self._score_batch(labels, outputs, sample_weight))
        return self._logs_so_far(inputs, labels, outputs, sample_weight)

    def _logs_so_far(self, *batch: Any) -> dict[str, Tensor]:
        logs = self.compute_metrics(*batch)
        if type(getattr(self, "distribute_strategy", None)).__name__.startswith("Collective"):
            # Keras averages the workers' logs along an axis, so they must have one.
            return {name: ops.reshape(value, (1,)) for name, value in logs.items()}
        return logs

    def _score_batch(self, labels: Any, outputs: Any, sample_weight: Tensor | None) -> Score:
        weights = ops.ones(ops.shape(keras.tree.flatten(outputs)[0])[:1], "float32")
        if sample_weight is not None:
            weights = weights * ops.cast(sample_weight, "float32")
        return self.score(labels, outputs, weights)

    def _lead_loss(self, score: Score) -> Tensor:
        return score.losses[next(iter(self.LEARNING_RATES))]

    def _log(self, score: Score) -> None:
        means = {metric.name: metric for metric in self.metrics}
        for name, (values, weights) in score.logs.items():
            means[name].update_state(values, weights)
        _, weights = score.logs[self.log_names()[0]]
        means["loss"].update_state(summed_over_devices(self._lead_loss(score)), ops.sum(weights))
