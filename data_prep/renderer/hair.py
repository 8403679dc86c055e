"""Lashes, and the shell that carries the hair of the head."""

import numpy as np

from renderer.chance import Chance, Uniforms
from renderer.meshes import Mesh, resampled, sheet


def lashes(
    margin_mm: np.ndarray, is_upper: bool, colouring: Uniforms, opening_mm: float, chance: Chance
) -> np.ndarray:
    """Line ends as (x, y, z, opacity): two lines for each curled lash."""
    count = colouring["lash_count"] // (1 if is_upper else 3)
    up, size = (1, 1.0) if is_upper else (-1, colouring["lower_lash_share"])
    # Lashes stand in clumps, and closer together toward the outer corner.
    clumps = chance.between(0.05, 1, min(count // 3, 40)) ** 0.7
    along = chance.generator.choice(clumps, count) + chance.around(0, 0.012, count)
    fan_rad = np.sign(margin_mm[0, 0]) * (1.3 * (along - 0.4) + chance.around(0, 0.1, count))
    lift_rad = colouring["lash_lift_rad"] + 0.1 * (opening_mm - 9)
    # The lashes of a shut eye lie in rows on the lower lid, and make a much darker line.
    shut = is_upper * max(1 - opening_mm / 4, 0)
    droop_rad = colouring["lash_droop_rad"] * (along**2 - 0.3)
    rise_rad = (lift_rad - droop_rad if is_upper else -0.7) + chance.around(0, 0.15, count)
    fullness = chance.between(0.6, 1, count) * (0.45 + 0.55 * np.sin(2.6 * along))
    half_mm = (size * colouring["lash_length_mm"] * fullness / 2)[:, None]

    def step(rise_rad: np.ndarray) -> np.ndarray:
        level = np.cos(rise_rad)
        return half_mm * np.column_stack(
            [level * np.sin(fan_rad), np.sin(rise_rad), level * np.cos(fan_rad)]
        )

    root_mm = resampled(margin_mm, along) + (0, 0.5 * up, 0.9 + 1.5 * shut)
    middle_mm = root_mm + step(rise_rad)
    tip_mm = middle_mm + step(rise_rad + up * chance.between(0.2, 0.9))
    root_opacity = min(size * colouring["lash_opacity"] * (1 + shut), 0.95)
    opacity = np.tile(root_opacity * np.array([1, 0.8, 0.8, 0.3]), count)
    ends_mm = np.stack([root_mm, middle_mm, middle_mm, tip_mm], axis=1).reshape(-1, 3)
    return np.column_stack([ends_mm, opacity])


def hair_shell(head_mm: np.ndarray, colouring: Uniforms) -> Mesh:
    """A dome over the skull, and a curtain below it. The shader cuts out the face."""
    skull_mm = head_mm[head_mm[:, 1] > 62]
    low_mm, high_mm = skull_mm.min(axis=0), skull_mm.max(axis=0)
    centre_mm = np.array([0, 62, (low_mm[2] + high_mm[2]) / 2])
    radii_mm = high_mm - centre_mm + colouring["hair_volume_mm"] * np.array([1, 1, 0.4])
    polar = np.linspace(0.01, np.pi / 2, 12)
    girth = np.concatenate([np.sin(polar) ** 0.8, np.linspace(1.02, 1.08, 4)])[:, None]
    height_mm = np.concatenate([np.cos(polar) ** 0.9 * radii_mm[1], np.linspace(-25, -230, 4)])[
        :, None
    ]
    turn = np.linspace(-np.pi, np.pi, 33)
    x_mm = girth * radii_mm[0] * np.sign(turn) * np.abs(np.sin(turn)) ** 0.85
    z_mm = girth * radii_mm[2] * np.cos(turn)
    grid_mm = np.dstack(np.broadcast_arrays(x_mm, height_mm, z_mm)) + centre_mm
    return sheet(grid_mm, np.broadcast_to(turn, x_mm.shape))
