"""Render the faces in tests/eyes, so that the tests of eye states need no renderer."""

import argparse
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from keras_gaze.files import write_json
from renderer.chance import Chance
from renderer.individual import draw_individual
from renderer.portraits import open_studio
from renderer.shot import Shot
from renderer.spectacles import draw_spectacles
from renderer.studio import Conditions

_SEED, _PEOPLE = 12, 3
# Each picture's head yaw, gaze and conditions.
_STATES: dict[str, tuple[float, tuple[float, float], dict[str, Any]]] = {
    "open": (0, (0, 0), {}),
    "down-35": (0, (-35, 0), {}),
    "half-shut": (0, (0, 0), {"blink": 0.55}),
    "shut": (0, (0, 0), {"blink": 1}),
    "sunglasses": (0, (0, 0), {}),
    "wandering": (0, (0, 0), {"right_eye_out_deg": 25}),
    "profile": (80, (0, 85), {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("facekit", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    head, studio = open_studio(options.facekit, "head")
    left_openings_mm = {}
    for number in range(_PEOPLE):
        chance = Chance(_SEED, number)
        person = replace(draw_individual(head, chance), spectacles=None)
        eye_mm = person.eye_centres_mm["left"]
        pairs = (draw_spectacles(chance, eye_mm, person.points_mm) for _ in count())
        dark = next(pair for pair in pairs if pair.uniforms["lens_transmission"] < 0.03)
        for name, (head_yaw_deg, gaze_deg, changes) in _STATES.items():
            shot = Shot(np.array([0, head_yaw_deg]), 0, np.array(gaze_deg), 600, 600)
            conditions = Conditions(1.4, poor_camera_share=0, sitting_seed=number, **changes)
            wearer = replace(person, spectacles=dark) if name == "sunglasses" else person
            photo = studio.photograph(wearer, shot, Chance(_SEED), conditions)
            Image.fromarray(photo.picture).save(options.folder / f"{number}-{name}.jpg", quality=85)
            left_openings_mm[f"{number}-{name}"] = round(photo.openings_mm[1], 1)
    write_json(options.folder / "left_openings_mm.json", left_openings_mm)


if __name__ == "__main__":
    main()
