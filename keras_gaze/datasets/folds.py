"""Splits by person. They depend on who is who, never on a seed or on row order."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from keras_gaze.errors import GazeError
from keras_gaze.people import Person, grouped

FOLD_COUNT = 5
_VALIDATION_SHARE = 0.125
_MAX_VALIDATION_PEOPLE = 10


@dataclass(frozen=True)
class Fold:
    train: tuple[Person, ...]
    validation: tuple[Person, ...]
    test: tuple[Person, ...]

    def names(self) -> dict[str, list[str]]:
        return {role: list(map(str, people)) for role, people in vars(self).items()}


_Sessions = list[Person]


def _scrambled(people: Iterable[Person]) -> list[_Sessions]:
    """Each person's sessions. Nearly everyone has one."""

    # Neighbouring names often share a day or a room.
    def digest(sessions: _Sessions) -> bytes:
        return hashlib.sha256(min(min(person.names) for person in sessions).encode()).digest()

    return sorted(grouped(people), key=digest)


def _counted(order: list[_Sessions]) -> str:
    """Their number, and why it is below that of the subjects."""
    joined = [" and ".join(person.subject for person in each) for each in order if len(each) > 1]
    reason = f", as {joined[0]} share a name or a picture" if joined else ""
    return f"{len(order)}{reason}"


def _split(others: list[_Sessions], test: Iterable[Person]) -> Fold:
    count = min(max(1, round(len(others) * _VALIDATION_SHARE)), _MAX_VALIDATION_PEOPLE)
    roles = (chain(*others[count:]), chain(*others[:count]), test)
    return Fold(*(tuple(sorted(people)) for people in roles))


def with_validation(others: Iterable[Person], test: Iterable[Person]) -> Fold:
    """A few of the `others` validate, and the rest train."""
    order = _scrambled(others)
    if len(order) < 2:
        raise GazeError(
            "Training needs at least 2 people, so that one can validate. "
            f"There are {_counted(order)}."
        )
    return _split(order, test)


def hold_out_validation(people: Iterable[Person]) -> Fold:
    """Everyone trains but a few validation people. Nobody is left to test."""
    return with_validation(people, ())


def person_folds(people: Iterable[Person], count: int = FOLD_COUNT) -> list[Fold]:
    """Each person is a test person in exactly one fold."""
    order = _scrambled(people)
    if len(order) < 3:
        raise GazeError(
            "Folds need at least 3 people: to train, to validate and to test. "
            f"The records have {_counted(order)}."
        )
    count = min(count, len(order))
    edges = [len(order) * index // count for index in range(count + 1)]
    if len(order) - -(-len(order) // count) < 2:
        raise GazeError(
            f"{count} folds of {len(order)} people leave too few to train and validate."
        )
    return [
        _split(order[stop:] + order[:start], chain(*order[start:stop]))
        for start, stop in zip(edges, edges[1:], strict=False)
    ]
