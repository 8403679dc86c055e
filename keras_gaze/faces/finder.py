"""From a picture to its faces: detect, fit a mesh to each, then look closely at the eyes."""

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import model_files
from keras_gaze.faces.detector import MESH_MARGIN, Detector
from keras_gaze.faces.face import EYE_CORNERS, Face
from keras_gaze.faces.litert import LiteModel
from keras_gaze.faces.region import Pyramid, Region
from keras_gaze.files import PathLike
from keras_gaze.geometry import unit

_MESH_PX, _EYE_PX = 192, 64
_MIN_PRESENCE = 0.5
_EYE_MARGIN = 2.3
_EYE_MESH_OUTER, _EYE_MESH_INNER = 0, 8


class FaceFinder:
    """Call it with a uint8 RGB picture, from any thread, for its faces, the largest first.

    `models_folder` holds MediaPipe's files or wheel. By default they are fetched once and cached.
    """

    def __init__(self, models_folder: PathLike | None = None) -> None:
        files = model_files.read_model_files(models_folder)
        models = {name: LiteModel(name, content) for name, content in files.items()}
        self._detectors = (
            Detector(models[model_files.NEAR_DETECTOR], 128, grids=[(16, 2), (8, 6)]),
            Detector(models[model_files.FAR_DETECTOR], 192, grids=[(48, 1)]),
        )
        self._face_mesh, self._eye_mesh = (
            models[model_files.FACE_MESH],
            models[model_files.EYE_MESH],
        )

    def __call__(self, picture: np.ndarray) -> list[Face]:
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise GazeError(
                f"Pictures are uint8 RGB, (rows, columns, 3), not {picture.dtype} {picture.shape}."
            )
        pyramid = Pyramid(picture)
        whole = Region((pyramid.size_px - 1) / 2, pyramid.size_px.max(), np.array([1.0, 0.0]))
        faces: list[Face] = []
        for detector in self._detectors:
            for region in detector(pyramid, whole):
                if any(face.contains(region.centre_px) for face in faces):
                    continue
                face = self._fit(pyramid, region)
                if face and not any(f.contains(face.eye_corners_px.mean(axis=0)) for f in faces):
                    faces.append(face)
        return sorted(faces, key=lambda face: -face.size_px)

    def near(self, picture: np.ndarray, centre_px: np.ndarray, size_px: float) -> Face | None:
        """An upright face of about this place and size. It is quicker than a search."""
        return self._fit(
            Pyramid(picture), Region(centre_px, size_px * MESH_MARGIN, np.array([1.0, 0.0]))
        )

    def _fit(self, pyramid: Pyramid, region: Region) -> Face | None:
        # The second pass is framed by the first, so the result hardly depends on the detector.
        for _ in range(2):
            points, logit = self._face_mesh(region.patch(pyramid, _MESH_PX))
            presence = float(1 + np.tanh(logit.item() / 2)) / 2
            if presence < _MIN_PRESENCE:
                return None
            fractions = points.reshape(-1, 3) / _MESH_PX
            depths_px = fractions[:, 2] * region.side_px
            mesh_px = np.column_stack([region.to_picture(fractions[:, :2]), depths_px])
            region = _region_around(mesh_px[:, :2])
        right_outer, right_inner, left_inner, left_outer = mesh_px[EYE_CORNERS, :2]
        right = self._eye_corners(pyramid, right_outer, right_inner, mirrored=False)
        left = self._eye_corners(pyramid, left_inner, left_outer, mirrored=True)
        return Face(mesh_px, np.concatenate([right, left[::-1]]), presence)

    def _eye_corners(
        self, pyramid: Pyramid, start_px: np.ndarray, end_px: np.ndarray, mirrored: bool
    ) -> np.ndarray:
        """Outer, then inner. The model knows only right eyes, so a left one is mirrored."""
        side_px = float(np.linalg.norm(end_px - start_px)) * _EYE_MARGIN
        region = Region((start_px + end_px) / 2, side_px, unit(end_px - start_px), mirrored)
        outline, _ = self._eye_mesh(region.patch(pyramid, _EYE_PX))
        corners = outline.reshape(-1, 3)[[_EYE_MESH_OUTER, _EYE_MESH_INNER], :2]
        return region.to_picture(corners / _EYE_PX)


def _region_around(mesh_px: np.ndarray) -> Region:
    across = unit(mesh_px[EYE_CORNERS[3]] - mesh_px[EYE_CORNERS[0]])
    axes = np.array([across, (-across[1], across[0])])
    upright = mesh_px @ axes.T
    centre_px = (upright.min(axis=0) + upright.max(axis=0)) / 2 @ axes
    return Region(centre_px, np.ptp(upright, axis=0).max() * MESH_MARGIN, across)
