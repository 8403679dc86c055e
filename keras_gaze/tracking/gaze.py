"""What is known of one face in one picture."""

from dataclasses import dataclass

import numpy as np

from keras_gaze.geometry import (
    Camera,
    HeadPose,
    Normalisation,
    angle_between_deg,
    normalisation_toward,
    to_angles_deg,
)
from keras_gaze.tracking.eyes import EyeState

FLAGS = ("eyes_closed", "too_small", "cut_off", "eyes_hidden")


@dataclass(frozen=True, eq=False)
class View:
    """How the picture that was given shows the camera's frame."""

    camera: Camera
    size_px: tuple[int, int]
    mirrored: bool = False

    @property
    def field_of_view_deg(self) -> float:
        """Along the longer side."""
        return float(np.degrees(2 * np.arctan(max(self.size_px) / 2 / self.camera.matrix[0, 0])))

    def as_given(self, points_px: np.ndarray) -> np.ndarray:
        return points_px * (-1, 1) + (self.size_px[0] - 1, 0) if self.mirrored else points_px


@dataclass(frozen=True, eq=False)
class Gaze:
    """Pixels are those of the picture that was given. All else is in the real camera's frame.

    Attributes:
        face: The face's number: by size in a photo, and lasting in a video.
        box_px: (left, top, right, bottom).
        origin_mm, direction: The line of sight. There is no direction if the face is `too_small`,
            if an eye is `cut_off` by the picture's edge, or with `eyes_hidden`.
        uncertainty_deg: The error to expect, if the network says.
        screen_px: The point looked at, with a profile. It may lie beyond the screen's edges.
        eyes: All that was read of the eyes' state, if they were looked at.
    """

    face: int
    box_px: np.ndarray
    head_pose: HeadPose
    view: View
    origin_mm: np.ndarray
    direction: np.ndarray | None = None
    uncertainty_deg: float | None = None
    eyes_closed: bool | None = None
    screen_px: np.ndarray | None = None
    too_small: bool = False
    cut_off: bool = False
    eyes_hidden: bool | None = None
    eyes: EyeState | None = None

    def __repr__(self) -> str:
        state = self.flag or f"pitch {self.pitch_deg:+.1f}°, yaw {self.yaw_deg:+.1f}°"
        return f"<Gaze of face {self.face}: {state}>"

    @property
    def flag(self) -> str:
        """Why the gaze cannot be relied on, in words, or else nothing."""
        return next((name.replace("_", " ") for name in FLAGS if getattr(self, name)), "")

    @property
    def can_be_judged(self) -> bool:
        """There is no `flag`, or only closed eyes, which may be a blink."""
        return not any(getattr(self, name) for name in FLAGS if name != "eyes_closed")

    @property
    def pitch_deg(self) -> float | None:
        return None if self.direction is None else float(to_angles_deg(self.direction)[0])

    @property
    def yaw_deg(self) -> float | None:
        return None if self.direction is None else float(to_angles_deg(self.direction)[1])

    @property
    def eye_contact_deg(self) -> float | None:
        """Between the gaze and the line to the camera."""
        if self.direction is None:
            return None
        return float(angle_between_deg(self.direction, -self.origin_mm))

    @property
    def left_opening_mm(self) -> float | None:
        """The gap between the left eye's lids, if that eye can be seen."""
        return self.eyes.openings_mm.get("left") if self.eyes else None

    @property
    def right_opening_mm(self) -> float | None:
        """The gap between the right eye's lids, if that eye can be seen."""
        return self.eyes.openings_mm.get("right") if self.eyes else None

    @property
    def eye_disagreement_deg(self) -> float | None:
        """Between the two eyes' own gazes, if both are visible and open."""
        return self.eyes.disagreement_deg if self.eyes else None

    @property
    def lids_mm(self) -> np.ndarray | None:
        """The heights of the upper lid, the lower lid and the iris, above the eye's corners."""
        return self.eyes.lids_mm if self.eyes else None

    @property
    def head_angles_deg(self) -> np.ndarray:
        """Pitch and yaw as for gaze, and roll, which is positive clockwise to the camera."""
        x, y, _ = self.head_pose.rotation[:, 0]
        return np.append(self.head_pose.angles_deg, np.degrees(np.arctan2(y, x)))

    @property
    def normalisation(self) -> Normalisation:
        """Into the frame of a camera that looks at `origin_mm`, level with the eyes."""
        return normalisation_toward(self.origin_mm, self.head_pose.rotation)

    def arrows_px(self, length_mm: float = 100) -> np.ndarray:
        """(start, tip) for each eye that was read, or none if there is a `flag`."""
        if self.direction is None or self.eyes_closed:
            return np.zeros((0, 2, 2))
        is_read = [not self.eyes or side in self.eyes.sides for side in ("right", "left")]
        eyes_mm = self.head_pose.eye_centres_mm[is_read]
        length_mm = min(length_mm, eyes_mm[:, 2].min() / 3)
        ends_mm = np.stack([eyes_mm, eyes_mm + length_mm * self.direction], axis=1)
        return self.view.as_given(self.view.camera.project(ends_mm.reshape(-1, 3))).reshape(
            -1, 2, 2
        )
