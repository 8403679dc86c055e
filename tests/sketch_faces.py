"""Draw cartoon people whose gaze is known exactly.

Nothing here uses keras_gaze, so the tests can hold its geometry against this.
"""

from dataclasses import dataclass

import cv2
import numpy as np

WIDTH_PX, HEIGHT_PX, FOCAL_PX = 400, 300, 700.0
_CORNERS_MM = {
    "right_outer": (-45.1, 0, 0),
    "right_inner": (-21.3, 0, 0),
    "left_inner": (21.3, 0, 0),
    "left_outer": (45.1, 0, 0),
}
_EYE_X_MM = {"right": -33.2, "left": 33.2}
_EYEBALL_RADIUS_MM = 12.0
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Looks:
    skin_rgb: tuple[float, ...] = (220, 160, 120)
    right_iris_rgb: tuple[float, ...] = (40, 30, 20)
    left_iris_rgb: tuple[float, ...] = (40, 30, 20)
    eye_opening_mm: float = 8.0


def rotation(pitch_deg: float, yaw_deg: float, roll_deg: float = 0.0) -> np.ndarray:
    """Turns (0, 0, -1) up by the pitch and toward the picture's left by the yaw."""
    about_x, about_y, about_z = (
        cv2.Rodrigues(np.radians(angle_deg) * axis)[0]
        for angle_deg, axis in zip((-pitch_deg, yaw_deg, roll_deg), np.eye(3), strict=True)
    )
    return about_y @ about_x @ about_z


def _project(points_mm: np.ndarray) -> np.ndarray:
    centre_px = (np.array([WIDTH_PX, HEIGHT_PX]) - 1) / 2
    return FOCAL_PX * points_mm[..., :2] / points_mm[..., 2:] + centre_px


def _ellipse_mm(x: float, y: float, half_width: float, half_height: float) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 40)
    return np.column_stack(
        [x + half_width * np.cos(turn), y + half_height * np.sin(turn), 0 * turn]
    )


def _fill(picture: np.ndarray, outline_mm: np.ndarray, colour: tuple[float, ...]) -> np.ndarray:
    outline = np.rint(_project(outline_mm) * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillPoly(picture, [outline], colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def sketch(
    looks: Looks,
    gaze_deg: tuple[float, float],
    head_deg: tuple[float, float, float] = (0, 0, 0),
    position_mm: tuple[float, float, float] = (0, 0, 500),
) -> tuple[np.ndarray, dict[str, float]]:
    """An RGB picture, and the numbers of its manifest row. Angles are (pitch, yaw[, roll])."""
    head, eyeball = rotation(*head_deg), rotation(*gaze_deg)

    def on_face(points_mm: np.ndarray) -> np.ndarray:
        return points_mm @ head.T + position_mm

    picture = np.full((HEIGHT_PX, WIDTH_PX, 3), 90, np.uint8)
    _fill(picture, on_face(_ellipse_mm(0, 15, 68, 95)), looks.skin_rgb)
    _fill(picture, on_face(_ellipse_mm(0, 68, 26, 5)), (130, 50, 50))
    _fill(picture, on_face(_ellipse_mm(0, 36, 9, 6) - (0, 0, 22)), (110, 70, 50))
    for side, iris_rgb in (("right", looks.right_iris_rgb), ("left", looks.left_iris_rgb)):
        x_mm = _EYE_X_MM[side]
        _fill(picture, on_face(_ellipse_mm(x_mm, -18, 15, 2)), (50, 35, 25))
        pivot_mm = on_face(np.array([x_mm, 0, _EYEBALL_RADIUS_MM / 2]))
        iris_mm = (_ellipse_mm(0, 0, 4.5, 4.5) - (0, 0, _EYEBALL_RADIUS_MM)) @ eyeball.T + pivot_mm
        eye = _fill(np.full_like(picture, 240), iris_mm, iris_rgb)
        lids_mm = on_face(_ellipse_mm(x_mm, 0, 11.9, looks.eye_opening_mm))
        opening = _fill(np.zeros(picture.shape[:2], np.uint8), lids_mm, (255,)) / np.float32(255)
        picture = cv2.blendLinear(eye, picture, opening, 1 - opening).astype(np.uint8)

    angles = ("gaze_pitch_deg", "gaze_yaw_deg", "head_pitch_deg", "head_yaw_deg")
    row = dict(zip(angles, (*gaze_deg, *head_deg[:2]), strict=True)) | {"focal_px": FOCAL_PX}
    for corner, point_mm in _CORNERS_MM.items():
        row[f"{corner}_x"], row[f"{corner}_y"] = _project(on_face(np.array(point_mm)))
    return picture, {name: round(float(value), 2) for name, value in row.items()}
