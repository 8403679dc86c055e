"""Which reader a path needs."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from keras_gaze.datasets.conversion import converted
from keras_gaze.datasets.layouts import LAYOUTS
from keras_gaze.datasets.manifest import is_labelled_manifest, read_manifest
from keras_gaze.datasets.picture_folder import read_picture_folder
from keras_gaze.datasets.source import Source
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.geometry import Camera
from keras_gaze.pictures import PICTURE_SUFFIXES

FORMATS = ("manifest", "pictures", *LAYOUTS)
_LABEL_SUFFIXES, _LABEL_NAMES = (".mat", ".h5", ".label"), ("annotation.txt", "label_combined.txt")
_FILES_LOOKED_AT, _NAMES_SHOWN, _PARENTS_LOOKED_AT = 5000, 6, 4


def read_source(
    path: PathLike,
    *,
    format: str | None = None,
    subset: str | None = None,
    camera: Camera | None = None,
    dataset: str | None = None,
    licence: str | None = None,
    gaze_frame: str | None = None,
    gaze_origin: str | None = None,
) -> Source:
    """A manifest, a public dataset's folder, or a folder of unlabelled pictures.

    The options are those of `keras-gaze prepare`. Each is the source's own if left out.
    """
    path = Path(path)
    if format not in (None, *FORMATS):
        raise GazeError(f"format is {format!r}. Choose from {', '.join(FORMATS)}.")
    path.stat()  # Says so if it is not there.
    format, path = _recognise(path, format)
    subsets = LAYOUTS[format].subsets if format in LAYOUTS else ()
    if subset not in (None, *subsets):
        choices = ", ".join(subsets) or "none"
        raise GazeError(f"The {format} format has no subset {subset}. It has {choices}.")
    if format not in LAYOUTS:
        reader = read_manifest if format == "manifest" else read_picture_folder
        source = reader(path, camera=camera)
    elif camera:
        raise GazeError(f"The {format} format has its own cameras. Leave --camera out.")
    else:
        source = _read_layout(path, format, subset)
    source = replace(source, dataset=dataset or source.dataset, licence=licence or source.licence)
    return converted(source, gaze_frame, gaze_origin)


def _read_layout(folder: Path, name: str, subset: str | None) -> Source:
    source = LAYOUTS[name].read(folder, subset)
    if not source.count:
        choice = f"The subset {source.subset} of {folder}" if source.subset else str(folder)
        raise GazeError(" ".join([f"{choice} has no samples.", *source.gaps]))
    return replace(source, layout=name)


def _recognise(path: Path, format: str | None) -> tuple[str, Path]:
    if not path.is_dir() and format in (None, "manifest"):
        return "manifest", path
    if not path.is_dir() or format == "manifest":
        raise GazeError(f"The {format} format needs a {'file' if path.is_dir() else 'folder'}.")
    if format == "pictures":
        return format, path
    layouts = {format: LAYOUTS[format]} if format else LAYOUTS

    def layouts_at(*folders: Path) -> list[tuple[str, Path]]:
        return [(name, f) for f in folders for name, layout in layouts.items() if layout.is_at(f)]

    # An archive usually unpacks into a folder of its own.
    children = sorted(child for child in path.iterdir() if child.is_dir())
    found = layouts_at(path) or layouts_at(*children)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "".join(f"\n  {name}: {folder}" for name, folder in found)
        raise GazeError(f"{path} holds several datasets. Name one's folder or --format:{listed}")
    for file in sorted(path.glob("*.[ctCT][sS][vV]")):
        if not format and file.is_file() and is_labelled_manifest(file):
            raise GazeError(f"{path} has labels. Name the manifest, {file}, not its folder.")
    for name, folder in layouts_at(*path.resolve().parents[:_PARENTS_LOOKED_AT]):
        raise GazeError(
            f"{path} is inside a folder of {name}. Name {folder}, or use --format pictures to do "
            "without the labels."
        )
    if not format and _holds_only_unlabelled_pictures(path):
        return "pictures", path
    expected = "".join(f"\n  {n}: {' or '.join(layout.marks)}" for n, layout in layouts.items())
    if not format:
        expected += "\n  pictures: picture files, and no label files unless --format says so"
    names = sorted(child.name for child in path.iterdir())
    found_text = ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
    raise GazeError(
        f"{path} is not a folder that prepare knows. Expected:{expected}\n"
        f"Found: {found_text or 'nothing'}"
    )


def _holds_only_unlabelled_pictures(folder: Path) -> bool:
    paths = list(islice(folder.rglob("*"), _FILES_LOOKED_AT))
    if any(path.suffix in _LABEL_SUFFIXES or path.name in _LABEL_NAMES for path in paths):
        return False
    # Subfolders may be links, which rglob does not follow.
    return any(path.suffix.lower() in PICTURE_SUFFIXES or path.is_symlink() for path in paths) or (
        len(paths) == _FILES_LOOKED_AT
    )
