"""The one value that says how crops are cut and labelled."""

from dataclasses import asdict, dataclass

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.geometry.head_pose import SIX_POINT_MODEL_MM
from keras_gaze.geometry.normalisation import LABEL_RULES

REFERENCE_POINTS_MM = {"face-centre": SIX_POINT_MODEL_MM.mean(axis=0), "eye-midpoint": np.zeros(3)}
_CHOICES = {
    "reference_point": tuple(REFERENCE_POINTS_MM),
    "face_model": ("six-point",),
    "label_rule": LABEL_RULES,
}
_RANGES = {
    "focal_px": (50, 20_000),
    "distance_mm": (100, 10_000),
    "face_size_px": (16, 1024),
    "eye_width_px": (8, 512),
    "eye_height_px": (8, 512),
}


@dataclass(frozen=True)
class CropSettings:
    """The virtual camera sits `distance_mm` from the reference point and looks at it.

    The defaults give 1.6 pixels a millimetre: a face of 140 mm, and eyes of 60 × 40 mm. An eye
    shows its gaze relative to the line from the camera to it, so that line is the default axis.
    With the face's centre, the same eye would need a label 4° lower at 0.3 m than at 2 m.
    """

    focal_px: float = 960.0
    distance_mm: float = 600.0
    reference_point: str = "eye-midpoint"
    face_model: str = "six-point"
    face_size_px: int = 224
    eye_width_px: int = 96
    eye_height_px: int = 64
    label_rule: str = "2018"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise GazeError(f"{name} is {getattr(self, name)!r}. Choose from {choices}.")
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise GazeError(f"{name} is {getattr(self, name)}. It must be {low} to {high}.")

    @property
    def px_per_mm(self) -> float:
        return self.focal_px / self.distance_mm

    def shape(self, crop_name: str) -> tuple[int, int, int]:
        if crop_name == "face":
            return (self.face_size_px, self.face_size_px, 3)
        return (self.eye_height_px, self.eye_width_px, 3)

    def differences(self, other: "CropSettings") -> str:
        theirs = asdict(other)
        return ", ".join(
            f"{name} {value} against {theirs[name]}"
            for name, value in asdict(self).items()
            if value != theirs[name]
        )
