"""Every file that a command reads, spoilt in every way; and nowhere to write."""

import os
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from helpers import PORTRAIT
from keras_gaze.cli import main
from scenes import scene, write_video

TINY = "--model mnist --width 0.1 --epochs 1"
SPOILT = {
    "empty": lambda whole: b"",
    "cut": lambda whole: whole[: len(whole) // 2],
    "another kind": lambda whole: b"[1]",
    "binary": lambda whole: bytes(range(256)),
    "huge": lambda whole: b"",
}


@pytest.fixture
def fails(manifest, records, run, tmp_path, monkeypatch, capsys, caplog):
    """Runs a command in a folder of good files, and gives its message."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(records.folder, "records")
    shutil.copytree(run, "run")
    shutil.copy(manifest, "labels.csv")
    shutil.copy(PORTRAIT, "a.jpg")
    shutil.copy(Path(__file__).parent / "released/profile-v1.json", "profile.json")
    Path("camera.yml").write_text("%YAML:1.0\ncamera_matrix: !!opencv-matrix")
    write_video("a.mp4", [scene((320, 180, 1))] * 2)

    def message(command):
        caplog.clear()
        assert main(command.split()) == 1
        return caplog.text + capsys.readouterr().err

    return message


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("a.jpg", "predict a.jpg"),
        ("a.mp4", "predict a.mp4"),
        ("camera.yml", "predict a.jpg --camera camera.yml"),
        ("profile.json", "predict a.jpg --profile profile.json"),
        ("run/model.tflite", "predict a.jpg --model run"),
        ("run/keras_gaze.json", "predict a.jpg --model run"),
        ("run/model.keras", "predict a.jpg --model run/model.keras"),
        ("run/model.keras", "export out --model run"),
        ("run/run.json", f"train records run {TINY}"),
        ("records/records.json", f"cross-validate records out {TINY}"),
        ("records/shard-00000.tfrecord", "evaluate records --report out"),
    ],
)
def test_a_spoilt_file_is_named_and_nothing_is_written(fails, file, command):
    whole = Path(file).read_bytes()
    for kind, spoil in SPOILT.items():
        Path(file).write_bytes(spoil(whole))
        if kind == "huge":
            os.truncate(file, 10**12)  # Sparse, so it takes no room.
        assert file in fails(command), kind
        assert not Path("out").exists()
    Path(file).unlink()


def test_a_manifest_that_ends_within_a_row_is_not_read_as_a_shorter_number(fails):
    rows = "".join(f"a.jpg,{subject},10,-15,900\n" for subject in "ab")
    header = "image,subject,gaze_pitch_deg,gaze_yaw_deg,focal_px\n"
    Path("labels.csv").write_text(header + rows.removesuffix("5,900\n"))
    assert "labels.csv is cut short, in line 3" in fails("prepare labels.csv out")


def test_labels_in_radians_or_in_a_folders_unreadable_manifest_are_not_passed_over(fails):
    rows = "".join(f"a.jpg,zoë,0.1,{n / 20}\n" for n in range(12))
    Path("labels.csv").write_text(
        text := f"image,subject,gaze_pitch_deg,gaze_yaw_deg\n{rows}", "utf-8"
    )
    assert "radians" in fails("prepare labels.csv out")
    Path("labels.csv").write_text(text, "utf-16")
    assert "labels.csv is not UTF-8" in fails("prepare . out")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[900.0, 0, 0], [0, 900, 0], [320, 180, 1]], "needs transposing"),
        ([[1350.0, 0, 480], [0, 1350, 270], [0, 0, 1]], "calibrated at another size"),
    ],
)
def test_a_camera_that_cannot_be_this_pictures_is_refused(fails, matrix, cause):
    storage = cv2.FileStorage("camera.yml", cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", np.array(matrix))
    storage.release()
    assert cause in fails("predict a.mp4 --camera camera.yml")


@contextmanager
def files_limited_to(size_bytes):
    """Writing then fails part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("command", "room_bytes"),
    [
        ("predict a.jpg --draw out.bmp", 10**4),
        ("predict a.mp4 --draw out.mp4", 10**3),
        ("prepare labels.csv out", 10**6),
        ("evaluate records --report out", 10**4),
    ],
)
def test_without_room_or_permission_the_cause_is_named_and_nothing_is_left(
    fails, command, room_bytes, monkeypatch
):
    before = set(os.listdir())
    with files_limited_to(room_bytes):
        assert f"{command.split()[-1]}: File too large" in fails(command)
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # Root may write anywhere.
    assert "is read-only" in fails(command)
    assert set(os.listdir()) == before


@pytest.mark.parametrize("command", ["train records out", "tune records out --trials 1"])
def test_training_stops_before_the_disk_is_full_and_then_goes_on(fails, command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
        assert "The disk of out is too full" in fails(f"{command} {TINY}")
    assert main(f"{command} {TINY}".split()) == 0
    assert Path("out/model.keras").exists()
