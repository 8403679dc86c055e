"""Makes each face look as if another camera had taken it, and keeps its labels true."""

from functools import cache

import cv2
import numpy as np

from preset.faces import MIDDLE_PX, SIZE_PX, WITH_MARGINS, Faces, as_inputs
from renderer.chance import Chance
from renderer.sensor import as_video_frame

_DIRECTIONS = ("gaze", "taught_gaze", "head")
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_LUMA = np.array([0.299, 0.587, 0.114])
# (blotches across the crop's height, their strength)
_LIGHT_PATTERN = ((2, 0.8), (5, 0.6), (11, 0.35), (24, 0.15))
# The deviations of grey levels at which an eye cannot be made out at all, and at which it can.
_DARK_CONTRAST_LEVELS = (2.8, 4.5)


@cache
def _light_patterns() -> np.ndarray:
    """Shading that no render has, so that a network trusts edges above brightness. 128 is none."""
    random = np.random.default_rng(0)
    patterns = np.zeros((1000, *SIZE_PX[::-1]), np.float32)
    for pattern in patterns:
        for rows, strength in _LIGHT_PATTERN:
            coarse = random.normal(0, strength, (rows + 1, rows * 3 // 2 + 1))
            pattern += cv2.resize(coarse, SIZE_PX, interpolation=cv2.INTER_CUBIC)
        pattern *= random.uniform(0, 0.15)
    return np.minimum(128 * np.exp(patterns), 255).astype(np.uint8)[..., None].repeat(3, axis=-1)


@cache
def _grain() -> np.ndarray:
    """Noise around 128 with a deviation of 32, most of it alike in the three colours."""
    random = np.random.default_rng(0)
    grain = random.normal(128, 30, (576, 512, 1)) + random.normal(0, 11, (576, 512, 3))
    return grain.clip(0, 255).astype(np.uint8)


def _noisy(crop: np.ndarray, levels: float, chance: Chance) -> np.ndarray:
    top, left = chance.generator.integers(400, size=2)
    grain = _grain()[top : top + crop.shape[0], left : left + crop.shape[1]]
    return cv2.addWeighted(crop, 1, grain, levels / 32, -4 * levels)


def _with_glare(crop: np.ndarray, chance: Chance) -> np.ndarray:
    glare = np.zeros_like(crop)
    middle_px, size_px = chance.between(0, SIZE_PX), chance.between((6, 3), (45, 28))
    box = (middle_px.tolist(), size_px.tolist(), chance.around(0, 12))
    colour = chance.between(20, 110) * chance.tint(0.7) * (0.5, 0.9, 1.1)
    cv2.fillConvexPoly(glare, np.rint(cv2.boxPoints(box)).astype(np.int32), colour.tolist())
    return cv2.add(crop, cv2.blur(glare, chance.generator.integers(2, 7, 2).tolist()))


def _through_webcam(crop: np.ndarray, chance: Chance) -> np.ndarray:
    """From eyes 30 pixels apart to 90."""
    full_px, shrink = crop.shape[1::-1], chance.between(0.29, 0.85)
    size_px = [2 * round(side_px * shrink / 2) for side_px in full_px]
    blur_px = chance.between(0.2, 0.65) / shrink
    smear = chance.between(1, 2.5) if chance.happens(0.1) else 1
    small = cv2.resize(cv2.GaussianBlur(crop, (9, 7), blur_px * smear, sigmaY=blur_px), size_px)
    small = as_video_frame(_noisy(small, chance.log_between(0.5, 6), chance), chance)
    return cv2.resize(small, full_px)


def _colour_changes(count: int, chance: Chance) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that mixes the colours and a curve for the levels, for each crop."""
    saturations = np.exp(chance.around(-0.15, 0.35, (count, 1, 1)))
    mixes = saturations * np.eye(3) + (1 - saturations) * _LUMA
    mixes *= np.exp(chance.around(0, 0.08, (count, 3, 1)))
    mixes[chance.between(0, 1, count) < 0.3] = _LUMA
    gammas = np.exp(chance.around(0, 0.25, (count, 1)))
    gains = np.exp(chance.around(-0.05, 0.18, (count, 1)))
    hazes = chance.between(0, 0.5, (count, 1)) * (chance.between(0, 1, (count, 1)) < 0.3)
    curves = gains * (_LEVELS**gammas * (1 - hazes) + 0.4 * hazes)
    return mixes, np.minimum(np.rint(255 * curves), 255).astype(np.uint8)


def augmented(faces: Faces, chance: Chance, webcam_share: float) -> tuple[Faces, Faces]:
    """A network's inputs, and the labels that go with them."""
    count = len(faces["crops"])
    roll_rad = chance.around(0, np.radians(2.5), count)
    turns = np.tile(np.eye(3), (count, 1, 1))
    turns[:, :2, :2] = np.transpose(
        [[np.cos(roll_rad), -np.sin(roll_rad)], [np.sin(roll_rad), np.cos(roll_rad)]], (2, 0, 1)
    )
    log_scales = chance.around(chance.around(0, 0.08, (count, 1, 1)), 0.05, (count, 1, 2))
    linear = turns[:, :2, :2] * np.exp(log_scales)
    # The right eye is mirrored, so it rolls the other way.
    linear = np.stack([linear, linear * [[1, -1], [-1, 1]]], axis=1)
    # With less of a shift, a network would read the gaze from where the eye lies in its crop.
    shifts_px = chance.around(0, 4.5, (count, 2, 2))
    offsets_px = shifts_px + (np.array(SIZE_PX) - 1) / 2 - linear @ MIDDLE_PX
    warps = np.concatenate([linear, offsets_px[..., None]], axis=-1)
    mixes, curves = _colour_changes(count, chance)
    patterns = chance.generator.integers(len(_light_patterns()), size=(count, 2))

    crops = np.empty((count, 2, *SIZE_PX[::-1], 3), np.uint8)
    visibility = faces["visibility"].copy()
    for index, originals in enumerate(faces["crops"]):
        for side, crop in enumerate(originals):
            crop = cv2.warpAffine(
                crop, warps[index, side], SIZE_PX, borderMode=cv2.BORDER_REPLICATE
            )
            crop = cv2.multiply(crop, _light_patterns()[patterns[index, side]], scale=1 / 128)
            crops[index, side] = _with_glare(crop, chance) if chance.happens(0.08) else crop
        # One above the other, the two go through the same camera.
        both = crops[index].reshape(-1, SIZE_PX[0], 3)
        seen = cv2.LUT(cv2.transform(both, mixes[index]), curves[index])
        if chance.happens(0.03):
            seen = cv2.convertScaleAbs(seen, alpha=chance.log_between(0.02, 0.3))
            contrast = cv2.cvtColor(seen, cv2.COLOR_RGB2GRAY).std()
            visibility[index] *= np.interp(contrast, _DARK_CONTRAST_LEVELS, (0, 1))
            seen = _noisy(seen, chance.between(0, 2), chance)
        elif chance.happens(webcam_share):
            seen = _through_webcam(seen, chance)
        both[:] = seen

    landmarks_px = (faces["landmarks_px"] - MIDDLE_PX) @ linear.mT + shifts_px[:, :, None]
    labels = {
        "landmarks_mm": landmarks_px / WITH_MARGINS.px_per_mm,
        "openings_mm": faces["openings_mm"],
        "visibility": visibility,
        "sights": faces["sights"] @ turns.mT,
        **{name: np.vecdot(turns, faces[name][:, None]) for name in _DIRECTIONS if name in faces},
    }
    return as_inputs(crops), {name: values.astype(np.float32) for name, values in labels.items()}
