"""What a dataset's reader is, and how its recordings become a source."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_gaze.datasets.source import Entry, Source
from keras_gaze.errors import GazeError

LICENCES = {
    "mpii": "CC BY-NC-SA 4.0",
    "eyediap": "Idiap's EYEDIAP licence",
    "rt-gene": "CC BY-NC-SA 4.0",
    "gaze360": "Gaze360's research licence: no redistribution or commercial use",
    "xgaze": "CC BY-NC-SA 4.0, with ETH-XGaze's further conditions",
    "columbia": "Columbia Gaze: non-commercial use only",
}


@dataclass(frozen=True)
class Layout:
    """Any of the `marks` gives the dataset's folder away. `read` takes it and a subset, or None."""

    marks: tuple[str, ...]
    read: Callable[[Path, Any], Source]
    subsets: tuple[str, ...] = ()

    def is_at(self, folder: Path) -> bool:
        return any(next(folder.glob(mark), None) for mark in self.marks)


@dataclass(frozen=True)
class Recording:
    """Some of one subject's entries. Without a `count`, a first pass counts them."""

    subject: str
    entries: Callable[[], Iterable[Entry]]
    count: int | None = None


def source_of(
    folder: Path, dataset: str, recordings: Sequence[Recording], labelled: bool = True, **facts: Any
) -> Source:
    counts: Counter[str] = Counter()
    readable, gaps = [], list(facts.pop("gaps", ()))
    for recording in recordings:
        try:
            counts[recording.subject] += recording.count or sum(1 for _ in recording.entries())
            readable.append(recording)
        except GazeError as damage:
            gaps.append(f"{recording.subject} is left out: {damage}")

    def entries_of(subjects: Collection[str]) -> Iterator[Entry]:
        for recording in readable:
            if recording.subject in subjects:
                yield from recording.entries()

    facts["gaps"] = tuple(gaps)
    return Source(str(folder), dataset, LICENCES[dataset], labelled, +counts, entries_of, **facts)
