"""What a calibration finds: one person's correction, and the screen's place."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.files import PathLike, read_json, write_json
from keras_gaze.geometry.correction import SPREADS, Correction
from keras_gaze.geometry.eyes import LID_NAMES, SIDES
from keras_gaze.geometry.screen import Screen
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.network import Network, preset_with

FORMAT_VERSION = 2
_SAME_VIEW_DEG = 2


@dataclass(frozen=True, eq=False)
class Profile:
    """It holds for one person, one model, and one camera in its place on one screen.

    Attributes:
        error_deg: The mean miss of each target, under a fit to the others.
        targets_used, targets_missed: The missed were left out of the fit and of the error.
        eye: The one eye that was calibrated, if it was not both.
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
    eye: str | None = None

    def apply(self, gaze: Gaze) -> Gaze:
        """The gaze with the person's correction, and with its point on the screen."""
        return self.located(self.corrected(gaze))

    def corrected(self, gaze: Gaze) -> Gaze:
        if gaze.direction is None:
            return gaze
        turn = gaze.normalisation
        read, head = turn.apply([gaze.direction, gaze.head_pose.facing])
        return replace(gaze, direction=turn.undo(self.correction(read, head, gaze.lids_mm)))

    def located(self, gaze: Gaze) -> Gaze:
        if gaze.direction is None:
            return gaze
        return replace(gaze, screen_px=self.screen.hit(gaze.origin_mm, gaze.direction))

    def require_model(self, network: Network, eye: str | None = None) -> None:
        if eye != self.eye:
            made_for = f"the {self.eye} eye" if self.eye else "both eyes"
            raise GazeError(f"The profile was made for {made_for}. Calibrate again for the {eye}.")
        if network.fingerprint != self.model_fingerprint:
            made_with = preset_with(self.model_fingerprint) or self.model
            raise GazeError(
                f"The profile was made with other weights, of {made_with}. Use that model, or "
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
            version = content.pop("format_version")
            check_format_version(version, FORMAT_VERSION, str(path))
            weights = np.array(content.pop("correction"), float)
            if version == 1:  # It did not read the lids.
                weights = np.vstack([weights, np.zeros((len(LID_NAMES), 2))])
            weights = weights.reshape(SPREADS.shape)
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
                or profile.eye not in (None, *SIDES)
                or not np.isfinite([*screen.place(screen.size_px), *weights.flat]).all()
            ):
                raise ValueError
        except GazeError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, cv2.error):
            raise GazeError(f"{path} is not a calibration profile, or is damaged.") from None
        return profile
