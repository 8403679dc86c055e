"""Angles, cameras, head pose and crops. NumPy and OpenCV only."""

from keras_gaze.geometry.angles import angle_between_deg, to_angles_deg, to_vector, unit
from keras_gaze.geometry.camera import Camera, read_camera
from keras_gaze.geometry.crop_settings import CropSettings
from keras_gaze.geometry.crops import CROP_NAMES, Crops, cut_crops
from keras_gaze.geometry.head_pose import (
    SIX_POINT_MODEL_MM,
    HeadPose,
    pose_from_eye_corners,
    pose_from_landmarks,
)
from keras_gaze.geometry.normalisation import Normalisation, normalisation_toward

__all__ = [
    "CROP_NAMES",
    "SIX_POINT_MODEL_MM",
    "Camera",
    "CropSettings",
    "Crops",
    "HeadPose",
    "Normalisation",
    "angle_between_deg",
    "cut_crops",
    "normalisation_toward",
    "pose_from_eye_corners",
    "pose_from_landmarks",
    "read_camera",
    "to_angles_deg",
    "to_vector",
    "unit",
]
