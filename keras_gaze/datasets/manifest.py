"""Anyone's own data: a CSV with one row a picture. docs/manifest.md lists the columns."""

import difflib
import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from keras_gaze.datasets.found_pose import find_pose
from keras_gaze.datasets.source import Entry, Frame, Source
from keras_gaze.datasets.table import NoHeader, Table
from keras_gaze.errors import GazeError
from keras_gaze.faces import FaceFinder
from keras_gaze.files import PathLike
from keras_gaze.geometry import Camera, pose_from_eye_corners, to_vector
from keras_gaze.geometry.camera import DEFAULT_FIELD_OF_VIEW_DEG, camera_for
from keras_gaze.geometry.head_pose import eye_centres
from keras_gaze.people import UNNAMED_DATASET
from keras_gaze.pictures import read_photo

_REQUIRED = ("image", "subject")
_GAZE = ("gaze_pitch_deg", "gaze_yaw_deg")
_TARGET = ("target_x_mm", "target_y_mm", "target_z_mm")
_HEAD = ("head_pitch_deg", "head_yaw_deg")
CORNER_COLUMNS = tuple(
    f"{corner}_{axis}"
    for corner in ("right_outer", "right_inner", "left_inner", "left_outer")
    for axis in "xy"
)
_NUMERIC = (*_GAZE, *_TARGET, *_HEAD, *CORNER_COLUMNS, "focal_px")
_RANGES = {
    "gaze_pitch_deg": (-90, 90),
    "gaze_yaw_deg": (-180, 180),
    "head_pitch_deg": (-85, 85),
    "head_yaw_deg": (-85, 85),
    "focal_px": (0, 1e6),
}
_MIN_EYE_SPACING_PX = 8
_ROWS_TO_TELL_RADIANS = 10
# Targets that all lie this near the camera are in a larger unit: several, or a single one.
_MIN_TARGETS_REACH_MM, _MIN_TARGET_REACH_MM = 50, 5
# Few lenses are longer than this in millimetres, and few cameras shorter in pixels.
_LONG_LENS_MM = 200
_BYTES_TO_TELL_A_MANIFEST = 100_000
_logger = logging.getLogger(__name__)


def read_manifest(
    path: PathLike,
    *,
    camera: Camera | None = None,
    dataset: str = UNNAMED_DATASET,
    licence: str = "unknown",
) -> Source:
    """`camera` serves the rows that have no `focal_px`."""
    path = Path(path)
    table = Table(path, _REQUIRED, _NUMERIC)
    if not table.row_count:
        raise GazeError(f"{path} has a header but no rows.")
    _check_columns(table)
    _check_degrees(table, _GAZE, "gaze")
    _check_degrees(table, _HEAD, "head angle")
    _check_millimetres(table)
    labelled = _has_labels(table)
    if not labelled and (others := [n for n in table.columns if n not in _REQUIRED + _NUMERIC]):
        _logger.warning(
            "%s has no %s, so it is unlabelled. These columns are ignored: %s.",
            *(path, " and ".join(_GAZE), ", ".join(others)),
        )
    if camera is None and not table.filled["focal_px"]:
        _logger.warning(
            "No focal_px and no --camera: a picture whose EXIF data give no lens is taken to "
            "span %g°.",
            DEFAULT_FIELD_OF_VIEW_DEG,
        )
    posed = all(table.filled[name] == table.row_count for name in CORNER_COLUMNS + _HEAD)
    finder = None if posed else FaceFinder()

    def all_entries() -> Iterator[Entry]:
        for line, row in table.rows():
            load = partial(_load_frame, table, row, camera, labelled, finder)
            yield Entry(row.get("subject", ""), row.get("image", ""), line, load)

    return Source.of(all_entries, str(path), dataset=dataset, licence=licence, labelled=labelled)


def is_labelled_manifest(path: Path) -> bool:
    """A file that names a manifest's columns but cannot be read raises. Any other is no matter."""
    with path.open("rb") as file:
        start = file.read(_BYTES_TO_TELL_A_MANIFEST).replace(b"\0", b"").lower()
    if not (all(name.encode() in start for name in _REQUIRED) and re.search(b"gaze|target", start)):
        return False
    try:
        return _has_labels(Table(path, _REQUIRED, _NUMERIC))
    except NoHeader:
        return False


def _has_labels(table: Table) -> bool:
    return any(table.filled[name] for name in _GAZE + _TARGET)


def _check_columns(table: Table) -> None:
    absent = [name for name in _NUMERIC if name not in table.columns]
    unknown = [name for name in table.columns if name not in _NUMERIC]
    has_labels = not set(table.columns).isdisjoint(_GAZE + _TARGET)
    for name in unknown:
        # A misspelt optional column would otherwise be ignored in silence.
        wanted = [c for c in absent if not (has_labels and c in _GAZE + _TARGET)]
        meant = difflib.get_close_matches(name, wanted, n=1, cutoff=0.75)
        if re.search("(?<![a-z])focal", name) and "focal_px" in absent:
            meant = ["focal_px"]
        if meant or (not has_labels and name in ("pitch", "yaw", "pitch_deg", "yaw_deg")):
            raise GazeError(
                f"{table.path} has a column {name}. If it is {(meant or _GAZE)[0]} or the like, "
                "use that name and unit; otherwise remove it."
            )
    for group in (_GAZE, _TARGET, _HEAD, CORNER_COLUMNS):
        missing = [name for name in group if name in absent]
        if 0 < len(missing) < len(group):
            raise GazeError(f"{table.path} lacks the columns {', '.join(missing)}. Add them.")


