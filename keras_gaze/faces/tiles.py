"""The square views in which a detector sees a picture."""

from collections.abc import Iterable, Iterator
from itertools import product

import cv2
import numpy as np

from keras_gaze.faces.region import UPRIGHT, Pyramid, Region

# The near detector finds a face of a seventh of its view however crowded that is, and the
# smallest face whose gaze can be judged is about 75 pixels.
NEAR_TILE_PX = 512
_NEAR_OVERLAP = 0.18
# The far detector finds a face of 3.5% of its view, but only one that stands alone.
_FAR_TILE_PX, _FAR_SHARE = 2370, 0.035
# A picture up to this much larger than a tile is not split.
_SLACK = 1.1
_THUMBNAIL_PX = 64
# Detail is sought in cells of 8 pixels. Faces in a tenth of the usual light have four times this
# corner strength, or more. A plain wall has less.
_DETAIL_HALVINGS, _MIN_DETAIL = 3, 1.5e-5


def whole_view(size_px: np.ndarray) -> Region:
    return Region((size_px - 1) / 2, float(size_px.max()), UPRIGHT)


def near_tiles(size_px: np.ndarray) -> list[Region]:
    """For every size of face that the whole view is too coarse for, the largest tiles first."""
    tiles: list[Region] = []
    side_px = NEAR_TILE_PX
    while side_px * _SLACK < size_px.max():
        tiles[:0] = _grid(size_px, side_px, _NEAR_OVERLAP * side_px)
        side_px *= 2
    return tiles


def unexplained_tiles(pyramid: Pyramid, boxes_px: Iterable[np.ndarray]) -> list[Region]:
    """The near tiles that show any detail outside these faces' boxes."""
    if not (tiles := near_tiles(pyramid.size_px)):
        return []
    small, cell_px = pyramid.level(_DETAIL_HALVINGS)
    detail = cv2.cornerMinEigenVal(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), 3) > _MIN_DETAIL

    def cells(box_px: np.ndarray) -> np.ndarray:
        left, top, right, bottom = (box_px.ravel() / cell_px).round().clip(0).astype(int)
        return detail[top:bottom, left:right]

    for box_px in boxes_px:
        cells(box_px)[:] = False
    return [tile for tile in tiles if cells(_corners_px(tile)).any()]


def _corners_px(tile: Region) -> np.ndarray:
    return tile.centre_px + np.array([[-0.5], [0.5]]) * tile.side_px


def far_tiles(size_px: np.ndarray) -> list[Region]:
    """For a very large picture. They overlap by more than any face that the whole view misses."""
    if size_px.max() <= _FAR_TILE_PX:
        return []
    overlap_px = min(1.5 * _FAR_SHARE * size_px.max(), _FAR_TILE_PX / 2)
    return list(_grid(size_px, _FAR_TILE_PX, overlap_px))


class TileQueue:
    """A video's near tiles. Those that have changed most since their last turn come first."""

    def __init__(self, size_px: np.ndarray) -> None:
        self._tiles = near_tiles(size_px)
        corners_px = [_corners_px(tile) for tile in self._tiles]
        cells = np.reshape(corners_px, (-1, 2, 2)) / size_px * _THUMBNAIL_PX
        self._boxes = cells.round().clip(0, _THUMBNAIL_PX).astype(int).reshape(-1, 4).T
        self._changes = np.zeros(len(self._tiles))
        self._thumbnail: np.ndarray | None = None

    def take(self, pyramid: Pyramid, count: int | None = None) -> list[Region]:
        """That many tiles, or by default all."""
        if count == 0 or not self._tiles:
            return []
        small, _ = pyramid.level(int(np.log2(pyramid.size_px.max() / 128)))
        thumbnail = cv2.cvtColor(cv2.resize(small, (_THUMBNAIL_PX,) * 2), cv2.COLOR_RGB2GRAY)
        if self._thumbnail is not None:
            sums = cv2.integral(cv2.absdiff(thumbnail, self._thumbnail))
            left, top, right, bottom = self._boxes
            totals = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
            # A still tile gains one grey level, so that its turn comes too.
            self._changes += 1 + totals / np.maximum((right - left) * (bottom - top), 1)
        self._thumbnail = thumbnail
        chosen = np.argsort(-self._changes)[:count]
        self._changes[chosen] = 0
        return [self._tiles[index] for index in chosen]


def _grid(size_px: np.ndarray, side_px: float, overlap_px: float) -> Iterator[Region]:
    spare_px = np.maximum(size_px - side_px, 0)
    counts = np.ceil(spare_px / (side_px - overlap_px)).astype(int) + 1
    starts_px = np.minimum(size_px, side_px) / 2
    axes = map(np.linspace, starts_px, starts_px + spare_px, counts)
    return (Region(np.array(centre_px), side_px, UPRIGHT) for centre_px in product(*axes))
