"""Work on several threads. OpenCV, Pillow and LiteRT release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from keras_gaze.errors import GazeError

_MAX_USEFUL_THREADS = 8
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def usable_cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min(len(allowed) or os.cpu_count() or 1, _MAX_USEFUL_THREADS)


def map_in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Iterator[tuple[_Item, _Result | GazeError]]:
    """Each item with its result, or with why it has none. It runs only a few items ahead."""
    waiting: deque[tuple[_Item, Future[_Result]]] = deque()

    def oldest() -> tuple[_Item, _Result | GazeError]:
        item, job = waiting.popleft()
        try:
            return item, job.result()
        except GazeError as reason:
            return item, reason

    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) > 4 * threads:
                yield oldest()
        while waiting:
            yield oldest()
