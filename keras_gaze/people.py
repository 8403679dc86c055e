"""Who is who, so that nobody is ever tested on after being trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, field

UNNAMED_DATASET = "unnamed"


@dataclass(frozen=True, order=True)
class Person:
    """A subject of a dataset. `fingerprints` are hashes of a few of their pictures."""

    dataset: str
    subject: str
    fingerprints: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprints", tuple(self.fingerprints))

    def __str__(self) -> str:
        return self.subject if self.dataset == UNNAMED_DATASET else f"{self.dataset}/{self.subject}"


def among(candidates: Iterable[Person], known: Iterable[Person]) -> list[Person]:
    """The candidates who may be one of the `known` people.

    Doubt counts as a match: an unnamed dataset could be any dataset, and a shared picture
    gives away a person whose name has changed.
    """
    datasets_of: dict[str, set[str]] = {}
    fingerprints: set[str] = set()
    for person in known:
        datasets_of.setdefault(person.subject, set()).add(person.dataset)
        fingerprints.update(person.fingerprints)

    def is_known(person: Person) -> bool:
        datasets = datasets_of.get(person.subject, set())
        if person.dataset != UNNAMED_DATASET:
            datasets = datasets & {person.dataset, UNNAMED_DATASET}
        return bool(datasets) or not fingerprints.isdisjoint(person.fingerprints)

    return [person for person in candidates if is_known(person)]
