"""An eyeball: a sphere with a smaller sphere, the cornea, bulging from it."""

from dataclasses import dataclass

import numpy as np

from keras_gaze.geometry import unit
from renderer.chance import Chance, Uniforms
from renderer.head import Lids
from renderer.meshes import Mesh, sheet

_LID_CLEARANCE_MM = 0.3


@dataclass(frozen=True)
class PosedEye:
    centre_mm: np.ndarray
    optical_axis: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """Rows: the eye's own x, y and z."""
        across = unit(np.cross((0, 1, 0), self.optical_axis))
        return np.array([across, np.cross(self.optical_axis, across), self.optical_axis])


@dataclass(frozen=True)
class Eyeball:
    """`kappa_rad` is how far the visual axis lies (toward the nose, above) the optical one.

    `pivots_mm` is how far behind the centre the eye turns (sideways, up and down).
    """

    radius_mm: float
    cornea_radius_mm: float
    iris_radius_mm: float
    iris_recess_mm: float
    kappa_rad: tuple[float, float]
    pivots_mm: tuple[float, float]
    lid_thickness_mm: float = 1.2

    @classmethod
    def draw(cls, chance: Chance) -> "Eyeball":
        return cls(
            radius_mm=chance.around(12, 0.35),
            cornea_radius_mm=chance.around(7.8, 0.25),
            iris_radius_mm=float(np.clip(chance.around(5.8, 0.3), 5.1, 6.5)),
            iris_recess_mm=chance.between(0.3, 0.9),
            kappa_rad=(np.radians(chance.around(4.5, 1.3)), np.radians(chance.around(1.5, 1))),
            pivots_mm=(chance.around(2.1, 0.5), chance.around(-2, 0.6)),
            lid_thickness_mm=chance.between(0.6, 1.5),
        )

    @property
    def limbus_z_mm(self) -> float:
        return float(np.sqrt(self.radius_mm**2 - self.iris_radius_mm**2))

    @property
    def cornea_centre_z_mm(self) -> float:
        return self.limbus_z_mm - float(np.sqrt(self.cornea_radius_mm**2 - self.iris_radius_mm**2))

    def look_at(
        self, target_mm: np.ndarray, resting_centre_mm: np.ndarray, out_rad: float = 0.0
    ) -> PosedEye:
        """A wandering eye misses the target by `out_rad`, toward the temple."""
        x, y, z = unit(target_mm - resting_centre_mm)
        outward_rad = np.arctan2(x, z) + np.sign(resting_centre_mm[0]) * (
            self.kappa_rad[0] + out_rad
        )
        up_rad = np.arcsin(y) - self.kappa_rad[1]
        level = np.cos(up_rad)
        axis = np.array([level * np.sin(outward_rad), np.sin(up_rad), level * np.cos(outward_rad)])
        sideways_mm, vertical_mm = self.pivots_mm
        swing_mm = (
            sideways_mm * axis[0],
            vertical_mm * axis[1],
            sideways_mm * (np.cos(outward_rad) - 1),
        )
        return PosedEye(resting_centre_mm + swing_mm, axis)

    def surface_mm(self, cosines: np.ndarray) -> np.ndarray:
        """From the centre to the surface, at these cosines of the angle to the optical axis."""
        offset_mm = self.cornea_centre_z_mm
        squares = self.cornea_radius_mm**2 - offset_mm**2 * (1 - cosines**2)
        return np.maximum(self.radius_mm, offset_mm * cosines + np.sqrt(np.maximum(squares, 0)))

    def mesh(self, eye: PosedEye) -> Mesh:
        polar, turn = np.meshgrid(
            2.2 * np.linspace(0, 1, 18) ** 1.4, np.linspace(0, 2 * np.pi, 25), indexing="ij"
        )
        rays = np.dstack(
            [np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)]
        )
        own_mm = rays * self.surface_mm(rays[..., 2:])
        return sheet(own_mm @ eye.axes + eye.centre_mm, own_mm)

    def drape(self, points_mm: np.ndarray, lids: Lids, eye: PosedEye) -> None:
        """Move the lids, in place, so that they lie on the eyeball with no gap and no overlap."""
        hidden, waterline = lids.lining
        for vertices, height_mm in (
            (hidden, -1.5),
            (waterline, 0),
            (lids.surround, _LID_CLEARANCE_MM),
        ):
            offsets_mm = points_mm[vertices] - eye.centre_mm
            rays, radii_mm = unit(offsets_mm), np.linalg.norm(offsets_mm, axis=1)
            wanted_mm = self.surface_mm(rays @ eye.optical_axis) + height_mm
            if vertices is lids.surround:
                gaps_mm = radii_mm - (wanted_mm - height_mm + self.lid_thickness_mm)
                radii_mm -= lids.grip * gaps_mm[lids.leader]
                # A soft maximum keeps the lids' layers in order.
                wanted_mm = np.logaddexp(3 * wanted_mm, 3 * radii_mm) / 3
            points_mm[vertices] = eye.centre_mm + rays * wanted_mm[:, None]

    def uniforms(self) -> Uniforms:
        return {
            "iris_radius_mm": self.iris_radius_mm,
            "iris_z_mm": self.limbus_z_mm - self.iris_recess_mm,
            "cornea_centre_z_mm": self.cornea_centre_z_mm,
        }
