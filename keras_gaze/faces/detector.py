"""BlazeFace: regions that may hold a face."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from keras_gaze.faces.litert import LiteModel
from keras_gaze.faces.region import MESH_MARGIN, Pyramid, Region
from keras_gaze.geometry import unit

# Low, because each region is checked again from close by.
_MIN_SCORE = 0.3
_SAME_FACE_OVERLAP = 0.3
# A box leaves out the forehead, so the face is larger, and its middle higher.
_FACE_PER_BOX, _RISE = 1.1, 0.04


class Detection(NamedTuple):
    """`region` is for the mesh, and `logit` is the log-odds of a face."""

    region: Region
    logit: float


class Detector:
    """`grids` gives each output grid's cells a side, and anchors a cell."""

    def __init__(self, model: LiteModel, size_px: int, grids: Sequence[tuple[int, int]]) -> None:
        self._model, self._size_px = model, size_px
        anchors = []
        for cells, repeats in grids:
            rows, columns = np.divmod(np.arange(cells**2).repeat(repeats), cells)
            anchors.append((np.column_stack([columns, rows]) + 0.5) / cells)
        self._anchors = np.concatenate(anchors)

    def __call__(
        self, pyramid: Pyramid, view: Region, min_score: float = _MIN_SCORE
    ) -> list[Detection]:
        """The likeliest first."""
        offsets, logits = self._model(view.patch(pyramid, self._size_px) * 2 - 1)
        likely = np.flatnonzero(logits[0, :, 0] > np.log(min_score / (1 - min_score)))
        # Pairs: the box's centre, its size, the right eye, the left eye, and four more points.
        pairs = offsets[0, likely].reshape(-1, 8, 2) / self._size_px
        centres, sizes = pairs[:, 0] + self._anchors[likely], pairs[:, 1]
        boxes = np.hstack([centres - sizes / 2, sizes]).tolist()
        scores = (1 / (1 + np.exp(-logits[0, likely, 0]))).tolist()
        detections = []
        for index in cv2.dnn.NMSBoxes(boxes, scores, 0, _SAME_FACE_OVERLAP):
            side_px = sizes[index].max() * view.side_px * _FACE_PER_BOX * MESH_MARGIN
            x, y = across = unit(np.subtract(*view.to_picture(pairs[index, [3, 2]])))
            centre_px = view.to_picture(centres[index]) + _RISE * side_px * np.array([y, -x])
            region = Region(centre_px, side_px, across)
            detections.append(Detection(region, float(logits[0, likely[index], 0])))
        return detections

    def logit_at_centre(self, pyramid: Pyramid, view: Region, radius: float) -> float:
        """The log-odds of a face within `radius` of the view's middle, as a share of its side."""
        _, logits = self._model(view.patch(pyramid, self._size_px) * 2 - 1)
        return float(logits[0, np.abs(self._anchors - 0.5).max(axis=1) < radius].max())
