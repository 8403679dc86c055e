"""Which files `predict` reads, and where it draws each."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, require_unused, visible_files
from keras_gaze.pictures import PICTURE_SUFFIXES, is_picture

_VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx"),
    *(".mpg", ".mpeg", ".mpe", ".mod", ".tod", ".vob", ".mts", ".m2ts", ".m2t", ".ts", ".mxf"),
    *(".flv", ".ogv", ".wmv", ".asf", ".dv", ".ivf", ".nut", ".gif", ".y4m"),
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
    is_video: bool = False


def _source(path: Path) -> Source:
    """A file whose suffix says nothing is told by its content."""
    suffix = path.suffix.lower()
    is_video = suffix in _VIDEO_SUFFIXES or (
        suffix not in PICTURE_SUFFIXES and path.is_file() and not is_picture(path)
    )
    return Source(path, is_video=is_video)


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
        return [found[0][0]._replace(drawn=out)]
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
        yield _source(path)
        return
    errors: list[OSError] = []
    files = visible_files(path, errors.append)
    media = [f for f in files if f.suffix.lower() in (*PICTURE_SUFFIXES, *_VIDEO_SUFFIXES)]
    yield from map(_source, media)
    yield from (Source(Path(error.filename), fault=str(error.strerror)) for error in errors)
    if not media and not errors:
        yield Source(path, fault="the folder holds no pictures or videos")
    elif others := sorted({file.suffix or file.name for file in set(files).difference(media)}):
        _logger.warning("Not read in %s, as no picture or video: %s", path, ", ".join(others[:10]))
