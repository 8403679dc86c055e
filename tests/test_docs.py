"""The manual's examples run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    return names


def test_the_face_finders_example_finds_its_face(capsys):
    assert run_example("docs/faces.md")["face"].presence > 0.9
