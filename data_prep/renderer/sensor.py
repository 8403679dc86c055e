"""What a real camera does to the light: exposure, blur, noise, denoising and compression."""

import cv2
import numpy as np

from renderer.chance import Chance


def develop(
    radiance: np.ndarray,
    size_px: tuple[int, int],
    camera: Chance,
    noise: Chance,
    skin_level: float,
    poor_share: float,
) -> np.ndarray:
    """uint8 RGB. The exposure follows the face, but only partly: dark skin stays dark.

    `camera` draws the settings, which last for a sitting, and `noise` each picture's grain.
    """
    height_px, width_px, _ = radiance.shape
    middle = radiance[
        height_px // 2 - 20 : height_px // 2 + 40 : 3, width_px // 2 - 80 : width_px // 2 + 80 : 3
    ]
    wanted = camera.log_between(0.25, 0.95) * (0.5 + 0.5 * min(skin_level / 0.3, 1))
    gains = wanted / (np.percentile(middle[..., 1], 85) + 1e-4) * camera.tint(0.04)

    poor = camera.happens(poor_share)
    blur_px = camera.between(0.5, 1.5) if poor else camera.between(0.3, 0.55)
    smear = camera.between(1, 2.5) if poor and camera.happens(0.3) else 1
    light = cv2.GaussianBlur(radiance, (0, 0), blur_px * smear, sigmaY=blur_px)
    light = cv2.transform(cv2.resize(light, size_px, interpolation=cv2.INTER_AREA), np.diag(gains))
    # A cheap lens scatters some light over the whole picture, so that nothing is black.
    light = light + np.float32(wanted * camera.sometimes(0.4, 0, 0.3) ** 1.5)

    shot_noise = camera.log_between(0.005, 0.035) if poor else camera.log_between(0.002, 0.008)
    grain = noise.generator.standard_normal((*light.shape[:2], 1), np.float32)
    light = np.maximum(light + grain * shot_noise * np.sqrt(light + 0.02), 0)
    levels = cv2.pow(
        light / cv2.pow(1 + (light * light) ** 2, 0.25), camera.between(0.95, 1.7) / 2.2
    )
    picture = cv2.convertScaleAbs(levels, alpha=255)
    return as_video_frame(picture, camera) if poor else sharpened(picture, camera)


def sharpened(picture: np.ndarray, chance: Chance) -> np.ndarray:
    amount = chance.sometimes(0.5, 0, 1)
    return cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (5, 5), 1), -amount, 0)


def as_video_frame(picture: np.ndarray, chance: Chance) -> np.ndarray:
    """A webcam's denoiser wipes out faint detail. It then sharpens, and a codec makes blocks."""
    if chance.happens(0.6):
        picture = cv2.bilateralFilter(picture, 5, chance.log_between(10, 60), 2)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(chance.between(35, 95))]
    _, coded = cv2.imencode(".jpg", sharpened(picture, chance)[..., ::-1], quality)
    decoded = cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB)
    assert decoded is not None
    return decoded
