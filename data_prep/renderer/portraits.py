"""The pictures of one numbered person, as JPEG files would hold them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2

from renderer.chance import Chance
from renderer.facekit import read_facekit
from renderer.head import Head
from renderer.individual import Individual, draw_individual
from renderer.shot import Shot
from renderer.studio import Photo, Studio

# Seeds from here on are the presets', so that nobody tests one on its own training people.
FIRST_RESERVED_SEED = 1_000_000
_CLOSED_BELOW_MM = 2.5


@dataclass(frozen=True)
class Settings:
    pictures: int = 10
    seed: int = 0
    view: str = "head"
    px_per_mm: tuple[float, float] = (0.6, 2.0)
    blinks: float = 0.03


@dataclass(frozen=True)
class Portrait:
    shot: Shot
    photo: Photo
    jpeg: bytes
    person: Individual

    @property
    def traits(self) -> dict[str, float]:
        """What errors can be broken down by."""
        return {
            "eyes_closed": int(self.photo.opening_mm < _CLOSED_BELOW_MM),
            "glasses": int(self.person.spectacles is not None),
            "skin_reflectance": self.person.colouring["skin_rgb"][1],
        }


@cache
def _studio(facekit: Path, view: str) -> tuple[Head, Studio]:
    head = Head(read_facekit(facekit))
    return head, Studio(head, view)


def portraits(facekit: Path, settings: Settings, number: int) -> Iterator[Portrait]:
    """A person depends only on the seed and their number, so any order gives the same people."""
    head, studio = _studio(facekit, settings.view)
    person = draw_individual(head, Chance(settings.seed, number))
    for index in range(settings.pictures):
        chance = Chance(settings.seed, number, index + 1)
        shot, blink = Shot.draw(chance), chance.sometimes(settings.blinks, 0.6, 1.1)
        px_per_mm = chance.between(*settings.px_per_mm)
        photo = studio.photograph(person, shot, chance, px_per_mm, min(blink, 1))
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(chance.between(70, 95))]
        _, jpeg = cv2.imencode(".jpg", photo.picture[..., ::-1], quality)
        yield Portrait(shot, photo, jpeg.tobytes(), person)
