import json
import re
import shutil
import subprocess
import sys
import time

import keras
import pytest

from keras_gaze.cli import main


def keras_gaze(*arguments):
    command = [sys.executable, "-m", "keras_gaze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_from_a_csv_to_a_saved_model(manifest, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    records, run = tmp_path / "my records [é]", tmp_path / "run"
    assert "72 samples of 6 people" in keras_gaze("prepare", manifest, records).stdout
    trained = keras_gaze(
        *("train", records, run, "--model", "mnist", "--width", 0.1, "--fold", 0),
        *("--epochs", 2),
    )
    device, *epochs = trained.stderr.splitlines()
    assert device.startswith("Training on") and [line[:5] for line in epochs] == ["epoch"] * 2
    evaluated = keras_gaze("evaluate", records, "--model", run, "--json")
    summary = json.loads(evaluated.stdout)
    assert (summary["samples"], len(summary["subjects"]), evaluated.stderr) == (12, 1, "")
    exported = keras_gaze("export", tmp_path / "out [2]", "--model", run / "model.keras")
    assert (exported.stdout, exported.stderr) == (f"{tmp_path / 'out [2]/mnist/1'}\n", "")
    assert (tmp_path / "out [2]/mnist/1/saved_model.pb").exists()


def test_the_demo_learns_and_leaves_exports_and_pictures(tmp_path, capsys):
    assert main(["demo", str(tmp_path)]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    errors_deg = {line[:16].strip(): float(line[16:-1]) for line in lines}
    for name in ("fare-net", "af-net"):
        assert errors_deg[name] < 0.7 * errors_deg["straight ahead"]
        assert (tmp_path / "savedmodels" / name / "1/saved_model.pb").exists()
        assert (tmp_path / f"{name}-test.png").exists()


def test_import_and_help_do_not_load_tensorflow():
    script = (
        "import sys, keras_gaze.cli as cli\n"
        "try: cli.main(['train', '--help'])\n"
        "except SystemExit: sys.exit('tensorflow' in sys.modules or 'keras' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_an_interrupt_that_lands_in_the_garbage_collector_still_stops_the_command(monkeypatch):
    class Doomed:
        def __del__(self):
            raise KeyboardInterrupt

    def work(options):
        Doomed()
        for _ in range(300):
            time.sleep(0.01)

    monkeypatch.setattr("keras_gaze.cli.commands.models", work)
    assert main(["models"]) == 130


def test_models_lists_the_networks_and_presets(capsys):
    assert main(["models"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [
        *("fare-net", "far-net", "far-net-star", "ar-net", "are-net", "af-net", "extract-net"),
        *("mnist", "gazenet", "itracker", "full-face", "dilated-net", "rt-gene", "random-forest"),
        *("eye-pair-net", "distilled-eyes", "rendered-eyes"),
    ]


def test_evaluate_says_who_was_scored_and_who_was_left_out(records, run, capsys):
    assert main(["evaluate", str(records.folder), "--model", str(run)]) == 0
    table, notes = capsys.readouterr().out.split("Left out", 1)
    fold = records.folds()[0]
    assert all(f"\n{person.subject} " in table for person in fold.test)
    assert all(person.subject in notes for person in fold.train + fold.validation)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("prepare gone.csv out", "gone.csv: No such file"),
        ("demo .", ". already exists"),
        ("prepare gone.csv out --distance-mm 0.6", "distance_mm is 0.6"),
        ("train . run --model fare-net", "keras-gaze prepare"),
        ("train {records} run --model farenet", "farenet is not .* a network .fare-net, far-net"),
        ("evaluate {records} --model fare-net", "fare-net is untrained"),
        ("evaluate {records} --model {records}", "holds no model.keras"),
        ("export {run}", "is a model, not a place to export to"),
        ("evaluate {records} --folds 3", "--folds needs --fold"),
        ("export --model cut.keras", "cut.keras is not a .keras file, or is cut short"),
        ("export --model lambda.keras", "lambda.keras cannot be loaded"),
        ("evaluate corrupt --model {run}", r"corrupt/shard-\d+.tfrecord is corrupt"),
    ],
)
def test_a_mistake_is_one_message(records, run, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.keras").write_bytes((run / "model.keras").read_bytes()[:9000])
    keras.Sequential([keras.Input((1,)), keras.layers.Lambda(lambda x: x)]).save("lambda.keras")
    for shard in shutil.copytree(records.folder, tmp_path / "corrupt").glob("*.tfrecord"):
        shard.write_bytes(shard.read_bytes()[:-50] + bytes(50))
    assert main(arguments.format(records=records.folder, run=run).split()) == 1
    output = capsys.readouterr()
    assert output.out == "" and len(output.err.splitlines()) == 1
    assert re.search(message, output.err)
