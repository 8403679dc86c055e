"""A flat screen, and where it stands in the camera's frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Screen:
    """Pixels are the desktop's: `origin_px` is this screen's top left corner on it.

    With no `turn_deg`, a rotation vector, the screen faces as the camera does.
    """

    size_px: tuple[float, float]
    origin_px: tuple[float, float]
    width_mm: float
    top_centre_mm: tuple[float, ...] = (0.0, 0.0, 0.0)
    turn_deg: tuple[float, ...] = (0.0, 0.0, 0.0)

    @property
    def _steps_mm(self) -> np.ndarray:
        """One pixel to the viewer's right, which is the camera's left, and one down."""
        rotation, _ = cv2.Rodrigues(np.radians(self.turn_deg))
        return rotation[:, :2].T * [[-1], [1]] * self.width_mm / self.size_px[0]

    @property
    def _top_centre_px(self) -> np.ndarray:
        return np.add(self.origin_px, (self.size_px[0] / 2, 0))

    def place(self, points_px: ArrayLike) -> np.ndarray:
        return (np.asarray(points_px) - self._top_centre_px) @ self._steps_mm + self.top_centre_mm

    def hit(self, origin_mm: np.ndarray, direction: np.ndarray) -> np.ndarray | None:
        """The pixel where a ray meets the screen's plane, or None if it points away."""
        system = np.column_stack([*self._steps_mm, -direction])
        (*offset_px, reach_mm), _, rank, _ = np.linalg.lstsq(system, origin_mm - self.top_centre_mm)
        return self._top_centre_px + offset_px if rank == 3 and reach_mm > 0 else None
