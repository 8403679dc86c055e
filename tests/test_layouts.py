"""Each public dataset's folder gives the right angles, eyes and colours."""

import shutil
from functools import partial

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import miniatures
from keras_gaze import CropSettings, GazeError, load_model, read_source
from keras_gaze.datasets.sample import make_sample
from keras_gaze.geometry import (
    Normalisation,
    angle_between_deg,
    normalisation_toward,
    to_angles_deg,
)
from miniatures import SHOTS

GAZES = [shot.gaze for shot in SHOTS]
WRITERS = {
    **{
        name: getattr(miniatures, name)
        for name in (
            *("mpiigaze", "mpiigaze_normalised", "mpiifacegaze", "mpiifacegaze_448", "eyediap"),
            *("rt_gene", "gaze360", "xgaze", "columbia"),
            *(name for name in vars(miniatures) if name.startswith("gazehub")),
        )
    },
    "gazehub_mpiifacegaze_eye_files": partial(miniatures.gazehub_mpiifacegaze, faceless=True),
    "gazehub_eyediap_eye_files": partial(miniatures.gazehub_eyediap, faceless=True),
}
GREY = ("mpiigaze_normalised", "gazehub_mpiigaze")


def samples_of(folder, settings=None, **options):
    source = read_source(folder, **options)
    samples = [make_sample(entry, source, settings or CropSettings()) for entry in source.entries()]
    # Gaze360's subjects begin with their split.
    return sorted(samples, key=lambda sample: sample.subject[-4:])


def in_camera(sample, direction):
    return Normalisation(sample.numbers["rotation"], sample.numbers["label_depth_scale"]).undo(
        direction
    )


def gazes_of(samples):
    return [in_camera(sample, sample.numbers["gaze"]) for sample in samples]


def reasons(source):
    found = []
    for entry in source.entries():
        try:
            make_sample(entry, source, CropSettings())
        except GazeError as reason:
            found.append((entry.image, str(reason)))
    return found


