"""What a real camera does to the light: exposure, blur, low resolution and noise."""

import cv2
import numpy as np

from renderer.chance import Chance


def develop(
    radiance: np.ndarray, size_px: tuple[int, int], chance: Chance, skin_level: float
) -> np.ndarray:
    """uint8 RGB. The exposure follows the face, but only partly: dark skin stays dark."""
    height_px, width_px, _ = radiance.shape
    middle = radiance[
        height_px // 2 - 20 : height_px // 2 + 40 : 3, width_px // 2 - 80 : width_px // 2 + 80 : 3
    ]
    wanted = chance.log_between(0.3, 0.85) * (0.5 + 0.5 * min(skin_level / 0.3, 1))
    gains = wanted / (np.percentile(middle[..., 1], 85) + 1e-4) * chance.tint(0.04)

    poor = chance.happens(0.2)
    blur_px = chance.between(0.5, 1.5) if poor else chance.between(0.3, 0.55)
    smear = chance.between(1, 2.5) if poor and chance.happens(0.3) else 1
    light = cv2.GaussianBlur(radiance, (0, 0), blur_px * smear, sigmaY=blur_px)
    light = cv2.transform(cv2.resize(light, size_px, interpolation=cv2.INTER_AREA), np.diag(gains))

    shot_noise = chance.log_between(0.005, 0.035) if poor else chance.log_between(0.002, 0.01)
    grain = chance.generator.standard_normal((*light.shape[:2], 1), np.float32)
    light = np.maximum(light + grain * shot_noise * np.sqrt(light + 0.02), 0)
    levels = cv2.pow(
        light / cv2.pow(1 + (light * light) ** 2, 0.25), chance.between(0.95, 1.7) / 2.2
    )
    sharpening = chance.sometimes(0.5, 0, 1)
    soft = cv2.GaussianBlur(levels, (5, 5), 1)
    sharp = cv2.addWeighted(levels, 1 + sharpening, soft, -sharpening, 0)
    return cv2.convertScaleAbs(np.maximum(sharp, 0), alpha=255)
