"""GazeHub's preprocessed copies. A label file's header says which dataset it is."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_gaze.datasets.layouts import gaze360, rt_gene, xgaze
from keras_gaze.datasets.layouts.layout import LICENCES, Layout
from keras_gaze.datasets.layouts.parsing import lines_of, numbers
from keras_gaze.datasets.layouts.precut import (
    NORMALISED_DISTANCE_MM,
    NORMALISED_EYE_MM,
    NORMALISED_FACE_MM,
    OWN_EYE_CROPS,
    View,
)
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.errors import GazeError
from keras_gaze.faces import FaceFinder
from keras_gaze.geometry import to_angles_deg
from keras_gaze.pictures import read_picture

_TIGHT_EYE_MM = 42.0
_NO_YAW_DEG = 0.1
_MIRROR = np.array([-1, 1, 1])


@dataclass(frozen=True)
class _Row:
    cells: dict[str, str]
    label_file: Path
    image_folders: tuple[Path, ...]

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise GazeError(f"the row ends before {column}")
        return self.cells[column].replace("\\", "/")

    def vector(self, column: str, count: int = 3) -> np.ndarray:
        return numbers(self.text(column).split(","), count)

    def path(self, column: str) -> Path:
        paths = [folder / self.text(column) for folder in self.image_folders]
        return next((path for path in paths if path.exists()), paths[0])

    def distance_mm(self, column: str) -> float:
        if not (depth_scale := self.vector(column)[2]) > 0:
            raise GazeError(f"{column} is not a scale")
        return float(NORMALISED_DISTANCE_MM / depth_scale)


def _face(
    row: _Row, finder: FaceFinder, gaze: np.ndarray, distance_mm: float, mirrored: bool = False
) -> Frame:
    """The eyes are cut from the face: GazeHub's own are tight, and mostly grey and equalised."""

    def patch(column: str, width_mm: float) -> Patch:
        picture = read_picture(row.path(column))
        return Patch(cv2.flip(picture, 1) if mirrored else picture, width_mm)

    view = View(patch("Face", NORMALISED_FACE_MM), gaze, distance_mm=distance_mm)
    if frame := view.as_found(finder):
        return frame
    # In MPIIFaceGaze alone, Left is the picture's left.
    swapped = "WhichEye" in row.cells and not mirrored
    left, right = (patch(c, _TIGHT_EYE_MM) for c in ("Left", "Right")[:: -1 if swapped else 1])
    patches = {"face": view.patch, "left_eye": left, "right_eye": right}
    return view.as_patches(patches, OWN_EYE_CROPS)


def _unscaled_gaze(row: _Row) -> np.ndarray:
    """Undoes the 2014 rule."""
    return row.vector("3DGaze") * (1, 1, row.distance_mm("Smat") / NORMALISED_DISTANCE_MM)


def _mpiigaze(row: _Row, finder: FaceFinder | None) -> Frame:
    """A right eye stays mirrored, as the protocol has it. Only its head pose is yet to be."""
    eye = Patch(read_picture(row.path("Image")), NORMALISED_EYE_MM)
    rodrigues = row.vector("3DHead") * (-_MIRROR if row.text("WhichEye") == "right" else 1)
    view = View(eye, _unscaled_gaze(row), cv2.Rodrigues(rodrigues)[0], row.distance_mm("Smat"))
    return view.as_patches({"left_eye": eye})


def _lost_right_head_yaw(rows: Iterator[_Row]) -> bool:
    """One copy of GazeHub's script for MPIIGaze zeroes the head's yaw as it mirrors a right eye."""
    count = 0
    for row in rows:
        with suppress(GazeError):  # The row's own fault is reported when it is read.
            if row.text("WhichEye") == "right":
                facing = -cv2.Rodrigues(row.vector("3DHead"))[0][:, 2]
                if abs(to_angles_deg(facing)[1]) > _NO_YAW_DEG:
                    return False
                count += 1
    return count > 1


def _mpiifacegaze(row: _Row, finder: FaceFinder) -> Frame:
    mirrored = row.text("WhichEye") == "right"
    gaze = _unscaled_gaze(row) * (_MIRROR if mirrored else 1)
    return _face(row, finder, gaze, row.distance_mm("Smat"), mirrored)


def _eyediap(row: _Row, finder: FaceFinder) -> Frame:
    return _face(row, finder, row.vector("3DGaze"), row.distance_mm("Svec"))


def _gaze360(row: _Row, finder: FaceFinder) -> Frame:
    return _face(row, finder, row.vector("3DGaze") * gaze360.TO_OUR_AXES, gaze360.DISTANCE_MM)


def _rt_gene(row: _Row, finder: FaceFinder | None) -> Frame:
    angles_deg = to_angles_deg([row.vector("3DHead"), row.vector("3DGaze")])
    paths = [row.path(column) for column in ("Face", "Left", "Right")]
    return rt_gene.crop_frame(paths, np.radians(angles_deg))


