"""Whose pictures a model has met. It is saved with the model, and fine-tuning adds to it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from keras_gaze.people import Person

WHOLE_FACE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Contents:
    """What a dataset holds: labelled people, unlabelled ones, and the part of the face it shows."""

    people: tuple[Person, ...]
    unlabelled_people: tuple[Person, ...] = ()
    visible_box: tuple[float, ...] = WHOLE_FACE


@dataclass
class Provenance:
    trained_on: list[Person] = field(default_factory=list)
    validated_on: list[Person] = field(default_factory=list)
    adapted_to: list[Person] = field(default_factory=list)

    def add(self, **roles: Iterable[Person]) -> None:
        for role, newcomers in roles.items():
            fingerprints = {person: set(person.fingerprints) for person in getattr(self, role)}
            for person in newcomers:
                fingerprints.setdefault(person, set()).update(person.fingerprints)
            merged = (
                Person(p.dataset, p.subject, tuple(sorted(f))) for p, f in fingerprints.items()
            )
            setattr(self, role, sorted(merged))

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Provenance":
        return cls(**{role: [Person(**p) for p in people] for role, people in config.items()})
