import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from helpers import write_manifest
from keras_gaze import GazeError, read_manifest
from keras_gaze.geometry import Camera, to_angles_deg
from keras_gaze.pictures import read_picture
from sketch_faces import Looks, sketch

PICTURE, ROW = sketch(Looks(), (12.5, -20.25), (5, 10, 8), (20, -10, 550))


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(PICTURE).save(tmp_path / "in" / "é 1.png")
    return write_manifest(tmp_path, [(PICTURE, ROW | {"subject": "007", "image": "in/é 1.png"})])


def only_frame(manifest, **options):
    (entry,) = read_manifest(manifest, **options).entries()
    return entry.load()


def german(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


def upper_header(text):
    header, rest = text.split("\n", 1)
    return f"{header.upper()}\n{rest}"


SAVED_AS = {
    "as it is": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": german,
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "byte order mark": lambda text: "\ufeff" + text,
    "upper case": upper_header,
    "title": lambda text: "Study 2, by image and subject\n\n" + text,
    "sep line": lambda text: "sep=;\n" + german(text),
    "backslashes": lambda text: text.replace("/", "\\"),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "windows lines": lambda text: text.replace("\n", "\r\n"),
    "old mac lines": lambda text: text.replace("\n", "\r"),
    "true minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_manifest_as_people_save_it_gives_the_clean_result(clean, style):
    clean.write_bytes(SAVED_AS[style](clean.read_text("utf-8")).encode())
    source = read_manifest(clean)
    (entry,) = source.entries()
    frame = entry.load()
    assert (source.count, entry.subject) == (1, "007")
    assert_allclose(to_angles_deg(frame.gaze), (12.5, -20.25))
    assert_allclose(frame.pose.translation_mm, (20, -10, 550), atol=0.5)
    assert_allclose(frame.pose.angles_deg, (5, 10), atol=1e-6)
    assert (frame.picture == PICTURE).all()


@pytest.mark.parametrize(
    ("save", "written"), [(german, "3.800"), (str, '"3,800"'), (german, "3 800")]
)
def test_thousands_are_told_from_decimals_by_the_files_other_numbers(clean, save, written):
    clean.write_text(re.sub("700[.,]0", written, save(clean.read_text("utf-8"))), "utf-8")
    assert only_frame(clean).camera.matrix[0, 0] == 3800


def test_one_cell_with_the_other_decimal_mark_spoils_no_others(tmp_path):
    rows = [ROW | {"gaze_yaw_deg": "14.860"}, ROW | {"gaze_yaw_deg": "1,5"}]
    entries = read_manifest(write_manifest(tmp_path, [(PICTURE, row) for row in rows])).entries()
    assert_allclose([to_angles_deg(entry.load().gaze)[1] for entry in entries], (14.86, 1.5))


def test_thousands_that_could_be_decimals_are_refused(tmp_path):
    row = {name: round(value) for name, value in ROW.items()} | {"focal_px": "3.800"}
    path = write_manifest(tmp_path, [(PICTURE, row)])
    path.write_text(path.read_text().replace(",", ";"))
    with pytest.raises(GazeError, match="focal_px is '3.800', which may be a decimal or thousands"):
        only_frame(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: b"", "no header with the columns image and subject"),
        (lambda text: text.split("\n")[0].encode(), "a header but no rows"),
        (lambda text: text.encode("cp1252"), "not UTF-8"),
        (lambda text: text.replace("focal_px", "focal_length").encode(), "If it is focal_px"),
        (lambda text: text.replace("subject", "who").encode(), "no header"),
        (
            lambda text: text.replace("gaze_yaw_deg", "note").encode(),
            "lacks the columns gaze_yaw_deg",
        ),
        (
            lambda text: text.replace(
                "gaze_pitch_deg,gaze_yaw_deg", "gaze_pitch,gaze_yaw"
            ).encode(),
            "gaze_pitch_deg",
        ),
        (
            lambda text: text.replace("focal_px", "head_yaw_deg").encode(),
            "more than one head_yaw_deg",
        ),
        (
            lambda text: (text.replace("007", '"007') + text.split("\n")[1]).encode(),
            "line 2: a quote",
        ),
    ],
)
def test_a_manifest_that_cannot_be_read_names_the_cause(clean, change, message):
    clean.write_bytes(change(clean.read_text("utf-8")))
    with pytest.raises(GazeError, match=message):
        read_manifest(clean)


