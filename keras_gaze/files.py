"""Output that appears whole or not at all, and never replaces earlier work."""

import errno
import hashlib
import heapq
import io
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs
from filelock import FileLock, Timeout

from keras_gaze.errors import GazeError, check_format_version

PathLike = str | os.PathLike[str]
_LOCK_FILE, _PARTIAL = ".lock", ".partial-"
# Systems put these into a folder or a volume that the user has left empty.
_SYSTEM_FILES = ("lost+found", ".DS_Store", "desktop.ini", "Thumbs.db")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_limited(path: Path, max_mb: int = 256) -> bytes:
    if path.stat().st_size > max_mb * 10**6:
        raise GazeError(f"{path} is larger than {max_mb} MB, the limit for such a file.")
    return path.read_bytes()


def path_or_file(source: PathLike | BinaryIO) -> Path | BinaryIO:
    """Refuse anything else. `open` would take a number for a file descriptor."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise GazeError(
            f"Expected a path or a file opened in binary mode, not {type(source).__name__}."
        )
    return source


def visible_files(folder: Path, on_error: Callable[[OSError], None] | None = None) -> list[Path]:
    """Every file under `folder` that is not hidden, sorted. Links are followed, but not in loops.

    A folder is listed once: under its real path if that is here, or else through the fewest links.
    One that cannot be listed raises, unless `on_error` takes the error.
    """
    files: list[Path] = []
    visited, waiting = set(folder.resolve().parents), [(0, False, folder)]
    while waiting:
        links, _, path = heapq.heappop(waiting)
        if not os.path.isdir(path):
            files.append(path)
        elif (real := path.resolve()) not in visited:
            visited.add(real)
            try:
                names = os.listdir(path)
            except OSError as error:
                if on_error is None:
                    raise
                on_error(error)
                continue
            for inner in (path / name for name in names if not name.startswith(".")):
                if os.path.isdir(inner):
                    hops = _link_hops(inner)
                    renames = inner.resolve().name != inner.name
                    heapq.heappush(waiting, (links + hops, renames, inner))
                else:
                    files.append(inner)
    return sorted(files, key=lambda file: file.parts)


def _link_hops(folder: Path) -> int:
    return 1 + _link_hops(folder.parent / folder.readlink()) if folder.is_symlink() else 0


def cache_path(name: str) -> Path:
    """Where to keep `name`: in the user's cache, or in a temporary folder if that is read-only."""
    cache = platformdirs.user_cache_path("keras-gaze")
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if os.path.exists(cache / name) or os.access(cache, os.W_OK):
        return cache / name
    user = os.getuid() if hasattr(os, "getuid") else 0
    private = Path(tempfile.gettempdir(), f"keras-gaze-{user}")
    private.mkdir(mode=0o700, exist_ok=True)
    if private.lstat().st_uid != user:  # Its owner could swap the models in it.
        private = Path(tempfile.mkdtemp(prefix="keras-gaze-"))
    return private / name


def _require_writable(folder: Path) -> None:
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK):
        raise GazeError(f"{existing} is read-only. Name a place that you can write to.")


def names_in_use(folder: Path) -> list[str]:
    """What the folder holds, apart from locks, drafts and the system's own files."""
    names = sorted(os.listdir(folder)) if folder.exists() else []
    return [n for n in names if n not in (_LOCK_FILE, *_SYSTEM_FILES) and _PARTIAL not in n]


def require_unused(folder: Path) -> None:
    _require_writable(folder)
    if folder.exists() and (not folder.is_dir() or names_in_use(folder)):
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
def staged(destination: Path, *, new: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It becomes `destination` on success.

    A folder may fill an empty one. A file replaces an earlier one, and its writers take turns.
    With `new`, a destination that exists or that another process is writing is refused.
    """
    destination = destination.resolve()
    # A mount point cannot be replaced, so the draft of an existing folder lies inside it.
    home = destination if destination.is_dir() else destination.parent
    _require_writable(home)
    home.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(os.fsencode(destination.name)).hexdigest()[:16]
    scratch = home / f".{destination.name[:40]}{_PARTIAL}{digest}"  # Names have a length limit.
    try:
        with _writing(scratch, destination, wait=not new):
            if destination.is_dir():
                require_unused(destination)
            elif new and destination.exists():
                raise GazeError(f"{destination} already exists. Name a new file.")
            yield (draft := scratch / (destination.name or "draft"))
            _publish(draft, destination)
    except OSError as error:
        if error.errno in _NO_ROOM:  # Libraries name no file, or the draft.
            raise OSError(error.errno, os.strerror(error.errno), str(destination)) from error
        raise


@contextmanager
def _writing(scratch: Path, destination: Path, wait: bool) -> Iterator[None]:
    """Hold an empty `scratch` folder. What a killed writer left in it is deleted."""
    lock_file = scratch.with_name(scratch.name + _LOCK_FILE)
    try:
        lock = FileLock(lock_file).acquire(blocking=wait)
    except Timeout:
        raise GazeError(f"Another process is writing {destination}. Name another.") from None
    with lock:
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(mode=0o700)
            yield
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows deletes it only on release.
                lock_file.unlink()


def _publish(draft: Path, destination: Path) -> None:
    if draft.is_file():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # Or a power cut could leave the name without the data.
        draft.replace(destination)
    elif not destination.exists():
        draft.rename(destination)
    elif not destination.is_dir() or any((destination / n).exists() for n in os.listdir(draft)):
        kept = Path(tempfile.mkdtemp(prefix="finished-", dir=draft.parents[1]), draft.name)
        draft.rename(kept)
        raise GazeError(f"Something else has written to {destination}. This output is in {kept}.")
    else:
        # A folder's description is written last, and so it arrives last.
        for part in sorted(draft.iterdir(), key=lambda part: part.stat().st_mtime_ns):
            part.rename(destination / part.name)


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
