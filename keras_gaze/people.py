"""Who is who, so that nobody is ever tested on after being trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, field

UNNAMED_DATASET = "unnamed"
# RT-GENE names 17 sessions of 15 people.
_SECOND_SESSIONS = {("rt-gene", "s014"): "s002", ("rt-gene", "s015"): "s005"}


@dataclass(frozen=True, order=True)
class Person:
    """A subject of a dataset. `fingerprints` are hashes of a few of their pictures."""

    dataset: str
    subject: str
    fingerprints: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprints", tuple(self.fingerprints))

    @property
    def names(self) -> set[str]:
        """The subject's name, and the first one that the dataset gave the same person."""
        return {self.subject, _SECOND_SESSIONS.get((self.dataset, self.subject), self.subject)}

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
        for name in person.names:
            datasets_of.setdefault(name, set()).add(person.dataset)
        fingerprints.update(person.fingerprints)

    def is_known(person: Person) -> bool:
        datasets = {dataset for name in person.names for dataset in datasets_of.get(name, ())}
        if person.dataset != UNNAMED_DATASET:
            datasets = datasets & {person.dataset, UNNAMED_DATASET}
        return bool(datasets) or not fingerprints.isdisjoint(person.fingerprints)

    return [person for person in candidates if is_known(person)]
