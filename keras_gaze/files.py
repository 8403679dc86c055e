"""Output that appears whole or not at all, and never replaces earlier work."""

import errno
import glob
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from keras_gaze.errors import GazeError, check_format_version

PathLike = str | os.PathLike[str]
_LOCK_FILE, _PARTIAL = ".lock", ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_limited(path: Path, max_mb: int = 256) -> bytes:
    if path.stat().st_size > max_mb * 10**6:
        raise GazeError(f"{path} is larger than {max_mb} MB, the limit for such a file.")
    return path.read_bytes()


def _require_writable(folder: Path) -> None:
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK):
        raise GazeError(f"{existing} is read-only. Name a place that you can write to.")


def require_unused(folder: Path) -> None:
    """What a killed process leaves of its locks and drafts does not count."""
    _require_writable(folder)
    if folder.exists() and (
        not folder.is_dir()
        or any(path.name != _LOCK_FILE and _PARTIAL not in path.name for path in folder.iterdir())
    ):
        raise GazeError(f"{folder} already exists and is not empty. Name a new folder.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second process out of work that could otherwise be taken for interrupted."""
    if folder.is_file():
        require_unused(folder)
    is_new = not folder.exists()
    try:
        lock = FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise GazeError(f"Another process is at work in {folder}.") from None
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            (folder / _LOCK_FILE).unlink(missing_ok=True)
            if is_new:
                folder.rmdir()


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It becomes `destination` on success."""
    destination = destination.resolve()
    _require_writable(destination.parent)
    destination.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{destination.name[:40]}{_PARTIAL}"  # The whole could pass a name's limit.
    for earlier in destination.parent.glob(f"{glob.escape(prefix)}*/{_LOCK_FILE}"):
        with suppress(Timeout, OSError), FileLock(earlier).acquire(blocking=False):
            shutil.rmtree(earlier.parent)  # Its writer was killed.
    scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=destination.parent))
    try:
        with FileLock(scratch / _LOCK_FILE):
            yield (draft := scratch / destination.name)
            if draft.is_file():
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())  # Or a power cut could leave the name without the data.
            draft.replace(destination)
    except OSError as error:
        if error.errno in _NO_ROOM:  # Libraries name no file, or the draft.
            raise OSError(error.errno, os.strerror(error.errno), str(destination)) from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_json(path: Path, content: Any) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path, kind: type = dict) -> Any:
    stored = read_limited(path)
    try:
        content = json.loads(stored)
    except (ValueError, RecursionError):
        raise GazeError(f"{path} is not JSON, or is cut short.") from None
    if not isinstance(content, kind):
        raise GazeError(f"{path} is JSON, but not as keras-gaze writes it.")
    return content


def claim_folder(
    settings_file: Path, settings: dict[str, Any], notes: dict[str, Any] | None = None
) -> None:
    """Begin work in a new folder, or continue work that was begun with the same settings.

    `notes` are stored beside the settings, and may differ.
    """
    folder, wanted, notes = settings_file.parent, json.loads(json.dumps(settings)), notes or {}
    if not settings_file.exists():
        require_unused(folder)
        write_json(settings_file, notes | settings)
        return
    begun = read_json(settings_file)
    if "format_version" in notes:
        check_format_version(begun["format_version"], notes["format_version"], str(settings_file))
    begun = {name: value for name, value in begun.items() if name not in notes}
    if changed := list(_differences(wanted, begun)):
        raise GazeError(
            f"{folder} was begun with the settings in {settings_file}, and these differ: "
            f"{', '.join(changed)}. Use those, or a new folder."
        )


def _differences(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    for name in first | second:
        ours, theirs = first.get(name), second.get(name)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            yield from (f"{name}.{inner}" for inner in _differences(ours, theirs))
        elif ours != theirs:
            yield name
