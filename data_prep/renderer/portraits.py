"""The pictures of one numbered person."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from renderer.chance import Chance
from renderer.facekit import read_facekit
from renderer.head import Head
from renderer.individual import Individual, draw_individual
from renderer.shot import Shot
from renderer.sitting import Sitting
from renderer.studio import Conditions, Photo, Studio

# Seeds from here on are the presets', so that nobody tests one on its own training people.
FIRST_RESERVED_SEED = 1_000_000
POSES = ("wide", "everyday", "sitting")
_HANDS = 0.015


@dataclass(frozen=True)
class Settings:
    """`blinks` and `poor_cameras` are shares of the pictures.

    With `hidden_eyes`, some eyes are behind sunglasses, hair or a hand.

    `poses` is "wide" for head and gaze spread evenly over their ranges, "everyday" for a mix of
    those, people who face the camera and profiles, and "sitting" for one person at one screen.
    """

    pictures: int = 10
    seed: int = 0
    view: str = "head"
    px_per_mm: tuple[float, float] = (0.6, 2.0)
    blinks: float = 0.03
    hidden_eyes: bool = False
    poor_cameras: float = 0.3
    poses: str = "wide"


@dataclass(frozen=True)
class Portrait:
    shot: Shot
    photo: Photo
    person: Individual

    @property
    def traits(self) -> dict[str, float]:
        """What errors can be broken down by."""
        return {
            "glasses": int(self.person.spectacles is not None),
            "skin_reflectance": self.person.colouring["skin_rgb"][1],
            "age": self.person.age,
        }


@cache
def open_studio(facekit: Path, view: str) -> tuple[Head, Studio]:
    head = Head(read_facekit(facekit))
    return head, Studio(head, view)


def _everyday_shot(chance: Chance) -> Shot:
    if chance.happens(0.07):
        return Shot.draw_turned(chance)
    return Shot.draw(chance) if chance.happens(0.4) else Shot.draw_facing(chance)


def portraits(facekit: Path, settings: Settings, number: int) -> Iterator[Portrait]:
    """A person depends only on the seed and their number, so any order gives the same people."""
    head, studio = open_studio(facekit, settings.view)
    own = Chance(settings.seed, number)
    person, sitting = draw_individual(head, own), Sitting.draw(own)
    person = person if settings.hidden_eyes else person.with_eyes_in_view()
    seated, seated_px_per_mm = settings.poses == "sitting", own.between(*settings.px_per_mm)
    draw_shot = {"wide": Shot.draw, "everyday": _everyday_shot, "sitting": sitting.draw_look}
    for index in range(settings.pictures):
        chance = Chance(settings.seed, number, index + 1)
        shot = draw_shot[settings.poses](chance)
        conditions = Conditions(
            px_per_mm=seated_px_per_mm if seated else chance.between(*settings.px_per_mm),
            # About half of the blinks are caught with the lids wholly shut.
            blink=min(chance.sometimes(settings.blinks, 0.3, 1.7), 1),
            hand=chance.happens(_HANDS * settings.hidden_eyes),
            poor_camera_share=settings.poor_cameras,
            sitting_seed=sitting.seed if seated else None,
        )
        yield Portrait(shot, studio.photograph(person, shot, chance, conditions), person)
