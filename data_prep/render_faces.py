"""Render people from the ICT-FaceKit head, with a manifest for `keras-gaze prepare`.

Run it again to continue after an interruption, or with more --people to add some.
"""

import argparse
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd
from PIL import Image
from tqdm import tqdm

from keras_gaze.datasets.manifest import CORNER_COLUMNS
from keras_gaze.errors import GazeError
from keras_gaze.files import require_unused, staged, write_json
from renderer.chance import Chance
from renderer.facekit import read_facekit
from renderer.head import Head
from renderer.individual import draw_individual
from renderer.shot import Shot
from renderer.studio import VIEWS_MM, Studio

_SETTINGS_FILE, _ROWS_FILE = "render.json", "rows.csv"
_CLOSED_BELOW_MM = 2.5


@dataclass(frozen=True)
class Settings:
    pictures: int = 10
    seed: int = 0
    view: str = "head"
    px_per_mm: tuple[float, float] = (0.6, 2.0)
    blinks: float = 0.03


@cache
def _studio(facekit: Path, view: str) -> tuple[Head, Studio]:
    head = Head(read_facekit(facekit))
    return head, Studio(head, view)


def _subject(settings: Settings, number: int) -> str:
    return f"r{settings.seed}-{number:06d}"


def render_person(facekit: Path, folder: Path, settings: Settings, number: int) -> None:
    """A person depends only on the seed and their number, so any order gives the same people."""
    head, studio = _studio(facekit, settings.view)
    subject = _subject(settings, number)
    person = draw_individual(head, Chance(settings.seed, number))
    rows = []
    with staged(folder / subject) as draft:
        draft.mkdir()
        for index in range(settings.pictures):
            chance = Chance(settings.seed, number, index + 1)
            shot, blink = Shot.draw(chance), chance.sometimes(settings.blinks, 0.6, 1.1)
            px_per_mm = chance.between(*settings.px_per_mm)
            photo = studio.photograph(person, shot, chance, px_per_mm, min(blink, 1))
            name = f"{index:03d}.jpg"
            Image.fromarray(photo.picture).save(draft / name, quality=int(chance.between(65, 92)))
            rows.append(
                {
                    "image": f"{subject}/{name}",
                    "subject": subject,
                    **dict(zip(("gaze_pitch_deg", "gaze_yaw_deg"), shot.gaze_deg, strict=True)),
                    **dict(zip(("head_pitch_deg", "head_yaw_deg"), shot.head_deg, strict=True)),
                    "focal_px": photo.focal_px,
                    **dict(zip(CORNER_COLUMNS, photo.eye_corners_px.ravel(), strict=True)),
                    "eyes_closed": int(photo.opening_mm < _CLOSED_BELOW_MM),
                    "glasses": int(person.spectacles is not None),
                    "skin_reflectance": person.colouring["skin_rgb"][1],
                }
            )
        pd.DataFrame(rows).to_csv(draft / _ROWS_FILE, index=False, float_format="%.2f")


def render(facekit: Path, folder: Path, people: int, settings: Settings, jobs: int = 1) -> Path:
    """Render whoever is missing, and return the manifest's path."""
    read_facekit(facekit)  # Fails early, and fills the cache once for all the jobs.
    _claim(folder, settings)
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


def _claim(folder: Path, settings: Settings) -> None:
    path = folder / _SETTINGS_FILE
    if not path.exists():
        require_unused(folder)
        write_json(path, asdict(settings))
    elif json.loads(path.read_text("utf-8")) != json.loads(json.dumps(asdict(settings))):
        raise GazeError(
            f"{folder} was begun with the settings in {path}. Use those, or a new folder."
        )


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
    add("--jobs", type=int, default=os.cpu_count())
    options = vars(parser.parse_args())
    if min(options["people"], options["pictures"], options["jobs"], options["seed"] + 1) < 1:
        parser.error("--people, --pictures and --jobs must be 1 or more, and --seed 0 or more.")
    if not 0.2 <= options["px_per_mm"][0] <= options["px_per_mm"][1] <= 2:
        parser.error("--px-per-mm must run from low to high, within 0.2 to 2.")
    settings = Settings(**{name: options.pop(name) for name in asdict(Settings())})
    try:
        print(render(settings=settings, **options))
    except (GazeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to continue.")


if __name__ == "__main__":
    main()
