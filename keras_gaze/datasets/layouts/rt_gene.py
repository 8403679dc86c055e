"""RT-GENE: ready crops of people in eye-tracking glasses. Its gaze is relative to the head."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import lines_of, numbers
from keras_gaze.datasets.layouts.precut import NORMALISED_FACE_MM, View, head_rotation
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.geometry import to_vector
from keras_gaze.pictures import read_picture

# The makers cut an eye at twice its corners' width.
_WIDTHS_MM = {"face": NORMALISED_FACE_MM, "left_eye": 56.0, "right_eye": 56.0}
_LABEL_FILES, _UNLABELLED = "s[0-9]*_glasses/label_combined.txt", "s[0-9]*_noglasses/natural"


def crop_frame(paths: Sequence[Path], head_and_gaze_rad: np.ndarray | None) -> Frame:
    """`paths` are the face, the left and the right eye."""
    patches = {
        name: Patch(read_picture(path), width_mm)
        for (name, width_mm), path in zip(_WIDTHS_MM.items(), paths, strict=True)
    }
    if head_and_gaze_rad is None:
        return View(patches["face"], None).as_patches(patches)
    head_rad, gaze_rad = head_and_gaze_rad
    view = View(patches["face"], to_vector(np.degrees(gaze_rad)), head_rotation(head_rad))
    return view.as_patches(patches)


def _entry(folder: Path, index: str, line: int, cells: list[str] | None) -> Entry:
    paths = [folder / kind / f"{kind}_{index}_rgb.png" for kind in ("face", "left", "right")]

    def load() -> Frame:
        if cells is None:
            return crop_frame(paths, None)
        yaw_first_rad = numbers(cells, 6)[1:5].reshape(2, 2)
        return crop_frame(paths, yaw_first_rad[:, ::-1])

    return Entry(folder.parent.name[:4], "/".join(paths[0].parts[-4:]), line, load)


def _labelled_entries(label_file: Path, subset: str) -> Iterator[Entry]:
    for line, text in lines_of(label_file):
        cells = re.findall(r"[^\s,\[\]]+", text) or [""]
        yield _entry(label_file.with_name(subset), cells[0].zfill(6), line, cells)


def _unlabelled_entries(folder: Path) -> Iterator[Entry]:
    for number, path in enumerate(sorted(folder.glob("face/face_*_rgb.png")), 1):
        yield _entry(folder, path.name.split("_")[1], number, None)


def _read(folder: Path, subset: str | None) -> Source:
    if subset is None:
        kinds = (
            kind for kind in ("original", "inpainted") if any(folder.glob(f"*_glasses/{kind}"))
        )
        subset = next(kinds, "original" if any(folder.glob(_LABEL_FILES)) else "unlabelled")
    if subset == "unlabelled":
        recordings = [
            Recording(path.parent.name[:4], partial(_unlabelled_entries, path))
            for path in sorted(folder.glob(_UNLABELLED))
        ]
        return source_of(folder, "rt-gene", recordings, labelled=False, subset=subset)
    recordings = [
        Recording(path.parent.name[:4], partial(_labelled_entries, path, subset))
        for path in sorted(folder.glob(_LABEL_FILES))
        if any(folder.glob(f"*_glasses/{subset}"))
    ]
    facts = {"subset": subset, "gaze_frame": "head", "protocol": "rt-gene"}
    return source_of(folder, "rt-gene", recordings, True, **facts)


LAYOUT = Layout((_LABEL_FILES, _UNLABELLED), _read, ("original", "inpainted", "unlabelled"))
