"""Render, train the teachers and distil the default preset, on TensorFlow or JAX.

It stops soon after --minutes, with exit status 3. Run it again to continue.
"""

import argparse
import json
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path

from keras_gaze.errors import GazeError
from keras_gaze.files import claim_folder
from preset.photos import training_photos
from preset.plan import Plan
from renderer.facekit import read_facekit

_UNFINISHED = 3
TEACHERS = ("plain-teacher", "resnet-teacher")


def rebuild(
    facekit: Path,
    portraits: Path,
    work: Path,
    plan: Plan,
    minutes: float = float("inf"),
    jobs: int = 1,
    only: str | None = None,
) -> bool:
    """Returns whether training is done. On TensorFlow, the preset is then in `work`/preset."""
    # Not at the top, where every rendering process would load Keras too.
    import keras

    from preset.packaging import package
    from preset.recipe import Recipe
    from preset.training import OutOfTime

    # These fail early, and the first fills its cache once for all the jobs.
    read_facekit(facekit)
    training_photos(portraits)
    claim_folder(work / "plan.json", asdict(plan))
    keras.utils.set_random_seed(plan.seed)
    recipe = Recipe(facekit, portraits, work, plan, jobs, time.monotonic() + 60 * minutes)
    stages = {"plain-teacher": recipe.plain_teacher, "resnet-teacher": recipe.resnet_teacher}
    try:
        stages[only]() if only else recipe.student()
    except OutOfTime:
        print("Run the same command to continue.", file=sys.stderr)
        return False
    if only:
        return True
    if keras.backend.backend() != "tensorflow":
        print("Trained. Run it once more on TensorFlow, for the LiteRT file.", file=sys.stderr)
        return True
    if not (work / "preset").exists():
        package(recipe, work / "preset")
    print(work / "preset")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("facekit", type=Path, help="ICT-FaceKit's FaceXModel, as a folder or an archive")
    add("portraits", type=Path, help="a folder that holds the folders congress and cc0")
    add("work", type=Path, help="a folder for the renders, the checkpoints and the result")
    add("--minutes", type=float, default=float("inf"), help="default: until it is done")
    add("--jobs", type=int, default=os.cpu_count(), help="rendering processes")
    add("--plan", default="{}", metavar="JSON", help="changes to the numbers in preset/plan.py")
    add("--only", choices=TEACHERS, help="train one teacher, while another process does the other")
    options = vars(parser.parse_args())
    if options["jobs"] < 1:
        parser.error("--jobs must be 1 or more.")
    try:
        options["plan"] = Plan.with_changes(json.loads(options["plan"]))
    except (TypeError, ValueError, AttributeError) as error:
        parser.error(f"--plan is not a JSON object of the plan's fields: {error}")
    try:
        done = rebuild(**options)
    except (GazeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to continue.")
    sys.exit(0 if done else _UNFINISHED)


if __name__ == "__main__":
    main()
