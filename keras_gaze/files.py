"""Output that appears whole or not at all, and never replaces earlier work."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_gaze.errors import GazeError

PathLike = str | os.PathLike[str]


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GazeError(f"{folder} already exists and is not empty. Name a new folder.")


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It becomes `destination` on success."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{destination.name}.partial-", dir=destination.parent))
    try:
        yield scratch / destination.name
        (scratch / destination.name).replace(destination)
    finally:
        shutil.rmtree(scratch)


def write_json(path: Path, content: Any) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def claim_folder(settings_file: Path, settings: dict[str, Any]) -> None:
    """Begin work in a new folder, or continue work that was begun with the same settings."""
    folder, wanted = settings_file.parent, json.loads(json.dumps(settings))
    if not settings_file.exists():
        require_unused(folder)
        write_json(settings_file, settings)
        return
    begun = json.loads(settings_file.read_text("utf-8"))
    if changed := [name for name in wanted | begun if wanted.get(name) != begun.get(name)]:
        raise GazeError(
            f"{folder} was begun with the settings in {settings_file}, and these differ: "
            f"{', '.join(changed)}. Use those, or a new folder."
        )
