"""The virtual camera that looks straight at a face, level with its eyes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from keras_gaze.geometry.angles import cross, unit

LABEL_RULES = ("2018", "2014")


@dataclass(frozen=True, eq=False)
class Normalisation:
    """Takes directions between the real camera's frame and the virtual one's.

    The 2018 rule (Zhang et al.) only rotates a label, so `label_depth_scale` is 1. The 2014 rule
    (Sugano et al.) also scales its z as the picture was scaled. Both fields may have a batch axis.
    """

    rotation: np.ndarray
    label_depth_scale: float | np.ndarray = 1.0

    def apply(self, directions: ArrayLike) -> np.ndarray:
        turned = np.einsum("...ij,...j->...i", self.rotation, np.asarray(directions, np.float64))
        turned[..., 2] *= self.label_depth_scale
        return unit(turned)

    def undo(self, directions: ArrayLike) -> np.ndarray:
        unscaled = np.array(directions, np.float64)
        unscaled[..., 2] /= self.label_depth_scale
        return unit(np.einsum("...ji,...j->...i", self.rotation, unscaled))


def normalisation_toward(
    centre_mm: np.ndarray,
    head_rotation: np.ndarray,
    distance_mm: float = 600.0,
    label_rule: str = "2018",
) -> Normalisation:
    forward = unit(centre_mm)
    down = unit(cross(forward, head_rotation[:, 0]))
    depth_scales = {"2018": 1.0, "2014": distance_mm / float(np.linalg.norm(centre_mm))}
    rotation = np.array([cross(down, forward), down, forward])
    return Normalisation(rotation, depth_scales[label_rule])
