"""MPIIFaceGaze: whole faces, with a head pose and a target for each."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from keras_gaze.datasets.layouts import mpii
from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import lines_of, numbers
from keras_gaze.datasets.source import Entry, Frame, Source

_LABEL_FILES = f"{mpii.PERSON}/{mpii.PERSON}.txt"


def _entries(label_file: Path, lists: Path | None) -> Iterator[Entry]:
    person = label_file.parent

    def load(image: str, text: str | None) -> Frame:
        values = numbers(mpii.require_label(text).split()[1:-1], 26)
        return mpii.read_frame(person, image, values[14:20], values[23:26])

    labels = {text.split()[0]: text for _, text in lines_of(label_file)}
    for line, image, text in mpii.chosen(labels, lists, person.name):
        yield Entry(person.name, f"{person.name}/{image}", line, partial(load, image, text))


def _read(folder: Path, subset: str | None) -> Source:
    lists, gaps = mpii.find_lists(subset, folder, folder.resolve().parent / "MPIIGaze")
    recordings = [
        Recording(path.parent.name, partial(_entries, path, lists))
        for path in sorted(folder.glob(_LABEL_FILES))
    ]
    subset = "evaluation" if lists else "all"
    return source_of(folder, "mpii", recordings, subset=subset, protocol="mpii", gaps=gaps)


LAYOUT = Layout((_LABEL_FILES,), _read, mpii.SUBSETS)
