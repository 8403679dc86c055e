"""Random changes to a sample that keep its labels true. NumPy and OpenCV only."""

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
        crops: dict[str, np.ndarray],
        directions: dict[str, np.ndarray],
        random: np.random.Generator,
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """A mirror swaps the sides, so `crops` and `directions` need both or neither."""
        mirrored = random.random() < self.mirror
        roll_rad = np.radians(self.roll_deg) * random.standard_normal()
        cos, sin, flip = np.cos(roll_rad), np.sin(roll_rad), -1 if mirrored else 1
        turn = np.array([[cos * flip, -sin, 0], [sin * flip, cos, 0], [0, 0, 1]])
        log_scales = self.scale * random.standard_normal() + self.stretch * random.standard_normal(
            2
        )
        linear = turn[:2, :2] * np.exp(log_scales)
        gamma, gain = np.exp(self.tone * random.standard_normal(2) * (1, 0.6))
        # Black stays black, so that padding still looks like padding.
        tone_curve = np.minimum(np.rint(255 * gain * _LEVELS**gamma), 255).astype(np.uint8)
        blur_px = random.uniform(0.5, 1.5) if random.random() < self.blur else 0

        def origin(name: str) -> str:
            return _OTHER_SIDE.get(name, name) if mirrored else name

        changed = {}
        for name in crops:
            crop = crops[origin(name)]
            size_px = crop.shape[1::-1]
            middle_px = (np.array(size_px) - 1) / 2
            offset_px = middle_px - linear @ middle_px + self.shift_px * random.standard_normal(2)
            crop = cv2.warpAffine(crop, np.column_stack([linear, offset_px]), size_px)
            if blur_px:
                crop = cv2.GaussianBlur(crop, (5, 5), blur_px)
            if random.random() < self.patch:
                centre_px = (random.random(2) * size_px).astype(int).tolist()
                axes_px = (random.uniform(0.02, 0.2, 2) * size_px[0]).astype(int).tolist()
                grey = (int(random.integers(256)),) * 3
                cv2.ellipse(crop, centre_px, axes_px, random.uniform(0, 180), 0, 360, grey, -1)
            changed[name] = cv2.LUT(crop, tone_curve)
        return changed, {name: turn @ directions[origin(name)] for name in directions}
