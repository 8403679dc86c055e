"""records.json: what a folder of records holds. It is written last."""

import re
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from keras_gaze.errors import GazeError, check_format_version
from keras_gaze.files import read_json, write_json
from keras_gaze.geometry import CROP_NAMES, CropSettings

FORMAT_VERSION = 1
DESCRIPTION_FILE = "records.json"
_SAME_IN_ALL_PARTS = [
    "dataset",
    "layout",
    "subset",
    "labelled",
    "crops",
    "crop_settings",
    "gaze_frame",
    "gaze_origin",
    "protocol",
]


@dataclass(frozen=True)
class Shard:
    """A file of one person's samples."""

    file: str
    subject: str
    samples: int
    size_bytes: int


@dataclass(frozen=True)
class Description:
    """`people` maps each subject to their fingerprints, and `skipped` each reason to its count.

    `caveats` counts the samples that were kept, but are second best. `label_digests` tell each
    person's labels and poses from corrected ones. A field that the `Source` also has is its.
    """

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
    caveats: dict[str, int] = field(default_factory=dict)
    layout: str = "manifest"
    subset: str | None = None
    crops: tuple[str, ...] = CROP_NAMES
    gaze_frame: str = "camera"
    gaze_origin: str = "eye-midpoint"
    protocol: str | None = None
    gaps: tuple[str, ...] = ()
    label_digests: dict[str, int] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION_FILE, {"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "Description":
        path = folder / DESCRIPTION_FILE
        if not path.is_file() and (parts := _part_folders(folder)):
            return _joined({part: cls.read(part) for part in parts})
        if not path.is_file():
            raise GazeError(
                f"{folder} is not a folder of records: it has no {DESCRIPTION_FILE}. "
                "Make one with `keras-gaze prepare`."
            )
        fields = read_json(path)
        try:
            check_format_version(fields.pop("format_version"), FORMAT_VERSION, str(path))
            fields["crop_settings"] = CropSettings(**fields["crop_settings"])
            for name in {"visible_box", "crops", "gaps"} & set(fields):
                fields[name] = tuple(fields[name])
            fields["shards"] = [Shard(**shard) for shard in fields["shards"]]
            description = cls(**fields)
        except (KeyError, TypeError, AttributeError) as error:
            raise GazeError(f"{path} is damaged ({error!r}). Prepare the records again.") from None
        for shard in description.shards:
            file = folder / shard.file
            named_well = re.fullmatch(r"[\w-]+\.tfrecord", shard.file)
            if not (named_well and file.is_file() and file.stat().st_size == shard.size_bytes):
                raise GazeError(
                    f"{file} is missing or cut short. Copy or prepare the records again."
                )
        return description


def part_name(number: int, count: int) -> str:
    return f"part-{number}-of-{count}"


def _part_folders(folder: Path) -> list[Path]:
    found = {path.name for path in folder.glob("part-*-of-*")}
    counts = {name.rsplit("-", 1)[1] for name in found}
    if len(counts) > 1 or not all(count.isdecimal() for count in counts):
        raise GazeError(f"{folder} holds parts of different splits. Keep those of one.")
    wanted = [part_name(n + 1, int(count)) for count in counts for n in range(int(count))]
    if missing := [name for name in wanted if name not in found]:
        raise GazeError(f"{folder} lacks {', '.join(missing)}. Prepare or copy each part into it.")
    return [folder / name for name in wanted]


def _joined(parts: dict[Path, Description]) -> Description:
    (first_folder, first), *_ = parts.items()
    people: dict[str, list[str]] = {}
    for folder, part in parts.items():
        clashes = [n for n in _SAME_IN_ALL_PARTS if getattr(part, n) != getattr(first, n)]
        if clashes or people.keys() & part.people.keys():
            cause = f"differs in {clashes[0]} from" if clashes else "shares people with parts from"
            raise GazeError(
                f"{folder} {cause} {first_folder.name}. Prepare all parts alike, from one copy of "
                "the whole dataset."
            )
        people |= part.people
    boxes = [part.visible_box for part in parts.values()]
    return replace(
        first,
        samples=sum(part.samples for part in parts.values()),
        skipped=dict(sum((Counter(part.skipped) for part in parts.values()), Counter())),
        caveats=dict(sum((Counter(part.caveats) for part in parts.values()), Counter())),
        visible_box=tuple(np.median(boxes, axis=0).round(4).tolist()),
        people=dict(sorted(people.items())),
        label_digests={k: v for part in parts.values() for k, v in part.label_digests.items()},
        shards=[
            replace(shard, file=f"{folder.name}/{shard.file}")
            for folder, part in parts.items()
            for shard in part.shards
        ],
    )
