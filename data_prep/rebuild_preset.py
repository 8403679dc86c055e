"""Render, crop and train the default preset, on whichever backend KERAS_BACKEND names.

It stops in time for --minutes, with exit status 3. Run it again to continue.
"""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from keras_gaze.errors import GazeError
from keras_gaze.files import claim_folder
from preset.plan import Plan
from renderer.facekit import read_facekit

_UNFINISHED = 3


def rebuild(
    facekit: Path, work: Path, plan: Plan, minutes: float, jobs: int, start_from: str | None = None
) -> bool:
    """Returns whether training is done. On TensorFlow, the preset is then in `work`/preset."""
    # Not at the top, where every rendering process would load Keras too.
    import keras

    from preset.packaging import package, read_start
    from preset.rounds import advance, resumed_model

    read_facekit(facekit)  # Fails early, and fills the cache once for all the jobs.
    start = read_start(start_from, plan) if start_from else None
    claim_folder(work / "plan.json", asdict(plan) | ({"start_from": start_from} if start else {}))
    model = resumed_model(work, plan, start)
    if not advance(model, facekit, work, plan, 60 * minutes, jobs):
        print("Run the same command to continue.", file=sys.stderr)
        return False
    if keras.backend.backend() != "tensorflow":
        print("Trained. Run it once more on TensorFlow, for the LiteRT file.", file=sys.stderr)
        return True
    if not (work / "preset").exists():
        package(model, work, plan, work / "preset")
    print(work / "preset")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("facekit", type=Path, help="ICT-FaceKit's FaceXModel, as a folder or an archive")
    add("work", type=Path, help="a folder for the renders, the checkpoint and the result")
    add("--minutes", type=float, default=float("inf"), help="default: until it is done")
    add("--jobs", type=int, default=os.cpu_count(), help="rendering processes")
    add("--plan", default="{}", metavar="JSON", help="changes to the numbers in preset/plan.py")
    add("--start-from", metavar="MODEL", help="an earlier preset, in place of random weights")
    options = parser.parse_args()
    try:
        plan = Plan.with_changes(json.loads(options.plan))
    except (TypeError, ValueError, AttributeError) as error:
        parser.error(f"--plan is not a JSON object of the plan's fields: {error}")
    try:
        limits = options.minutes, max(options.jobs, 1)
        done = rebuild(options.facekit, options.work, plan, *limits, options.start_from)
    except (GazeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to continue.")
    sys.exit(0 if done else _UNFINISHED)


if __name__ == "__main__":
    main()
