"""BlazeFace: regions that may hold a face."""

from collections.abc import Sequence

import cv2
import numpy as np

from keras_gaze.faces.litert import LiteModel
from keras_gaze.faces.region import Pyramid, Region
from keras_gaze.geometry import unit

# Low, because the mesh rejects false faces better than the detector does.
_MIN_SCORE = 0.3
_SAME_FACE_OVERLAP = 0.3
MESH_MARGIN = 1.5
# A box leaves out the forehead, so the face is larger, and its middle higher.
_FACE_PER_BOX, _RISE = 1.1, 0.04


class Detector:
    """`grids` gives each output grid's cells a side, and anchors a cell."""

    def __init__(self, model: LiteModel, size_px: int, grids: Sequence[tuple[int, int]]) -> None:
        self._model, self._size_px = model, size_px
        anchors = []
        for cells, repeats in grids:
            rows, columns = np.divmod(np.arange(cells**2).repeat(repeats), cells)
            anchors.append((np.column_stack([columns, rows]) + 0.5) / cells)
        self._anchors = np.concatenate(anchors)

    def __call__(self, pyramid: Pyramid, view: Region) -> list[Region]:
        """Regions for the mesh, the likeliest first."""
        offsets, logits = self._model(view.patch(pyramid, self._size_px) * 2 - 1)
        likely = np.flatnonzero(logits[0, :, 0] > np.log(_MIN_SCORE / (1 - _MIN_SCORE)))
        # Pairs: the box's centre, its size, the right eye, the left eye, and four more points.
        pairs = offsets[0, likely].reshape(-1, 8, 2) / self._size_px
        centres, sizes = pairs[:, 0] + self._anchors[likely], pairs[:, 1]
        boxes = np.hstack([centres - sizes / 2, sizes]).tolist()
        scores = (1 / (1 + np.exp(-logits[0, likely, 0]))).tolist()
        regions = []
        for index in cv2.dnn.NMSBoxes(boxes, scores, 0, _SAME_FACE_OVERLAP):
            side_px = sizes[index].max() * view.side_px * _FACE_PER_BOX * MESH_MARGIN
            x, y = across = unit(pairs[index, 3] - pairs[index, 2])
            centre_px = view.to_picture(centres[index]) + _RISE * side_px * np.array([y, -x])
            regions.append(Region(centre_px, side_px, across))
        return regions
