"""Render people from the ICT-FaceKit head, with a manifest for `keras-gaze prepare`.

Run it again to continue after an interruption, or with more --people to add some.
"""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from keras_gaze.datasets.manifest import CORNER_COLUMNS
from keras_gaze.errors import GazeError
from keras_gaze.files import claim_folder, staged
from keras_gaze.geometry import pose_from_eye_corners
from renderer.facekit import read_facekit
from renderer.portraits import FIRST_RESERVED_SEED, POSES, Portrait, Settings, portraits
from renderer.studio import CLOSED_BELOW_MM, VIEWS_MM, Photo

_SETTINGS_FILE, _ROWS_FILE = "render.json", "rows.csv"
_JPEG_QUALITY = 88
_TARGET_COLUMNS = ("target_x_mm", "target_y_mm", "target_z_mm")


def _subject(settings: Settings, number: int) -> str:
    return f"r{settings.seed}-{number:06d}"


def _target_mm(portrait: Portrait) -> np.ndarray:
    """`prepare` takes every head to be of one size, so the scene is scaled to match."""
    photo = portrait.photo
    pose = pose_from_eye_corners(photo.eye_corners_px, portrait.shot.head_deg, photo.camera)
    between_mm = np.array([0, 0, portrait.shot.distance_mm])
    scale = pose.translation_mm[2] / between_mm[2]
    return pose.translation_mm + scale * (photo.target_mm - between_mm)


def _eye_labels(photo: Photo) -> dict[str, float]:
    labels: dict[str, float] = {"eyes_closed": int(photo.openings_mm.max() < CLOSED_BELOW_MM)}
    for index, side in enumerate(("right", "left")):
        labels[f"{side}_opening_mm"] = photo.openings_mm[index]
        labels[f"{side}_visibility"] = photo.visibility[index]
    return labels


def render_person(facekit: Path, folder: Path, settings: Settings, number: int) -> None:
    subject = _subject(settings, number)
    rows = []
    with staged(folder / subject) as draft:
        draft.mkdir()
        for index, portrait in enumerate(portraits(facekit, settings, number)):
            name, shot, photo = f"{index:03d}.jpg", portrait.shot, portrait.photo
            Image.fromarray(photo.picture).save(draft / name, quality=_JPEG_QUALITY)
            rows.append(
                {
                    "image": f"{subject}/{name}",
                    "subject": subject,
                    **dict(zip(("gaze_pitch_deg", "gaze_yaw_deg"), shot.gaze_deg, strict=True)),
                    **dict(zip(("head_pitch_deg", "head_yaw_deg"), shot.head_deg, strict=True)),
                    "focal_px": photo.focal_px,
                    **dict(zip(CORNER_COLUMNS, photo.eye_corners_px.ravel(), strict=True)),
                    **_eye_labels(photo),
                    **portrait.traits,
                }
            )
            if settings.poses == "sitting":
                rows[-1] |= dict(zip(_TARGET_COLUMNS, _target_mm(portrait), strict=True))
        pd.DataFrame(rows).to_csv(draft / _ROWS_FILE, index=False, float_format="%.2f")


def render(facekit: Path, folder: Path, people: int, settings: Settings, jobs: int = 1) -> Path:
    """Render whoever is missing, and return the manifest's path."""
    read_facekit(facekit)  # Fails early, and fills the cache once for all the jobs.
    claim_folder(folder / _SETTINGS_FILE, asdict(settings))
    missing = [n for n in range(people) if not (folder / _subject(settings, n)).exists()]
    # Software OpenGL is faster as one process a core than on its own threads.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        done = pool.map(partial(render_person, facekit, folder, settings), missing)
        for _ in tqdm(done, "render", len(missing), unit=" people"):
            pass
    with staged(folder / "labels.csv") as draft, draft.open("w", encoding="utf-8") as manifest:
        for index, rows in enumerate(sorted(folder.glob(f"r*/{_ROWS_FILE}"))):
            manifest.writelines(rows.read_text("utf-8").splitlines(True)[min(index, 1) :])
    return folder / "labels.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("facekit", type=Path, help="ICT-FaceKit's FaceXModel, as a folder or an archive")
    add("folder", type=Path)
    add("--people", type=int, default=100)
    add("--pictures", type=int, default=Settings.pictures, help="of each person")
    add("--seed", type=int, default=Settings.seed)
    add("--view", choices=VIEWS_MM, default=Settings.view)
    add("--px-per-mm", type=float, nargs=2, default=Settings.px_per_mm, metavar=("LOW", "HIGH"))
    add("--blinks", type=float, default=Settings.blinks, help="the share of pictures with a blink")
    add("--hidden-eyes", action="store_true", help="also sunglasses, hands and hair over the eyes")
    add("--poor-cameras", type=float, default=Settings.poor_cameras, help="the share by a webcam")
    add("--poses", choices=POSES, default=Settings.poses, help="sitting: one screen, one light")
    add("--jobs", type=int, default=os.cpu_count())
    options = vars(parser.parse_args())
    if min(options["people"], options["pictures"], options["jobs"]) < 1:
        parser.error("--people, --pictures and --jobs must be 1 or more.")
    if not 0 <= options["seed"] < FIRST_RESERVED_SEED:
        parser.error(f"--seed must be 0 to {FIRST_RESERVED_SEED - 1}.")
    if not 0.2 <= options["px_per_mm"][0] <= options["px_per_mm"][1] <= 2:
        parser.error("--px-per-mm must run from low to high, within 0.2 to 2.")
    if not all(0 <= options[name] <= 1 for name in ("blinks", "poor_cameras")):
        parser.error("--blinks and --poor-cameras are shares, from 0 to 1.")
    settings = Settings(**{name: options.pop(name) for name in asdict(Settings())})
    try:
        print(render(settings=settings, **options))
    except (GazeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to continue.")


if __name__ == "__main__":
    main()
