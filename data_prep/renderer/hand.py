"""A hand held before the face."""

import numpy as np

from renderer.chance import Chance
from renderer.meshes import Mesh, joined, tube


def draw_hand(chance: Chance, eye_mm: np.ndarray) -> Mesh:
    """Four fingers that lie across this eye, and often across the other too."""
    turn_rad = chance.between(0, 2 * np.pi)
    along = np.array([np.cos(turn_rad), np.sin(turn_rad), 0])
    across = np.array([-along[1], along[0], 0])
    middle_mm = eye_mm + (*chance.around(0, 9, 2), chance.between(38, 60))
    thickness_mm, spread = chance.between(8, 10.5), chance.sometimes(0.4, 0, 0.12)
    steps = np.linspace(0, 1, 14)[:, None]
    knuckles = 1 + 0.06 * np.cos(5 * np.pi * steps)
    radii_mm = thickness_mm * knuckles * np.sqrt(np.minimum(12 * (1 - steps), 1) + 1e-3)
    fingers = []
    for place in (-1.5, -0.5, 0.5, 1.5):
        reach_mm = (steps - 0.5) * chance.between(120, 170)
        path_mm = middle_mm + along * reach_mm
        path_mm += across * place * (1.7 * thickness_mm + spread * (reach_mm + 70))
        path_mm[:, 2:] -= (reach_mm / 22) ** 2
        fingers.append(tube(path_mm, radii_mm, (0, 0, 1), sides=10))
    return joined(fingers)
