"""Where the camera is, and where the head and the eyes point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from keras_gaze.geometry import to_angles_deg, to_vector
from renderer.chance import Chance

HEAD_RANGE_DEG = np.array([30.0, 45.0])
GAZE_RANGE_DEG = np.array([40.0, 40.0])
DISTANCE_RANGE_MM = (300.0, 2500.0)
# How far an eye turns in its socket.
_UP_DEG, _DOWN_DEG, _SIDEWAYS_DEG = 32.0, 42.0, 50.0
_TO_CAMERA_AXES = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True)
class Shot:
    """Angles are (pitch, yaw) in the camera's frame. The camera looks between the eyes."""

    head_deg: np.ndarray
    roll_deg: float
    gaze_deg: np.ndarray
    distance_mm: float
    fixation_mm: float

    @classmethod
    def draw(cls, chance: Chance) -> "Shot":
        """Any head and gaze within the ranges, as far as an eye can turn."""
        return cls._first_possible(
            chance, lambda: chance.between(-1, 1, (2, 2)) * [HEAD_RANGE_DEG, GAZE_RANGE_DEG]
        )

    @classmethod
    def draw_facing(cls, chance: Chance) -> "Shot":
        """As before a screen or a photographer, with the camera above or below the face."""
        return cls._first_possible(
            chance, lambda: chance.around([(0, 0), (-4, 0)], [(14, 15), (16, 18)])
        )

    @classmethod
    def draw_turned(cls, chance: Chance) -> "Shot":
        """Turned away, as far as a profile, and looking roughly where the head faces."""

        def angles_deg() -> np.ndarray:
            head_deg = chance.around(0, 15), chance.between(35, 85) * np.sign(chance.around())
            return np.array([head_deg, chance.around(head_deg, (12, 20))])

        return cls._first_possible(chance, angles_deg)

    @classmethod
    def _first_possible(cls, chance: Chance, angles_deg: Callable[[], np.ndarray]) -> "Shot":
        while True:
            head_deg, gaze_deg = angles_deg()
            shot = cls(
                head_deg=head_deg,
                roll_deg=chance.around(0, 6),
                gaze_deg=gaze_deg,
                distance_mm=chance.log_between(*DISTANCE_RANGE_MM),
                fixation_mm=chance.log_between(400, 4000),
            )
            pitch_deg, yaw_deg = shot.gaze_in_head_deg
            limit_deg = _UP_DEG if pitch_deg > 0 else _DOWN_DEG
            if np.hypot(pitch_deg / limit_deg, yaw_deg / _SIDEWAYS_DEG) < 1:
                return shot

    @cached_property
    def rotation(self) -> np.ndarray:
        """From the head's frame to the camera's."""
        angles_rad = np.radians([-self.head_deg[0], self.head_deg[1], self.roll_deg])
        nod, turn, roll = (cv2.Rodrigues(vector)[0] for vector in np.diag(angles_rad))
        return turn @ nod @ roll @ _TO_CAMERA_AXES

    def in_head(self, pitch_yaw_deg: np.ndarray) -> np.ndarray:
        return to_vector(pitch_yaw_deg) @ self.rotation

    @property
    def gaze_in_head_deg(self) -> np.ndarray:
        """Positive up, and toward the person's right."""
        return to_angles_deg(_TO_CAMERA_AXES @ self.in_head(self.gaze_deg))
