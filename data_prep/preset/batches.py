"""What goes into a batch: renders, and for the student real eyes too."""

from dataclasses import dataclass

import numpy as np

from preset.augment import augmented
from preset.faces import Faces, joined, rows_of
from preset.redirect import shut_eyes, turn_eyes
from renderer.chance import Chance

_SHUT_SHARE, _TURNED_SHARE = 0.1, 0.7
_TURN_SPREAD_DEG = (10, 6)


def _drawn(faces: Faces, count: int, chance: Chance) -> Faces:
    return rows_of(faces, chance.generator.integers(len(faces["crops"]), size=count))


def _redirected(photos: Faces, chance: Chance) -> Faces:
    photos["taught_gaze"] = photos["gaze"].copy()
    lots = chance.between(0, 1, len(photos["crops"]))
    shut_eyes(photos, np.flatnonzero(lots < _SHUT_SHARE), chance)
    rows = np.flatnonzero(lots > 1 - _TURNED_SHARE)
    turn_eyes(photos, rows, chance.around(0, _TURN_SPREAD_DEG, (len(rows), 2)))
    return photos


@dataclass(frozen=True)
class Batches:
    """Call it for a network's inputs and their labels.

    Attributes:
        patches: Real texture without eyes. It takes the place of one eye or both.
        photos: Labelled real eyes, which make up `photo_share` of each batch.
    """

    renders: Faces
    patches: Faces
    size: int
    webcam_share: float
    photos: Faces | None = None
    photo_share: float = 0.0

    def __call__(self, chance: Chance) -> tuple[Faces, Faces]:
        photo_count = round(self.photo_share * self.size)
        batch = _drawn(self.renders, self.size - photo_count, chance)
        covered = np.zeros(batch["visibility"].shape, bool)
        covered[0], covered[1, chance.generator.integers(2)] = True, True
        batch["crops"][covered] = _drawn(self.patches, 2, chance)["crops"][covered[:2]]
        batch["visibility"][covered] = 0
        if self.photos:
            batch = joined([batch, _redirected(_drawn(self.photos, photo_count, chance), chance)])
        return augmented(batch, chance, self.webcam_share)
