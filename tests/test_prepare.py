import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from helpers import TINY_WIDTH, iris_offset_px, read_rows, whole, write_manifest, write_rows
from keras_gaze import CropSettings, GazeError, Records, prepare, read_manifest
from keras_gaze.geometry import Normalisation, cut_crops, to_angles_deg
from keras_gaze.models import AFNet
from keras_gaze.records import shards
from sketch_faces import Looks, sketch


def read_back(records, *features):
    model = AFNet(TINY_WIDTH, crop_settings=records.crop_settings)
    return whole(records.dataset(model, extra_features=features))


def test_the_description_says_what_the_records_hold(manifest, tmp_path):
    source = read_manifest(manifest, dataset="renders", licence="CC0")
    prepare(source, tmp_path / "records", progress=False)
    stored = json.loads((tmp_path / "records/records.json").read_text())
    assert (stored["format_version"], stored["dataset"], stored["licence"]) == (
        1,
        "renders",
        "CC0",
    )
    assert (stored["source"], stored["samples"]) == (str(manifest), 72)
    assert list(stored["people"]) == ["000", "001", "002", "003", "004", "005"]
    assert stored["crop_settings"]["label_rule"] == "2018"
    assert stored["visible_box"] == [0, 0, 1, 1]


def test_looking_up_down_left_and_right_keeps_its_sign_in_label_and_picture(tmp_path):
    gazes_deg = [(20, 0), (-20, 0), (0, 30), (0, -30)]
    manifest = write_manifest(tmp_path, [sketch(Looks(), gaze) for gaze in gazes_deg])
    crops, labels = read_back(prepare(manifest, tmp_path / "records", progress=False))
    assert_allclose(to_angles_deg(labels["gaze"]), gazes_deg, atol=0.01)
    for side in ("left_eye", "right_eye"):
        moved = np.array([iris_offset_px(crop) for crop in crops[side]])
        # On a 12 mm eyeball at 1.6 px/mm, 20° is 6.6 px and 30° is 9.6 px.
        assert_allclose(moved, [(0, -6.6), (0, 6.6), (-9.6, 0), (9.6, 0)], atol=1.5)


def test_the_contact_sheet_draws_the_label(tmp_path):
    manifest = write_manifest(tmp_path, [sketch(Looks(), (0, 30))])
    prepare(manifest, tmp_path / "records", progress=False)
    sheet = np.asarray(Image.open(tmp_path / "records/contact-sheet.png"))
    rows, columns = np.nonzero((sheet == (255, 60, 40)).all(axis=-1))
    # The eyes' panels are centred on x = 272, y = 56 and y = 152.
    assert columns.max() < 276 and columns.min() < 216
    assert rows.mean() == pytest.approx(104, abs=2)


def test_a_target_gives_each_eye_its_own_label(tmp_path):
    picture, row = sketch(Looks(), (0, 0))
    del row["gaze_pitch_deg"], row["gaze_yaw_deg"]
    row |= {"target_x_mm": 0, "target_y_mm": 0, "target_z_mm": 168}
    manifest = write_manifest(tmp_path, [(picture, row)])
    _, labels = read_back(prepare(manifest, tmp_path / "records", progress=False))
    # Each eye is 33.2 mm off the middle and 332 mm from the target: atan(0.1) is 5.71°.
    for name, yaw_deg in {"gaze": 0, "left_gaze": 5.71, "right_gaze": -5.71}.items():
        assert_allclose(to_angles_deg(labels[name]), [(0, yaw_deg)], atol=0.01)


@pytest.mark.parametrize("rule", ["2018", "2014"])
def test_stored_labels_undo_to_the_manifests(manifest, tmp_path, rule):
    records = prepare(manifest, tmp_path / "r", CropSettings(label_rule=rule), progress=False)
    _, labels = read_back(records, "rotation")
    gaze = Normalisation(labels["rotation"], labels["label_depth_scale"]).undo(labels["gaze"])
    rows = read_rows(manifest)
    expected = [(float(row["gaze_pitch_deg"]), float(row["gaze_yaw_deg"])) for row in rows]
    assert_allclose(to_angles_deg(gaze), expected, atol=1e-3)
    assert (labels["label_depth_scale"] == 1).all() == (rule == "2018")


