"""Who is who, so that nobody is ever tested on after being trained on."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

UNNAMED_DATASET = "unnamed"
# No two of these share a person, whatever their subjects are called.
_PUBLIC_DATASETS = {"mpii", "eyediap", "rt-gene", "gaze360", "xgaze", "columbia"}
# RT-GENE names 17 sessions of 15 people.
_SECOND_SESSIONS = {("rt-gene", "s014"): "s002", ("rt-gene", "s015"): "s005"}


@dataclass(frozen=True, order=True)
class Person:
    """A subject of a dataset. `fingerprints` are hashes of their pictures."""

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


def _spelling(name: str) -> tuple[str, ...]:
    """The same for names that differ only in case, separators, leading zeros or a final `.0`."""
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", name).casefold())
    # A separator counts only between numbers: 1-11 is not 11-1.
    words = (re.sub(r"[\s_.-]", "", run) for run in re.findall(r"\d+|\D+", name))
    return tuple(word.lstrip("0") for word in words if word) or (name,)


def grouped(people: Iterable[Person]) -> list[list[Person]]:
    """The subjects of one dataset, in groups that may each be one person.

    Subjects are joined by names that are spelt alike and by shared pictures. The order is kept.
    """
    people = list(people)
    parents = list(range(len(people)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_with: dict[Hashable, int] = {}
    for index, person in enumerate(people):
        marks = (*map(_spelling, person.names), *person.fingerprints)
        for other in {first_with.setdefault(mark, index) for mark in marks}:
            parents[root(index)] = root(other)
    groups: dict[int, list[Person]] = {}
    for index, person in enumerate(people):
        groups.setdefault(root(index), []).append(person)
    return list(groups.values())


def among(
    candidates: Iterable[Person], known: Iterable[Person], different_people: bool = False
) -> list[Person]:
    """The candidates who may be one of the `known` people. Doubt counts as a match.

    A shared picture always matches, and so does anyone `grouped` with a match. A name that is
    spelt alike matches, unless the two datasets are known to hold different people.

    Args:
        different_people: The user vouches that datasets of different names hold different people.
    """
    candidates = list(candidates)
    datasets_of: dict[tuple[str, ...], set[str]] = {}
    fingerprints: set[str] = set()
    for person in known:
        for name in person.names:
            datasets_of.setdefault(_spelling(name), set()).add(person.dataset)
        fingerprints.update(person.fingerprints)

    def may_overlap(datasets: set[str]) -> bool:
        if len(datasets) == 1 or UNNAMED_DATASET in datasets:
            return True
        return not (different_people or datasets <= _PUBLIC_DATASETS)

    def is_known(person: Person) -> bool:
        others = (other for name in person.names for other in datasets_of.get(_spelling(name), ()))
        has_namesake = any(may_overlap({person.dataset, other}) for other in others)
        return has_namesake or not fingerprints.isdisjoint(person.fingerprints)

    matches = {p for group in grouped(candidates) if any(map(is_known, group)) for p in group}
    return [person for person in candidates if person in matches]


def namesake_advice(
    candidates: Iterable[Person], known: Iterable[Person], different_people: bool = False
) -> str:
    """A sentence on what to do, if some candidates match by name alone and may be other people."""
    candidates, known = list(candidates), list(known)
    fingerprints = {fingerprint for person in known for fingerprint in person.fingerprints}
    matches = among(candidates, known, different_people)
    if set(matches).difference(among(candidates, known, different_people=True)):
        return (
            "If these are other people under the same subject names, say so with "
            "--different-people, or Records(folder, different_people=True)."
        )
    if any(p.dataset == UNNAMED_DATASET for p in matches + known) and any(
        all(fingerprints.isdisjoint(person.fingerprints) for person in group)
        for group in grouped(matches)
    ):
        return (
            "If these are other people under the same subject names, give each dataset its own "
            "name with `prepare --dataset`, and then add --different-people."
        )
    return ""
