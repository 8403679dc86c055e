"""From a picture to its faces: detect, fit a mesh to each, then look closely at the eyes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from keras_gaze.faces import model_files
from keras_gaze.faces.detector import MESH_MARGIN, Detector
from keras_gaze.faces.face import EYE_CORNERS, Face
from keras_gaze.faces.litert import LiteModel
from keras_gaze.faces.region import Pyramid, Region
from keras_gaze.files import PathLike
from keras_gaze.geometry import unit

_MESH_PX, _EYE_PX = 192, 64
_MIN_PRESENCE, _SURE_PRESENCE = 0.5, 1 - 3e-8
_SURER = 100
_EYE_MARGIN = 2.3
_EYE_MESH_OUTER, _EYE_MESH_INNER = 0, 8
_UPRIGHT = np.array([1.0, 0.0])
# The smallest face whose gaze can be judged, and each detector's as a share of what it views.
_SMALLEST_FACE_PX, _NEAR_SHARE, _FAR_SHARE = 83, 0.125, 0.035
_MAX_CARRIED_FRAMES = 3


class FaceFinder:
    """Call it with a uint8 RGB picture, from any thread, for its faces, the largest first.

    `models_folder` holds MediaPipe's files or wheel. By default they are fetched once and cached.
    With `rough_corners` the eyes' corners are the face mesh's, which halves the time.
    """

    def __init__(self, models_folder: PathLike | None = None, rough_corners: bool = False) -> None:
        self._rough_corners = rough_corners
        files = model_files.read_model_files(models_folder)
        models = {name: LiteModel(name, content) for name, content in files.items()}
        self._near = Detector(models[model_files.NEAR_DETECTOR], 128, grids=[(16, 2), (8, 6)])
        self._far = Detector(models[model_files.FAR_DETECTOR], 192, grids=[(48, 1)])
        self._face_mesh = models[model_files.FACE_MESH]
        self._eye_mesh = models[model_files.EYE_MESH]

    def __call__(self, picture: np.ndarray) -> list[Face]:
        return self.search(Pyramid(picture))

    def search(self, pyramid: Pyramid, known: Sequence[Face] = ()) -> list[Face]:
        """The faces besides those that are known."""
        whole = Region((pyramid.size_px - 1) / 2, pyramid.size_px.max(), _UPRIGHT)
        faces = list(known)

        def add(regions: list[Region]) -> None:
            for region in regions:
                if not any(face.contains(region.centre_px) for face in faces):
                    face = self._fit_either_way_up(pyramid, region)
                    if face and not any(other.overlaps(face) for other in faces):
                        faces.append(face)

        add(self._near(pyramid, whole))
        if not faces or whole.side_px * _NEAR_SHARE > _SMALLEST_FACE_PX:
            for view in (whole, *_tiles(pyramid.size_px)):
                add(self._far(pyramid, view))
        return sorted(faces[len(known) :], key=lambda face: -face.size_px)

    def refit(self, pyramid: Pyramid, earlier: Face) -> Face | None:
        """The same face, in the next frame."""
        return self._fit(pyramid, _region_around(earlier.mesh_px[:, :2]), earlier)

    def near(self, picture: np.ndarray, centre_px: np.ndarray, size_px: float) -> Face | None:
        """An upright face of about this place and size. It is quicker than a search."""
        return self._fit(Pyramid(picture), Region(centre_px, size_px * MESH_MARGIN, _UPRIGHT))

    def _fit_either_way_up(self, pyramid: Pyramid, region: Region) -> Face | None:
        """The models see an upright face in one that is upside down, but are less sure of it."""
        face = self._fit(pyramid, region)
        if face and face.presence < _SURE_PRESENCE:
            around = _region_around(face.mesh_px[:, :2])
            turned = self._fit(pyramid, replace(around, across=-around.across))
            if turned and 1 - turned.presence < (1 - face.presence) / _SURER:
                return turned
        return face

    def _fit(self, pyramid: Pyramid, region: Region, earlier: Face | None = None) -> Face | None:
        for _ in range(2):
            points, logit = self._face_mesh(region.patch(pyramid, _MESH_PX))
            presence = float(1 + np.tanh(logit.item() / 2)) / 2
            if presence < _MIN_PRESENCE:
                return None
            fractions = points.reshape(-1, 3) / _MESH_PX
            depths_px = fractions[:, 2] * region.side_px
            mesh_px = np.column_stack([region.to_picture(fractions[:, :2]), depths_px])
            framed, region = region, _region_around(mesh_px[:, :2])
            if region.is_like(framed):
                break
            earlier = None
        rough_px = mesh_px[EYE_CORNERS, :2]
        if self._rough_corners:
            return Face(mesh_px, rough_px, presence)
        if earlier and earlier.carried_frames < _MAX_CARRIED_FRAMES:
            # What the close look adds to the mesh changes slowly, and costs twice the mesh.
            corners_px = rough_px + earlier.eye_corners_px - earlier.mesh_px[EYE_CORNERS, :2]
            return Face(mesh_px, corners_px, presence, earlier.carried_frames + 1)
        right = self._eye_corners(pyramid, rough_px[0], rough_px[1], mirrored=False)
        left = self._eye_corners(pyramid, rough_px[2], rough_px[3], mirrored=True)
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


def _tiles(size_px: np.ndarray) -> Iterator[Region]:
    """For a large picture. They overlap by more than any face that the whole view misses."""
    side_px = _SMALLEST_FACE_PX / _FAR_SHARE
    if size_px.max() > side_px:
        step_px = max(side_px - 1.5 * _FAR_SHARE * size_px.max(), side_px / 2)
        counts = np.ceil(np.maximum(size_px - side_px, 0) / step_px).astype(int) + 1
        ends_px = np.maximum(size_px - side_px / 2, side_px / 2)
        axes = (np.linspace(side_px / 2, *each) for each in zip(ends_px, counts, strict=True))
        yield from (Region(np.array(centre), side_px, _UPRIGHT) for centre in product(*axes))


def _region_around(mesh_px: np.ndarray) -> Region:
    across = unit(mesh_px[EYE_CORNERS[3]] - mesh_px[EYE_CORNERS[0]])
    axes = np.array([across, (-across[1], across[0])])
    upright = axes @ mesh_px.T
    low, high = upright.min(axis=1), upright.max(axis=1)
    return Region((low + high) / 2 @ axes, (high - low).max() * MESH_MARGIN, across)
