"""Whose pictures a model has met. It is saved with the weights, and fine-tuning adds to it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from keras_gaze.people import Person
from keras_gaze.presets import PORTRAITS_DATASET, RENDERS_DATASET

_ROLES = ("trained_on", "validated_on", "adapted_to")


@dataclass(frozen=True)
class Contents:
    """What a dataset holds. `Records.dataset` leaves one on it, as `gaze_contents`."""

    people: tuple[Person, ...]
    licence: str
    visible_box: tuple[float, ...]
    labelled: bool = True
    gaze_frame: str = "camera"
    gaze_origin: str = "eye-midpoint"


def contents_of(data: Any) -> Iterator[Contents | None]:
    """Follow a tf.data pipeline back to its sources. None stands for one of unknown people."""
    upstream = data._inputs() if hasattr(data, "_inputs") else []
    if hasattr(data, "gaze_contents"):
        yield from data.gaze_contents
    elif upstream:
        for dataset in upstream:
            yield from contents_of(dataset)
    else:
        yield None


@dataclass
class Provenance:
    """`incomplete` means that the model also met data which did not say who was in it.

    `gaze_frame` and `gaze_origin` are those of the labels that it last trained on.
    """

    trained_on: list[Person] = field(default_factory=list)
    validated_on: list[Person] = field(default_factory=list)
    adapted_to: list[Person] = field(default_factory=list)
    licences: list[str] = field(default_factory=list)
    incomplete: bool = False
    gaze_frame: str = "camera"
    gaze_origin: str = "eye-midpoint"

    def note(self, contents: Contents | None, training: bool) -> None:
        if contents is None:
            self.incomplete = True
        elif training:
            self._add("trained_on" if contents.labelled else "adapted_to", contents.people)
            self.licences = sorted({*self.licences, contents.licence})
            if contents.labelled:
                self.gaze_frame, self.gaze_origin = contents.gaze_frame, contents.gaze_origin
        else:
            self._add("validated_on", contents.people)

    @property
    def is_renders_alone(self) -> bool:
        return not self.incomplete and {p.dataset for p in self.trained_on} == {RENDERS_DATASET}

    @property
    def is_preset(self) -> bool:
        """It has learnt from nothing but a preset's recipe."""
        datasets = {person.dataset for person in self.trained_on}
        return not self.incomplete and datasets - {PORTRAITS_DATASET} == {RENDERS_DATASET}

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def add_json(self, text: str | bytes) -> None:
        other = json.loads(text)
        for role in _ROLES:
            self._add(role, (Person(**person) for person in other[role]))
        self.licences = sorted({*self.licences, *other["licences"]})
        self.incomplete |= other["incomplete"]
        self.gaze_frame = other.get("gaze_frame", Provenance.gaze_frame)
        self.gaze_origin = other.get("gaze_origin", Provenance.gaze_origin)

    def _add(self, role: str, newcomers: Iterable[Person]) -> None:
        fingerprints = {person: set(person.fingerprints) for person in getattr(self, role)}
        for person in newcomers:
            fingerprints.setdefault(person, set()).update(person.fingerprints)
        merged = (Person(p.dataset, p.subject, tuple(sorted(f))) for p, f in fingerprints.items())
        setattr(self, role, sorted(merged))
