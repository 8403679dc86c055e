"""Everything about a rendered person that stays the same from picture to picture."""

from dataclasses import dataclass, replace

import numpy as np

from renderer.anatomy import draw_anatomy
from renderer.chance import Chance, Uniforms
from renderer.colouring import draw_colouring
from renderer.expression import LidHabits
from renderer.eyeball import Eyeball
from renderer.hair import hair_shell
from renderer.head import Head
from renderer.meshes import Mesh
from renderer.spectacles import Spectacles, draw_spectacles

_CHILD_AGE = 0.08


@dataclass(frozen=True)
class Individual:
    """`age` runs from 0, a child, to 1, an old person."""

    points_mm: np.ndarray
    eye_centres_mm: dict[str, np.ndarray]
    eyeball: Eyeball
    colouring: Uniforms
    hair: Mesh | None
    spectacles: Spectacles | None
    lash_seed: int
    lid_habits: LidHabits
    age: float

    def with_eyes_in_view(self) -> "Individual":
        """Without sunglasses, and with a fringe that ends above the eyes."""
        is_dark = self.spectacles and self.spectacles.uniforms["lens_transmission"] < 0.1
        colouring = self.colouring | {"fringe_mm": max(self.colouring["fringe_mm"], 50)}
        return replace(self, spectacles=None if is_dark else self.spectacles, colouring=colouring)


def draw_individual(head: Head, chance: Chance) -> Individual:
    fold = chance.sometimes(0.35, 0.3, 1.2)
    age = chance.between(0, 1)
    points_mm, irises_mm = head.individual(chance.around(0, 0.7, 100).astype(np.float32))
    points_mm = head.reshaped(points_mm, draw_anatomy(chance, fold, age))
    eyeball = Eyeball.draw(chance)
    if age < _CHILD_AGE:  # A child's head is small, but the iris has its full size.
        growth = 0.86 + 0.14 * age / _CHILD_AGE
        flatter = {"nose_bridge": -3, "brow_ridge": -2, "eyeWide_L": 0.25, "eyeWide_R": 0.25}
        middle_mm = np.mean(list(irises_mm.values()), axis=0, dtype=np.float32)
        points_mm = middle_mm + growth * (head.reshaped(points_mm, flatter) - middle_mm)
        irises_mm = {side: middle_mm + growth * (mm - middle_mm) for side, mm in irises_mm.items()}
        eyeball = replace(eyeball, radius_mm=eyeball.radius_mm * growth**0.5)

    # Half a millimetre here is over two degrees of apparent gaze.
    seat_mm = chance.around((-0.85, 0.3 + 0.5 * fold, -2.2), (0.3, 0.3, 0.7)) + (
        0,
        0,
        12 - eyeball.radius_mm,
    )
    centres_mm = {
        side: iris_mm + seat_mm * (np.sign(iris_mm[0]), 1, 1) + chance.around(0, 0.12, 3)
        for side, iris_mm in irises_mm.items()
    }
    colouring = draw_colouring(chance, fold, age)
    is_bald = colouring["hairline_mm"] > points_mm[:, 1].max()
    spectacles = None
    if chance.happens(0.42):
        spectacles = draw_spectacles(chance, centres_mm["left"], points_mm)
    return Individual(
        points_mm,
        centres_mm,
        eyeball,
        colouring,
        None if is_bald else hair_shell(points_mm, colouring),
        spectacles,
        lash_seed=int(chance.generator.integers(2**31)),
        lid_habits=LidHabits.draw(chance),
        age=age,
    )
