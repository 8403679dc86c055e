"""Calibrate rendered people at a known screen, then move their heads sideways and back.

Run it with PYTHONPATH=data_prep. It prints the screen point's error, as the person sees it.
"""

import argparse
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from keras_gaze import GazeError, GazeEstimator, calibrate
from keras_gaze.geometry import Camera, angle_between_deg, normalisation_toward, to_angles_deg
from keras_gaze.geometry.screen import Screen
from keras_gaze.tracking import Gaze
from renderer.chance import Chance
from renderer.facekit import read_facekit
from renderer.head import Head
from renderer.individual import Individual, draw_individual
from renderer.shot import Shot
from renderer.studio import Conditions, Studio

# 24 inches, with the camera just above it. Calibration is told only its pixels and its width.
SCREEN = Screen((1920, 1080), (0, 0), 531, (10, 20, -5), (4, 0, 0))
WEBCAM_PX = (1280, 720)
SEAT_MM = np.array([0, 60, 600])
CALIBRATION_PX = np.array(list(product((0.06, 0.5, 0.94), (0.08, 0.5, 0.92)))) * SCREEN.size_px
TEST_PX = np.array([*product((0.25, 0.75), (0.3, 0.7)), (0.5, 0.4)]) * SCREEN.size_px
SHIFTS_MM = (0, 50, 100, 2)


def webcam_picture(
    studio: Studio, person: Individual, chance: Chance, head_mm: np.ndarray, target_px: np.ndarray
) -> np.ndarray:
    """The studio's camera looks at the head, so its picture is turned into the webcam's."""
    turn, sight_mm = normalisation_toward(head_mm, np.eye(3)), SCREEN.place(target_px) - head_mm
    head_deg, gaze_deg = to_angles_deg(turn.apply([(0, 0, -1), sight_mm]))
    shot = Shot(head_deg, 0, gaze_deg, *np.linalg.norm([head_mm, sight_mm], axis=1))
    photo = studio.photograph(person, shot, chance, Conditions(px_per_mm=1.8))
    from_studio = np.linalg.inv(photo.camera.matrix)
    warp = Camera.centred(*WEBCAM_PX).matrix @ turn.rotation.T @ from_studio
    return cv2.warpPerspective(photo.picture, warp, WEBCAM_PX, borderMode=cv2.BORDER_REPLICATE)


def sitting(studio: Studio, head: Head, estimator: GazeEstimator, number: int) -> dict[str, float]:
    person = draw_individual(head, Chance(7, number)).with_eyes_in_view()

    def look(target_px: np.ndarray, shift_mm: float = 0) -> list[Gaze]:
        seat_mm = SEAT_MM + (shift_mm, 0, 0)
        return estimator(webcam_picture(studio, person, Chance(7, number, 1), seat_mm, target_px))

    looks = [(target_px, look(target_px)) for target_px in CALIBRATION_PX]
    profile = calibrate(estimator, looks, SCREEN.size_px, screen_width_mm=SCREEN.width_mm)
    errors_deg = {"reported": profile.error_deg}
    for shift_mm in SHIFTS_MM:
        points_px = np.array([profile.apply(look(px, shift_mm)[0]).screen_px for px in TEST_PX])
        sights_mm = (SCREEN.place(px) - SEAT_MM - (shift_mm, 0, 0) for px in (points_px, TEST_PX))
        errors_deg[f"at {shift_mm} mm"] = angle_between_deg(*sights_mm).mean()
    return errors_deg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("facekit", type=Path)
    parser.add_argument("--people", type=int, default=12)
    options = parser.parse_args()
    head = Head(read_facekit(options.facekit))
    studio, estimator, rows = Studio(head), GazeEstimator(max_faces=1), {}
    for number in range(options.people):
        try:
            rows[number] = sitting(studio, head, estimator, number)
        except GazeError as error:
            print(f"Person {number} could not be calibrated: {error}")
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["median", "mean"])]).round(2))


if __name__ == "__main__":
    main()
