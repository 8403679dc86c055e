"""Spectacles: a frame of tubes, and lenses that shrink or enlarge what is behind them."""

from dataclasses import dataclass

import numpy as np

from renderer.chance import Chance, Uniforms
from renderer.meshes import Mesh, joined, sheet, tube

# What a lens mirrors: bare glass all colours, and a coating only green, blue or violet.
_COATINGS_RGB = np.array([(1, 1, 1), (1, 1, 1), (0.15, 1, 0.4), (0.15, 0.3, 2), (0.7, 0.25, 1.5)])


@dataclass(frozen=True)
class Spectacles:
    """`lenses` carry their optical centres as extras. They scale lengths by 1/`reach`."""

    frame: Mesh
    lenses: Mesh
    optical_centres_mm: np.ndarray
    reach: float
    uniforms: Uniforms


def draw_spectacles(chance: Chance, left_eye_mm: np.ndarray, head_mm: np.ndarray) -> Spectacles:
    dark = chance.happens(0.09)
    half_width_mm = chance.between(22, 29)
    half_height_mm = chance.between(17 if dark else 11.5, 18 if chance.happens(0.5) else 25)
    middle_x_mm = half_width_mm + chance.between(7, 10.5)
    middle_y_mm = left_eye_mm[1] + chance.around(-4, 3.2)
    if chance.happens(0.1):  # They have slid down the nose, so that the rim crosses the eye.
        middle_y_mm = left_eye_mm[1] - half_height_mm + chance.around(2, 3)
    front_z_mm = left_eye_mm[2] + chance.between(24, 31)
    wrap, tilt = chance.between(0, 0.18), chance.between(-0.03, 0.2)

    def on_front(x_mm: np.ndarray | float, y_mm: np.ndarray | float) -> np.ndarray:
        z_mm = front_z_mm + tilt * y_mm - wrap * (np.abs(x_mm) - middle_x_mm)
        return np.column_stack(np.broadcast_arrays(x_mm, y_mm + middle_y_mm, z_mm))

    turn = np.linspace(0, 2 * np.pi, 41)
    squareness = chance.between(2, 4.5)
    radius = (np.abs(np.cos(turn)) ** squareness + np.abs(np.sin(turn)) ** squareness) ** (
        -1 / squareness
    )
    x, y = radius * np.cos(turn), radius * np.sin(turn)
    taper = 1 + chance.between(0, 0.2) * np.minimum(y, 0)
    rim_mm = on_front(middle_x_mm + half_width_mm * x * taper, half_height_mm * y)

    wire_mm = chance.between(0.3, 0.8) if chance.happens(0.55) else chance.log_between(0.9, 3.3)
    lower_rim = 1 if chance.happens(0.6) else chance.between(0.15, 0.7)
    hinge_y_mm = half_height_mm * chance.between(0.3, 0.6)
    across = np.linspace(0, 1, 5)
    bridge_x_mm = across * (middle_x_mm - 0.93 * half_width_mm)
    hinge_mm = on_front(middle_x_mm + half_width_mm + np.array([-2, 4]), hinge_y_mm)
    ear_x_mm = max(head_mm[head_mm[:, 1] > 55, 0].max() + 2, hinge_mm[1, 0])
    temple_mm = np.vstack([hinge_mm, hinge_mm[1] + (2, 0, -5), (ear_x_mm, middle_y_mm + 6, 0)])
    pad_mm = on_front(7 + 3 * across, -1 - 10 * across) - (0, 0, 5)
    half = [
        tube(rim_mm, wire_mm * np.interp(y, (-0.3, 0.3), (lower_rim, 1)), (0, 0, 1)),
        tube(on_front(bridge_x_mm, hinge_y_mm + 2 - 2 * across**2), wire_mm + 0.2, (0, 0, 1)),
        tube(temple_mm, 0.5 + wire_mm * chance.between(0.7, 1.3), (0, 1, 0)),
        tube(pad_mm, np.sin(np.pi * across) * (1.5 if wire_mm < 1 else 0.1), (0, 0, 1)),
    ]
    centre_mm = on_front(left_eye_mm[0], chance.between(1, 4))
    lens_grid_mm = np.stack([np.broadcast_to(centre_mm, rim_mm.shape), rim_mm])
    lens = sheet(lens_grid_mm, np.broadcast_to(centre_mm, lens_grid_mm.shape))

    mirror = np.array([-1, 1, 1])

    def both(meshes: list[Mesh]) -> Mesh:
        mirrored = [
            Mesh(m.points_mm * mirror, m.triangles[:, ::-1], m.extras * mirror) for m in meshes
        ]
        return joined(meshes + mirrored)

    reach = 1 + chance.sometimes(0.8, -0.06, 0.2) * (not dark)
    frame_level = (
        chance.log_between(0.005, 0.05) if chance.happens(0.65) else chance.between(0.1, 0.6)
    )
    coating_rgb = chance.generator.choice(_COATINGS_RGB)
    transmission = chance.between(0.15, 0.8) if chance.happens(0.06) else chance.between(0.8, 1)
    if dark:  # The light passes the lens twice, so even sunglasses of 15% return only 2%.
        transmission, coating_rgb = chance.log_between(0.001, 0.05), chance.tint(0.4)
    uniforms = {
        "frame_rgb": frame_level * chance.tint(0.25),
        "frame_gloss": chance.log_between(0.03, 0.4),
        "lens_reach": reach,
        "lens_slope": (wrap, tilt),
        "lens_transmission": transmission,
        "lens_radii_mm": (chance.log_between(80, 500), chance.log_between(70, 200)),
        "lens_reflection_rgb": coating_rgb * chance.log_between(0.003, 0.08),
    }
    centres_mm = np.vstack([centre_mm * mirror, centre_mm])
    return Spectacles(both(half), both([lens]), centres_mm, reach, uniforms)
