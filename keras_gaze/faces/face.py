"""A face that was found, and its pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keras_gaze.geometry import (
    Camera,
    HeadPose,
    normalisation_toward,
    pose_from_eye_corners,
    to_angles_deg,
)
from keras_gaze.geometry.angles import cross

# Points of the mesh.
EYE_CORNERS = [33, 133, 362, 263]
_LIDS = [159, 145, 386, 374]
_FOREHEAD, _CHIN = 10, 152


@dataclass(frozen=True, eq=False)
class Face:
    """`mesh_px` has MediaPipe's 468 points as (x, y, relative depth), and `eye_corners_px` the
    right outer, right inner, left inner and left outer corner. `presence` runs from 0 to 1.
    In a video, `carried_frames` have passed since the corners were last looked at closely.
    """

    mesh_px: np.ndarray
    eye_corners_px: np.ndarray
    presence: float
    carried_frames: int = 0

    @property
    def eye_opening(self) -> float:
        """The gap between the lids, as a share of the eyes' width."""
        gaps_px, widths_px = (
            np.linalg.norm(np.diff(self.mesh_px[points].reshape(2, 2, 3), axis=1), axis=-1)
            for points in (_LIDS, EYE_CORNERS)
        )
        return float(gaps_px.sum() / widths_px.sum())

    @cached_property
    def box_px(self) -> np.ndarray:
        """(left, top, right, bottom)."""
        x, y, _ = self.mesh_px.T
        return np.array([x.min(), y.min(), x.max(), y.max()])

    @property
    def size_px(self) -> float:
        return float((self.box_px[2:] - self.box_px[:2]).max())

    def contains(self, point_px: np.ndarray) -> bool:
        box_px = self.box_px
        return bool((box_px[:2] <= point_px).all() and (point_px <= box_px[2:]).all())

    def overlaps(self, other: "Face") -> bool:
        return self.contains(other.eye_corners_px.mean(axis=0))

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
