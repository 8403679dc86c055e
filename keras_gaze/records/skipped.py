"""The list of rows that could not be used, with their reasons."""

import csv
import re
from collections import Counter
from typing import TextIO

from keras_gaze.datasets import Entry

SKIPPED_FILE = "skipped.csv"
_MAX_KINDS = 20


def as_text(cell: str) -> str:
    # A spreadsheet would run a cell that starts like a formula.
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


class SkippedRows:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(["line", "image", "subject", "reason"])
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, entry: Entry, reason: str) -> None:
        self._writer.writerow([entry.line, as_text(entry.image), as_text(entry.subject), reason])
        kind = re.sub(r" is ('.*'|[-\d].*?), ", " is ", reason).split(":")[0]
        if kind not in self.counts and len(self.counts) >= _MAX_KINDS:
            kind = "other reasons"
        self.counts[kind] += 1
        self._first.setdefault(kind, f"line {entry.line}, {entry.image!r}: {reason}")

    def summary(self) -> str:
        return "\n".join(
            f"  {self._first[kind]}" + (f" (and {count - 1} more like it)" if count > 1 else "")
            for kind, count in self.counts.most_common()
        )
