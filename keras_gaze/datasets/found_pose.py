"""The pose of a picture's one face, from what its row gives and what the face finder adds."""

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import Face, FaceFinder
from keras_gaze.geometry import Camera, HeadPose, pose_from_eye_corners

# A smaller face than this, beside the largest, is a bystander's.
_RIVAL_SIZE_SHARE = 0.6


def only_face(
    finder: FaceFinder, picture: np.ndarray, corners_px: np.ndarray | None = None
) -> Face:
    faces = finder(picture)
    if corners_px is not None:
        faces = [face for face in faces if face.contains(corners_px.mean(axis=0))]
    if not faces:
        raise GazeError("no face was found; for part of a face, give eye corners and head angles")
    face, *others = faces
    if corners_px is None and others and others[0].size_px > _RIVAL_SIZE_SHARE * face.size_px:
        raise GazeError("there are several faces; give eye corners to say whose is meant")
    return face


def find_pose(
    finder: FaceFinder,
    picture: np.ndarray,
    camera: Camera,
    corners_px: np.ndarray | None = None,
    head_deg: np.ndarray | None = None,
) -> HeadPose:
    face = only_face(finder, picture, corners_px)
    return pose_from_eye_corners(
        face.eye_corners_px if corners_px is None else corners_px,
        face.head_angles_deg(camera) if head_deg is None else head_deg,
        camera,
    )
