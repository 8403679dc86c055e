"""Runs a command, and turns a user's mistake into one message."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Any

from keras_gaze.cli import commands
from keras_gaze.cli.arguments import build_parser
from keras_gaze.cli.quiet import native_logs_dropped
from keras_gaze.errors import GazeError, WorkerLost

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    # A scheduler's SIGTERM then clears up half-written output, as Ctrl-C does.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    earlier_hook, sys.unraisablehook = sys.unraisablehook, _interrupt_again
    try:
        with native_logs_dropped():
            logging.getLogger("tensorflow").disabled = True
            logging.getLogger("absl").disabled = True
            getattr(commands, options.command.replace("-", "_"))(options)
    except KeyboardInterrupt:
        print("\nkeras-gaze: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except WorkerLost as error:
        print(f"keras-gaze: {error} Waiting for it, to continue.", file=sys.stderr, flush=True)
        # A process can join the workers only once.
        command = sys.argv[1:] if arguments is None else arguments
        os.execv(sys.executable, [sys.executable, "-m", "keras_gaze", *command])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        message = _explain(error)
        if message is None:
            raise
        print(f"keras-gaze: {message}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
        sys.unraisablehook = earlier_hook
    return 0


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in the garbage collector, where TensorFlow spends long."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(unraisable)


def _explain(error: Exception) -> str | None:
    """None for a fault of ours, which deserves its traceback."""
    if isinstance(error, GazeError):
        return str(error)
    if isinstance(error, OSError):
        cause = f"{os.strerror(error.errno)}." if error.errno and error.errno > 0 else str(error)
        return f"{error.filename}: {cause}" if error.filename else cause
    if "tensorflow" in sys.modules:
        errors = sys.modules["tensorflow"].errors
        if isinstance(error, errors.ResourceExhaustedError | errors.PermissionDeniedError):
            return str(error.message).strip().splitlines()[-1]
    return None
