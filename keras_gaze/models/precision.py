"""The number format that a network computes in. Its weights are always float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from keras_gaze.errors import GazeError

PRECISIONS = ("float32", "mixed_float16", "mixed_bfloat16")


@contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """For the networks that are built or loaded meanwhile."""
    if precision not in PRECISIONS:
        raise GazeError(f"precision is {precision!r}. Choose from {PRECISIONS}.")
    earlier = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(earlier)