SWAPPED = {
    name: ROW[name.replace("left", "?").replace("right", "left").replace("?", "right")]
    for name in ROW
}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gaze_yaw_deg": ""}, "gaze_yaw_deg is empty"),
        ({"gaze_yaw_deg": "nan"}, "not a number"),
        ({"gaze_pitch_deg": 120}, "outside -90 to 90"),
        ({"focal_px": 0}, "focal_px is 0"),
        ({"focal_px": 85}, "focal_px is 85, .* millimetres"),
        ({"focal_px": 135}, "focal_px is 135, .* millimetres"),
        ({"subject": ""}, "subject is empty"),
        ({"image": "labels.csv"}, "not a picture"),
        ({"left_outer_x": 4000}, "outside the picture"),
        (SWAPPED, "swapped"),
        ({name: 0.5 for name in ROW if name[-2:] in ("_x", "_y")}, "corners are in pixels"),
    ],
)
def test_an_unusable_row_gives_its_reason(tmp_path, change, reason):
    with pytest.raises(GazeError, match=reason):
        only_frame(write_manifest(tmp_path, [(PICTURE, ROW | change)]))


def with_targets(folder, targets):
    columns = ("target_x_mm", "target_y_mm", "target_z_mm")
    rows = [(PICTURE, ROW | dict(zip(columns, target, strict=True))) for target in targets]
    return read_manifest(write_manifest(folder, rows))


def test_targets_in_metres_or_centimetres_are_refused_and_the_camera_is_a_target(tmp_path):
    screen_mm = np.array([(-170, 20, 0), (170, 210, 0)])
    for targets in (screen_mm / 1000, screen_mm[:1] / 1000, screen_mm / 10):
        with pytest.raises(GazeError, match="Convert metres or centimetres to millimetres"):
            with_targets(tmp_path, targets)
    for targets in (screen_mm, [(0, 0, 0)] * 2, [(0, 20, 0)] * 2):
        assert with_targets(tmp_path, targets).count == 2


def test_head_angles_in_radians_are_refused(tmp_path):
    rows = [(PICTURE, ROW | {"head_pitch_deg": 0.1, "head_yaw_deg": n / 20}) for n in range(10)]
    with pytest.raises(GazeError, match="No head angle .* radians"):
        read_manifest(write_manifest(tmp_path, rows))


def test_a_truncated_picture_is_not_used(tmp_path):
    path = write_manifest(tmp_path, [(PICTURE, ROW | {"image": "cut.jpg"})])
    Image.fromarray(PICTURE).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-1500])
    with pytest.raises(GazeError, match="truncated"):
        only_frame(path)


def test_pictures_are_turned_upright_and_scaled_to_8_bits(tmp_path):
    path = write_manifest(tmp_path, [(PICTURE, ROW)])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "0.png", exif=exif)
    assert (only_frame(path).picture == PICTURE).all()
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / "0.png")
    assert (only_frame(path).picture == PICTURE[..., :1]).all()


def test_the_camera_comes_from_the_row_then_the_file_then_the_default(tmp_path):
    given = Camera.centred(400, 300, 555)
    path = write_manifest(tmp_path, [(PICTURE, ROW)])
    assert only_frame(path, camera=given).camera.matrix[0, 0] == 700
    path = write_manifest(tmp_path, [(PICTURE, ROW | {"focal_px": ""})])
    assert only_frame(path, camera=given).camera.matrix[0, 0] == 555
    assert only_frame(path).camera.matrix[0, 0] == pytest.approx(200 * 3**0.5)
    with pytest.raises(GazeError, match=r"\(400, 300\) px, the camera \(800, 600\)"):
        only_frame(path, camera=Camera(given.matrix, size_px=(800, 600)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_comes_out_upright_as_pillow_shows_it(tmp_path, orientation, mode):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / "é.jpg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "é.jpg")).convert("RGB")
    assert_allclose(read_picture(tmp_path / "é.jpg"), expected, atol=2)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("kept_share", [0.2, 0.6, 0.95])
def test_a_jpeg_that_is_cut_short_is_refused(tmp_path, progressive, kept_share):
    path = tmp_path / "cut.jpg"
    Image.fromarray(PICTURE).save(path, progressive=progressive)
    path.write_bytes(path.read_bytes()[: int(kept_share * path.stat().st_size)])
    with pytest.raises(GazeError, match="truncated"):
        read_picture(path)
