"""`keras-gaze predict`, on files as phones and people save them."""

import io
import shutil
import subprocess
import sys

import av
import numpy as np
import pandas as pd
import pillow_heif
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from keras_gaze import GazeError, GazeEstimator, read_picture, read_video
from keras_gaze.cli import main
from keras_gaze.faces.model_files import FOLDER_VARIABLE, fetch_model_files
from keras_gaze.pictures import decode_picture
from keras_gaze.presets import preset_folder
from scenes import scene, write_video

ONE = scene((200, 180, 1))
PLACE = ["pitch_deg", "yaw_deg", "left_px", "top_px"]


@pytest.fixture
def predict(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(["predict", *map(str, arguments)]) == status
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return run


def test_a_photo_gives_named_units_without_tensorflow_or_noise(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    GazeEstimator()  # The first use anywhere says that it fetches the face models.
    Image.fromarray(ONE).save(tmp_path / "=ü 照片.PNG")
    script = "import sys, keras_gaze.cli as c; c.main(['predict', '=ü 照片.PNG']); "
    script += "assert not {'tensorflow', 'keras', 'pandas', 'scipy', 'av'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, b"")
    table = pd.read_csv(io.BytesIO(done.stdout))
    assert table["source"].tolist() == ["./=ü 照片.PNG"]
    unitless = {"source", "frame", "face", "eyes_closed", "too_small", "cut_off", "eyes_hidden"}
    assert {n.rpartition("_")[2] for n in set(table) - unitless} == {"s", "deg", "mm", "px"}


def test_every_orientation_and_kind_of_photo_gives_the_same_answer(predict):
    turns = [None, *(Image.Transpose(n) for n in (0, 3, 1, 5, 2, 6, 4))]
    for orientation, turn in enumerate(turns, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = Image.fromarray(ONE) if turn is None else Image.fromarray(ONE).transpose(turn)
        stored.save(f"{orientation}.png", exif=exif)
        stored.save(f"{orientation}.jpg", exif=exif, quality=99, subsampling=0)
        if orientation in (1, 6):
            pillow_heif.from_pillow(stored).save(
                f"{orientation}.HEIC", quality=-1, exif=exif.tobytes()
            )
    grey = Image.fromarray(ONE).convert("L")
    grey.save("grey.png")
    Image.fromarray(np.array(grey, np.uint16) * 257).save("deep.png")
    Image.fromarray(np.array(grey, np.uint16) * 4).save("ten-bits.tif")
    Image.fromarray(ONE).convert("RGBA").save("alpha.png")
    table = predict(".")
    assert len(table) == 22
    assert_allclose(table[PLACE], np.broadcast_to(table[PLACE].median(), (22, 4)), atol=3)


def test_red_stays_red_in_a_photo_a_video_and_a_webcam_frame(tmp_path):
    red = np.full((64, 64, 3), (220, 20, 20), np.uint8)
    Image.fromarray(red).save(photo := tmp_path / "red.jpg")
    ((_, frame),) = read_video(write_video(tmp_path / "red.mp4", [red]))
    for picture in (read_picture(photo), frame, decode_picture(photo.read_bytes())):
        assert_allclose(picture, red, atol=5)


def test_frames_are_the_callers_own_and_in_the_files_own_colours(tmp_path):
    colours = [(220, 20, 20), (20, 200, 60)]
    with av.open(str(path := tmp_path / "hd.mkv"), "w") as container:
        container.metadata["title"] = "Zoe"
        stream = container.add_stream("h264", 25, width=64, height=64)
        stream.cctx.colorspace, stream.cctx.color_range = 1, 2  # BT.709, and the full range.
        for colour in colours:
            frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), colour, np.uint8))
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range=2)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    path.write_bytes(path.read_bytes().replace(b"Zoe", "Zoë".encode("latin-1")))
    assert_allclose([frame[9, 9] for _, frame in list(read_video(path))], colours, atol=4)


