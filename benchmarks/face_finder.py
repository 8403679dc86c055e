"""Score the face finder: eye corners, faces found in galleries, and false faces."""

import argparse
import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from keras_gaze import GazeEstimator, GazeTracker, read_picture, read_video
from keras_gaze.faces import FaceFinder
from keras_gaze.tracking.estimator import MIN_EYE_DISTANCE_PX

GALLERY_SIZES_PX = {"720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
# A portrait, and its eyes' centres as (right, left) pixels.
Portrait = tuple[np.ndarray, np.ndarray]


def corners(marks_path: Path) -> None:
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


def read_portraits(folder: Path, finder: FaceFinder) -> Iterator[Portrait]:
    """Those with exactly one face when seen alone, which is where its eyes are taken to be."""
    for path in sorted(folder.glob("*.jpg")):
        picture = read_picture(path)
        if len(faces := finder(picture)) == 1:
            yield picture, faces[0].eye_corners_px.reshape(2, 2, 2).mean(axis=1)


def gallery(
    portraits: Sequence[Portrait], size_px: tuple[int, int], fill: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A square grid and its eyes. Portraits fit their cells, or with `fill` are cropped to them."""
    side = round(len(portraits) ** 0.5)
    canvas = np.full((*size_px[::-1], 3), 32, np.uint8)
    cell_px, all_eyes_px = np.array(size_px) // side, []
    for index, (picture, eyes_px) in enumerate(portraits):
        zooms = cell_px / picture.shape[1::-1]
        # Filling a cell's width outright would cut off most chins.
        zoom = min(zooms.max(), 1.4 * zooms.min()) if fill else zooms.min()
        scaled = cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA)
        spare_px = cell_px - scaled.shape[1::-1]
        eyes_high_px = cell_px * (0.5, 0.4) - zoom * eyes_px.mean(axis=0)
        shift_px = np.where(spare_px < 0, eyes_high_px.clip(spare_px, 0), spare_px / 2).round()
        left, top = corner_px = cell_px * (index % side, index // side)
        canvas[top : top + cell_px[1], left : left + cell_px[0]] = cv2.warpAffine(
            scaled, np.column_stack([np.eye(2), shift_px]), cell_px.tolist(), borderValue=(32,) * 3
        )
        all_eyes_px.append(zoom * eyes_px + shift_px + corner_px)
    return canvas, np.array(all_eyes_px)


def galleries(folders: Sequence[Path], seed: int) -> None:
    finder, random, rows = FaceFinder(rough_corners=True), np.random.default_rng(seed), []
    for folder in folders:
        portraits = list(read_portraits(folder, finder))
        for name, side, fill in product(GALLERY_SIZES_PX, range(2, 8), (False, True)):
            chosen = [portraits[i] for i in random.choice(len(portraits), side**2, replace=False)]
            picture, eyes_px = gallery(chosen, GALLERY_SIZES_PX[name], fill)
            started_s = time.process_time()
            faces = finder(picture)
            time_ms = 1000 * (time.process_time() - started_s)
            apart_px = np.linalg.norm(eyes_px[:, 0] - eyes_px[:, 1], axis=1)
            found_px = np.reshape([face.eye_corners_px.mean(axis=0) for face in faces], (-1, 1, 2))
            matches = np.linalg.norm(found_px - eyes_px.mean(axis=1), axis=-1) < apart_px / 2
            large = apart_px >= MIN_EYE_DISTANCE_PX
            found, false = (matches.any(axis=0) & large).sum(), (~matches.any(axis=1)).sum()
            rows.append((name, side**2, large.sum(), found, false, time_ms))
    table = pd.DataFrame(rows, columns=["size", "portraits", "large", "found", "false", "time_ms"])
    totals = dict.fromkeys(["large", "found", "false"], "sum") | {"time_ms": "median"}
    for keys in (["size", "portraits"], ["size"]):
        print(table.groupby(keys, sort=False).agg(totals).round().to_string())
    found, large = table["found"].sum(), table["large"].sum()
    print(f"Found {found} of the {large} faces that are large enough to judge: {found / large:.1%}")


def picture_variants(picture: np.ndarray) -> Iterator[np.ndarray]:
    """At three sizes, each also mirrored, since a false face depends on both."""
    for side_px in (640, 1280, 1920):
        zoom = side_px / max(picture.shape)
        scaled = cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA)
        yield from (scaled, cv2.flip(scaled, 1))


def false_faces(paths: Sequence[Path]) -> None:
    estimator, rows = GazeEstimator(), []
    for path in paths:
        if path.suffix.lower() in PICTURE_SUFFIXES:
            kind, frames = "pictures", map(estimator, picture_variants(read_picture(path)))
            counts = [len(gazes) for gazes in frames]
        else:
            kind, tracker = "video frames", GazeTracker(estimator)
            counts = [len(tracker(frame, time_s)) for time_s, frame in read_video(path)]
        if any(counts):
            print(f"{path}: {sum(counts)} in {len(counts)}")
        rows += [(kind, count) for count in counts]
    for name, group in pd.DataFrame(rows, columns=["kind", "faces"]).groupby("kind"):
        print(f"{group['faces'].sum()} false faces in {len(group)} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("marks", type=Path, nargs="?", help="a manifest with eye corners, beside the JPEGs")
    add("--galleries", type=Path, nargs="+", metavar="FOLDER", help="of 49 or more JPEG portraits")
    add("--no-people", type=Path, nargs="+", metavar="FILE", help="pictures and videos")
    add("--seed", type=int, default=0, help="for who is in each gallery")
    options = parser.parse_args()
    if not (options.marks or options.galleries or options.no_people):
        parser.error("give marks, --galleries or --no-people")
    cv2.setNumThreads(1)
    if options.marks:
        corners(options.marks)
    if options.galleries:
        galleries(options.galleries, options.seed)
    if options.no_people:
        false_faces(options.no_people)


if __name__ == "__main__":
    main()
