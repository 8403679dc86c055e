"""Renders, cut as `prepare` cuts them, in NumPy files of a few hundred people each."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.files import staged
from keras_gaze.geometry import Camera, CropSettings, cut_crops, pose_from_eye_corners, to_vector
from preset.plan import Plan
from renderer.portraits import Portrait, portraits

EYES = ("right_eye", "left_eye")
# The network reads neither colour nor the face crop, so neither is kept.
_CROP_SETTINGS = replace(CropSettings(), face_size_px=16)
# The face finder marks an outer corner this share of the eye's width inside the mesh's.
_FINDER_INSET = 0.12

Columns = dict[str, np.ndarray]


def _row(portrait: Portrait) -> dict[str, np.ndarray | float]:
    shot, photo = portrait.shot, portrait.photo
    grey = cv2.imdecode(np.frombuffer(portrait.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    camera = Camera.centred(grey.shape[1], grey.shape[0], photo.focal_px)
    corners_px = photo.eye_corners_px
    corners_px[[0, 3]] += _FINDER_INSET * (corners_px[[1, 2]] - corners_px[[0, 3]])
    pose = pose_from_eye_corners(corners_px, shot.head_deg, camera)
    crops = cut_crops(grey, camera, pose, _CROP_SETTINGS)
    row = {
        "gaze": crops.normalisation.apply(to_vector(shot.gaze_deg)),
        "head": crops.normalisation.apply(to_vector(shot.head_deg)),
    }
    for name, landmarks_px in zip(EYES, photo.landmarks_px, strict=True):
        in_crop = camera.rays(landmarks_px) @ crops.projections[name].T
        row |= {name: crops.images[name], f"{name}_landmarks_px": in_crop[:, :2] / in_crop[:, 2:]}
    return row | portrait.traits


def shard_path(work: Path, shard: int) -> Path:
    return work / "shards" / f"{shard:04d}.npz"


def write_shard(facekit: Path, work: Path, plan: Plan, shard: int) -> None:
    cv2.setNumThreads(1)
    columns = defaultdict(list)
    for number in plan.people(shard):
        for portrait in portraits(facekit, plan.render_settings(shard), number):
            for name, value in _row(portrait).items():
                columns[name].append(value)
    with staged(shard_path(work, shard)) as draft:
        np.savez(draft, allow_pickle=False, **{name: np.array(v) for name, v in columns.items()})


def read_shards(work: Path, shards: range) -> Columns:
    parts = [dict(np.load(shard_path(work, shard))) for shard in shards]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