def test_frames_keep_their_true_times_and_a_blank_one_has_an_empty_row(predict):
    write_video("a.mp4", [ONE, ONE, scene(), ONE], times_ms=[0, 33, 100, 250])
    table = predict("a.mp4", "--draw", "drawn.mp4")
    assert table["time_s"].tolist() == [0, 0.033, 0.1, 0.25]
    assert table["face"].fillna(-1).tolist() == [0, 0, -1, 0] and np.isnan(table["yaw_deg"][2])
    assert predict("drawn.mp4")["time_s"].tolist() == [0, 0.033, 0.1, 0.25]


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_a_turned_video_is_read_and_drawn_upright(predict, turn_deg, tmp_path):
    write_video("upright.mp4", [ONE] * 2)
    write_video("turned.mov", [np.rot90(ONE, -turn_deg // 90)] * 2, turn_deg=turn_deg)
    table = predict("upright.mp4", "turned.mov", "--draw", "out")
    assert_allclose(table[PLACE][2:], table[PLACE][:2], atol=2)
    drawn = next(read_video(tmp_path / "out/turned.mov"))[1]
    assert 0.1 < np.abs(drawn.astype(int) - ONE).mean() < 4


def test_a_video_that_is_to_be_shown_mirrored_is_read_so(tmp_path):
    ((_, frame),) = read_video(write_video(tmp_path / "a.mp4", [ONE[:, ::-1]], hflip=True))
    assert np.abs(frame.astype(int) - ONE).mean() < 2


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".ts"])
def test_other_containers_keep_their_order_and_say_if_they_are_cut_short(suffix, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (32, 200, 3), np.uint8)
    path = write_video(tmp_path / f"a{suffix}", [noise[:, n : n + 32] for n in range(100)])
    whole = path.read_bytes()
    if suffix == ".ts":  # Such files are joined end to end.
        path.write_bytes(whole * 2)
    assert_allclose(np.diff([time_s for time_s, _ in read_video(path)]), 0.04, atol=0.002)
    if suffix != ".ts":
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(GazeError, match="cut short|damaged"):
            list(read_video(path))


def test_unreadable_files_are_named_and_the_rest_go_on(predict, tmp_path, caplog):
    noise = np.random.default_rng(0).integers(0, 255, (60, 32, 32, 3), np.uint8)
    whole = write_video(tmp_path / "cut.mp4", noise, movflags="faststart").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 3])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile cut.mp4\n")
    (tmp_path / "text.jpg").write_text("hello")
    (tmp_path / "empty").mkdir()
    Image.fromarray(ONE).save("z.png")
    bad = ["cut.mp4", "list.mp4", "gone.mov", "text.jpg", "gone.jpg", "empty"]
    table = predict(*bad, "z.png", "--draw", "out", status=1)
    assert [message.split(":")[0] for message in caplog.messages] == bad
    assert table["source"].unique().tolist() == ["cut.mp4", "z.png"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["z.png"]


def test_drawings_overwrite_nothing(predict, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        Image.fromarray(ONE).save(f"{folder}/same.png")
    assert len(predict("a", "b", "--draw", "out")) == len(list(tmp_path.glob("out/*.png"))) == 2
    for out in ("out", "a/same.png", "x.mp4"):
        assert main(["predict", "a/same.png", "--draw", out]) == 1
    assert (read_picture("a/same.png") == ONE).all()


def test_a_model_without_a_litert_file_is_converted_once(predict, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(FOLDER_VARIABLE, str(fetch_model_files()))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    shutil.copy(preset_folder("rendered-eyes") / "model.keras", "mine.keras")
    Image.fromarray(ONE).save("a.png")
    tables = [
        predict("a.png", "--model", model)[PLACE]
        for model in ["mine.keras"] * 2 + ["rendered-eyes"]
    ]
    assert_allclose(tables[:2], tables[1:], atol=0.02)
    assert caplog.text.count("Converted") == 1
