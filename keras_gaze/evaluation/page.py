"""One HTML page that needs no other file, with each of its tables beside it as CSV."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from keras_gaze.files import staged
from keras_gaze.records.skipped import as_text

PAGE_FILE = "report.html"
_TEXT_COLUMNS = ("subject", "image", "model", "against")


@dataclass(frozen=True)
class Section:
    """`tables` are named as their files will be, and `pictures` are (PNG, caption) pairs."""

    title: str
    text: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
    pictures: Sequence[tuple[bytes, str]] = ()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = {name: table[name].map(as_text) for name in _TEXT_COLUMNS if name in table}
    with staged(path) as draft:
        table.assign(**texts).to_csv(draft, index=False, float_format="%.4f")


def read_csv(path: Path) -> pd.DataFrame:
    """Read what `write_csv` wrote. Names stay text, even `007` and `NA`."""
    texts = dict.fromkeys(_TEXT_COLUMNS, str)
    return pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])


def write_page(folder: Path, title: str, notes: Sequence[str], sections: Sequence[Section]) -> None:
    for section in sections:
        for name, table in section.tables.items():
            write_csv(table, folder / f"{name}.csv")
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters |= {"svg": _svg, "base64": lambda data: base64.b64encode(data).decode()}
    page = environment.get_template("page.html").render(title=title, notes=notes, sections=sections)
    with staged(folder / PAGE_FILE) as draft:
        draft.write_text(page, "utf-8")


def _svg(figure: Figure) -> bytes:
    # The browser sets the text, so a name in any script shows.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content := io.BytesIO(), format="svg")
    return content.getvalue()
