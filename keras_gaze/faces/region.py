"""Square, turned regions of a picture, which are what the face models look at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from keras_gaze.errors import GazeError

UPRIGHT = np.array([1.0, 0.0])
# The side of the face mesh's region, in faces.
MESH_MARGIN = 1.5


def require_rgb(picture: np.ndarray) -> None:
    if not isinstance(picture, np.ndarray):
        raise GazeError(f"Pictures are NumPy arrays, not {type(picture).__name__}.")
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise GazeError(
            f"Pictures are uint8 RGB, (rows, columns, 3), not {picture.dtype} {picture.shape}."
        )


class Pyramid:
    """A picture and its halvings, each made when first needed, so that no patch aliases."""

    def __init__(self, picture: np.ndarray) -> None:
        require_rgb(picture)
        self.size_px = np.array(picture.shape[1::-1])
        self._levels = [picture]

    def level(self, halvings: int) -> tuple[np.ndarray, int]:
        """The picture halved that often, if it is large enough, and its pixels' size."""
        while len(self._levels) <= halvings and min(self._levels[-1].shape[:2]) >= 4:
            last = self._levels[-1]
            even = last[: last.shape[0] // 2 * 2, : last.shape[1] // 2 * 2]
            self._levels.append(cv2.resize(even, None, None, 0.5, 0.5, cv2.INTER_AREA))
        halvings = min(halvings, len(self._levels) - 1)
        return self._levels[halvings], 2**halvings


@dataclass(frozen=True, eq=False)
class Region:
    """`across` is a unit vector along the patch's rows. A mirrored patch has its rows reversed."""

    centre_px: np.ndarray
    side_px: float
    across: np.ndarray
    mirrored: bool = False

    def is_like(self, other: "Region") -> bool:
        """So near in place, size and turn that a face model would answer the same."""
        return bool(
            math.dist(self.centre_px, other.centre_px) < 0.03 * self.side_px
            and abs(self.side_px - other.side_px) < 0.07 * self.side_px
            and math.dist(self.across, other.across) < 0.07
        )

    def to_picture(self, fractions: np.ndarray) -> np.ndarray:
        """Picture pixels of (x, y) places in the patch, which runs from 0 to 1."""
        x, y = self.across
        flip = -1 if self.mirrored else 1
        return self.centre_px + (fractions - 0.5) @ [[flip * x, flip * y], [-y, x]] * self.side_px

    def patch(self, pyramid: Pyramid, size_px: int, repeat_edge: bool = False) -> np.ndarray:
        """A float32 batch of one, from 0 to 1. By default it is black beyond the picture."""
        picture, pixel_px = pyramid.level(max(0, int(math.log2(1.3 * self.side_px / size_px))))
        # Plain floats, because this runs for every face of every frame.
        step, middle = self.side_px / size_px / pixel_px, (size_px - 1) / 2
        x, y = (step * each for each in self.across.tolist())
        flip = -1 if self.mirrored else 1
        centre_x, centre_y = ((each + 0.5) / pixel_px - 0.5 for each in self.centre_px.tolist())
        to_level = np.array(
            [
                [flip * x, -y, centre_x - middle * (flip * x - y)],
                [flip * y, x, centre_y - middle * (flip * y + x)],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        border = cv2.BORDER_REPLICATE if repeat_edge else cv2.BORDER_CONSTANT
        patch = cv2.warpAffine(picture, to_level, (size_px, size_px), None, flags, border)
        return patch[None] * np.float32(1 / 255)
