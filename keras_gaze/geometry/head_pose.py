"""Where a head is and which way it faces."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keras_gaze.errors import GazeError
from keras_gaze.geometry.angles import cross, to_angles_deg, to_vector, unit
from keras_gaze.geometry.camera import Camera

# The generic face of Zhang, Sugano and Bulling (ETRA 2018). Its origin is between the eyes.
SIX_POINT_MODEL_MM = np.array(
    [
        [-45.096768, -0.483773, 2.397030],  # right eye, outer corner
        [-21.312858, 0.483773, -2.397030],  # right eye, inner corner
        [21.312858, 0.483773, -2.397030],  # left eye, inner corner
        [45.096768, -0.483773, 2.397030],  # left eye, outer corner
        [-26.299577, 68.595035, 0.0],  # mouth, right corner
        [26.299577, 68.595035, 0.0],  # mouth, left corner
    ]
)


def eye_centres(corners: np.ndarray) -> np.ndarray:
    """The right and the left eye's centre, from points in the face model's order."""
    return (corners[[0, 2]] + corners[[1, 3]]) / 2


_EYE_CENTRES_MM = eye_centres(SIX_POINT_MODEL_MM)


@dataclass(frozen=True, eq=False)
class HeadPose:
    """Takes the face model into the camera frame. A frontal face's rotation is the identity."""

    rotation: np.ndarray
    translation_mm: np.ndarray

    def place(self, model_points_mm: np.ndarray) -> np.ndarray:
        return model_points_mm @ self.rotation.T + self.translation_mm

    @property
    def eye_centres_mm(self) -> np.ndarray:
        """The right eye, then the left."""
        return self.place(_EYE_CENTRES_MM)

    @property
    def facing(self) -> np.ndarray:
        return -self.rotation[:, 2]

    @property
    def angles_deg(self) -> np.ndarray:
        """(pitch, yaw), with the signs of gaze."""
        return to_angles_deg(self.facing)


def pose_from_landmarks(
    landmarks_px: ArrayLike, camera: Camera, model_mm: np.ndarray = SIX_POINT_MODEL_MM
) -> HeadPose:
    """Fit the model's points to their places in the picture."""
    problem = (model_mm, np.asarray(landmarks_px, np.float64), camera.matrix, camera.distortion)
    if camera.fisheye:  # solvePnP knows only the ordinary lens model.
        problem = (model_mm, camera.rays(problem[1])[:, :2].copy(), np.eye(3), np.zeros(5))
    _, rodrigues, translation_mm = cv2.solvePnP(*problem, flags=cv2.SOLVEPNP_EPNP)
    _, rodrigues, translation_mm = cv2.solvePnP(*problem, rodrigues, translation_mm, True)
    return HeadPose(cv2.Rodrigues(rodrigues)[0], translation_mm.ravel())


def pose_from_eye_corners(
    corners_px: ArrayLike, head_pitch_yaw_deg: ArrayLike, camera: Camera
) -> HeadPose:
    """Complete a known pitch and yaw: roll from the eye line, distance from the eyes' spacing."""
    right_ray, left_ray = camera.rays(eye_centres(np.asarray(corners_px, np.float64)))
    backward = -to_vector(head_pitch_yaw_deg)
    # The eye line lies in the plane of the two rays, at a right angle to the head's axis.
    across = cross(cross(right_ray, left_ray), backward)
    if np.linalg.norm(across) > 1e-9:
        across = unit(across)
        eye_line_mm = across * np.linalg.norm(_EYE_CENTRES_MM[1] - _EYE_CENTRES_MM[0])
        depths_mm = np.linalg.lstsq(np.column_stack([-right_ray, left_ray]), eye_line_mm)[0]
        if (depths_mm > 0).all():
            rotation = np.column_stack([across, cross(backward, across), backward])
            return HeadPose(rotation, depths_mm @ np.array([right_ray, left_ray]) / 2)
    raise GazeError("no head at these angles has its eyes at these corners")
