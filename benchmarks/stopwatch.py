"""Runs a job in a process of its own, so that its loading time and its memory are its own."""

import importlib
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any


def apart(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    """The job's result, the whole process's seconds, and its peak megabytes."""
    started_s = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result, peak_mb = process.submit(_with_peak, job, *arguments).result()
    return result, time.perf_counter() - started_s, peak_mb


def _with_peak(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = job(*arguments)
    # `getrusage` would count the parent's memory too.
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return result, int(peak_kb) / 1024


def command_s(package: str, *arguments: object) -> float:
    """A command's seconds once its package has loaded, which is what a call in Python takes."""
    from keras_gaze.cli import main

    importlib.import_module(f"keras_gaze.{package}")
    started_s = time.perf_counter()
    with open(os.devnull, "w") as out, redirect_stdout(out), redirect_stderr(StringIO()) as said:
        status = main(list(map(str, arguments)))
    if status:
        raise RuntimeError(said.getvalue())
    return time.perf_counter() - started_s
