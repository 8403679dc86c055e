"""What every reader hands to `prepare`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CROP_NAMES, Camera, HeadPose


class Patch(NamedTuple):
    """An RGB crop that a dataset has already cut, and how much of the face it spans."""

    image: np.ndarray
    width_mm: float


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture of one face. Labelled frames have either `gaze` or `target_mm` (camera frame).

    `eye_gazes` are the right and the left eye's own directions, where no target gives them.
    `patches`, by crop name, stand in for cutting the picture. `caveat` says what is second best
    about the frame, for `prepare` to count.
    """

    picture: np.ndarray
    camera: Camera
    pose: HeadPose
    gaze: np.ndarray | None = None
    target_mm: np.ndarray | None = None
    eye_gazes: np.ndarray | None = None
    patches: Mapping[str, Patch] = field(default_factory=dict)
    caveat: str = ""


@dataclass(frozen=True)
class Entry:
    """A frame that is yet to be read. `load` raises GazeError with the reason if it is unusable."""

    subject: str
    image: str
    line: int
    load: Callable[[], Frame]


@dataclass(frozen=True)
class Source:
    """`entries_of(subjects)` yields one entry at a time, so that no dataset has to fit in memory.

    Attributes:
        counts: Each subject's number of entries.
        crops: Those that its pictures can give.
        gaze_frame: "camera", or "head" if the labels are relative to the head.
        gaze_origin: The reference point at which the single gaze starts.
        label_rule: The rule that the labels already follow, if it cannot be undone.
        protocol: Names the published folds, in `PROTOCOLS`.
        gaps: What the folder lacks of the published set.
    """

    path: str
    dataset: str
    licence: str
    labelled: bool
    counts: Mapping[str, int]
    entries_of: Callable[[Collection[str]], Iterator[Entry]]
    layout: str = "manifest"
    subset: str | None = None
    crops: tuple[str, ...] = CROP_NAMES
    gaze_frame: str = "camera"
    gaze_origin: str = "eye-midpoint"
    label_rule: str | None = None
    protocol: str | None = None
    gaps: tuple[str, ...] = ()

    @classmethod
    def of(cls, all_entries: Callable[[], Iterator[Entry]], path: str, **facts: Any) -> "Source":
        """For a dataset that can be listed only as a whole."""

        def entries_of(subjects: Collection[str]) -> Iterator[Entry]:
            return (entry for entry in all_entries() if entry.subject in subjects)

        counts = Counter(entry.subject for entry in all_entries())
        return cls(path, counts=counts, entries_of=entries_of, **facts)

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    def entries(self) -> Iterator[Entry]:
        return self.entries_of(self.counts)

    def with_frames(self, change: Callable[[Frame], Frame]) -> "Source":
        """Each frame is changed as it is loaded."""

        def changed(entry: Entry) -> Entry:
            return replace(entry, load=lambda: change(entry.load()))

        return replace(self, entries_of=lambda subjects: map(changed, self.entries_of(subjects)))

    def share(self, number: int, count: int) -> "Source":
        """Part `number`, from 1, of `count` parts that have whole people and similar sizes."""
        subjects = sorted(filter(None, self.counts), key=lambda s: (-self.counts[s], s))
        if not 1 <= number <= count <= len(subjects):
            raise GazeError(
                f"There is no part {number}/{count}. Parts count from 1, and the "
                f"{len(subjects)} people of {self.path} make at most that many."
            )
        sizes, kept = [0] * count, {}
        for subject in [*subjects, *{""} & set(self.counts)]:
            smallest = sizes.index(min(sizes))
            sizes[smallest] += self.counts[subject]
            if smallest == number - 1:
                kept[subject] = self.counts[subject]
        return replace(self, counts=kept)