def _xgaze(row: _Row, finder: FaceFinder) -> Frame:
    picture = read_picture(row.path("face"))
    return xgaze.face_frame(finder, picture, row.vector("head", 2), row.vector("gaze", 2))


def _file_stem(row: _Row) -> str:
    return row.label_file.stem


def _gaze360_subject(row: _Row) -> str:
    is_path = row.cells.get("Origin", "").replace("\\", "/").count("/") >= 3
    return gaze360.subject_name(_file_stem(row), row.text("Origin")) if is_path else ""


def _first_folder(pattern: str) -> Callable[[_Row], str]:
    def subject(row: _Row) -> str:
        found = re.search(pattern, next(iter(row.cells.values())))
        return found[0] if found else ""

    return subject


@dataclass(frozen=True)
class _Kind:
    """`files` names the label files that count: others repeat them, or have no gaze."""

    dataset: str
    files: str
    subject: Callable[[_Row], str]
    load: Callable[[_Row, Any], Frame]
    facts: dict[str, Any] = field(default_factory=dict)


_FACE_CENTRE, _MPII = {"gaze_origin": "face-centre"}, {"protocol": "mpii"}
# By how the header starts.
_KINDS = {
    "Image Origin WhichEye 3DGaze 3DHead": _Kind(
        "mpii", r"p\d+", _file_stem, _mpiigaze, _MPII | {"crops": ("left_eye",)}
    ),
    "Face Left Right Origin WhichEye": _Kind(
        "mpii", r"p\d+", _file_stem, _mpiifacegaze, _MPII | _FACE_CENTRE
    ),
    "Face Left Right metapath 3DGaze": _Kind(
        "eyediap",
        r"p\d+",
        lambda row: _file_stem(row)[1:],
        _eyediap,
        {"protocol": "gazehub-eyediap"},
    ),
    "Face Left Right Origin 3DGaze 2DGaze": _Kind(
        "gaze360", "train|val|test", _gaze360_subject, _gaze360, {"protocol": "gaze360"}
    ),
    "Face Left Right Origin 3DGaze 3DHead": _Kind(
        "rt-gene",
        r"train\d|valid|s\d+",
        _first_folder(r"s\d{3}"),
        _rt_gene,
        {"protocol": "rt-gene", "gaze_frame": "head"},
    ),
    "face gaze head origin": _Kind(
        "xgaze", "train", _first_folder(r"subject\d+"), _xgaze, _FACE_CENTRE
    ),
}


def _kind_of(path: Path) -> _Kind | None:
    header = " ".join(next(lines_of(path), (0, ""))[1].split())
    kinds = (kind for start, kind in _KINDS.items() if header.startswith(start))
    return next((kind for kind in kinds if re.fullmatch(kind.files, path.stem)), None)


def _label_files(folder: Path) -> tuple[_Kind, list[Path]]:
    # RT-GENE's Label/train lists each picture twice, and its Label/test once.
    for pattern in ("Label/*.label", "Label/test/*.label", "Label/*/*.label"):
        kinds = {path: kind for path in sorted(folder.glob(pattern)) if (kind := _kind_of(path))}
        if len({id(kind) for kind in kinds.values()}) > 1:
            raise GazeError(f"The label files in {folder} are of several datasets. Keep one's.")
        if kinds:
            return next(iter(kinds.values())), list(kinds)
    starts = "".join(f"\n  {start} … in {kind.files}" for start, kind in _KINDS.items())
    raise GazeError(f"No label file in {folder} has one of GazeHub's headers and names:{starts}")


def _read(folder: Path, subset: None) -> Source:
    kind, files = _label_files(folder)
    finder = None if kind.load in (_mpiigaze, _rt_gene) else FaceFinder()

    def rows() -> Iterator[tuple[int, _Row]]:
        for path in files:
            lines = lines_of(path)
            columns = next(lines)[1].split()
            image_folders = (folder / "Image", folder / "Image" / path.stem, folder)
            for line, text in lines:
                cells = dict(zip(columns, text.split(), strict=False))
                yield line, _Row(cells, path, image_folders)

    def all_entries() -> Iterator[Entry]:
        for line, row in rows():
            image = next(iter(row.cells.values()))
            yield Entry(kind.subject(row), image, line, partial(load, row))

    lost_yaw = kind.load is _mpiigaze and _lost_right_head_yaw(row for _, row in rows())

    def load(row: _Row) -> Frame:
        if not kind.subject(row):
            raise GazeError("the row does not say whose picture it is")
        if lost_yaw and row.text("WhichEye") == "right":
            raise GazeError(
                "every right eye's head yaw is zero, which a faulty HeadFlip in GazeHub's script "
                "causes; prepare the original MPIIGaze instead"
            )
        return kind.load(row, finder)

    facts = {"dataset": kind.dataset, "licence": LICENCES[kind.dataset], **kind.facts}
    return Source.of(all_entries, str(folder), labelled=True, **facts)


LAYOUT = Layout(("Label/*.label", "Label/*/*.label"), _read)
