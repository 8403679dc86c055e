"""Rendered people, cut as prediction cuts them, in files of a few hundred people each."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_gaze.geometry import (
    SIX_POINT_MODEL_MM,
    Camera,
    HeadPose,
    normalisation_toward,
    to_vector,
)
from keras_gaze.geometry.head_pose import eye_centres
from preset import faces
from renderer.chance import Chance
from renderer.portraits import Portrait, Settings, portraits

_MODEL_EYES_APART_MM = np.ptp(eye_centres(SIX_POINT_MODEL_MM)[:, 0])


def _pose_as_found(portrait: Portrait, camera: Camera, chance: Chance) -> HeadPose:
    """The finder takes all heads to be of one size, and its corners drift toward the irises."""
    photo = portrait.photo
    centres_px = eye_centres(photo.eye_corners_px)
    centres_px += chance.between(0.1, 0.55) * (photo.landmarks_px[:, 0] - centres_px)
    (ray,) = camera.rays(centres_px.mean(axis=0))
    apart_mm = np.linalg.norm(np.subtract(*photo.eyes_mm)) * chance.between(0.96, 1)
    distance_mm = portrait.shot.distance_mm * _MODEL_EYES_APART_MM / apart_mm
    return HeadPose(portrait.shot.rotation * (1, -1, -1), ray * distance_mm)


def _row(portrait: Portrait, chance: Chance) -> dict[str, Any]:
    photo = portrait.photo
    camera = photo.camera
    pose = _pose_as_found(portrait, camera, chance)
    crops, cut = faces.cut_eyes(photo.picture, camera, pose)
    # The renderer lists the right eye first.
    projections = np.array([cut.projections[name] for name in faces.EYES])
    in_crops = np.array([camera.rays(px) for px in photo.landmarks_px[::-1]]) @ projections.mT
    landmarks_px = in_crops[..., :2] / in_crops[..., 2:]
    landmarks_px[1, :, 0] = 2 * faces.MIDDLE_PX[0] - landmarks_px[1, :, 0]
    return {
        "crops": crops,
        "gaze": cut.normalisation.apply(to_vector(portrait.shot.gaze_deg)),
        "head": cut.normalisation.apply(pose.facing),
        "sights": [
            normalisation_toward(eye_mm, pose.rotation).apply(photo.target_mm - eye_mm)
            for eye_mm in photo.eyes_mm[::-1]
        ],
        "landmarks_px": landmarks_px,
        "openings_mm": photo.openings_mm[::-1],
        "visibility": photo.visibility[::-1],
        **portrait.traits,
    }


def render_shard(facekit: Path, path: Path, settings: Settings, people: range) -> None:
    cv2.setNumThreads(1)
    chance = Chance(settings.seed, people.start, settings.seed)
    pictures = (each for number in people for each in portraits(facekit, settings, number))
    faces.write(path, faces.table([_row(each, chance) for each in pictures]))
