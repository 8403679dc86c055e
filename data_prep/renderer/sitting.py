"""One person at one screen, who looks at points on it with a free head."""

from dataclasses import dataclass

import numpy as np

from keras_gaze.geometry import normalisation_toward, to_angles_deg
from keras_gaze.geometry.screen import Screen
from renderer.chance import Chance
from renderer.shot import Shot


@dataclass(frozen=True)
class Sitting:
    """Places are in the frame of the webcam, which sits on the screen's top edge.

    Attributes:
        seat_mm, head_deg, roll_deg: The head at rest. A laptop's camera is often below the face.
        head_share: How much of each look the head makes, up and down and sideways.
        seed: Of the light, the camera and the expression.
    """

    screen: Screen
    seat_mm: np.ndarray
    head_deg: np.ndarray
    roll_deg: float
    head_share: np.ndarray
    seed: int

    @classmethod
    def draw(cls, chance: Chance) -> "Sitting":
        width_mm = chance.log_between(280, 620)
        distance_mm = chance.between(0.8, 1.3) * (280 + 0.65 * width_mm)
        return cls(
            Screen((1920, 1080), (0, 0), width_mm, (0, chance.between(5, 25), 0)),
            seat_mm=distance_mm * np.array([*chance.around(0, (0.07, 0.1)), 1]),
            head_deg=chance.around(0, (10, 4)),
            roll_deg=chance.around(0, 3),
            head_share=chance.between(0, (0.3, 0.5)),
            seed=int(chance.generator.integers(2**31)),
        )

    def draw_look(self, chance: Chance) -> Shot:
        """At any point of the screen, as a camera that is turned toward the head sees it."""
        head_mm = self.seat_mm + chance.around(0, 10, 3)
        target_px = chance.between(0, 1, 2) * self.screen.size_px
        sights_mm = self.screen.place([target_px, np.divide(self.screen.size_px, 2)]) - head_mm
        gaze_deg, middle_deg = to_angles_deg(
            normalisation_toward(head_mm, np.eye(3)).apply(sights_mm)
        )
        head_deg = chance.around(self.head_deg + self.head_share * (gaze_deg - middle_deg), 1.5)
        distances_mm = np.linalg.norm([head_mm, sights_mm[0]], axis=1)
        return Shot(head_deg, chance.around(self.roll_deg, 1), gaze_deg, *distances_mm)
