"""From a dataset to a folder of records."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from keras_gaze.datasets import Entry, Source, read_source
from keras_gaze.datasets.sample import Sample, make_sample
from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, names_in_use, require_unused, staged
from keras_gaze.geometry import CropSettings
from keras_gaze.parallel import map_in_order, usable_cores
from keras_gaze.people import grouped
from keras_gaze.records.contact_sheet import write_contact_sheet
from keras_gaze.records.description import Description, part_name
from keras_gaze.records.reader import Records
from keras_gaze.records.schema import serialise
from keras_gaze.records.shards import ShardWriter
from keras_gaze.records.skipped import SKIPPED_FILE, SkippedRows
from keras_gaze.records.survey import Survey

CONTACT_SHEET_FILE = "contact-sheet.png"
_logger = logging.getLogger(__name__)


def prepare(
    source: Source | PathLike,
    folder: PathLike,
    crop_settings: CropSettings | None = None,
    *,
    progress: bool = True,
) -> Records:
    """Cut the crops of a source, or of what a path holds, into a new folder of records."""
    require_unused(Path(folder))
    source = source if isinstance(source, Source) else read_source(source)
    _write(source, Path(folder), crop_settings, progress)
    records = Records(folder)
    _report_gaps(source, records.gaps)
    for group in grouped(records.people):
        if len(group) > 1:
            _logger.warning(
                "Subjects %s share a name or a picture, so folds keep them together as one person.",
                " and ".join(person.subject for person in group),
            )
    return records


def prepare_part(
    source: Source,
    folder: PathLike,
    number: int,
    count: int,
    crop_settings: CropSettings | None = None,
    *,
    progress: bool = True,
) -> tuple[Path, Description]:
    """Write a share of the people into a subfolder. Once all are there, `folder` is the records."""
    share, part_folder = source.share(number, count), Path(folder) / part_name(number, count)
    require_unused(part_folder)
    siblings = {part_name(other, count) for other in range(1, count + 1)}
    if strangers := [n for n in names_in_use(Path(folder)) if n[0] != "." and n not in siblings]:
        raise GazeError(
            f"{folder} holds {strangers[0]}, which is no part of {count}. Name another."
        )
    description = _write(share, part_folder, crop_settings, progress)
    _report_gaps(source, source.gaps)
    return part_folder, description


def _report_gaps(source: Source, gaps: Sequence[str]) -> None:
    if gaps:
        _logger.warning("%s is not the whole dataset:\n  %s", source.path, "\n  ".join(gaps))


def _settings_for(source: Source, given: CropSettings | None) -> CropSettings:
    if given and source.label_rule not in (None, given.label_rule):
        raise GazeError(
            f"The labels of {source.path} already follow the {source.label_rule} rule, which "
            f"cannot be undone. For a model of another rule, fetch the dataset's original "
            f"pictures. Otherwise use --label-rule {source.label_rule}."
        )
    return given or CropSettings(label_rule=source.label_rule or CropSettings.label_rule)


def _write(source: Source, folder: Path, given: CropSettings | None, progress: bool) -> Description:
    crop_settings = _settings_for(source, given)

    def convert(entry: Entry) -> tuple[Sample, bytes]:
        sample = make_sample(entry, source, crop_settings)
        return sample, serialise(sample)

    with staged(folder) as draft:
        draft.mkdir()
        survey = Survey()
        with (
            (draft / SKIPPED_FILE).open("w", encoding="utf-8", newline="") as skipped_file,
            closing(ShardWriter(draft)) as writer,
            tqdm(total=source.count, desc="prepare", unit=" rows", disable=not progress) as bar,
        ):
            skipped = SkippedRows(skipped_file)
            for entry, result in map_in_order(convert, source.entries(), usable_cores()):
                if isinstance(result, GazeError):
                    skipped.add(entry, str(result))
                else:
                    sample, serialised = result
                    writer.write(sample.subject, serialised)
                    survey.add(sample)
                bar.update()
        if not survey.count:
            raise GazeError(
                f"None of the {source.count} rows of {source.path} can be used:\n"
                + skipped.summary()
            )
        write_contact_sheet(survey.examples, draft / CONTACT_SHEET_FILE)
        inherited = {field.name for field in fields(Description)} & vars(source).keys()
        description = Description(
            **{name: getattr(source, name) for name in inherited},
            source=source.path,
            samples=survey.count,
            skipped=dict(skipped.counts),
            crop_settings=crop_settings,
            visible_box=survey.visible_box(),
            people={name: sorted(known) for name, known in sorted(survey.fingerprints.items())},
            shards=writer.shards(),
            caveats=dict(survey.caveats),
            label_digests=dict(survey.label_digests),
        )
        description.write(draft)
    if skipped.counts:
        _logger.warning(
            "Skipped %d of %d rows. %s lists them all.\n%s",
            *(skipped.counts.total(), source.count, folder / SKIPPED_FILE, skipped.summary()),
        )
    for caveat, count in survey.caveats.items():
        _logger.warning("In %d of %d samples, %s.", count, survey.count, caveat)
    return description
