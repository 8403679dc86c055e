"""Output under other writers, kills and mount points; and folders with links."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from keras_gaze import GazeError
from keras_gaze.files import staged, visible_files


def write(path, text="text", **options):
    with staged(path, **options) as draft:
        draft.write_text(text)


def test_files_of_like_names_are_written_at_once_without_listing_their_folder(
    tmp_path, monkeypatch
):
    paths = [tmp_path / f"{'a' * 40}{number}.txt" for number in range(200)]
    listed = []
    for name in ("scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: write(path, path.name, new=True), paths))
    assert str(tmp_path) not in map(str, listed)
    assert [path.read_text() for path in paths] == [path.name for path in paths]
    assert len(os.listdir(tmp_path)) == 200


def test_writers_of_one_file_take_turns_or_are_refused(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write(tmp_path / "shared", str(n) * 999), [1, 2, 3, 4] * 4))
    assert len(set((tmp_path / "shared").read_text())) == 1
    with staged(tmp_path / "out", new=True) as first:
        first.write_text("first")
        with pytest.raises(GazeError, match="Another process is writing"):
            write(tmp_path / "out", new=True)
    with pytest.raises(GazeError, match="already exists"):
        write(tmp_path / "out", new=True)
    assert (tmp_path / "out").read_text() == "first"
    assert sorted(os.listdir(tmp_path)) == ["out", "shared"]


def test_a_killed_writers_draft_is_cleared(tmp_path):
    script = "import os, pathlib, keras_gaze.files as f\n"
    script += "with f.staged(pathlib.Path('out')) as draft: draft.touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert os.listdir(tmp_path) and not (tmp_path / "out").exists()
    write(tmp_path / "out", new=True)
    assert os.listdir(tmp_path) == ["out"]


def test_a_mount_point_is_filled_and_not_replaced(tmp_path, monkeypatch):
    volume = tmp_path / "volume"
    (volume / "lost+found").mkdir(parents=True)

    def within_the_volume(source, destination, real=os.rename):
        if not all(str(path).startswith(f"{volume}{os.sep}") for path in (source, destination)):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(source, destination)

    monkeypatch.setattr(os, "rename", within_the_volume)
    monkeypatch.setattr(os, "replace", within_the_volume)
    with staged(volume) as draft:
        write(draft / "records.json")
    assert sorted(os.listdir(volume)) == ["lost+found", "records.json"]


def test_finished_work_is_kept_if_its_place_was_taken_meanwhile(tmp_path):
    with pytest.raises(GazeError, match="This output is in"), staged(tmp_path / "out") as draft:
        write(draft / "a", "ours")
        write(tmp_path / "out/a", "theirs")
    assert sorted(path.read_text() for path in tmp_path.rglob("a")) == ["ours", "theirs"]


def test_links_are_followed_once_and_never_upward(tmp_path):
    for name in ("in/a/1.jpg", "in/.hidden/2.jpg", "elsewhere/3.jpg", "private/4.jpg"):
        write(tmp_path / name)
    for link, target in {"a/loop": "in", "b": "elsewhere", "c": "in/a", "up": ""}.items():
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    assert visible_files(tmp_path / "in") == [tmp_path / "in/a/1.jpg", tmp_path / "in/b/3.jpg"]


def test_a_link_does_not_rename_a_folder(tmp_path):
    names = ["in/yan/1.jpg", "in/zoe/day2/1.jpg"]
    for name in (names[1], "elsewhere/yan/1.jpg"):
        write(tmp_path / name)
    links = {"latest": "zoe", "day": "zoe/day2", "yan": "../elsewhere/yan", "first": "yan"}
    for link, target in (links | {"best": "../elsewhere/yan"}).items():
        (tmp_path / "in" / link).symlink_to(target)
    assert visible_files(tmp_path / "in") == [tmp_path / name for name in names]
