"""records.json: what a folder of records holds. It is written last."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.files import write_json
from keras_gaze.geometry import CropSettings

FORMAT_VERSION = 1
DESCRIPTION_FILE = "records.json"


@dataclass(frozen=True)
class Shard:
    """A file of one person's samples."""

    file: str
    subject: str
    samples: int
    size_bytes: int


@dataclass(frozen=True)
class Description:
    """`people` maps each subject to their fingerprints, and `skipped` each reason to its count."""

    source: str
    dataset: str
    licence: str
    labelled: bool
    samples: int
    skipped: dict[str, int]
    crop_settings: CropSettings
    visible_box: tuple[float, ...]
    people: dict[str, list[str]]
    shards: list[Shard]
    gaze_origin: str = "eye-midpoint"

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION_FILE, {"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "Description":
        path = folder / DESCRIPTION_FILE
        if not path.is_file():
            raise GazeError(
                f"{folder} is not a folder of records: it has no {DESCRIPTION_FILE}. "
                "Make one with `keras-gaze prepare`."
            )
        try:
            fields = json.loads(path.read_text("utf-8"))
            check_format_version(fields.pop("format_version"), FORMAT_VERSION, str(path))
            fields["crop_settings"] = CropSettings(**fields["crop_settings"])
            fields["visible_box"] = tuple(fields["visible_box"])
            fields["shards"] = [Shard(**shard) for shard in fields["shards"]]
            description = cls(**fields)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError) as error:
            raise GazeError(f"{path} is damaged ({error!r}). Prepare the records again.") from None
        for shard in description.shards:
            file = folder / shard.file
            named_well = re.fullmatch(r"[\w-]+\.tfrecord", shard.file)
            if not (named_well and file.is_file() and file.stat().st_size == shard.size_bytes):
                raise GazeError(
                    f"{file} is missing or cut short. Copy or prepare the records again."
                )
        return description
