"""The manual's examples run."""

import re
import shlex
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import keras_gaze
from helpers import read_rows
from keras_gaze.cli.arguments import build_parser
from scenes import scene, write_video

ROOT = Path(__file__).parents[1]


def run_example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(textwrap.dedent(code), names)
    return names


@pytest.mark.parametrize("page", ["README.md", "docs/predict.md"])
def test_the_prediction_examples_read_the_gaze(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(picture := scene((320, 180, 1))).save("photo.jpg")
    write_video("clip.mp4", [picture] * 2)
    assert run_example(page)["gaze"].yaw_deg == pytest.approx(35, abs=10)  # As it was rendered.


def test_the_manuals_commands_are_understood_and_its_links_lead_somewhere():
    commands = []
    for page in [ROOT / "README.md", *ROOT.glob("[ds]*/**/*.md")]:
        text = page.read_text("utf-8")
        commands += re.findall(r"^keras-gaze ([^#$\n]*)(?:#.*)?$", text, re.MULTILINE)
        for link in re.findall(r"\]\(([^#):]+)[#)]", text):
            assert (page.parent / link).exists(), (page, link)
    assert len(commands) > 30
    for command in commands:
        build_parser().parse_args(shlex.split(command))


def test_the_new_network_of_the_map_trains_and_loads(records, tmp_path, monkeypatch):
    network = run_example("docs/architecture.md")["MyNet"]
    monkeypatch.setitem(keras_gaze.models.NETWORKS, "my-net", network)
    keras_gaze.train(records, tmp_path, "my-net", width=0.1, epochs=1, litert=False, progress=False)
    assert set(keras_gaze.load_model(tmp_path).input) == {"face", "left_eye"}


def test_the_face_finders_example_finds_its_face(capsys):
    assert run_example("docs/faces.md")["face"].presence > 0.9


def test_the_export_example_gives_evaluates_answer_from_the_picture(
    manifest, records, run, tmp_path
):
    model = keras_gaze.load_model(run)
    expected = keras_gaze.evaluate(model, records).predictions.iloc[0]
    entry = next(
        e for e in keras_gaze.read_manifest(manifest).entries() if e.image == expected.image
    )
    row, frame = read_rows(manifest)[entry.line - 2], entry.load()
    corners_px = np.reshape(
        [float(v) for name, v in row.items() if name[-2:] in ("_x", "_y")], (4, 2)
    )
    head_deg = (float(row["head_pitch_deg"]), float(row["head_yaw_deg"]))
    export = str(keras_gaze.export_saved_model(model, tmp_path))
    gaze_deg = run_example("savedmodels/README.md")["gaze_deg"]
    answer_deg = gaze_deg(export, frame.picture, frame.camera, corners_px, head_deg)
    assert answer_deg == pytest.approx([expected.pitch_deg, expected.yaw_deg], abs=0.2)
