"""The datasets' published folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from keras_gaze.datasets.folds import Fold, with_validation
from keras_gaze.people import Person, among


def _matches(subjects: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(subject, pattern) for subject in subjects for pattern in patterns)


@dataclass(frozen=True)
class Protocol:
    """Subjects are shell patterns. Without any `validation` people, some of the rest validate."""

    summary: str
    tests: Sequence[Sequence[str]]
    validation: Sequence[str] = ()
    also_needs: Sequence[str] = ()

    def missing(self, subjects: Sequence[str]) -> list[str]:
        needed = [*(name for test in self.tests for name in test), *self.also_needs]
        return [name for name in needed if not _matches(subjects, [name])]

    def gaps(self, subjects: Sequence[str]) -> list[str]:
        if missing := self.missing(subjects):
            return [f"The published folds also need {', '.join(missing)}."]
        absent = [name for name in self.validation if not _matches(subjects, [name])]
        return [f"The published validation also has {', '.join(absent)}."] if absent else []

    def folds(self, people: Sequence[Person]) -> list[Fold]:
        def named(patterns: Sequence[str]) -> tuple[Person, ...]:
            return tuple(p for p in people if _matches([p.subject], patterns))

        folds = []
        for test in map(named, self.tests):
            others = set(people).difference(among(people, test))
            validation = others.intersection(named(self.validation))
            if validation:
                folds.append(
                    Fold(tuple(sorted(others - validation)), tuple(sorted(validation)), test)
                )
            else:
                folds.append(with_validation(others, test))
        return folds


PROTOCOLS = {
    "mpii": Protocol("leave one of 15 people out", [[f"p{n:02d}"] for n in range(15)]),
    "eyediap": Protocol(
        "leave one of 14 people out", [[str(n)] for n in range(1, 17) if n not in (12, 13)]
    ),
    "gazehub-eyediap": Protocol(
        "GazeHub's four folds",
        [["9", "6", "2"], ["15", "1", "4"], ["7", "16", "5", "11"], ["14", "10", "8", "3"]],
    ),
    "rt-gene": Protocol(
        "the makers' three folds",
        [
            ["s001", "s002", "s008", "s010"],
            ["s003", "s004", "s007", "s009"],
            ["s005", "s006", "s011", "s012", "s013"],
        ],
        validation=["s000", "s014", "s015", "s016"],
    ),
    "gaze360": Protocol("the makers' split", [["test/*"]], ["val/*"], also_needs=["train/*"]),
}
