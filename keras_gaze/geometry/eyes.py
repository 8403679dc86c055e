"""Names and measures of the eyes, which the networks and prediction share."""

import numpy as np
from numpy.typing import ArrayLike

from keras_gaze.geometry.angles import to_angles_deg, to_vector

SIDES = ("left", "right")
# Heights above the line between the eye's corners.
LID_NAMES = ("upper_lid_mm", "lower_lid_mm", "iris_height_mm")
# From the line to the camera. Beyond it a face is in profile, and its gaze is not judged.
MAX_HEAD_TURN_DEG = 60.0
# On renders, a degree of error in the head's yaw that the network reads from the eyes costs 0.58°
# of gaze. The head's pose is about as good a witness, so it gets half the say.
_HEAD_SHARE = 0.29
_MAX_HEAD_GAP_DEG = 12.0
# Between these turns the face mesh stops being a witness: it reads a profile as 55°.
_TRUSTED_TURNS_DEG = (40.0, 50.0)


def with_head_pose(
    gaze: np.ndarray, uncertainty_deg: ArrayLike, read_head: np.ndarray, known_head: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Correct a gaze for the head's yaw, where a network misread that from the eyes alone.

    The directions are in the virtual camera's frame. Either head may be the wrong one, so the
    correction also adds to the uncertainty, which is returned with the gaze.
    """
    read_deg, known_deg = to_angles_deg(read_head)[..., 1], to_angles_deg(known_head)[..., 1]
    gap_deg = np.clip(known_deg - read_deg, -_MAX_HEAD_GAP_DEG, _MAX_HEAD_GAP_DEG)
    change_deg = gap_deg * np.interp(np.abs(known_deg), _TRUSTED_TURNS_DEG, (_HEAD_SHARE, 0))
    gaze_deg = to_angles_deg(gaze)
    gaze_deg[..., 1] += change_deg
    return to_vector(gaze_deg), np.hypot(uncertainty_deg, change_deg)
