"""A folder of records, and the datasets that it gives a model."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_gaze.datasets import Fold, person_folds
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.datasets.protocols import PROTOCOLS, Protocol
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.geometry import CROP_NAMES
from keras_gaze.models import GazeModel
from keras_gaze.models.provenance import Contents
from keras_gaze.people import Person, among
from keras_gaze.records import pipeline
from keras_gaze.records.description import Description, Shard
from keras_gaze.records.schema import decode_crop, parse

_DEFAULT_AUGMENTATION = Augmentation()
MAX_SEED = 2**31 - 1
# Up to 0.2.0, records kept only this many of a person's fingerprints, the smallest.
_FINGERPRINTS_IN_IDENTITY = 32


class Records:
    """A folder that `prepare` wrote. Wherever people are asked for, their subjects will do.

    Args:
        different_people: These subjects are not those of the same names in datasets of other
            names, which a model may have met.
    """

    def __init__(self, folder: PathLike, *, different_people: bool = False) -> None:
        self.folder, self.different_people = Path(folder), different_people
        self.description = Description.read(self.folder)
        self.crop_settings = self.description.crop_settings
        self.people = tuple(
            Person(self.description.dataset, subject, tuple(fingerprints))
            for subject, fingerprints in self.description.people.items()
        )

    def __repr__(self) -> str:
        return f"<Records {self.folder}: {self.count()} samples of {len(self.people)} people>"

    @property
    def identity(self) -> str:
        """The same for records that were moved, or prepared again in other parts."""
        people = {
            subject: fingerprints[:_FINGERPRINTS_IN_IDENTITY]
            for subject, fingerprints in self.description.people.items()
        }
        content = asdict(replace(self.description, people=people))
        for name in ("source", "shards", "licence", "visible_box", "gaps"):
            del content[name]
        if not content["label_digests"]:  # Records of 0.1.0 keep the identity that they had.
            del content["label_digests"]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    @property
    def protocol(self) -> Protocol | None:
        """The dataset's published folds, if it has any and everyone whom they need is here."""
        protocol = PROTOCOLS.get(self.description.protocol or "")
        return None if not protocol or protocol.missing(list(self.description.people)) else protocol

    @property
    def gaps(self) -> list[str]:
        """How these records fall short of the published dataset."""
        held, protocol = self.description, PROTOCOLS.get(self.description.protocol or "")
        return [*(protocol.gaps(list(held.people)) if protocol else ()), *held.gaps]

    def folds(self, count: int | None = None) -> list[Fold]:
        """The published folds, or else five by person. A `count` gives that many by person."""
        if count is None:
            return self.protocol.folds(self.people) if self.protocol else person_folds(self.people)
        if not 2 <= count <= len(self.people):
            raise GazeError(f"folds is {count}. {self.folder} allows 2 to {len(self.people)}.")
        return person_folds(self.people, count)

    def fold(self, index: int, count: int | None = None) -> Fold:
        folds = self.folds(count)
        if not 0 <= index < len(folds):
            raise GazeError(f"There is no fold {index}. {self.folder} has 0 to {len(folds) - 1}.")
        return folds[index]

    def among(self, known: Iterable[Person]) -> set[Person]:
        """The people of these records who may be one of the `known`."""
        return set(among(self.people, known, self.different_people))

    def count(self, people: Iterable[Person | str] | None = None) -> int:
        return sum(shard.samples for shard in self._shards(self.select(people)))

    def require_labels(self) -> None:
        if not self.description.labelled:
            raise GazeError(f"{self.folder} has no gaze labels, so it can only be adapted to.")

    def dataset(
        self,
        model: GazeModel,
        people: Iterable[Person | str] | None = None,
        *,
        training: bool = False,
        batch_size: int | None = None,
        seed: int = 0,
        initial_epoch: int = 0,
        augmentation: Augmentation | None = _DEFAULT_AUGMENTATION,
        adapt_to: "Records | None" = None,
        extra_features: Sequence[str] = (),
        share: pipeline.Share | None = None,
    ) -> tf.data.Dataset:
        """Batches of (crops, labels) for `fit`, `evaluate` and `predict`.

        Args:
            people: Everyone by default.
            training: Shuffle and augment, and leave out each epoch's last, short batch.
            batch_size: That of the model's recipe by default.
            initial_epoch: Where training continues. It changes the order and the augmentation,
                but not which people stand in as the target domain.
            adapt_to: Records whose pictures, never their labels, fill half of each training batch.
            extra_features: Other stored features to add to the labels, as they were stored.
            share: Give only some devices' parts of each batch, one after the other.
        """
        self.check_fits(model, batch_size, adapt_to)
        chosen = self.select(people)
        shards, count = self._shards(chosen), self.count(chosen)
        if batch_size is None:
            batch_size = model.training_recipe(count).batch_size
        contents = [self._contents(chosen)]
        order = np.random.default_rng(seed).permutation(len(chosen))
        seed = (seed + initial_epoch * 1_000_003) % MAX_SEED

        if augmentation and self.description.gaze_frame == "head":
            augmentation = replace(augmentation, roll_deg=0)  # It would turn the label alone.
        if augmentation and ("left_eye" in model.input) != ("right_eye" in model.input):
            augmentation = replace(augmentation, mirror=0)

        if not training:
            batches = pipeline.ordered_samples(self._files(shards)).batch(batch_size)
            steps, augmentation, adapt_to = -(-count // batch_size), None, None
        elif adapt_to is None:
            self.require_labels()
            stand_ins = {chosen[index].subject for index in order[: len(chosen) // 2]}
            flags = [shard.subject in stand_ins for shard in shards]
            batch_size = min(batch_size, count)
            samples = pipeline.shuffled_samples(self._files(shards), flags, seed)
            batches, steps = samples.batch(batch_size, drop_remainder=True), count // batch_size
        else:
            self.require_labels()
            half = min(max(1, batch_size // 2), count)
            halves = (
                self._domain(shards, False, seed).batch(half, drop_remainder=True),
                adapt_to._domain(adapt_to.description.shards, True, seed).repeat().batch(half),
            )
            batches, steps = pipeline.joined(*halves), count // half
            contents.append(adapt_to._contents(adapt_to.people, labelled=False))

        dataset = pipeline.decoded(
            batches.apply(tf.data.experimental.assert_cardinality(steps)),
            {name: tensor.shape[1:] for name, tensor in model.input.items()},
            augmentation,
            seed,
            hide_target_labels=adapt_to is not None,
            extra_features=extra_features,
            share=share,
        )
        dataset.gaze_contents = contents
        return dataset

    def stored(self, subject: str, position: int, features: Sequence[str]) -> dict[str, Any]:
        """Of one sample, counted within its person as `dataset` orders them. Crops are decoded."""
        for shard in self._shards(self.select([subject])):
            if position < shard.samples:
                break
            position -= shard.samples
        samples = pipeline.ordered_samples(self._files([shard])).skip(position).batch(1)
        serialised, _ = next(iter(samples))
        found = {name: values.numpy()[0] for name, values in parse(serialised, features).items()}
        return {name: decode_crop(v) if name in CROP_NAMES else v for name, v in found.items()}

    @contextmanager
    def naming_corrupt_shards(self, other: "Records | None" = None) -> Iterator[None]:
        """TensorFlow's own error does not say which file failed its checksum."""
        try:
            yield
        except tf.errors.DataLossError:
            files = (r._files(r.description.shards) for r in (self, other) if r)
            for file in chain.from_iterable(files):
                try:
                    tf.data.TFRecordDataset(file).reduce(0, lambda count, _: count + 1)
                except tf.errors.DataLossError:
                    raise GazeError(
                        f"{file} is corrupt. Copy or prepare the records again."
                    ) from None
            raise

    def _contents(self, people: tuple[Person, ...], labelled: bool = True) -> Contents:
        held = self.description
        return Contents(
            people, held.licence, held.visible_box, labelled, held.gaze_frame, held.gaze_origin
        )

    def _domain(self, shards: Sequence[Shard], is_target: bool, seed: int) -> tf.data.Dataset:
        return pipeline.shuffled_samples(self._files(shards), [is_target] * len(shards), seed)

    def check_fits(
        self, model: GazeModel, batch_size: int | None = None, adapt_to: "Records | None" = None
    ) -> None:
        if batch_size is not None and batch_size < 1:
            raise GazeError(f"The batch size is {batch_size}. It must be 1 or more.")
        if adapt_to:
            adapt_to.check_fits(model)
            if "classifier" not in model.learning_rates:
                raise GazeError(
                    f"{model.name} has no adversary, so it cannot adapt to unlabelled pictures. "
                    "af-net and extract-net can."
                )
        absent = set(CROP_NAMES).difference(self.description.crops)
        if lacking := [name for name in model.input if name in absent]:
            raise GazeError(
                f"{model.name} needs the {' and '.join(lacking)}, but {self.folder} has only "
                f"{' and '.join(self.description.crops)}. Choose a network that needs no more, or "
                "a dataset of whole faces."
            )
        if differences := model.crop_settings.differences(self.crop_settings):
            raise GazeError(
                f"The model's crop settings differ from those of {self.folder}: {differences}. "
                "Prepare records with the model's settings, or build a new model with "
                "crop_settings=records.crop_settings."
            )

    def select(self, people: Iterable[Person | str] | None) -> tuple[Person, ...]:
        if people is None:
            return self.people
        by_name: dict[Person | str, Person] = {person: person for person in self.people}
        by_name.update((person.subject, person) for person in self.people)
        people = [people] if isinstance(people, str) else list(people)
        if strangers := [str(person) for person in people if person not in by_name]:
            raise GazeError(f"{self.folder} has no subject {', '.join(strangers)}.")
        if not people:
            raise GazeError(f"The choice of people from {self.folder} is empty.")
        return tuple(sorted({by_name[person] for person in people}))

    def _shards(self, people: Sequence[Person]) -> list[Shard]:
        subjects = {person.subject for person in people}
        return [shard for shard in self.description.shards if shard.subject in subjects]

    def _files(self, shards: Sequence[Shard]) -> list[str]:
        return [str((self.folder / shard.file).absolute()) for shard in shards]
