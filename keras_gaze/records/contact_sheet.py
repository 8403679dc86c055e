"""A picture of some samples with their labels drawn on, to catch a wrong sign at a glance."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from keras_gaze.datasets.sample import Sample
from keras_gaze.geometry import to_angles_deg

_COLUMNS = 4
_FACE_PX, _EYE_WIDTH_PX, _CAPTION_PX, _GAP_PX = 192, 144, 20, 8
_ARROW_PX = 120
ESTIMATE_RGB = (60, 255, 90)
GAZE_RGB, _HEAD_RGB, _PAPER_LEVEL = (255, 60, 40), (60, 170, 255), 245


def with_arrows(
    crop: np.ndarray,
    size_px: tuple[int, int],
    arrows: Mapping[tuple[int, int, int], np.ndarray | None],
) -> np.ndarray:
    panel = cv2.resize(crop, size_px, interpolation=cv2.INTER_CUBIC)
    for rgb, direction in arrows.items():
        if direction is None:
            continue
        start = np.array(size_px) // 2
        tip = np.rint(start + _ARROW_PX * direction[:2]).astype(int)
        cv2.arrowedLine(panel, start.tolist(), tip.tolist(), rgb, 2, cv2.LINE_AA, tipLength=0.2)
    return panel


def _tile(sample: Sample, estimate: np.ndarray | None) -> np.ndarray:
    facing = -sample.numbers["head_rotation"][:, 2]
    crops = defaultdict(lambda: np.zeros((1, 1, 3), np.uint8), sample.crops)
    face = with_arrows(crops["face"], (_FACE_PX, _FACE_PX), {_HEAD_RGB: facing / 2})
    eye_size_px = (_EYE_WIDTH_PX, _FACE_PX // 2)
    eyes = [
        with_arrows(
            crops[f"{s}_eye"],
            eye_size_px,
            {GAZE_RGB: sample.numbers.get(f"{s}_gaze"), ESTIMATE_RGB: estimate},
        )
        for s in ("right", "left")
    ]
    margins = ((_GAP_PX, _CAPTION_PX), (_GAP_PX, _GAP_PX), (0, 0))
    tile = np.pad(np.hstack([face, np.vstack(eyes)]), margins, constant_values=_PAPER_LEVEL)
    caption = sample.subject[:20]
    if "gaze" in sample.numbers:
        pitch_deg, yaw_deg = to_angles_deg(sample.numbers["gaze"])
        caption += f"   pitch {pitch_deg:+.1f}  yaw {yaw_deg:+.1f} deg"
    place = (_GAP_PX, len(tile) - 5)
    cv2.putText(tile, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return tile


def write_contact_sheet(
    samples: Sequence[Sample], path: Path, estimates: Mapping[str, np.ndarray] | None = None
) -> None:
    """`estimates` are gaze vectors in the virtual camera's frame, by the samples' `image`."""
    in_order = sorted(samples, key=lambda sample: sample.subject)
    tiles = [_tile(sample, (estimates or {}).get(sample.image)) for sample in in_order]
    tiles += [np.full_like(tiles[0], _PAPER_LEVEL)] * (-len(tiles) % _COLUMNS)
    rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
    Image.fromarray(np.vstack(rows)).save(path, compress_level=3)