@pytest.fixture(scope="module", params=WRITERS)
def miniature(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("download") / "set [1]"
    WRITERS[request.param](folder)
    return request.param, samples_of(folder, gaze_frame="camera")


def test_the_shots_look_left_right_up_and_down():
    left, right, up, down = (shot.gaze_deg for shot in SHOTS)
    assert min(left[1], -right[1], up[0], -down[0]) > 12


def test_gaze_comes_back_in_our_convention(miniature):
    name, samples = miniature
    tolerance_deg = 0.8 if name == "columbia" else 0.01  # Its file names hold whole degrees.
    assert angle_between_deg(gazes_of(samples), GAZES).max() < tolerance_deg


def test_the_head_faces_the_right_way(miniature):
    name, samples = miniature
    if name.endswith("eye_files"):
        pytest.skip("without a face to look at, the head is taken as frontal")
    heads_deg = [to_angles_deg(in_camera(s, -s.numbers["head_rotation"][:, 2])) for s in samples]
    misses_deg = np.abs(np.subtract(heads_deg, [shot.head_deg for shot in SHOTS]))
    found = name in ("gaze360", "gazehub_gaze360", "gazehub_mpiifacegaze", "gazehub_eyediap")
    assert misses_deg[:, 1].max() < (7 if found else 0.6)
    assert found or name == "columbia" or misses_deg[:, 0].max() < 0.6


def test_each_eye_is_in_the_middle_of_its_own_crop_and_skin_is_red(miniature):
    name, samples = miniature
    for sample in samples:
        left = sample.crops["left_eye"].astype(int)
        if name in GREY:
            assert left[44:48, 46:50].mean() == pytest.approx(166, abs=12)  # The spot's grey.
            continue
        spots = [
            np.argwhere(eye[..., 1] > eye[..., 0] + 120.0)
            for eye in (left, sample.crops["right_eye"])
        ]
        assert_allclose(spots[0].mean(axis=0), (31.5 + 9 * 1.6, 47.5), atol=8)
        assert not len(spots[1])
        assert left[16:30, 30:66, 0].mean() > 1.1 * left[16:30, 30:66, 2].mean()


def test_the_preset_sees_what_the_labels_say(miniature):
    name, samples = miniature
    if name in GREY or name.endswith("eye_files"):
        pytest.skip("these crops are tighter than the preset's window")
    crops = {eye: np.array([s.crops[eye] for s in samples]) for eye in ("left_eye", "right_eye")}
    labels = [sample.numbers["gaze"] for sample in samples]
    assert angle_between_deg(load_model()(crops)["gaze"], labels).mean() < 11  # Ahead scores 22°.


def test_one_person_has_one_name_in_every_layout(tmp_path):
    names = {}
    for name, write in WRITERS.items():
        write(tmp_path / name)
        source = read_source(tmp_path / name)
        names.setdefault(source.dataset, set()).update(source.counts)
    assert names["mpii"] == {"p00", "p01", "p02", "p03"}
    assert names["eyediap"] == {"1", "2", "3", "4", "7"}
    assert (names["rt-gene"], names["xgaze"]) == ({"s001"}, {"subject0000"})
    assert len(names["gaze360"]) == 4


def test_rt_genes_gaze_stays_relative_to_the_head_unless_asked(tmp_path):
    miniatures.rt_gene(tmp_path)
    expected_deg = [miniatures.relative_to_head_deg(shot) for shot in SHOTS]
    assert read_source(tmp_path).gaze_frame == "head"
    for subset in ("original", "inpainted"):
        samples = samples_of(tmp_path, subset=subset)
        assert f"/{subset}/" in samples[0].image
        assert_allclose(
            to_angles_deg([s.numbers["gaze"] for s in samples]), expected_deg, atol=1e-6
        )


@pytest.mark.parametrize(("name", "subset"), [("rt_gene", "unlabelled"), ("xgaze", "test")])
def test_the_unlabelled_parts_give_crops_without_gaze(tmp_path, name, subset):
    WRITERS[name](tmp_path)
    assert not read_source(tmp_path, subset=subset).labelled
    assert ["gaze" in sample.numbers for sample in samples_of(tmp_path, subset=subset)] == [
        False
    ] * 4


def test_gaze360_keeps_heads_that_are_turned_away_unless_only_the_front_is_wanted(tmp_path):
    miniatures.gaze360(tmp_path, splits=(0, 1, 2, 3), backward=True)
    samples = samples_of(tmp_path)
    assert_allclose(gazes_of(samples), np.array(GAZES[:3]) * (1, 1, -1), atol=1e-6)
    assert samples[0].crops["face"].any() and not samples[0].crops["left_eye"].any()
    with pytest.raises(GazeError, match="subset front .* has no samples"):
        read_source(tmp_path, subset="front")


def test_gazehubs_2014_labels_come_back_under_that_rule(tmp_path):
    miniatures.gazehub_mpiigaze(tmp_path)
    labels = [s.numbers["gaze"] for s in samples_of(tmp_path, CropSettings(label_rule="2014"))]
    assert angle_between_deg(labels, np.array(GAZES) * (1, 1, 1.5)).max() < 0.001


def test_right_eyes_whose_head_yaw_gazehubs_script_zeroed_are_left_out(tmp_path):
    miniatures.gazehub_mpiigaze(tmp_path)
    label = tmp_path / "Label/p00.label"
    header, *rows = (line.split() for line in label.read_text().splitlines())

    def entries_with(*right_heads):
        rights = [[*rows[0][:2], "right", rows[0][3], head, *rows[0][5:]] for head in right_heads]
        label.write_text("\n".join(map(" ".join, [header, rows[0], *rights])))
        return list(read_source(tmp_path).entries())

    assert all(entry.load() for entry in entries_with("0.2,0,0", "0.1,0.3,0"))
    left, right, _ = entries_with("0.2,0,0", "-0.1,0,0")
    assert left.load()
    with pytest.raises(GazeError, match="every right eye's head yaw is zero"):
        right.load()


def test_an_origin_is_moved_by_the_target_or_by_an_estimate_of_it(tmp_path):
    miniatures.mpiifacegaze(tmp_path / "targets")
    from_centre = [500 * shot.gaze - shot.head @ miniatures.FACE_CENTRE_MM for shot in SHOTS]
    moved = gazes_of(samples_of(tmp_path / "targets", gaze_origin="face-centre"))
    assert angle_between_deg(moved, from_centre).max() < 0.001
    miniatures.xgaze(tmp_path / "angles")
    moved = gazes_of(samples_of(tmp_path / "angles", gaze_origin="eye-midpoint"))
    # The eyes are 23 mm higher, and the target a metre away.
    assert_allclose((to_angles_deg(moved) - to_angles_deg(GAZES))[:, 0], -1.25, atol=0.25)


def test_eyediap_takes_the_marked_frames_from_one_pass_through_the_video(tmp_path, monkeypatch):
    miniatures.eyediap(tmp_path, states=("OK", "BK", "NL", "OK"), shots=SHOTS[:1])
    miniatures.eyediap(tmp_path, "{}_A_FT_M", shots=SHOTS[:1])
    grabs, capture = [], cv2.VideoCapture

    class Forward:
        """It cannot seek."""

        def __init__(self, path):
            self.video = capture(path)
            self.retrieve = self.video.retrieve

        def grab(self):
            grabs.append(self.video.grab())
            return grabs[-1]

    monkeypatch.setattr(cv2, "VideoCapture", Forward)
    source = read_source(tmp_path)
    assert reasons(source) == [
        ("1_A_CS_M/rgb_vga.mov#15", "the frame's validity mark says a blink"),
        ("1_A_CS_M/rgb_vga.mov#30", "the frame's validity mark says not looking"),
    ]
    assert (source.count, len(grabs)) == (4, 46)
    assert read_source(tmp_path, subset="every-10th").count == 6


def test_eyediaps_short_zero_and_surplus_rows_are_named(tmp_path):
    miniatures.eyediap(tmp_path, "{}_A_DS_S", states=("OK",) * 3, shots=SHOTS[:1])
    shutil.rmtree(tmp_path / "Annotations")
    for name in ("head_pose.txt", "eye_tracking.txt", "screen_coordinates.txt"):
        path = tmp_path / "Data/1_A_DS_S" / name
        lines = path.read_text().splitlines()
        lines.append(lines[1].replace("0;", "45;", 1))
        if "screen" in name:
            lines[16], lines[31] = "15;1;1", "30;0;0;0;0;0"
        if "eye" in name:
            lines[1] = ";".join([*lines[1].split(";")[:-3], "0;0;0"])
        path.write_text("\r\n".join(lines))
    one_eye, short, zero, surplus = (reason for _, reason in reasons(read_source(tmp_path)))
    assert one_eye == zero
    assert "2, not 5" in short and "not tracked" in zero and "video has ended" in surplus


def test_the_evaluation_subset_keeps_its_repeats_and_names_what_is_missing(tmp_path):
    folder = tmp_path / "MPIIGaze"
    miniatures.mpiigaze(folder)
    miniatures.mpiifacegaze(tmp_path / "MPIIFaceGaze")
    listed = folder / "Evaluation Subset/sample list for eye image/p00.txt"
    miniatures.write(listed, "day01/0001.jpg left\nday09/0007.jpg left")
    (folder / "Data/Original/p02/day01/0001.jpg").unlink()
    source = read_source(folder)
    assert dict(source.counts) == dict(read_source(tmp_path / "MPIIFaceGaze").counts)
    assert (source.counts["p00"], read_source(folder, subset="all").counts["p00"]) == (3, 1)
    assert reasons(source) == [
        ("p00/day09/0007.jpg", "the evaluation subset lists this picture, but it has no label"),
        ("p02/day01/0001.jpg", "the picture is missing"),
    ]


def test_a_day_with_too_few_label_lines_is_not_guessed_at(tmp_path):
    miniatures.mpiigaze(tmp_path, SHOTS[:2])
    miniatures.write(tmp_path / "Data/Original/p01/day01/0002.jpg", SHOTS[0].bgr)
    ((image, reason),) = reasons(read_source(tmp_path))
    assert image == "p01/day01/0001.jpg" and "fewer lines" in reason


def test_one_persons_damaged_file_is_a_gap(tmp_path):
    miniatures.xgaze(tmp_path / "xgaze")
    (tmp_path / "xgaze/train/subject0003.h5").write_bytes(b"cut short")
    miniatures.eyediap(tmp_path / "eyediap", shots=SHOTS[:2])
    calibration = tmp_path / "eyediap/Data/2_A_CS_M/rgb_vga_calibration.txt"
    calibration.write_text("".join(calibration.read_text().splitlines(True)[:9]))
    for name, kept, lost in (("xgaze", "subject0000", "subject0003"), ("eyediap", "1", "2_A_CS_M")):
        source = read_source(tmp_path / name)
        assert list(source.counts) == [kept]
        assert any(gap.startswith(f"{lost} is left out") for gap in source.gaps)


def test_a_face_at_an_unexpected_scale_is_found_and_none_at_all_is_a_caveat(tmp_path):
    miniatures.gazehub_xgaze(tmp_path)
    miniatures.write(tmp_path / "Image/train/subject0000/0.jpg", SHOTS[0].face(448, 400))
    noise = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    miniatures.write(tmp_path / "Image/train/subject0000/1.jpg", noise)
    small, absent, *_ = samples_of(tmp_path)
    assert not small.caveat and "no face was found" in absent.caveat
    assert (small.crops["left_eye"][..., 1] > small.crops["left_eye"][..., 0] + 120.0).any()


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("", {}, "(?s)several datasets.*mpiifacegaze: .*xgaze: "),
        ("faces/p00/day01", {}, "inside a folder of mpiifacegaze"),
        ("faces", {"format": "gaze360"}, "(?s)gaze360: metadata.mat.*Found: p00, p01"),
        ("faces", {"format": "mpii"}, "format is 'mpii'. Choose from"),
        ("faces", {"subset": "front"}, "no subset front. It has evaluation, all"),
        ("faces", {"subset": "evaluation"}, "Evaluation Subset.* is not in"),
        ("../notes", {}, "(?s)Expected.*mpiigaze: Data/Original.*Found: a.jpg, b.mat"),
        ("xgaze", {}, "subject0000.h5 is missing, damaged"),
        ("xgaze", {"subset": "test_person_specific"}, "subset test_person_specific .* no samples"),
    ],
)
def test_a_wrong_folder_or_choice_is_explained(tmp_path, folder, options, message):
    miniatures.mpiifacegaze(tmp_path / "all/faces")
    miniatures.xgaze(tmp_path / "all/xgaze")
    (tmp_path / "all/xgaze/train/subject0000.h5").write_bytes(b"cut short")
    miniatures.write(tmp_path / "notes/a.jpg", SHOTS[0].bgr)
    miniatures.write(tmp_path / "notes/b.mat", "")
    with pytest.raises(GazeError, match=message):
        read_source((tmp_path / "all" / folder).resolve(), **options)


