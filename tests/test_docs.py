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
