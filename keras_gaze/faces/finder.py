"""From a picture to its faces: detect, fit a mesh to each, then look closely at the eyes."""

from collections.abc import Sequence

import numpy as np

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
_EYE_MESH_OUTER_INNER_LOWER_UPPER = [0, 8, 4, 12]
# A face that moved less than this share of its region is framed well enough already.
_STILL_SHARE = 0.04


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
        return self.search(Pyramid(picture))

    def search(self, pyramid: Pyramid, known: Sequence[Face] = ()) -> list[Face]:
        """The faces besides those that are known."""
        whole = Region((pyramid.size_px - 1) / 2, pyramid.size_px.max(), np.array([1.0, 0.0]))
        faces = list(known)
        for detector in self._detectors:
            for region in detector(pyramid, whole):
                if any(face.contains(region.centre_px) for face in faces):
                    continue
                face = self._fit(pyramid, region)
                if face and not any(other.overlaps(face) for other in faces):
                    faces.append(face)
        return sorted(faces[len(known) :], key=lambda face: -face.size_px)

    def refit(self, pyramid: Pyramid, earlier: Face) -> Face | None:
        """The same face, in the next frame."""
        return self._fit(pyramid, _region_around(earlier.mesh_px[:, :2]), _STILL_SHARE)

    def near(self, picture: np.ndarray, centre_px: np.ndarray, size_px: float) -> Face | None:
        """An upright face of about this place and size. It is quicker than a search."""
        return self._fit(
            Pyramid(picture), Region(centre_px, size_px * MESH_MARGIN, np.array([1.0, 0.0]))
        )

    def _fit(self, pyramid: Pyramid, region: Region, still_share: float = 0) -> Face | None:
        # The second pass is framed by the first, so the result hardly depends on the detector.
        for _ in range(2):
            points, logit = self._face_mesh(region.patch(pyramid, _MESH_PX))
            presence = float(1 + np.tanh(logit.item() / 2)) / 2
            if presence < _MIN_PRESENCE:
                return None
            fractions = points.reshape(-1, 3) / _MESH_PX
            depths_px = fractions[:, 2] * region.side_px
            mesh_px = np.column_stack([region.to_picture(fractions[:, :2]), depths_px])
            framed, region = region, _region_around(mesh_px[:, :2])
            if np.linalg.norm(region.centre_px - framed.centre_px) < still_share * region.side_px:
                break
        right_outer, right_inner, left_inner, left_outer = mesh_px[EYE_CORNERS, :2]
        right = self._eye_points(pyramid, right_outer, right_inner, mirrored=False)
        left = self._eye_points(pyramid, left_inner, left_outer, mirrored=True)
        eyes_px = np.array([right, left])
        width_px, gap_px = np.linalg.norm(eyes_px[:, ::2] - eyes_px[:, 1::2], axis=-1).sum(axis=0)
        return Face(mesh_px, np.concatenate([right[:2], left[1::-1]]), presence, gap_px / width_px)

    def _eye_points(
        self, pyramid: Pyramid, start_px: np.ndarray, end_px: np.ndarray, mirrored: bool
    ) -> np.ndarray:
        """Corners and lids. The model knows only right eyes, so a left one is mirrored."""
        side_px = float(np.linalg.norm(end_px - start_px)) * _EYE_MARGIN
        region = Region((start_px + end_px) / 2, side_px, unit(end_px - start_px), mirrored)
        outline, _ = self._eye_mesh(region.patch(pyramid, _EYE_PX))
        points = outline.reshape(-1, 3)[_EYE_MESH_OUTER_INNER_LOWER_UPPER, :2]
        return region.to_picture(points / _EYE_PX)


def _region_around(mesh_px: np.ndarray) -> Region:
    across = unit(mesh_px[EYE_CORNERS[3]] - mesh_px[EYE_CORNERS[0]])
    axes = np.array([across, (-across[1], across[0])])
    upright = mesh_px @ axes.T
    centre_px = (upright.min(axis=0) + upright.max(axis=0)) / 2 @ axes
    return Region(centre_px, np.ptp(upright, axis=0).max() * MESH_MARGIN, across)