def _values(table: Table, columns: tuple[str, ...]) -> Iterator[tuple[float, ...]]:
    """Those columns of each row that has them."""
    for _, row in table.rows() if table.filled[columns[0]] else ():
        with suppress(GazeError):  # The row's own fault is reported when it is read.
            yield tuple(table.number(row, name) for name in columns)


def _check_degrees(table: Table, columns: tuple[str, ...], what: str) -> None:
    turned = 0
    for angles_deg in _values(table, columns):
        if (largest_deg := max(map(abs, angles_deg))) > np.pi / 2:
            return
        turned += largest_deg > 0
    if turned >= _ROWS_TO_TELL_RADIANS:
        raise GazeError(f"No {what} in {table.path} is over 1.6°. Convert radians to degrees.")


def _check_millimetres(table: Table) -> None:
    first_mm, reach_mm, least_mm = None, 0.0, _MIN_TARGET_REACH_MM
    for target_mm in _values(table, _TARGET):
        first_mm, reach_mm = first_mm or target_mm, max(reach_mm, math.hypot(*target_mm))
        if reach_mm >= _MIN_TARGETS_REACH_MM:
            return
        if target_mm != first_mm:
            least_mm = _MIN_TARGETS_REACH_MM
    if 0 < reach_mm < least_mm:
        raise GazeError(
            f"No target in {table.path} is over {reach_mm:.3g} mm from the camera. Convert metres "
            "or centimetres to millimetres."
        )


def _check_focal_length(focal_px: float, side_px: int) -> None:
    """Refuse a view over 127°, or over 90° if the number also looks like a lens's."""
    if focal_px < max(side_px / 4, min(side_px / 2, _LONG_LENS_MM)):
        raise GazeError(
            f"focal_px is {focal_px:g}, too short to be in pixels; multiply millimetres by the "
            "picture's width over the sensor's, or give a wide lens with --camera"
        )


def _load_frame(
    table: Table,
    row: dict[str, str],
    camera: Camera | None,
    labelled: bool,
    finder: FaceFinder | None,
) -> Frame:
    def numbers(columns: tuple[str, ...]) -> np.ndarray:
        values = [table.number(row, name) for name in columns]
        for name, value in zip(columns, values, strict=True):
            low, high = _RANGES.get(name, (-1e6, 1e6))
            if not low <= value <= high:
                raise GazeError(f"{name} is {value:g}, outside {low:g} to {high:g}")
        return np.array(values)

    if "" in row and "" not in table.columns:
        raise GazeError("the row has more cells than the header")
    for name in _REQUIRED:
        if name not in row:
            raise GazeError(f"{name} is empty")
    gaze = target_mm = None
    if not row.keys().isdisjoint(_TARGET):
        target_mm = numbers(_TARGET)
    elif labelled:
        gaze = to_vector(numbers(_GAZE))
    corners_px = (
        None if row.keys().isdisjoint(CORNER_COLUMNS) else numbers(CORNER_COLUMNS).reshape(4, 2)
    )
    head_deg = None if row.keys().isdisjoint(_HEAD) else numbers(_HEAD)

    picture, field_of_view_deg = read_photo(table.path.parent / row["image"].replace("\\", "/"))
    height_px, width_px, _ = picture.shape
    if corners_px is not None:
        _check_corners(corners_px, width_px, height_px)
    if "focal_px" in row:
        (focal_px,) = numbers(("focal_px",))
        _check_focal_length(focal_px, max(width_px, height_px))
        camera = Camera.centred(width_px, height_px, focal_px)
    camera = camera_for(picture, camera, field_of_view_deg)
    if corners_px is not None and head_deg is not None:
        pose = pose_from_eye_corners(corners_px, head_deg, camera)
    else:
        assert finder, "it is made whenever a row lacks either"
        pose = find_pose(finder, picture, camera, corners_px, head_deg)
    return Frame(picture, camera, pose, gaze, target_mm)


def _check_corners(corners_px: np.ndarray, width_px: int, height_px: int) -> None:
    right_px, left_px = centres_px = eye_centres(corners_px)
    if (centres_px < 0).any() or (centres_px >= (width_px, height_px)).any():
        raise GazeError("an eye's corners lie outside the picture")
    if np.linalg.norm(left_px - right_px) < _MIN_EYE_SPACING_PX:
        raise GazeError(f"the eyes are under {_MIN_EYE_SPACING_PX} px apart; corners are in pixels")
    if left_px[0] <= right_px[0]:
        raise GazeError("the eyes are swapped; 'left' is the person's left, on the picture's right")
