"""Batches of NumPy arrays, for either backend."""

from collections.abc import Iterator

import cv2
import numpy as np

from preset.plan import Plan
from preset.shards import EYES, MARGIN_PX, Columns

# (blotches across the crop's height, their strength)
_LIGHT_PATTERN = ((2, 0.8), (5, 0.6), (11, 0.35), (24, 0.15))
_LIGHT_PATTERN_COUNT = 1000


def as_crops(grey: Columns) -> Columns:
    """In RGB, and without the margins."""

    def rgb(batch: np.ndarray) -> np.ndarray:
        batch = batch[:, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        strip = batch.reshape(-1, batch.shape[2])
        return cv2.cvtColor(strip, cv2.COLOR_GRAY2RGB).reshape(*batch.shape[:3], 3)

    return {name: rgb(grey[name]) for name in EYES}


def _light_pattern(size_px: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Shading that no render has, so that the network trusts edges above brightness."""
    pattern = np.zeros(size_px[::-1], np.float32)
    for rows, strength in _LIGHT_PATTERN:
        coarse = random.normal(0, strength, (rows + 1, rows * 3 // 2 + 1))
        pattern += cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC)
    return pattern


def training_batches(
    renders: Columns, plan: Plan, round_index: int
) -> Iterator[tuple[Columns, Columns]]:
    """A round's batches depend on nothing but the plan, so a resumed run is the same run."""
    random = np.random.default_rng([plan.seed, round_index])
    count, height_px, width_px = renders[EYES[0]].shape
    patterns = np.array(
        [_light_pattern((width_px, height_px), random) for _ in range(_LIGHT_PATTERN_COUNT)]
    )
    order = np.resize(random.permutation(count), (plan.steps_per_round, plan.batch_size))
    for rows in order:
        grey = {name: np.empty((len(rows), height_px, width_px, 1), np.uint8) for name in EYES}
        landmarks_px = {name: renders[f"{name}_landmarks_px"][rows] for name in EYES}
        labels = plan.augmentation(
            {name: renders[name][rows] for name in EYES},
            {name: renders[name][rows] for name in ("gaze", "head")},
            random,
            grey,
            landmarks_px,
        )
        for name in EYES:
            strengths = plan.uneven_light * random.random((len(rows), 1, 1), np.float32)
            lit = grey[name][..., 0] * np.exp(strengths * random.choice(patterns, len(rows)))
            grey[name] = np.minimum(lit + 0.5, 255).astype(np.uint8)
            labels[f"{name}_landmarks_px"] = landmarks_px[name] - MARGIN_PX
        labels["eyes_closed"] = renders["eyes_closed"][rows]
        yield as_crops(grey), {name: values.astype(np.float32) for name, values in labels.items()}
