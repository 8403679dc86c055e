"""MPIIGaze: pictures of the eye region, or failing those its normalised eye crops."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.datasets.layouts import mpii
from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import lines_of, naming_damage, numbers, read_mat
from keras_gaze.datasets.layouts.precut import NORMALISED_EYE_MM, View
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.errors import GazeError

_EYES = ("right_eye", "left_eye")
_ORIGINAL, _NORMALISED = (f"Data/{kind}/{mpii.PERSON}" for kind in ("Original", "Normalized"))


def _original_entries(person: Path, lists: Path | None) -> Iterator[Entry]:
    def load(image: str, text: str | None) -> Frame:
        if image.split("/")[0] in short_days:  # Labels go by line, so any of them may be shifted.
            raise GazeError("the day's annotation.txt has fewer lines than there are pictures")
        values = numbers(mpii.require_label(text).split(), 41)
        return mpii.read_frame(person, image, values[29:35], values[26:29])

    labels: dict[str, str] = {}
    short_days = set()
    for path in sorted(person.glob("day*/annotation.txt")):
        day = {f"{path.parent.name}/{line:04d}.jpg": text for line, text in lines_of(path)}
        last_picture = max((picture.name for picture in path.parent.glob("[0-9]*.jpg")), default="")
        if f"{path.parent.name}/{last_picture}" > max(day, default=""):
            short_days.add(path.parent.name)
        labels |= day
    for line, image, text in mpii.chosen(labels, lists, person.name):
        yield Entry(person.name, f"{person.name}/{image}", line, partial(load, image, text))


def _normalised_entries(person: Path, lists: Path | None) -> Iterator[Entry]:
    def load(eyes: list[np.ndarray] | None) -> Frame:
        images, gazes, poses = mpii.require_label(eyes)
        patches = {
            name: Patch(np.dstack([image] * 3), NORMALISED_EYE_MM)
            for name, image in zip(_EYES, images, strict=True)
        }
        view = View(patches["left_eye"], gazes.sum(axis=0), cv2.Rodrigues(poses.mean(axis=0))[0])
        return replace(view.as_patches(patches), eye_gazes=gazes)

    labels = {}
    for path in sorted(person.glob("day*.mat")):
        names, data = read_mat(path, "filenames", "data")
        with naming_damage(path):
            sides = [data[side].item() for side in ("right", "left")]
            columns = [
                np.stack([side[key].item().reshape(names.size, *shape) for side in sides], axis=1)
                for key, shape in (("image", (36, 60)), ("gaze", (3,)), ("pose", (3,)))
            ]
            for name, *eyes in zip(names.ravel(), *columns, strict=True):
                labels[f"{path.stem}/{name.item()}"] = eyes
    for line, image, found in mpii.chosen(labels, lists, person.name):
        yield Entry(person.name, f"{person.name}/{image}", line, partial(load, found))


def _read(folder: Path, subset: str | None) -> Source:
    lists, gaps = mpii.find_lists(subset, folder)
    has_original = any(folder.glob(f"{_ORIGINAL}/day*/annotation.txt"))
    entries = _original_entries if has_original else _normalised_entries
    people = sorted(folder.glob(_ORIGINAL if has_original else _NORMALISED))
    return source_of(
        folder,
        "mpii",
        [Recording(person.name, partial(entries, person, lists)) for person in people],
        subset="evaluation" if lists else "all",
        crops=_EYES,
        label_rule=None if has_original else "2014",
        protocol="mpii",
        gaps=gaps,
    )


LAYOUT = Layout(
    (f"{_ORIGINAL}/day*/annotation.txt", f"{_NORMALISED}/day*.mat"), _read, mpii.SUBSETS
)
