"""Random changes to a batch that keep its labels true. NumPy and OpenCV only."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

_OTHER_SIDE = {
    "left_eye": "right_eye",
    "right_eye": "left_eye",
    "left_gaze": "right_gaze",
    "right_gaze": "left_gaze",
}
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)

Batch = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Augmentation:
    """`mirror`, `blur` and `patch` are probabilities, and the rest standard deviations.

    Mirror and roll move the virtual camera, so they turn the labels too. Shift, scale and stretch
    stand for landmark noise and for faces of other shapes, and a grey patch for glare or a frame.
    """

    mirror: float = 0.5
    roll_deg: float = 2.0
    shift_px: float = 2.2
    scale: float = 0.07
    stretch: float = 0.04
    tone: float = 0.25
    blur: float = 0.2
    patch: float = 0.15

    def __call__(
        self,
        crops: Mapping[str, Iterable[np.ndarray | None]],
        directions: Batch,
        random: np.random.Generator,
        out: Batch,
        face_boxes: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Write the changed crops into `out`, and return the changed directions.

        `face_boxes` are changed in place. A mirror swaps the sides, so each argument needs both or
        neither. All is drawn for the whole batch at once, to keep Python out of the loop over
        crops. A crop that is None is passed over, and the others change as they would beside it.
        """
        count = len(next(iter(out.values())))
        mirrored = random.random(count) < self.mirror
        roll_rad = random.normal(0, np.radians(self.roll_deg), count)
        cos, sin, flip = np.cos(roll_rad), np.sin(roll_rad), np.where(mirrored, -1, 1)
        turns = np.zeros((count, 3, 3))
        turns[:, :2, :2] = np.array([[cos * flip, -sin], [sin * flip, cos]]).transpose(2, 0, 1)
        turns[:, 2, 2] = 1
        log_scales = random.normal(0, self.scale, (count, 1, 1))
        linear = turns[:, :2, :2] * np.exp(random.normal(log_scales, self.stretch, (count, 1, 2)))
        gammas, gains = np.exp(random.normal(0, self.tone, (2, count, 1)) * [[[1]], [[0.6]]])
        # Black stays black, so that padding still looks like padding.
        tone_curves = np.minimum(np.rint(255 * gains * _LEVELS**gammas), 255).astype(np.uint8)
        blurs_px = (random.uniform(0.5, 1.5, count) * (random.random(count) < self.blur)).tolist()

        for name, originals in crops.items():
            size_px = out[name].shape[2:0:-1]
            middle_px = (np.array(size_px) - 1) / 2
            offsets_px = random.normal(middle_px - linear @ middle_px, self.shift_px)
            warps = np.dstack([linear, offsets_px])
            # Networks pool or stride over the face, so it can do with the cheaper sampling.
            sampling = cv2.INTER_NEAREST if name == "face" else cv2.INTER_LINEAR
            patched = random.random(count) < self.patch
            patches = np.zeros((count, 6), int)
            patches[patched] = _patches(size_px, patched.sum(), random)
            for index, original in enumerate(originals):
                if original is None:
                    continue
                crop = out[_OTHER_SIDE.get(name, name) if mirrored[index] else name][index]
                cv2.warpAffine(original, warps[index], size_px, crop, sampling)
                if blurs_px[index]:
                    cv2.GaussianBlur(crop, (5, 5), blurs_px[index], crop)
                if patched[index]:
                    x, y, *axes_px, angle_deg, grey = patches[index].tolist()
                    cv2.ellipse(crop, (x, y), axes_px, angle_deg, 0, 360, (grey, grey, grey), -1)
                cv2.LUT(crop, tone_curves[index], crop)

        if face_boxes is not None:
            face_boxes[mirrored, ::2] = 1 - face_boxes[mirrored, 2::-2]
        turned = {name: np.einsum("nij,nj->ni", turns, old) for name, old in directions.items()}
        return {name: _swapped(turned, name, mirrored[:, None]) for name in turned}


def _swapped(values: Batch, name: str, mirrored: np.ndarray) -> np.ndarray:
    return np.where(mirrored, values[_OTHER_SIDE.get(name, name)], values[name])


def _patches(size_px: tuple[int, ...], count: int, random: np.random.Generator) -> np.ndarray:
    """Ellipses: the centre, the two axes, the angle in degrees, and a grey level."""
    width_px, height_px = size_px
    low = (0, 0, 0.02 * width_px, 0.02 * width_px, 0, 0)
    high = (width_px, height_px, 0.2 * width_px, 0.2 * width_px, 180, 256)
    return random.uniform(low, high, (count, 6))
