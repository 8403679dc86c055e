"""Renders, cut as `prepare` cuts them, in NumPy files of a few hundred people each."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.files import staged
from keras_gaze.geometry import Camera, CropSettings, cut_crops, pose_from_eye_corners, to_vector
from keras_gaze.geometry.head_pose import eye_centres
from preset.plan import Plan
from renderer.chance import Chance
from renderer.portraits import Portrait, portraits
from renderer.studio import Photo

EYES = ("right_eye", "left_eye")
# Kept around each crop, so that no black edge tells the network how far it was shifted.
MARGIN_PX = 8
_CROP_SETTINGS = CropSettings(
    eye_width_px=CropSettings.eye_width_px + 2 * MARGIN_PX,
    eye_height_px=CropSettings.eye_height_px + 2 * MARGIN_PX,
)

Columns = dict[str, np.ndarray]


def _as_the_finder_marks(photo: Photo, chance: Chance) -> np.ndarray:
    """The finder sets the outer corners inside the true ones, and drifts toward the irises."""
    corners_px = photo.eye_corners_px
    corners_px[[0, 3]] += chance.between(0.03, 0.15) * (corners_px[[1, 2]] - corners_px[[0, 3]])
    drifts_px = chance.between(0.1, 0.55) * (photo.landmarks_px[:, 0] - eye_centres(corners_px))
    return corners_px + drifts_px.repeat(2, axis=0)


def _row(portrait: Portrait, chance: Chance) -> dict[str, np.ndarray | float]:
    shot, photo = portrait.shot, portrait.photo
    grey = cv2.imdecode(np.frombuffer(portrait.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    camera = Camera.centred(grey.shape[1], grey.shape[0], photo.focal_px)
    pose = pose_from_eye_corners(_as_the_finder_marks(photo, chance), shot.head_deg, camera)
    crops = cut_crops(grey, camera, pose, _CROP_SETTINGS, EYES)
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
    columns, chance = defaultdict(list), Chance(plan.seed, shard, plan.seed)
    for number in plan.people(shard):
        for portrait in portraits(facekit, plan.render_settings(shard), number):
            for name, value in _row(portrait, chance).items():
                columns[name].append(value)
    with staged(shard_path(work, shard)) as draft:
        np.savez(draft, allow_pickle=False, **{name: np.array(v) for name, v in columns.items()})


def read_shards(work: Path, shards: range) -> Columns:
    parts = [dict(np.load(shard_path(work, shard))) for shard in shards]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
