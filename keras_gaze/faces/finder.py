"""From a picture to its faces: detect, fit a mesh to each, then look closely at the eyes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from keras_gaze.faces import model_files
from keras_gaze.faces.detector import Detection, Detector
from keras_gaze.faces.face import EYE_CORNERS, Face, share_in_picture
from keras_gaze.faces.litert import LiteModel
from keras_gaze.faces.region import MESH_MARGIN, UPRIGHT, Pyramid, Region
from keras_gaze.faces.tiles import far_tiles, unexplained_tiles, whole_view
from keras_gaze.files import PathLike
from keras_gaze.geometry import unit

_MESH_PX, _EYE_PX = 192, 64
# The mesh's log-odds: the least that is considered, that of a good fit, and that above which a
# face is surely real and the right way up.
_MIN_LOGIT, _GOOD_LOGIT, _SURE_LOGIT = -2.0, 10.0, 15.0
_TURNED_LEAD_LOGIT = 4.6
# The detectors' log-odds: enough to outweigh a mesh that doubts, and to vouch for a good fit.
_LIKELY_DETECTION_LOGIT, _SURE_DETECTION_LOGIT = 0.5, 1.2
# The two detectors' log-odds and this share of the mesh's must add up to the minimum.
_MESH_WEIGHT, _MIN_EVIDENCE, _AMPLE_EVIDENCE = 0.05, 1.5, 2.0
# A mesh that says no counts for more than one that says yes.
_DOUBT_WEIGHT = 0.4
# The detectors doubt a face by about this much for each share of it that the edge cuts off.
_EDGE_ALLOWANCE = 3.0
# A crowd lowers the near detector's scores.
_MIN_CROWD_SCORE = 0.2
_EYE_MARGIN = 2.3
_EYE_MESH_OUTER, _EYE_MESH_INNER = 0, 8
# Up to this size, the near detector's whole view does for a lone face.
_NEAR_PICTURE_PX = 664
# In faces: the widest view in which the near detector would show a face's neighbours.
_NEIGHBOURHOOD = 7
# The mesh is fitted again in its own frame until that stops moving.
_MAX_PASSES = 4
# Overlapping tiles detect one thing several times.
_MAX_TRIES = 2
_MAX_CARRIED_FRAMES = 3
# A place that held no face is worth another try once a detector likes it this much better.
_LIKELIER_LOGIT = 0.3
# Detections that turned out to be no face. A video keeps them for a few frames, to save the time.
Failures = list[Detection] | None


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

    def search(self, pyramid: Pyramid) -> list[Face]:
        """Every face. Tiles take long, so those that are plain or filled by a face are skipped."""
        whole = whole_view(pyramid.size_px)
        faces = self.search_near(pyramid, whole, [])
        faces += self.search_far(pyramid, faces)
        if len(faces) == 1 and (side_px := _NEIGHBOURHOOD * faces[0].size_px) < whole.side_px:
            # It may be all that the whole views show of a crowd.
            around = Region(faces[0].eye_corners_px.mean(axis=0), side_px, UPRIGHT)
            faces += self.search_near(pyramid, around, faces)
        tiles = unexplained_tiles(pyramid, [face.box_px for face in faces])
        faces += self.search_tiles(pyramid, tiles, faces)
        return sorted(faces, key=lambda face: -face.size_px)

    def search_near(
        self, pyramid: Pyramid, view: Region, known: Sequence[Face], failed: Failures = None
    ) -> list[Face]:
        """New faces that are a seventh of this view, or more."""
        return self._fit_new(pyramid, self._near(pyramid, view), known, failed)

    def search_tiles(
        self,
        pyramid: Pyramid,
        tiles: Iterable[Region],
        known: Sequence[Face],
        failed: Failures = None,
    ) -> list[Face]:
        """As `search_near`, for several views that may be crowded."""
        found = [each for tile in tiles for each in self._near(pyramid, tile, _MIN_CROWD_SCORE)]
        return self._fit_new(pyramid, found, known, failed)

    def search_far(
        self, pyramid: Pyramid, known: Sequence[Face], failed: Failures = None
    ) -> list[Face]:
        """New faces of any size that are not in a crowd."""
        if known and pyramid.size_px.max() <= _NEAR_PICTURE_PX:
            return []
        views = [whole_view(pyramid.size_px), *far_tiles(pyramid.size_px)]
        found = [each for view in views for each in self._far(pyramid, view)]
        return self._fit_new(pyramid, found, known, failed)

    def is_real(self, pyramid: Pyramid, face: Face, sure_logit: float = _GOOD_LOGIT) -> bool:
        """The mesh also fits lettering and logos, and is as sure of them as of a masked face.

        So unless its log-odds reach `sure_logit`, the detectors look again, upright and close by.
        """
        if face.presence_logit >= sure_logit:
            return True
        beyond_edge = 1 - share_in_picture(face.box_px, pyramid.size_px)
        evidence = _MESH_WEIGHT * face.presence_logit + _EDGE_ALLOWANCE * min(beyond_edge, 1 / 3)
        evidence += _DOUBT_WEIGHT * min(face.presence_logit, 0)
        evidence += self._near.logit_at_centre(pyramid, face.region, radius=0.2)
        if evidence >= _AMPLE_EVIDENCE:
            return True
        wide = replace(face.region, side_px=2.5 * face.region.side_px)
        return evidence + self._far.logit_at_centre(pyramid, wide, radius=0.08) >= _MIN_EVIDENCE

    def refit(self, pyramid: Pyramid, earlier: Face) -> Face | None:
        """The same face, in the next frame."""
        face = self._fit(pyramid, earlier.region, earlier)
        return face if face and (face.presence_logit > 0 or self.is_real(pyramid, face)) else None

    def near(self, picture: np.ndarray, centre_px: np.ndarray, size_px: float) -> Face | None:
        """An upright face of about this place and size. It is quicker than a search."""
        region = Region(centre_px, size_px * MESH_MARGIN, UPRIGHT)
        return self._fit(Pyramid(picture), region, min_logit=0)

    def _fit_new(
        self,
        pyramid: Pyramid,
        detections: Iterable[Detection],
        known: Sequence[Face],
        failed: Failures,
    ) -> list[Face]:
        faces = list(known)
        failed = [] if failed is None else failed
        for detection in sorted(detections, key=lambda each: -each.logit):
            centre_px = detection.region.centre_px
            tries = sum(
                math.dist(centre_px, each.region.centre_px) < each.region.side_px / 5
                for each in failed
                if detection.logit < each.logit + _LIKELIER_LOGIT
            )
            if tries >= _MAX_TRIES or any(face.contains(centre_px) for face in faces):
                continue
            face = self._examine(pyramid, detection)
            is_new = face and not any(other.overlaps(face) for other in faces)
            sure_logit = _GOOD_LOGIT if detection.logit > _SURE_DETECTION_LOGIT else _SURE_LOGIT
            if face and is_new and self.is_real(pyramid, face, sure_logit):
                faces.append(face)
            else:
                failed.append(detection)
        return faces[len(known) :]

    def _examine(self, pyramid: Pyramid, detection: Detection) -> Face | None:
        """Where either model is unsure, the face is detected again from close by.

        A coarse view can frame a face so badly that the mesh fails, or settles on its brow.
        """
        face = self._fit_either_way_up(pyramid, detection) if detection.logit > 0 else None
        if face and face.presence_logit >= _GOOD_LOGIT:
            return face
        around = face.region if face else detection.region
        view = Region(around.centre_px, 1.5 * around.side_px, UPRIGHT)
        for close in self._near(pyramid, view, min_score=0.5):
            if np.abs(close.region.centre_px - around.centre_px).max() < around.side_px / 3:
                if face:
                    return self._fit(pyramid, close.region, min_logit=face.presence_logit) or face
                return self._fit_either_way_up(pyramid, close)
        return face

    def _fit_either_way_up(self, pyramid: Pyramid, detection: Detection) -> Face | None:
        """The models see an upright face in one that is upside down, but are less sure of it."""
        min_logit = _MIN_LOGIT if detection.logit > _LIKELY_DETECTION_LOGIT else 0
        face = self._fit(pyramid, detection.region, min_logit=min_logit)
        if face and face.presence_logit < _SURE_LOGIT:
            region = replace(face.region, across=-face.region.across)
            turned = self._fit(pyramid, region, min_logit=0)
            if turned and turned.presence_logit > face.presence_logit + _TURNED_LEAD_LOGIT:
                return turned
        return face

    def _fit(
        self,
        pyramid: Pyramid,
        region: Region,
        earlier: Face | None = None,
        min_logit: float = _MIN_LOGIT,
    ) -> Face | None:
        fits: list[Face] = []
        for _ in range(_MAX_PASSES):
            points, logits = self._face_mesh(region.patch(pyramid, _MESH_PX, repeat_edge=True))
            if (logit := logits.item()) < min_logit:
                return None
            fractions = points.reshape(-1, 3) / _MESH_PX
            depths_px = fractions[:, 2] * region.side_px
            mesh_px = np.column_stack([region.to_picture(fractions[:, :2]), depths_px])
            face = Face(mesh_px, mesh_px[EYE_CORNERS, :2], logit)
            framed, region = region, face.region
            fits.append(face)
            if region.is_like(framed) or (len(fits) > 1 and logit < _GOOD_LOGIT):
                break
            earlier = None
        if logit < _SURE_LOGIT:
            # An unsure fit may have wandered off. The first pass was framed only roughly.
            face = max(fits[1:] or fits, key=lambda fit: fit.presence_logit)
        if self._rough_corners:
            return face
        rough_px = face.eye_corners_px
        if earlier and earlier.carried_frames < _MAX_CARRIED_FRAMES:
            # What the close look adds to the mesh changes slowly, and costs twice the mesh.
            corners_px = rough_px + earlier.eye_corners_px - earlier.mesh_px[EYE_CORNERS, :2]
            return replace(
                face, eye_corners_px=corners_px, carried_frames=earlier.carried_frames + 1
            )
        right = self._eye_corners(pyramid, rough_px[0], rough_px[1], mirrored=False)
        left = self._eye_corners(pyramid, rough_px[2], rough_px[3], mirrored=True)
        return replace(face, eye_corners_px=np.concatenate([right, left[::-1]]))

    def _eye_corners(
        self, pyramid: Pyramid, start_px: np.ndarray, end_px: np.ndarray, mirrored: bool
    ) -> np.ndarray:
        """Outer, then inner. The model knows only right eyes, so a left one is mirrored."""
        side_px = float(np.linalg.norm(end_px - start_px)) * _EYE_MARGIN
        region = Region((start_px + end_px) / 2, side_px, unit(end_px - start_px), mirrored)
        outline, _ = self._eye_mesh(region.patch(pyramid, _EYE_PX, repeat_edge=True))
        corners = outline.reshape(-1, 3)[[_EYE_MESH_OUTER, _EYE_MESH_INNER], :2]
        return region.to_picture(corners / _EYE_PX)