def test_real_mpiigaze_lines_give_the_labels_that_are_net_published(real_data, tmp_path):
    native = real_data / "native"
    folder = shutil.copytree(native / "mpiigaze", tmp_path / "set", copy_function=shutil.copyfile)
    day = folder / "Data/Original/p00/day01"
    day.chmod(0o755)
    miniatures.write(day / "annotation.txt", "\n" * 80)
    miniatures.write(
        day / "annotation.txt", (folder / "annotation_p00_day01_line87.txt").read_text()
    )
    published = {
        line.split()[2]: line.split()[3:5] for line in (native / "are_labels/p00.label").open()
    }
    entries = {entry.image: entry for entry in read_source(folder).entries()}
    for name in ("0005", "0087"):
        shutil.copyfile(native / "zhang2018_example/day01_0087.jpg", day / f"{name}.jpg")
        frame = entries[f"p00/day01/{name}.jpg"].load()
        left_first_mm = frame.pose.eye_centres_mm[::-1]
        for eye_mm, label in zip(left_first_mm, published[f"p00/day01/{name}.bmp"], strict=True):
            own_camera = normalisation_toward(eye_mm, frame.pose.rotation, 600, "2014")
            expected = np.array(label.split(","), float)
            assert_allclose(own_camera.apply(frame.target_mm - eye_mm), expected, atol=1e-5)


def test_the_real_mpiifacegaze_frame_gives_the_worked_example(real_data):
    (sample,) = samples_of(
        real_data / "native/mpiifacegaze",
        CropSettings(reference_point="face-centre"),
        gaze_origin="face-centre",
    )
    assert_allclose(sample.numbers["gaze"], (-0.274599, -0.008020, -0.961525), atol=2e-4)
    assert_allclose(sample.numbers["right_eye_mm"], (-21.2230, 19.0141, 436.3004), atol=0.02)


def test_the_real_rt_gene_line_is_read_yaw_first(real_data, tmp_path):
    miniatures.rt_gene(tmp_path, people=[0])
    person = tmp_path / "s000_glasses"
    shutil.copyfile(
        real_data / "native/rt_gene/s000_glasses/label_combined.txt", person / "label_combined.txt"
    )
    for path in list(person.glob("original/*/*41_rgb.png")):
        path.rename(path.with_name(path.name.replace("41", "01")))
    (sample,) = samples_of(tmp_path)
    assert_allclose(
        np.radians(to_angles_deg(sample.numbers["gaze"])), (0.162987, -0.119122), atol=1e-6
    )
