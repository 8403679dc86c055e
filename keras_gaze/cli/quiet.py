"""Keeps TensorFlow's native logs off the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr

_STDERR = 2


@contextmanager
def native_logs_dropped() -> Iterator[None]:
    """Python's standard error still shows. Set TF_CPP_MIN_LOG_LEVEL to see the native logs too.

    No log level silences the lines that TensorFlow writes before its logging is set up.
    """
    encoding = sys.stderr.encoding
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or sys.stderr is not sys.__stderr__:
        yield
        return
    with (
        open(os.dup(_STDERR), "w", 1, encoding, errors="backslashreplace") as terminal,
        open(os.devnull, "w") as nowhere,
        redirect_stderr(terminal),
    ):
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), _STDERR)
