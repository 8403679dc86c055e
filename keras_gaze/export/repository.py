"""A TF Serving model repository: numbered versions, and the list of its models."""

from pathlib import Path

from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from keras_gaze.errors import GazeError
from keras_gaze.files import read_limited, staged

CONFIG_FILE = "models.config"
_MOUNT = "/models/"


def next_version(versions: Path) -> Path:
    numbers = [int(path.name) for path in versions.glob("*") if path.name.isdecimal()]
    return versions / str(max(numbers, default=0) + 1)


def read_config(repository: Path) -> ModelServerConfig:
    path = repository / CONFIG_FILE
    try:
        return text_format.Parse(read_limited(path) if path.exists() else "", ModelServerConfig())
    except (text_format.ParseError, UnicodeError) as error:
        raise GazeError(f"{path} cannot be read: {error}. Mend it, or delete it.") from None


def list_in_config(repository: Path, name: str) -> None:
    """An entry whose folder is absent goes, as TF Serving would wait for it for ever."""
    config = read_config(repository)
    entries = config.model_config_list.config
    absent = [
        entry
        for entry in entries
        if entry.base_path == _MOUNT + entry.name and not (repository / entry.name).exists()
    ]
    is_new = all(entry.name != name for entry in entries)
    for entry in absent:
        entries.remove(entry)
    if is_new:
        entries.add(name=name, base_path=_MOUNT + name, model_platform="tensorflow")
    if absent or is_new:
        with staged(repository / CONFIG_FILE) as draft:
            draft.write_text(text_format.MessageToString(config), "utf-8")
