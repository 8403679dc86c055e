"""What a calibration finds: one person's correction, and the screen's place."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.files import PathLike, read_json, write_json
from keras_gaze.geometry.correction import SPREADS, Correction
from keras_gaze.geometry.screen import Screen
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.network import Network

FORMAT_VERSION = 1
_SAME_VIEW_DEG = 2


@dataclass(frozen=True, eq=False)
class Profile:
    """It holds for one person, one model, and one camera in its place on one screen.

    Attributes:
        error_deg: The mean miss of each target, under a fit to the others.
        targets_used, targets_missed: The missed were left out of the fit and of the error.
    """

    correction: Correction
    screen: Screen
    model: str
    model_fingerprint: str
    field_of_view_deg: float
    aspect_ratio: float
    mirrored: bool
    error_deg: float
    targets_used: int
    targets_missed: int

    def apply(self, gaze: Gaze) -> Gaze:
        if gaze.direction is None:
            return gaze
        turn = gaze.normalisation
        pair = turn.apply([gaze.direction, gaze.head_pose.facing])
        direction = turn.undo(self.correction(*pair))
        return replace(
            gaze, direction=direction, screen_px=self.screen.hit(gaze.origin_mm, direction)
        )

    def require_model(self, network: Network) -> None:
        if network.fingerprint != self.model_fingerprint:
            raise GazeError(
                f"The profile was made with other weights, of {self.model}. Use that model, or "
                "calibrate again."
            )

    def require_view(self, field_of_view_deg: float, aspect_ratio: float | None = None) -> None:
        """Pictures of another shape are cut from the sensor in another way."""
        if abs(field_of_view_deg - self.field_of_view_deg) > _SAME_VIEW_DEG:
            clash = (
                f"a field of view of {self.field_of_view_deg:.0f}°, not {field_of_view_deg:.0f}°"
            )
        elif aspect_ratio and not math.isclose(aspect_ratio, self.aspect_ratio, rel_tol=0.02):
            clash = (
                f"pictures {self.aspect_ratio:.2f} times as wide as high, not {aspect_ratio:.2f}"
            )
        else:
            return
        raise GazeError(f"The profile was made with {clash}. Use that camera, or calibrate again.")

    def save(self, path: PathLike) -> None:
        if Path(path).exists():
            raise GazeError(f"{path} already exists. Name a new file.")
        content = asdict(self) | {"correction": self.correction.weights.tolist()}
        write_json(Path(path), {"format_version": FORMAT_VERSION, **content})

    @classmethod
    def load(cls, path: PathLike) -> "Profile":
        content = read_json(Path(path))
        try:
            check_format_version(content.pop("format_version"), FORMAT_VERSION, str(path))
            weights = np.array(content.pop("correction"), float).reshape(SPREADS.shape)
            profile = cls(Correction(weights), Screen(**content.pop("screen")), **content)
            screen = profile.screen
            sizes = [
                *screen.size_px,
                screen.width_mm,
                profile.field_of_view_deg,
                profile.aspect_ratio,
            ]
            if (
                min(sizes) <= 0
                or not np.isfinite([*screen.place(screen.size_px), *weights.flat]).all()
            ):
                raise ValueError
        except GazeError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, cv2.error):
            raise GazeError(f"{path} is not a calibration profile, or is damaged.") from None
        return profile
