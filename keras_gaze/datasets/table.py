"""A CSV file as spreadsheets save it, read one row at a time."""

import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from keras_gaze.errors import GazeError

MAX_FILE_BYTES = 4 * 10**9
_MAX_TITLE_LINES = 50
_MAX_HEADER_CHARACTERS = 100_000
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


class NoHeader(GazeError):
    """The file is text, but another kind of table or none."""


class Table:
    """Finds the header by its `required` columns, and the decimal mark from the `numeric` ones."""

    def __init__(self, path: Path, required: Collection[str], numeric: Collection[str]) -> None:
        self.path = path
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GazeError(f"{path} is larger than {MAX_FILE_BYTES // 10**9} GB. Split it.")
        self._header_line, self._separator, self.columns = self._find_header(required)
        for name in (*required, *numeric):
            if self.columns.count(name) > 1:
                raise GazeError(f"{path} has more than one {name} column. Keep one.")
        self.row_count = 0
        self.filled: Counter[str] = Counter()
        marks: Counter[str] = Counter()
        for _, row in self.rows():
            self.row_count += 1
            self.filled.update(row.keys())
            for name, cell in row.items():
                if name in numeric and not _MAYBE_THOUSANDS.fullmatch(cell):
                    marks.update(re.findall(r"\d([.,])\d+$", cell))
        # A stray cell with the other mark does not put the rest in doubt.
        self._decimal_marks = {mark for mark, count in marks.items() if count > marks.total() / 4}
        if not marks and self._separator == ",":
            self._decimal_marks = {"."}

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line number and non-empty cells. Cells past the header's end go under ''."""
        with self._open() as file:
            last, cells_above = "", 0
            lines = ((last := text) for text in itertools.islice(file, self._header_line, None))
            reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
            for cells in reader:
                line = self._header_line + reader.line_num
                is_short = len(cells) < cells_above == len(self.columns)
                if is_short and not last.endswith(("\n", "\r")):
                    raise GazeError(f"{self.path} is cut short, in line {line}. Mend that line.")
                cells_above = min(len(cells) or cells_above, len(self.columns))
                pairs = itertools.zip_longest(self.columns, cells, fillvalue="")
                row = {name: cell.strip() for name, cell in pairs if cell.strip()}
                if any("\n" in cell for cell in cells):
                    self._check_quotes(cells, line)
                if row:
                    yield line, row

    def number(self, row: dict[str, str], column: str) -> float:
        if column not in row:
            raise GazeError(f"{column} is empty")
        text = row[column].replace("\N{MINUS SIGN}", "-").removesuffix("°")
        if len(self._decimal_marks) == 1:
            (mark,) = self._decimal_marks
            group = f"[{_OTHER_MARK[mark]} \xa0\u202f'’]"
            if re.fullmatch(_GROUPED.format(group=group) + rf"(\{mark}\d*)?", text):
                text = re.sub(group, "", text)
        elif _MAYBE_THOUSANDS.fullmatch(text):
            raise GazeError(
                f"{column} is {text!r}, which may be a decimal or thousands; "
                "add a digit or drop the mark"
            )
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise GazeError(f"{column} is {row[column]!r}, not a number")
        return value

    def _check_quotes(self, cells: list[str], line: int) -> None:
        # A stray quote swallows the rows below it, which would then vanish uncounted.
        inner_lines = [part for cell in cells for part in cell.splitlines()[1:]]
        if any(part.count(self._separator) >= len(self.columns) - 1 for part in inner_lines):
            first_line = line - len(inner_lines)
            raise GazeError(f"{self.path}, line {first_line}: a quote is not closed. Remove it.")

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                yield file
        except UnicodeDecodeError:
            raise GazeError(
                f"{self.path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'."
            ) from None
        except csv.Error as error:
            raise GazeError(f"{self.path} is not valid CSV ({error}). Check its quotes.") from None

    def _find_header(self, required: Collection[str]) -> tuple[int, str, list[str]]:
        with self._open() as file:
            for line in range(1, _MAX_TITLE_LINES + 1):
                text = file.readline(_MAX_HEADER_CHARACTERS)
                for separator in ",;\t|":
                    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                    columns = [_column_name(cell) for cell in cells]
                    if set(required) <= set(columns):
                        return line, separator, columns
        raise NoHeader(
            f"{self.path} has no header with the columns {' and '.join(required)} in its first "
            f"{_MAX_TITLE_LINES} lines. Separate columns with commas, semicolons or tabs."
        )
