"""From a user's choices to a compiled network and its batches. Runs and searches share this."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import keras

from keras_gaze.datasets import Fold, hold_out_validation
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models import NETWORKS, GazeModel, load_model
from keras_gaze.models.catalogue import build_network, settings_of
from keras_gaze.models.precision import computing_in
from keras_gaze.people import grouped, namesake_advice
from keras_gaze.records import Records
from keras_gaze.records.reader import MAX_SEED
from keras_gaze.training.devices import fastest_precision, shared_out

_FEW_STEPS = 100
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """`train` describes each. `settings` are for the network's constructor."""

    records: Records
    model: PathLike
    fold: int | None = None
    folds: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    seed: int = 0
    adapt_to: Records | None = None
    precision: str = "auto"
    rates: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Records, model: PathLike, **options: Any) -> "Choices":
        own = {name: options.pop(name) for name in set(options) & set(cls.__dataclass_fields__)}
        return cls(records, model, **own, settings=options)

    def split(self) -> Fold:
        if self.fold is not None:
            return self.records.fold(self.fold, self.folds)
        if self.folds is not None:
            raise GazeError("folds needs a fold, to say which of them is held out.")
        if self.records.protocol and len(self.records.folds()) == 1:
            return self.records.fold(0)  # Nothing but the dataset's own keeps its people apart.
        return hold_out_validation(self.records.people)

    def starting_model(self, splits: Sequence[Fold]) -> GazeModel:
        """Seeded. Raises whatever would stop its training on those splits."""
        self.records.require_labels()
        if self.epochs is not None and self.epochs < 1:
            raise GazeError(f"epochs is {self.epochs}. It must be 1 or more.")
        if not 0 <= self.seed <= MAX_SEED:
            raise GazeError(f"seed is {self.seed}. It must be 0 to {MAX_SEED}.")
        keras.utils.set_random_seed(self.seed)
        with computing_in(fastest_precision() if self.precision == "auto" else self.precision):
            network = self._fresh() if str(self.model) in NETWORKS else self._loaded()
        for name in {"beta", "lambda_a"}.intersection(self.settings).difference(
            network.loss_weight_names
        ):
            raise GazeError(f"{name} does nothing without the adversary. Leave it out.")
        for party, rate in self.rates.items():
            if party not in network.learning_rates or not 0 < rate < math.inf:
                raise GazeError(
                    f"The rate of {party} is {rate}. {network.name} takes rates above 0, for "
                    f"{' and '.join(network.learning_rates)}."
                )
        self.records.check_fits(network, self.batch_size, self.adapt_to)
        known = network.provenance.trained_on + network.provenance.validated_on
        met = self.records.among(known)
        if any(each.test and met.issuperset(each.test) for each in splits):
            advice = namesake_advice(self.records.people, known, self.records.different_people)
            message = "The model has already met this fold's test people. Use its own fold."
            raise GazeError(f"{message} {advice}".strip())
        return network

    def _fresh(self) -> GazeModel:
        name, settings = str(self.model), dict(self.settings)
        if "right_eye" not in self.records.description.crops and "both_eyes" in settings_of(name):
            settings.setdefault("both_eyes", False)
        return build_network(name, crop_settings=self.records.crop_settings, **settings)

    def _loaded(self) -> GazeModel:
        network = load_model(self.model)
        for name, value in self.settings.items():
            built_with = network.hyperparameters.get(name, "no such setting")
            if name in network.loss_weight_names:
                network.set_loss_weight(name, value)
            elif built_with != value:
                raise GazeError(
                    f"{name} is {value}, but {self.model} was built with {built_with}. "
                    "Leave it out to fine-tune."
                )
        return network


class Plan:
    """Make it within the scope of the strategy that is to train it."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        split = choices.split()
        self.network = choices.starting_model([split])
        self.split = _with_fresh_validation(split, self.network, choices.records)
        self.recipe = self.network.training_recipe(choices.records.count(self.split.train))
        given: dict[str, Any] = {"epochs": choices.epochs, "batch_size": choices.batch_size}
        given = {name: value for name, value in given.items() if value is not None}
        if self.network.trainable_weights:
            rates = {**self.recipe.learning_rates, **choices.rates}
            self.recipe = replace(self.recipe, learning_rates=rates, **given)
        elif given or "width" in choices.settings:
            _logger.warning("%s has no width, epochs or batch size.", self.network.name)

    def compile(self, learning_rates: Mapping[str, float] | None = None) -> None:
        rates = {**self.recipe.learning_rates, **(learning_rates or {})}
        self.recipe = replace(self.recipe, learning_rates=rates)
        steps = self.recipe.epochs * len(self._training_batches())
        self.network.compile(self.recipe.optimizers(steps))
        if self.choices.epochs is None and steps < _FEW_STEPS and self.network.trainable_weights:
            _logger.warning("Only %d steps: raise --epochs, or lower --batch-size.", steps)

    def fit(self, initial_epoch: int = 0, **options: Any) -> keras.callbacks.History:
        records, strategy = self.choices.records, self.network.distribute_strategy
        validation = partial(
            records.dataset, self.network, self.split.validation, batch_size=self.recipe.batch_size
        )
        with records.naming_corrupt_shards(self.choices.adapt_to):
            return self.network.fit(
                shared_out(partial(self._training_batches, initial_epoch=initial_epoch), strategy),
                validation_data=shared_out(validation, strategy),
                initial_epoch=initial_epoch,
                **{"epochs": self.recipe.epochs, "verbose": 0} | options,
            )

    def _training_batches(self, **options: Any) -> Any:
        return self.choices.records.dataset(
            self.network,
            self.split.train,
            training=bool(self.network.trainable_weights),  # A forest takes all, in one pass.
            batch_size=self.recipe.batch_size,
            seed=self.choices.seed,
            augmentation=Augmentation() if self.recipe.augment else None,
            adapt_to=self.choices.adapt_to,
            **options,
        )

    def settings(self) -> dict[str, Any]:
        """All that must stay the same for the training to be continued."""
        records, adapt_to = self.choices.records, self.choices.adapt_to
        return {
            "started_from": str(self.choices.model),
            "network": {"name": self.network.name, **self.network.hyperparameters},
            "recipe": asdict(self.recipe),
            "precision": self.network.dtype_policy.name,
            "seed": self.choices.seed,
            "fold": self.choices.fold,
            "records_identity": records.identity,
            "adapt_to_identity": adapt_to.identity if adapt_to else None,
            "crop_settings": asdict(records.crop_settings),
            "people": self.split.names(),
        }


def _with_fresh_validation(split: Fold, network: GazeModel, records: Records) -> Fold:
    """A model that is fine-tuned cannot be validated on people whom it has learnt."""
    known = network.provenance.trained_on
    learnt = records.among(known)
    if learnt.isdisjoint(split.validation):
        return split
    fresh = grouped(person for person in split.validation + split.train if person not in learnt)
    if not fresh:
        advice = namesake_advice(records.people, known, records.different_people)
        message = "The model has trained on everyone who could validate it."
        raise GazeError(f"{message} Add people to the records. {advice}".strip())
    validation = tuple(sorted(chain(*fresh[: len(grouped(split.validation))])))
    others = set(split.train + split.validation).difference(validation)
    return Fold(tuple(sorted(others)), validation, split.test)
