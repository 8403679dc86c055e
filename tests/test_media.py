"""Photos and videos that are unusual or damaged."""

import io
import re
import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from helpers import PORTRAIT
from keras_gaze import GazeError, read_photo, read_picture, read_source, read_video
from keras_gaze.cli import main
from keras_gaze.files import locked
from keras_gaze.tracking.sources import list_sources
from keras_gaze.videos import video_writer
from scenes import FACE, scene, write_video

JPEG = PORTRAIT.read_bytes()
NOISE = np.random.default_rng(0).integers(0, 255, (64, 200, 3), np.uint8)


def encoded(frames, codec, container_format, **settings):
    with av.open(file := io.BytesIO(), "w", format=container_format) as container:
        stream = container.add_stream(codec, 25, width=frames[0].width, height=frames[0].height)
        for name, value in settings.items():
            setattr(stream.cctx, name, value)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def pictures_of(content):
    return [picture for _, picture in read_video(io.BytesIO(content))]


def save_with_exif(path, picture, software=None, **tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: tags[name] for name in tags})
    if software:
        exif[ExifTags.Base.Software] = software
    Image.fromarray(picture).save(path, exif=exif.tobytes(), quality=95)
    return path


SENSOR = {"ExifImageWidth": 6000, "ExifImageHeight": 4000}
CANON = SENSOR | {"FocalLength": 50.0, "FocalPlaneXResolution": 6000 / 36 * 25.4}


# Lens makers' tables give 23.9° by 16.1° for 85 mm, and 39.6° across for 50 mm.
@pytest.mark.parametrize(
    ("name", "size_px", "tags", "angle_deg"),
    [
        ("a.jpg", (60, 40), {"FocalLengthIn35mmFilm": 85}, 23.9),
        ("a.heic", (40, 60), {"FocalLengthIn35mmFilm": 85}, 23.9),
        ("square.png", (40, 40), SENSOR | {"FocalLengthIn35mmFilm": 85}, 16.1),
        ("a.jpg", (60, 40), CANON, 39.6),
        ("a.jpg", (60, 40), CANON | {"software": "An editor"}, None),
        ("a.jpg", (60, 40), CANON | {"software": "Firmware Version 1.0.1"}, 39.6),
        ("a.jpg", (60, 40), CANON | {"software": "Ver.1.03 "}, 39.6),
        ("a.jpg", (60, 40), CANON | {"ExifImageWidth": 600, "ExifImageHeight": 400}, None),
        ("a.jpg", (60, 40), CANON | {"ExifImageWidth": 1200, "ExifImageHeight": 800}, None),
        ("a.jpg", (60, 40), CANON | {"ExifImageWidth": 3000, "ExifImageHeight": 2000}, None),
        ("a.jpg", (192, 64), CANON | {"ExifImageWidth": 0, "ExifImageHeight": 0}, None),
        ("a.jpg", (60, 40), SENSOR | {"FocalLength": 6.2, "FocalPlaneXResolution": 24580.0}, 53.1),
        ("a.jpg", (60, 40), {"FocalLength": 4.2, "FocalLengthIn35mmFilm": 0}, None),
    ],
)
def test_exif_gives_the_field_of_view(tmp_path, name, size_px, tags, angle_deg):
    pillow_heif.register_heif_opener()
    path = save_with_exif(tmp_path / name, NOISE[: size_px[1], : size_px[0]], **tags)
    assert read_photo(path).field_of_view_deg == pytest.approx(angle_deg, abs=0.1)


def test_sound_pixels_are_read_whatever_their_exif(tmp_path):
    content = save_with_exif(tmp_path / "a.jpg", FACE, FocalLengthIn35mmFilm=85).read_bytes()
    at = content.index(b"\x87\x69") + 2
    negative_pointer = content[:at] + bytes.fromhex("0009 00000001 ffffff00") + content[at + 10 :]
    Image.fromarray(FACE).save(tmp_path / "a.png", exif=b"Exif\0\0not EXIF at all")
    for file in (io.BytesIO(negative_pointer), tmp_path / "a.png"):
        picture, field_of_view_deg = read_photo(file)
        assert picture.shape == FACE.shape and field_of_view_deg is None


def test_predict_and_prepare_use_each_files_own_lens(tmp_path, capsys):
    picture = scene((300, 200, 1), size_px=(600, 400))
    for lens_mm in (36, 108):
        save_with_exif(tmp_path / f"{lens_mm:03}.jpg", picture, FocalLengthIn35mmFilm=lens_mm)

    def distances_mm(*options):
        assert main(["predict", str(tmp_path), *options]) == 0
        header, *rows = (line.split(",") for line in capsys.readouterr().out.splitlines())
        return np.array([float(row[header.index("origin_z_mm")]) for row in rows])

    assert np.divide(*distances_mm()) == pytest.approx(1 / 3, abs=0.02)
    assert np.divide(*distances_mm("--fov", "60")) == 1
    (tmp_path / "list.csv").write_text("image,subject\n036.jpg,a\n108.jpg,a\n")
    for source in (tmp_path, tmp_path / "list.csv"):
        frames = [entry.load() for entry in list(read_source(source).entries())[:2]]
        assert_allclose([frame.camera.matrix[0, 0] for frame in frames], (600, 1800))


