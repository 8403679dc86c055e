"""A face that was found, and its pose."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from keras_gaze.faces.region import MESH_MARGIN, Region
from keras_gaze.geometry import (
    Camera,
    HeadPose,
    normalisation_toward,
    pose_from_eye_corners,
    to_angles_deg,
    unit,
)
from keras_gaze.geometry.angles import cross

# Points of the mesh.
EYE_CORNERS = [33, 133, 362, 263]
_FOREHEAD, _CHIN = 10, 152


def share_in_picture(box_px: np.ndarray, size_px: Iterable[int]) -> float:
    """Of the area of a (left, top, right, bottom) box."""
    (left, top, right, bottom), (width_px, height_px) = box_px.tolist(), size_px
    across = max(0, min(right, width_px) - max(left, 0)) / (right - left)
    return across * max(0, min(bottom, height_px) - max(top, 0)) / (bottom - top)


@dataclass(frozen=True, eq=False)
class Face:
    """`mesh_px` has MediaPipe's 468 points as (x, y, relative depth), and `eye_corners_px` the
    right outer, right inner, left inner and left outer corner. `presence_logit` is the mesh's
    log-odds that this is a face. In a video, `carried_frames` have passed since the corners
    were last looked at closely.
    """

    mesh_px: np.ndarray
    eye_corners_px: np.ndarray
    presence_logit: float
    carried_frames: int = 0

    @property
    def presence(self) -> float:
        """From 0 to 1."""
        return float(1 + np.tanh(self.presence_logit / 2)) / 2

    @cached_property
    def box_px(self) -> np.ndarray:
        """(left, top, right, bottom)."""
        rows_px = self.mesh_px.T[:2].copy()
        return np.concatenate([rows_px.min(axis=1), rows_px.max(axis=1)])

    @property
    def size_px(self) -> float:
        left, top, right, bottom = self.box_px.tolist()
        return max(right - left, bottom - top)

    @cached_property
    def region(self) -> Region:
        """In which the mesh sees this face upright, with a margin."""
        across = unit(self.mesh_px[EYE_CORNERS[3], :2] - self.mesh_px[EYE_CORNERS[0], :2])
        x, y = across.tolist()
        upright_px = np.array([[x, y, 0], [-y, x, 0]]) @ self.mesh_px.T
        (left, top), (right, bottom) = upright_px.min(1).tolist(), upright_px.max(1).tolist()
        along, down = (left + right) / 2, (top + bottom) / 2
        centre_px = np.array([along * x - down * y, along * y + down * x])
        return Region(centre_px, max(right - left, bottom - top) * MESH_MARGIN, across)

    def moved(self, scale: float, shift_px: np.ndarray) -> "Face":
        """The same face, in a picture that was scaled and then shifted."""
        return replace(
            self,
            mesh_px=self.mesh_px * scale + (*shift_px, 0),
            eye_corners_px=self.eye_corners_px * scale + shift_px,
        )

    def contains(self, point_px: np.ndarray) -> bool:
        left, top, right, bottom = self.box_px.tolist()
        x, y = point_px.tolist()
        return left <= x <= right and top <= y <= bottom

    @cached_property
    def _centres_px(self) -> tuple[np.ndarray, np.ndarray]:
        return self.eye_corners_px.sum(axis=0) / 4, (self.box_px[:2] + self.box_px[2:]) / 2

    def overlaps(self, other: "Face") -> bool:
        """So much that they are two fits of one face."""
        return any(map(self.contains, other._centres_px)) or other.contains(self._centres_px[1])

    def head_angles_deg(self, camera: Camera) -> np.ndarray:
        """(pitch, yaw) in the camera's frame, from points that a smile does not move."""
        corners = self.mesh_px[EYE_CORNERS]
        across = corners[2:].sum(axis=0) - corners[:2].sum(axis=0)
        facing = cross(self.mesh_px[_CHIN] - self.mesh_px[_FOREHEAD], across)
        # The mesh sees each face as if it were in the middle of the picture.
        (ray,) = camera.rays(corners[:, :2].mean(axis=0))
        return to_angles_deg(normalisation_toward(ray, np.eye(3)).undo(facing))

    def pose(self, camera: Camera) -> HeadPose:
        return pose_from_eye_corners(self.eye_corners_px, self.head_angles_deg(camera), camera)
