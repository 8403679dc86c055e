"""Variety around the eyes that the kit's identities lack. A weight of 1 is about a millimetre."""

import numpy as np

from renderer.chance import Chance


def _bell(values: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-(((values - centre) / width) ** 2))


def anatomical_shapes(
    neutral_mm: np.ndarray, lid_distance_mm: np.ndarray, above_mm: np.ndarray
) -> dict[str, np.ndarray]:
    side, outward_mm, height_mm = (
        np.sign(neutral_mm[:, 0]),
        np.abs(neutral_mm[:, 0]),
        neutral_mm[:, 1],
    )
    upper = (1 + np.tanh(above_mm / 1.4)) / 2
    over_eye = _bell(outward_mm, 32, 17) * np.minimum(lid_distance_mm / 2.5, 1)
    on_lids = _bell(lid_distance_mm, 0, 7)
    flattening = sum(
        share * _bell(outward_mm, x_mm, width_mm)
        for share, x_mm, width_mm in ((0.5, 23.5, 3), (-0.5, 32, 5), (1, 41, 4))
    )

    def spot(x_mm: float, y_mm: float, width_mm: float, tall_mm: float) -> np.ndarray:
        in_front = neutral_mm[:, 2] > 55
        return _bell(outward_mm, x_mm, width_mm) * _bell(height_mm, y_mm, tall_mm) * in_front

    def move(
        where: np.ndarray, outward: float = 0, up: float = 0, forward: float = 0
    ) -> np.ndarray:
        steps = [side * outward * where, up * where, forward * where]
        return np.column_stack(steps).astype(np.float32)

    return {
        "epicanthic_fold": move(spot(18, 35, 4.5, 7), outward=1.6, forward=3.2)
        + move(spot(22, 36, 5, 6) * upper, up=-1.5),
        "full_upper_lid": move(_bell(lid_distance_mm, 6.5, 5) * upper * over_eye, up=-1, forward=3),
        "hooded_lid": move(_bell(lid_distance_mm, 6.5, 4.5) * upper * over_eye, up=-3, forward=2),
        "eye_bag": move(_bell(lid_distance_mm, 4, 3) * (1 - upper) * over_eye, forward=1),
        "canthal_tilt": move((outward_mm - 32) / 13 * _bell(lid_distance_mm, 0, 12), up=1),
        "eye_width": move((outward_mm - 32) / 13 * _bell(lid_distance_mm, 0, 10), outward=1),
        "lower_lid_height": move(on_lids * (1 - upper) * _bell(outward_mm, 33, 10), up=1),
        "lower_lid_sag": move(on_lids * (1 - upper) * _bell(outward_mm, 40, 4.5), up=-1),
        "upper_lid_peak": move(
            (outward_mm - 32) / 8 * _bell(outward_mm, 32, 9) * on_lids * upper, up=1
        ),
        "upper_lid_flatness": move(flattening * on_lids * upper, up=1),
        "outer_corner_reach": move(spot(46, 34, 7, 9), outward=1, forward=-1),
        "outer_corner_height": move(spot(46, 34, 6, 8), up=1),
        "inner_corner_reach": move(spot(19, 33, 7, 8), outward=-1),
        "inner_corner_height": move(spot(18, 33, 6, 8), up=1),
        "inner_corner_depth": move(spot(17, 33, 6, 9), forward=-1),
        "outer_corner_depth": move(spot(47, 34, 7, 10), forward=-1),
        "nose_bridge": move(spot(0, 32, 13, 20), forward=1),
        "nose_tip": move(spot(0, 2, 15, 16), forward=1),
        "brow_ridge": move(spot(22, 58, 32, 11), forward=1),
        "cheekbones": move(spot(45, 18, 20, 13), outward=0.4, forward=1),
    }


def draw_anatomy(chance: Chance, fold: float, age: float) -> dict[str, float]:
    """`fold` is the strength of an epicanthic fold, and `age` runs from 0 to 1."""
    opening_mm = chance.around(0.6 - 0.6 * fold - 0.9 * age**2, 0.6)
    return {
        "epicanthic_fold": fold * chance.between(0.4, 1.2),
        "full_upper_lid": fold * chance.between(0.5, 1.1) + chance.between(-0.25, 0.25),
        "hooded_lid": chance.sometimes(0.2 + 0.7 * age, 0, 0.8 + 0.7 * age),
        "eye_bag": chance.between(-0.7 + age, 0.5 + 2.5 * age**2),
        "canthal_tilt": chance.around(0.7 * fold, 0.6),
        "eye_width": chance.around(0.5, 0.5),
        "lower_lid_height": chance.around(0.5 * fold + 0.05, 0.55),
        "lower_lid_sag": chance.around(0.3, 0.35),
        "upper_lid_peak": chance.around(-0.4 * fold, 0.7),
        "upper_lid_flatness": chance.around(0.6, 0.45),
        "outer_corner_reach": chance.around(0.9, 0.9),
        "outer_corner_height": chance.around(-1.4, 0.55),
        "inner_corner_reach": chance.around(2 - 1.2 * fold, 0.9),
        "inner_corner_height": chance.around(-0.5 - 1.1 * fold, 0.65),
        "inner_corner_depth": chance.around(1, 1.3),
        "outer_corner_depth": chance.around(0, 1.3),
        "nose_bridge": chance.around(-3 * fold, 1.2),
        "nose_tip": chance.around(-2 * fold, 1.5),
        "brow_ridge": chance.around(-2 * fold, 1.2),
        "cheekbones": chance.around(0.5 + 2 * fold, 1.2),
        **{f"eyeWide_{side}": max(opening_mm, 0) / 3 + chance.around(0, 0.04) for side in "LR"},
        **{
            f"eyeBlink_{side}": max(-opening_mm, 0) / 7.7 + chance.around(0, 0.025) for side in "LR"
        },
    }
