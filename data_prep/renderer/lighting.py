"""The light and the room of one picture: the shaders' uniforms of the same names."""

import numpy as np

from renderer.chance import Chance, Uniforms
from renderer.shot import Shot


def draw_lighting(chance: Chance, shot: Shot) -> Uniforms:
    """Three lights, of which the first casts shadows, the room's own glow, and often a screen."""
    yaws_deg, glint = chance.around(0, (35, 50, 65)), chance.sometimes(0.8, 5, 30)
    screen_level = chance.log_between(2, 20) * chance.happens(0.4)
    if chance.happens(0.15):  # Little but the screen lights the face, flatly and from below.
        pitches_deg, yaws_deg = list(chance.around((-10, 30, 10), 10)), yaws_deg / (5, 1, 1)
        strengths, glint = chance.between((0.4, 0, 0), (1, 0.4, 0.2)), 0.0
        ambient, softness_mm = chance.log_between(0.1, 0.8), chance.between(6, 10)
        screen_level = chance.log_between(5, 40)
    elif chance.happens(0.25):  # A flash or a studio, mirrored near the pupil.
        pitches_deg, yaws_deg = list(chance.around(12, 14, 3)), chance.around(0, (12, 30, 30))
        strengths, glint = chance.between((0.5, 0, 0), (1, 0.5, 0.5)), chance.log_between(20, 200)
        ambient, softness_mm = chance.log_between(0.1, 0.5), chance.between(3, 9)
    elif chance.happens(0.4):  # Ceiling lights, which leave the eyes in shadow.
        pitches_deg = [*chance.between(40, 70, 2), chance.around(5, 20)]
        strengths = chance.between((0.6, 0.1, 0), (1.3, 0.6, 0.2))
        ambient, softness_mm = chance.log_between(0.03, 0.35), chance.between(4, 10)
    else:
        pitches_deg = list(chance.around((28, 10, 10), (22, 28, 28)))
        strengths = chance.between((0.2, 0, 0), (1.1, 0.5, 0.5))
        ambient, softness_mm = chance.log_between(0.12, 1), chance.log_between(1.5, 9)
    angles_deg = np.column_stack([np.clip(pitches_deg, -60, 80), yaws_deg])

    # The camera is on the screen's top edge, or now and then on its bottom edge.
    half_size = chance.between(0.2, 0.5) * np.array([1, 0.58])
    screen_centre = (chance.around(0, 0.06), half_size[1] * (1.1 if chance.happens(0.85) else -1.1))

    def colour() -> np.ndarray:
        return np.exp(chance.around(0, 0.12) * np.array([1, 0, -1.3]))

    return {
        "light_directions": shot.in_head(angles_deg),
        "light_rgb": np.array([strength * colour() for strength in strengths]),
        "light_size": chance.log_between(0.002, 0.03),
        "glint": glint,
        "head_to_camera": shot.rotation,
        "screen_box": (*screen_centre, *half_size),
        "screen_rgb": screen_level * chance.tint(0.15) * (0.85, 1, 1.2),
        "shadow_softness_mm": softness_mm,
        "ambient_rgb": ambient * colour(),
        "sky_direction": shot.in_head(np.array([90, 0])),
        "sky_bias": chance.between(0, 0.9),
        "room_offset": chance.between(0, 1, 2),
        "room_detail": chance.log_between(4, 40),
        "background_rgb": chance.log_between(0.01, 0.6) * chance.tint(0.2),
        "background_contrast": chance.between(0, 1.5),
        "pupil_share": chance.between(0.17, 0.52),
    }
