"""Photos, folders and videos, to one table."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import cv2
from PIL import Image
from tqdm import tqdm

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, locked, require_unused, staged
from keras_gaze.parallel import map_in_order, usable_cores
from keras_gaze.pictures import read_photo
from keras_gaze.tracking.drawing import draw
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.sources import Source, list_sources
from keras_gaze.tracking.subject import SubjectChoice, is_named
from keras_gaze.tracking.table import GazeTable
from keras_gaze.tracking.tracker import GazeTracker

_MAX_THREADS = 256
_logger = logging.getLogger(__name__)


def predict(
    inputs: Sequence[PathLike],
    out: TextIO,
    estimator: GazeEstimator,
    *,
    draw_to: PathLike | None = None,
    threads: int | None = None,
    **tracking: Any,
) -> None:
    """Write CSV to `out`. A file that cannot be read is logged, and raised once the rest are done.

    Args:
        tracking: For each video's `GazeTracker`.
    """
    threads = usable_cores() if threads is None else threads
    if not 1 <= threads <= _MAX_THREADS:
        raise GazeError(f"threads is {threads}. It must be 1 to {_MAX_THREADS}.")
    cv2.setNumThreads(1)  # Its own threads cost more than they gain on crops this small.
    sources, failures = list_sources(inputs, draw_to), 0
    table = GazeTable(out, with_screen=estimator.profile is not None)

    def report(source: Source, cause: GazeError) -> None:
        nonlocal failures
        failures += 1
        _logger.error("%s: %s", source.path, cause)

    choice = estimator.subject
    with (
        _claiming(draw_to, sources),
        tqdm(unit=" frames", leave=False, delay=1, disable=out.isatty() or None) as progress,
    ):
        for is_video, run in groupby(sources, lambda source: source.is_video):
            if is_video:
                for source in run:
                    try:
                        tracker = GazeTracker(estimator, **tracking)
                        for frame, (time_s, gazes) in enumerate(_video(source, tracker, threads)):
                            table.add(str(source.path), frame, time_s, gazes)
                            progress.update()
                        if choice is not None and tracker.subject is None:
                            _warn_of_no_subject(source, choice)
                    except GazeError as error:
                        report(source, error)
                continue
            for source, result in map_in_order(lambda s: _photo(s, estimator), run, threads):
                if isinstance(result, GazeError):
                    report(source, result)
                else:
                    table.add(str(source.path), 0, 0.0, result)
                    if choice is not None and not any(is_named(gaze, choice) for gaze in result):
                        _warn_of_no_subject(source, choice)
                progress.update()
    if failures:
        verb = "read" if draw_to is None else "read or drawn"
        raise GazeError(f"{failures} of {len(sources)} could not be {verb}.")


def _warn_of_no_subject(source: Source, choice: SubjectChoice) -> None:
    wanted = f"number {choice}" if isinstance(choice, int) else "at {:g},{:g}".format(*choice)
    _logger.warning("%s: there is no face %s, so nobody is the subject.", source.path, wanted)


@contextmanager
def _claiming(draw_to: PathLike | None, sources: list[Source]) -> Iterator[None]:
    """Keep other processes out of a folder of drawings. A single file guards itself."""
    with ExitStack() as stack:
        if draw_to is not None and all(source.drawn != Path(draw_to) for source in sources):
            stack.enter_context(locked(Path(draw_to)))
            require_unused(Path(draw_to))
        yield


def _photo(source: Source, estimator: GazeEstimator) -> list[Gaze]:
    if source.fault:
        raise GazeError(source.fault)
    picture, field_of_view_deg = read_photo(source.path)
    gazes = estimator(picture, field_of_view_deg)
    if source.drawn:
        with staged(source.drawn, new=True) as draft:
            Image.fromarray(draw(picture, gazes)).save(draft, quality=92)
    return gazes


def _video(
    source: Source, tracker: GazeTracker, threads: int
) -> Iterator[tuple[float, list[Gaze]]]:
    from keras_gaze.videos import read_video, video_writer  # A photo need not wait for FFmpeg.

    if source.fault:
        raise GazeError(source.fault)
    with ExitStack() as stack:
        add = stack.enter_context(video_writer(source.drawn)) if source.drawn else None
        for time_s, picture in read_video(source.path, threads):
            gazes = tracker(picture, time_s)
            if add:
                add(time_s, draw(picture, gazes))
            yield time_s, gazes
