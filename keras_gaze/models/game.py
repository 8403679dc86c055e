"""A model of several parties, in which each party's loss updates only that party's weights."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
from keras import ops

from keras_gaze.errors import GazeError
from keras_gaze.models.autodiff import Losses, differentiate, run_step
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
        self.log_means = [keras.metrics.Mean(name=name) for name in self.LOGS]

    def score(
        self, labels: dict[str, Tensor], outputs: dict[str, Tensor], weights: Tensor
    ) -> Score:
        raise NotImplementedError

    def party_weights(self) -> dict[str, list[keras.Variable]]:
        lead, *others = self.LEARNING_RATES
        owned: dict[str, list[keras.Variable]] = {party: [] for party in self.LEARNING_RATES}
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
        super().compile(optimizer=optimizer, **options)
        # An optimizer that is not built yet would drop the state that a backup restores.
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def _party_optimizers(self, given: Mapping[str, Any]) -> keras.optimizers.MultiOptimizer:
        if unknown := sorted(set(given) - set(self.LEARNING_RATES)):
            raise GazeError(
                f"No party {unknown[0]!r}. The parties are {list(self.LEARNING_RATES)}."
            )
        (_, lead), *others = (
            (
                party,
                keras.optimizers.get(given.get(party) or keras.optimizers.Adam(rate, name=party)),
            )
            for party, rate in self.LEARNING_RATES.items()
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
        self.optimizer.apply([gradients[id(weight)] for weight in weights], weights)
        self._log(score)
        return self.compute_metrics(inputs, labels, outputs, sample_weight)

    def _test_on(self, data: Any) -> dict[str, Tensor]:
        inputs, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        outputs = self(inputs, training=False)
        self._log(self._score_batch(labels, outputs, sample_weight))
        return self.compute_metrics(inputs, labels, outputs, sample_weight)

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
        _, weights = score.logs[self.LOGS[0]]
        means["loss"].update_state(self._lead_loss(score), ops.sum(weights))
