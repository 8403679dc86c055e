"""Which files `predict` reads, and where it draws each."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, require_unused
from keras_gaze.pictures import PICTURE_SUFFIXES

_VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg"),
    *(".mts", ".m2ts", ".ts", ".flv", ".ogv", ".wmv", ".gif", ".y4m"),
)
_DRAWN_SUFFIXES = {
    False: (".jpg", ".jpeg", ".png", ".webp", ".bmp"),
    True: (".mp4", ".mov", ".mkv"),
}
_logger = logging.getLogger(__name__)


class Source(NamedTuple):
    """`fault` says why it cannot be read, if that is already known."""

    path: Path
    drawn: Path | None = None
    fault: str = ""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in _VIDEO_SUFFIXES


def list_sources(inputs: Sequence[PathLike], draw_to: PathLike | None = None) -> list[Source]:
    """Folders are searched to any depth. `draw_to` is a new folder, or a new file for one file."""
    paths = [Path(each) for each in inputs]
    found = [(source, path) for path in paths for source in _within(path)]
    if draw_to is None:
        return [source for source, _ in found]
    out = Path(draw_to)
    if out.suffix.lower() in (*PICTURE_SUFFIXES, *_VIDEO_SUFFIXES):
        if len(paths) > 1 or paths[0].is_dir():
            raise GazeError(f"Several inputs cannot be drawn into the file {out}. Name a folder.")
        if out.suffix.lower() not in (suffixes := _DRAWN_SUFFIXES[found[0][0].is_video]):
            raise GazeError(f"{paths[0]} is drawn as {', '.join(suffixes)}, not {out.suffix}.")
        if out.exists():
            raise GazeError(f"{out} already exists. Name a new file.")
        return [Source(paths[0], out)]
    require_unused(out)
    sources = []
    taken: set[str] = set()
    for source, given in found:
        name = Path(given.name) if source.path == given else source.path.relative_to(given)
        if name.suffix.lower() not in (suffixes := _DRAWN_SUFFIXES[source.is_video]):
            name = Path(f"{name}{suffixes[0]}")
        while str(name).casefold() in taken:
            name = name.with_stem(f"{name.stem}-{len(taken)}")
        taken.add(str(name).casefold())
        sources.append(source._replace(drawn=out / name))
    return sources


def _within(path: Path) -> Iterator[Source]:
    if not path.is_dir():
        yield Source(path)
        return
    errors: list[OSError] = []
    files, visited = [], set()
    for folder, folders, names in os.walk(path, onerror=errors.append, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in visited
        visited.add(real)
        folders[:] = [name for name in folders if is_new and not name.startswith(".")]
        files += [Path(folder, name) for name in names if is_new and not name.startswith(".")]
    media = [f for f in sorted(files) if f.suffix.lower() in (*PICTURE_SUFFIXES, *_VIDEO_SUFFIXES)]
    yield from map(Source, media)
    yield from (Source(Path(error.filename), fault=str(error.strerror)) for error in errors)
    if not media and not errors:
        yield Source(path, fault="the folder holds no pictures or videos")
    elif others := sorted({file.suffix or file.name for file in set(files).difference(media)}):
        _logger.warning("Not read in %s, as no picture or video: %s", path, ", ".join(others[:10]))
