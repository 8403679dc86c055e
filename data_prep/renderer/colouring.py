"""A person's skin, hair and eye colours and marks: the shaders' uniforms of the same names."""

import numpy as np

from renderer.chance import Chance, Uniforms

_SKIN_DARK_TO_LIGHT = np.array(
    [(0.06, 0.030, 0.018), (0.19, 0.088, 0.047), (0.43, 0.235, 0.135), (0.63, 0.405, 0.31)]
)
_LIGHT_IRISES = ((0.07, 0.095, 0.12), (0.08, 0.10, 0.05), (0.13, 0.08, 0.03), (0.11, 0.13, 0.14))


def draw_colouring(chance: Chance, fold: float, age: float) -> Uniforms:
    lightness = chance.between(0, 1) ** 0.7
    knots = np.linspace(0, 1, len(_SKIN_DARK_TO_LIGHT))
    skin_rgb = np.array([np.interp(lightness, knots, part) for part in _SKIN_DARK_TO_LIGHT.T])
    fair = lightness > 0.6 and not fold
    made_up = chance.happens(0.22)
    return (
        _skin(chance, skin_rgb * chance.tint(0.04), age, made_up)
        | _lids(chance, fold, age, made_up)
        | _hair(chance, fair, age, made_up)
        | _eyes(chance, lightness, fair, age)
    )


def _skin(chance: Chance, skin_rgb: np.ndarray, age: float, made_up: bool) -> Uniforms:
    lip_tint = (0.75, 0.2, 0.28) if made_up and chance.happens(0.6) else (0.82, 0.56, 0.62)
    return {
        "skin_rgb": skin_rgb,
        "lip_rgb": skin_rgb * lip_tint * chance.between(0.8, 1.15),
        "grain_offset": chance.between(0, 1, 2),
        "mottling": chance.between(0.02, 0.16, 3),
        "freckles": chance.sometimes(0.2, 0.1, 0.5),
        "flush": chance.between(0, 0.3),
        "wrinkles": age**2 * chance.between(0.2, 0.75),
        "skin_gloss": chance.log_between(0.015, 0.16),
        "matte_rim_mm": chance.between(1, 4),
        "skin_shininess": chance.log_between(8, 50),
    }


def _lids(chance: Chance, fold: float, age: float, made_up: bool) -> Uniforms:
    deep_set = 1 - 0.7 * min(fold, 1)
    mascara = made_up and chance.happens(0.5)
    eye_shadow_rgb = chance.tint(0.4) * chance.log_between(0.2, 1.2) if made_up else np.ones(3)
    return {
        "socket_shade": chance.between(0, 0.7) * deep_set,
        "crease_height_mm": chance.between(1.5, 3.5) if fold else chance.between(2.2, 6.5),
        "crease_darkness": chance.sometimes(0.55 if fold else 0.9, 0.1, 0.65),
        "under_eye_line": (chance.between(3.5, 8), chance.between(0, 0.25 + 0.35 * age)),
        "under_eye_shade": chance.between(0, 0.5),
        "waterline_level": chance.log_between(0.4, 1.8),
        "waterline_mm": chance.between(0.5, 1.5),
        "waterline_gloss": chance.sometimes(0.5, 0, 0.3),
        "lid_roll": (chance.between(1.8, 3.5), chance.sometimes(0.5, 0, 0.7)),
        "inner_darkness": chance.between(-0.15, 0.55),
        # The dark patch by the outer corner wanders, or a network would take it for the corner.
        "wing_centre_mm": chance.around((45, 34.3), (1.5, 1.6)),
        "wing_size_mm": chance.between((2, 0.8), (7, 3.5)),
        "wing_slope": chance.around(-0.2, 0.45),
        "wing_darkness": chance.between(0.1, 0.9),
        "crows_feet": chance.sometimes(0.3 + 0.7 * age, 0, 0.25 + 0.4 * age),
        "lash_line_mm": chance.between(1.5, 3.2) if made_up else chance.between(0.7, 2.1),
        "lash_line_darkness": (
            (chance.between(0.85, 0.97), chance.between(0.3, 0.85))
            if made_up
            else (chance.between(0.5, 0.97), chance.between(0, 0.55))
        ),
        "lash_shadow": chance.between(0.1, 0.8) * deep_set,
        "eye_shadow_rgb": eye_shadow_rgb,
        "lash_length_mm": chance.between(4, 9) * (1 - 0.25 * fold) * (1.4 if mascara else 1),
        "lash_count": 400 if mascara else 130,
        "lash_opacity": chance.between(0.45, 0.85) if made_up else chance.between(0.12, 0.55),
        "lash_droop_rad": chance.between(-0.3, 0.9),
        "lower_lash_share": chance.between(0.3, 0.75),
        "lash_lift_rad": chance.between(-0.55, 0.35) - 0.35 * fold,
    }


def _hair(chance: Chance, fair: bool, age: float, made_up: bool) -> Uniforms:
    level = chance.log_between(0.015, 0.3) if fair else chance.log_between(0.006, 0.03)
    hair_rgb = level * np.array([1, 0.62, 0.36]) ** chance.between(0.4, 1.3)
    if chance.happens(age**3):
        hair_rgb += chance.between(0.05, 0.4)
    return {
        "hair_rgb": hair_rgb,
        "brow_span_mm": (chance.between(8, 16), chance.between(53, 61)),
        "brow_height_mm": chance.around(54, 2.2),
        "brow_thickness_mm": chance.between(2.5, 7),
        "brow_arch_mm": chance.between(1, 6),
        "brow_slope_mm": chance.around(-1, 2.5),
        "brow_density": chance.between(0.3, 1.3),
        "beard": 0.0 if made_up else chance.sometimes(0.3, 0.15, 1),
        "hairline_mm": 300.0 if chance.happens(0.06) else chance.around(105, 8),
        "fringe_mm": _fringe_mm(chance),
        "fringe_slope": chance.around(0, 0.25),
        "hair_end_mm": chance.between(-150, -30) if chance.happens(0.4) else chance.between(45, 70),
        "hair_volume_mm": chance.between(4, 16),
    }


def _fringe_mm(chance: Chance) -> float:
    if chance.happens(0.02):  # It hangs over the eyes.
        return chance.between(10, 45)
    return chance.between(50, 85) if chance.happens(0.2) else chance.around(108, 6)


def _eyes(chance: Chance, lightness: float, fair: bool, age: float) -> Uniforms:
    iris_rgb = np.array([1, 0.5, 0.25]) * chance.log_between(0.005, 0.06)
    if fair and chance.happens(0.65):
        iris_rgb = chance.generator.choice(_LIGHT_IRISES) * chance.between(0.5, 1.4)
    # Photos show the white of the eye far dimmer than one expects.
    sclera = chance.log_between(0.18, 0.75) * (1 - chance.between(0.2, 0.6) * (1 - lightness))
    return {
        "iris_rgb": iris_rgb,
        "limbal_ring": chance.between(0.1, 0.75),
        "limbus_softness_mm": chance.between(0.25, 0.7),
        "pupil_offset_mm": (chance.around(0.15, 0.12), chance.around(0, 0.12)),
        "sclera_rgb": sclera * np.array([1, 0.9, 0.82]) ** chance.between(0.4, 1.4 + age),
        "redness": chance.between(0.1, 0.8),
        "corner_shadow": (chance.between(0.1, 0.85), chance.between(0.05, 0.35)),
        "lid_shadow": (chance.between(0.6, 0.95), chance.between(1, 3.2)),
    }
