"""Everything about a rendered person that stays the same from picture to picture."""

from dataclasses import dataclass

import numpy as np

from renderer.anatomy import draw_anatomy
from renderer.chance import Chance, Uniforms
from renderer.colouring import draw_colouring
from renderer.eyeball import Eyeball
from renderer.hair import hair_shell
from renderer.head import Head
from renderer.meshes import Mesh
from renderer.spectacles import Spectacles, draw_spectacles


@dataclass(frozen=True)
class Individual:
    points_mm: np.ndarray
    eye_centres_mm: dict[str, np.ndarray]
    eyeball: Eyeball
    colouring: Uniforms
    hair: Mesh | None
    spectacles: Spectacles | None
    lash_seed: int


def draw_individual(head: Head, chance: Chance) -> Individual:
    fold = chance.sometimes(0.35, 0.3, 1.2)
    age = chance.between(0, 1)
    points_mm, irises_mm = head.individual(chance.around(0, 0.7, 100).astype(np.float32))
    points_mm = head.reshaped(points_mm, draw_anatomy(chance, fold, age))
    eyeball = Eyeball.draw(chance)

    # Half a millimetre here is over two degrees of apparent gaze.
    seat_mm = chance.around((-0.85, 0.3 + 0.5 * fold, -1.7), (0.3, 0.3, 0.7)) + (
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
    if chance.happens(0.38):
        spectacles = draw_spectacles(chance, centres_mm["left"], points_mm)
    return Individual(
        points_mm,
        centres_mm,
        eyeball,
        colouring,
        None if is_bald else hair_shell(points_mm, colouring),
        spectacles,
        lash_seed=int(chance.generator.integers(2**31)),
    )
