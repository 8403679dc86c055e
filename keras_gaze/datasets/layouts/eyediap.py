"""EYEDIAP: videos of people who follow a target on a screen, with tracks in a world frame."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import lines_of, naming_damage, numbers
from keras_gaze.datasets.source import Entry, Frame, Source
from keras_gaze.errors import GazeError
from keras_gaze.geometry import Camera, HeadPose

_STEPS = {"every-15th": 15, "every-10th": 10}
_RECORDINGS, _RECORDINGS_PUBLISHED = "Data/[0-9]*_[AB]_[CD]S_[SM]", 56
_TRACKS = {"head_pose.txt": 12, "eye_tracking.txt": 18, "screen_coordinates.txt": 5}
_STATES = "Annotations/GazeState/GazeStateExport/Data/{}/gaze_state.txt"
_VIDEO, _CALIBRATION = "rgb_vga.mov", "rgb_vga_calibration.txt"
_MARKS = {"BK": "a blink", "NL": "not looking"}
# The face points along its own z, with y up.
_TO_OUR_HEAD_AXES = np.diag([1, -1, -1])


def _by_frame(path: Path, separator: str | None, step: int) -> dict[int, list[str]]:
    rows = (text.split(separator) for _, text in lines_of(path))
    return {int(r[0]): r[1:] for r in rows if r[0].isdecimal() and int(r[0]) % step == 0}


def _tracks(folder: Path, step: int) -> tuple[dict[str, dict[int, list[str]]], list[int]]:
    """Each track's rows, and the frames that any has."""
    tracks = {name: _by_frame(folder / name, ";", step) for name in _TRACKS}
    return tracks, sorted(set().union(*tracks.values()))


def _calibration(path: Path) -> list[np.ndarray]:
    """The camera's matrix, its rotation into the world, and its place there in metres."""
    with naming_damage(path):
        rows = [text.split(";") for _, text in lines_of(path)]
        sections = {3: (3, 3), 7: (3, 3), 11: (3,)}
        return [np.array(rows[n : n + 3], float).reshape(shape) for n, shape in sections.items()]


def _entries(
    folder: Path, calibration: list[np.ndarray], states_file: Path, step: int
) -> Iterator[Entry]:
    matrix, to_world, place_m = calibration
    tracks, frames = _tracks(folder, step)
    states = _by_frame(states_file, None, step) if states_file.exists() else None

    def load(index: int, bgr: np.ndarray | None) -> Frame:
        if states is not None and (state := "".join(states.get(index, []))) != "OK":
            raise GazeError(f"the frame's validity mark says {_MARKS.get(state, 'nothing')}")
        head, eyes, target = (
            numbers(tracks[n].get(index, []), size) for n, size in _TRACKS.items()
        )
        eyes_m = eyes[12:].reshape(2, 3)
        if not (head.any() and eyes_m.any(axis=1).all() and target[2:].any()):
            raise GazeError("the head, the eyes or the target was not tracked")
        if bgr is None:
            raise GazeError("the video has ended, or is damaged")
        pose = HeadPose(
            to_world.T @ head[:9].reshape(3, 3) @ _TO_OUR_HEAD_AXES,
            1000 * to_world.T @ (eyes_m.mean(axis=0) - place_m),
        )
        picture = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        return Frame(picture, Camera(matrix), pose, target_mm=1000 * target[2:])

    video, decoded = cv2.VideoCapture(str((folder / _VIDEO).resolve())), 0
    for index in frames:
        while decoded <= index and video.grab():
            decoded += 1
        bgr = video.retrieve()[1] if decoded == index + 1 else None
        name = f"{folder.name}/{_VIDEO}#{index}"
        yield Entry(folder.name.split("_")[0], name, index, partial(load, index, bgr))


def _read(folder: Path, subset: str | None) -> Source:
    subset = subset or "every-15th"
    step, recordings, gaps = _STEPS[subset], [], []
    for path in sorted(folder.glob(_RECORDINGS)):
        states_file = folder / _STATES.format(path.name)
        try:
            if lacking := [name for name in (_VIDEO, *_TRACKS) if not (path / name).is_file()]:
                raise GazeError(f"it has no {', '.join(lacking)}.")
            calibration = _calibration(path / _CALIBRATION)
        except GazeError as damage:
            gaps.append(f"{path.name} is left out: {damage}")
            continue
        if "_CS_" in path.name and not states_file.exists():
            gaps.append(f"{path.name} has no validity marks, so its blinks are kept.")
        entries = partial(_entries, path, calibration, states_file, step)
        _, frames = _tracks(path, step)
        recordings.append(Recording(path.name.split("_")[0], entries, len(frames)))
    if len(recordings) < _RECORDINGS_PUBLISHED:
        gaps.append(
            f"It has {len(recordings)} of {_RECORDINGS_PUBLISHED} screen-target recordings."
        )
    facts = {"subset": subset, "protocol": "eyediap", "gaps": tuple(gaps)}
    return source_of(folder, "eyediap", recordings, True, **facts)


LAYOUT = Layout(("Data/[0-9]*_[AB]_[CDF][ST]_[SM]",), _read, tuple(_STEPS))