@pytest.mark.parametrize(
    "content",
    [
        JPEG[:-2],
        JPEG[:-2] + bytes(200) + JPEG[-2:],
        JPEG + b"a motion photo's video",
        JPEG.replace(b"\xff\xdb", b"odd\xff\xdb", 1),
    ],
    ids=["no end marker", "padding", "trailer", "odd header"],
)
def test_a_sound_jpeg_with_quirks_gives_the_clean_files_pixels(content):
    assert_array_equal(read_picture(io.BytesIO(content)), cv2.imread(PORTRAIT)[..., ::-1])


@pytest.mark.parametrize(
    "content",
    [JPEG[:3000] + JPEG[4000:], JPEG[:4000] + JPEG[3000:], JPEG[:3000] + bytes(512) + JPEG[3512:]],
    ids=["lost", "repeated", "zeroed"],
)
def test_a_jpeg_that_is_damaged_inside_is_refused(content):
    with pytest.raises(GazeError, match="damaged"):
        read_picture(io.BytesIO(content))


QUIRKS = {
    "none": lambda jpeg: jpeg,
    "odd header": lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    "JFIF 2": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "padded restart": lambda jpeg: jpeg.replace(b"\xff\xd0", bytes(30) + b"\xff\xd0", 1),
}


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_no_quirk_hides_a_cut_and_the_end_marker_alone_may_be_missing(quirk, progressive):
    options = {"progressive": progressive, "restart_marker_rows": 4}
    Image.fromarray(FACE).save(clean := io.BytesIO(), "JPEG", **options)
    whole, expected = QUIRKS[quirk](clean.getvalue()), np.asarray(Image.open(clean))
    for content in (whole, whole[:-1], whole[:-2], whole[:-2] + bytes(999)):
        assert_array_equal(read_picture(io.BytesIO(content)), expected)
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", whole)]
    for end in (*markers, *range(700, len(whole) - 20, 211)):
        with pytest.raises(GazeError, match="truncated|cut short|Truncated"):
            read_picture(io.BytesIO(whole[:end]))


