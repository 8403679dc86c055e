"""Frames for datasets that hold crops, not a camera's whole pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from keras_gaze.datasets.source import Frame, Patch
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import Camera, HeadPose, pose_from_eye_corners
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM

NORMALISED_DISTANCE_MM = 600.0
# 224 pixels at 960 / 600 a millimetre, and 60 of them.
NORMALISED_FACE_MM, NORMALISED_EYE_MM = 140.0, 37.5
OWN_EYE_CROPS = "no face was found, so the dataset's own eye crops serve"
_FACE_HEIGHT_MM = 170


def head_rotation(pitch_yaw_rad: np.ndarray) -> np.ndarray:
    pitch, yaw = pitch_yaw_rad
    nod, turn = (cv2.Rodrigues(np.array(v, float))[0] for v in ((-pitch, 0, 0), (0, yaw, 0)))
    return turn @ nod


@dataclass(frozen=True, eq=False)
class View:
    """A crop, as a virtual camera's picture of a face `distance_mm` along its axis."""

    patch: Patch
    gaze: np.ndarray | None
    head: np.ndarray | None = None
    distance_mm: float = NORMALISED_DISTANCE_MM

    def as_placed(self) -> Frame:
        """With the eyes wherever the generic face has them."""
        height_px, width_px, _ = self.patch.image.shape
        focal_px = width_px * self.distance_mm / self.patch.width_mm
        rotation = np.eye(3) if self.head is None else self.head
        eyes_mm = (0, 0, self.distance_mm) - rotation @ REFERENCE_POINTS_MM["face-centre"]
        camera = Camera.centred(width_px, height_px, focal_px)
        return Frame(self.patch.image, camera, HeadPose(rotation, eyes_mm), self.gaze)

    def as_found_or_placed(self, finder: FaceFinder) -> Frame:
        caveat = "no face was found, so the head pose alone placed the eyes"
        return self.as_found(finder) or replace(self.as_placed(), caveat=caveat)

    def as_patches(self, patches: Mapping[str, Patch], caveat: str = "") -> Frame:
        frame = self.as_placed()
        pose = HeadPose(frame.pose.rotation, np.array([0, 0, self.distance_mm]))
        return replace(frame, pose=pose, patches=patches, caveat=caveat)

    def as_found(self, finder: FaceFinder, centre_px: np.ndarray | None = None) -> Frame | None:
        """With the eyes where the face finder sees them, if it does."""
        frame = self.as_placed()
        centre_px = frame.camera.matrix[:2, 2] if centre_px is None else centre_px
        size_px = _FACE_HEIGHT_MM * frame.picture.shape[1] / self.patch.width_mm
        # A search is slower, but does not depend on the crop's scale, which few datasets state.
        face = finder.near(frame.picture, centre_px, size_px) or next(
            (face for face in finder(frame.picture) if face.contains(centre_px)), None
        )
        if face is None:
            return None
        head_deg = (
            face.head_angles_deg(frame.camera) if self.head is None else frame.pose.angles_deg
        )
        return replace(
            frame, pose=pose_from_eye_corners(face.eye_corners_px, head_deg, frame.camera)
        )
