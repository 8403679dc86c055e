"""Score the face finder on portraits of one person each, against their marked eye corners."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from keras_gaze.faces import FaceFinder
from keras_gaze.pictures import read_picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("marks", type=Path, help="a manifest with eye corners, beside the JPEGs")
    marks_path = parser.parse_args().marks
    marks = pd.read_csv(marks_path, index_col="image").filter(regex="_[xy]$")
    finder = FaceFinder()
    counts, misses, times_ms = [], [], []
    for path in sorted(marks_path.parent.glob("*.jpg")):
        picture = read_picture(path)
        started_s = time.process_time()
        faces = finder(picture)
        times_ms.append(1000 * (time.process_time() - started_s))
        counts.append(len(faces))
        if faces and path.name in marks.index:
            marked_px = marks.loc[path.name].to_numpy().reshape(4, 2)
            misses_px = np.linalg.norm(faces[0].eye_corners_px - marked_px, axis=1)
            misses.append(misses_px / np.linalg.norm(marked_px[3] - marked_px[0]))
    print(f"Exactly one face in {counts.count(1)} of {len(counts)} pictures")
    print(f"Corners: {np.mean(misses):.1%} of the outer-corner distance, over {len(misses)} faces")
    print(f"Median processor time: {np.median(times_ms):.1f} ms a picture")


if __name__ == "__main__":
    main()