@pytest.mark.parametrize("suffix", [".tif", ".png", ".ppm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_colour_is_scaled_by_the_bits_that_it_uses(suffix, bits):
    _, content = cv2.imencode(suffix, NOISE[..., ::-1].astype(np.uint16) << bits - 8)
    assert_allclose(read_picture(io.BytesIO(content)), NOISE, atol=1)


@pytest.mark.parametrize("read", [read_picture, read_video])
@pytest.mark.parametrize("source", [0, None, JPEG, FACE, io.StringIO()], ids=type)
def test_what_is_neither_a_path_nor_a_binary_file_is_refused(read, source):
    with pytest.raises(GazeError, match="a path or a file opened in binary mode"):
        read(source)


def test_a_closed_file_is_refused():
    frames = read_video(file := io.BytesIO())
    file.close()
    for read in (lambda: next(frames), lambda: next(read_video(file)), lambda: read_picture(file)):
        with pytest.raises(GazeError, match="closed file"):
            read()


def test_an_interlaced_video_shows_the_moment_of_each_first_field():
    def bar(moment):
        picture = np.full((64, 128, 3), 30, np.uint8)
        picture[:, 8 * moment : 8 * moment + 8] = 220
        return picture

    woven = np.array([bar(2 * number) for number in range(6)])
    woven[:, ::2] = [bar(2 * number + 1)[::2] for number in range(6)]  # The bottom field is first.
    frames = [av.VideoFrame.from_ndarray(picture) for picture in woven]
    options = {"x264-params": "bff=1:crf=5"}
    content = encoded(frames, "h264", "mpegts", options=options)
    times_s, pictures = zip(*read_video(io.BytesIO(content)), strict=True)
    assert_allclose(times_s, np.arange(6) / 25)
    # The filter has no frame before the first, or after the last.
    assert_allclose(pictures[1:-1], [bar(2 * number) for number in range(1, 5)], atol=25)


@pytest.mark.parametrize("codec", ["h264", "mpeg2video"])
def test_lost_packets_are_damage_and_a_late_start_is_not(codec):
    frames = [av.VideoFrame.from_ndarray(NOISE[:, n::3][:, :64].copy()) for n in (0, 1, 2) * 10]
    whole = encoded(frames, codec, "mpegts", gop_size=10)
    middle = len(whole) // 188 // 2 * 188
    assert len(pictures_of(whole * 2)) == 60
    assert len(pictures_of(whole[middle:])) >= 10
    with pytest.raises(GazeError, match=r"damaged after \d+ frames"):
        pictures_of(whole[:middle] + whole[middle + 2 * 188 :])


@pytest.mark.parametrize(
    ("codec", "container_format"),
    [("h264", "mpegts"), ("mpeg2video", "mpegts"), ("mpeg2video", "vob"), ("flv", "flv")],
)
def test_a_recording_that_stops_inside_a_frame_loses_only_that(codec, container_format, caplog):
    frames = [av.VideoFrame.from_ndarray(np.roll(FACE, 9 * n, axis=1)) for n in range(6)]
    whole = encoded(frames, codec, container_format, gop_size=1, bit_rate=10**7)
    expected = pictures_of(whole)
    assert len(expected) == 6 and not caplog.text
    assert_array_equal(pictures_of(whole[: len(whole) * 3 // 4 // 188 * 188]), expected[:4])
    assert "stops inside its last frame" in caplog.text


def test_a_frame_that_the_decoder_had_to_patch_up_is_damage(tmp_path):
    whole = write_video(tmp_path / "a.mp4", [FACE] * 3).read_bytes()
    with pytest.raises(GazeError, match="damaged"):
        pictures_of(whole[:3000] + bytes(2000) + whole[5000:])


@pytest.mark.parametrize(
    ("name", "codec", "container_format"),
    [
        ("a.MOD", "mpeg2video", "mpeg"),
        ("a.VOB", "mpeg2video", "vob"),
        ("a.asf", "wmv2", "asf"),
        ("a.mxf", "mpeg2video", "mxf"),
        ("no suffix", "h264", "mp4"),
    ],
)
def test_camcorders_files_are_read_as_videos(tmp_path, name, codec, container_format):
    frames = [av.VideoFrame.from_ndarray(FACE) for _ in range(3)]
    (tmp_path / name).write_bytes(encoded(frames, codec, container_format, bit_rate=10**7))
    (video,) = list_sources([tmp_path if "." in name else tmp_path / name])
    (photo,) = list_sources([shutil.copy(PORTRAIT, tmp_path / "photo")])
    assert video.is_video and not photo.is_video
    pictures = np.array([picture for _, picture in read_video(video.path)], float)
    assert len(pictures) == 3 and np.abs(pictures - FACE).mean() < 4


@pytest.mark.parametrize("is_full_range", [True, False])
def test_a_ycgco_video_has_its_true_colours(is_full_range):
    red, green, blue = 200, 120, 40
    luma, chroma = red / 4 + green / 2 + blue / 4, (green / 2 - (red + blue) / 4, (red - blue) / 2)
    if not is_full_range:
        luma, chroma = 16 + luma * 219 / 255, np.multiply(chroma, 224 / 255)
    planes = np.rint([luma, *np.add(chroma, 128)]).astype(np.uint8)[:, None, None]
    frame = av.VideoFrame.from_ndarray(np.tile(planes, (1, 32, 32)), "yuv444p")
    settings = {"pix_fmt": "yuv444p", "colorspace": 8, "color_range": 1 + is_full_range}
    (picture,) = pictures_of(encoded([frame], "h264", "matroska", **settings))
    assert_allclose(picture[9, 9], (red, green, blue), atol=3)


def test_a_drawn_video_has_the_size_of_its_largest_frame(tmp_path):
    small, large, tall = FACE[::2, ::2].copy(), FACE, FACE[:, :100].copy()
    with video_writer(tmp_path / "a.mp4") as add:
        for time_s, picture in zip((0, 0.1, 0.15, 0.4), (small, small, large, tall), strict=True):
            add(time_s, picture)
    times_s, pictures = zip(*read_video(tmp_path / "a.mp4"), strict=True)
    assert_allclose(times_s, (0, 0.1, 0.15, 0.4))
    assert np.abs(np.array(pictures[:3], float) - FACE).mean() < 8
    assert pictures[3][:, :30].max() < 9 and [p.name for p in tmp_path.iterdir()] == ["a.mp4"]


def test_a_drawing_that_another_process_has_begun_is_refused(tmp_path, caplog, capsys):
    clip = str(write_video(tmp_path / "a.mp4", [FACE]))
    with video_writer(tmp_path / "same.mp4") as add, locked(tmp_path / "out"):
        add(0, NOISE)
        for out in ("same.mp4", "out"):
            assert main(["predict", clip, "--draw", str(tmp_path / out)]) == 1
    assert (caplog.text + capsys.readouterr().err).count("Another process") == 2
    assert next(read_video(tmp_path / "same.mp4"))[1].shape == NOISE.shape


def test_a_folder_with_a_link_loop_and_an_unrelated_table_is_prepared(tmp_path):
    shutil.copy(PORTRAIT, tmp_path / "a.jpg")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "costs.csv").write_text("Größe;Preis\n1;2\n", "cp1252")
    assert [entry.image for entry in read_source(tmp_path).entries()] == ["a.jpg", "costs.csv"]