def test_stored_crops_are_those_that_cut_crops_gives(manifest, records):
    frame = next(read_manifest(manifest).entries()).load()
    direct = cut_crops(frame.picture, frame.camera, frame.pose, records.crop_settings).images
    stored, _ = read_back(records)
    assert (stored["left_eye"][0] == direct["left_eye"]).all()
    assert (stored["right_eye"][0] == direct["right_eye"]).all()
    assert np.abs(stored["face"][0].astype(int) - direct["face"]).mean() < 1.5


def test_unusable_rows_are_counted_and_listed(manifest, tmp_path, caplog):
    rows = read_rows(manifest)[:5]
    rows[1]["image"], rows[3]["gaze_yaw_deg"] = "=gone.jpg", "left"
    records = prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "records", progress=False)
    assert records.count() == 3
    assert sum(records.description.skipped.values()) == 2
    with (tmp_path / "records/skipped.csv").open() as file:
        missing, mistyped = csv.DictReader(file)
    assert list(missing.values()) == ["3", "'=gone.jpg", "000", "the picture is missing"]
    assert (mistyped["line"], mistyped["reason"]) == ("5", "gaze_yaw_deg is 'left', not a number")
    assert "Skipped 2 of 5 rows" in caplog.text


def test_a_blank_frame_is_not_a_sample(tmp_path):
    picture, row = sketch(Looks(), (0, 0))
    manifest = write_manifest(tmp_path, [(picture, row), (picture * 0, row)])
    records = prepare(manifest, tmp_path / "records", progress=False)
    assert records.description.skipped == {"the picture is blank where the eyes should be": 1}


def test_no_usable_row_fails_with_the_reason_and_leaves_nothing(manifest, tmp_path):
    rows = [row | {"gaze_pitch_deg": 95} for row in read_rows(manifest)]
    with pytest.raises(GazeError, match="(?s)None of the 72 rows.*gaze_pitch_deg is 95.*71 more"):
        prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "records", progress=False)
    assert [path.name for path in tmp_path.iterdir()] == ["m.csv"]


def test_an_interrupted_run_leaves_nothing(manifest, tmp_path):
    source = read_manifest(manifest)

    def entries(subjects):
        for index, entry in enumerate(source.entries()):
            if index == 60:
                assert list(tmp_path.rglob("*.tfrecord")) and not (tmp_path / "records").exists()
                raise KeyboardInterrupt
            yield entry

    with pytest.raises(KeyboardInterrupt):
        prepare(replace(source, entries_of=entries), tmp_path / "records", progress=False)
    assert not list(tmp_path.iterdir())


def test_earlier_records_are_never_replaced(manifest, records):
    with pytest.raises(GazeError, match="already exists"):
        prepare(manifest, records.folder, progress=False)


def test_mixed_rows_and_full_shards_lose_no_sample(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SAMPLES_PER_SHARD", 3)
    monkeypatch.setattr(shards, "_MAX_OPEN_FILES", 4)
    rows = list(np.random.default_rng(0).permutation(read_rows(manifest)))
    records = prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "records", progress=False)
    assert max(shard.samples for shard in records.description.shards) == 3
    _, labels = whole(records.dataset(AFNet(TINY_WIDTH), ["002"], extra_features=["image"]))
    expected = [row["image"].encode() for row in rows if row["subject"] == "002"]
    assert sorted(labels["image"]) == sorted(expected)


def test_damaged_or_newer_records_are_named(records, tmp_path):
    copy = shutil.copytree(records.folder, tmp_path / "copy")
    (copy / "shard-00002.tfrecord").write_bytes(b"short")
    with pytest.raises(GazeError, match="shard-00002.tfrecord is missing or cut short"):
        Records(copy)
    (copy / "records.json").write_text('{"format_version": 99}')
    with pytest.raises(GazeError, match="format version 99"):
        Records(copy)
    (copy / "records.json").write_text('{"format_')
    with pytest.raises(GazeError, match="records.json is not JSON, or is cut short"):
        Records(copy)


def test_real_photos_of_the_eye_region_fill_only_a_band(real_data, tmp_path):
    rows = read_rows(real_data / "columbia/labels.csv")[::60]
    records = prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "records", progress=False)
    assert records.count() == len(rows)
    _, top, _, bottom = records.description.visible_box
    assert 0.05 < top < 0.2 and 0.45 < bottom < 0.65
