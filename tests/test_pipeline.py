import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers import TINY_WIDTH, iris_offset_px, read_rows, whole, write_manifest, write_rows
from keras_gaze import CropSettings, GazeError, prepare
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.geometry import to_angles_deg, to_vector
from keras_gaze.models import AFNet, FARENet
from sketch_faces import Looks, sketch

STILL = dict.fromkeys(vars(Augmentation()), 0)


@pytest.fixture(scope="module")
def model():
    return AFNet(TINY_WIDTH)


def test_a_mirror_swaps_the_eyes_and_negates_yaw():
    random = np.random.default_rng(0)
    names = ("face", "left_eye", "right_eye")
    crops = {name: random.integers(0, 256, (1, 8, 12, 3), np.uint8) for name in names}
    flipped = {name: np.empty_like(crop) for name, crop in crops.items()}
    angles_deg = {"gaze": (5, 10), "left_gaze": (6, 13), "right_gaze": (4, 7)}
    directions = {name: to_vector([angles]) for name, angles in angles_deg.items()}
    turned = Augmentation(**STILL | {"mirror": 1})(crops, directions, random, flipped)
    for name, origin in zip(names, ("face", "right_eye", "left_eye"), strict=True):
        assert_array_equal(flipped[name], crops[origin][:, :, ::-1])
    for name, angles in {"gaze": (5, -10), "left_gaze": (4, -7), "right_gaze": (6, -13)}.items():
        assert_allclose(to_angles_deg(turned[name]), [angles])


def test_the_iris_stays_where_the_augmented_label_points(tmp_path):
    manifest = write_manifest(tmp_path, [sketch(Looks(eye_opening_mm=10), (10, 20))] * 24)
    settings = CropSettings()
    records = prepare(manifest, tmp_path / "records", settings, progress=False)
    model = AFNet(TINY_WIDTH, crop_settings=settings)
    augmentation = Augmentation(roll_deg=15, shift_px=0, scale=0, stretch=0, patch=0)
    crops, labels = whole(records.dataset(model, training=True, augmentation=augmentation))
    assert 4 < (labels["gaze"][:, 0] > 0).sum() < 20
    assert labels["gaze"][:, 1].std() > 0.04
    pairs = zip(crops["left_eye"], crops["right_eye"], strict=True)
    seen_px = [(iris_offset_px(left) + iris_offset_px(right)) / 2 for left, right in pairs]
    # A 12 mm eyeball at 1.6 px/mm.
    assert_allclose(seen_px, labels["gaze"][:, :2] * 19.2, atol=1.5)


def test_training_is_seeded_mixes_people_and_changes_each_epoch(records, model):
    def dataset(seed):
        features = ("image", "subject")
        return records.dataset(
            model, training=True, batch_size=24, seed=seed, extra_features=features
        )

    first = dataset(1)
    (crops, labels), (_, next_labels) = whole(first), whole(first)
    (same_crops, same_labels), (_, other_labels) = whole(dataset(1)), whole(dataset(2))
    assert_array_equal(crops["face"], same_crops["face"])
    assert_array_equal(labels["gaze"], same_labels["gaze"])
    assert list(labels["image"]) != list(next_labels["image"])
    assert list(labels["image"]) != list(other_labels["image"])
    assert len(set(labels["image"])) == 72
    assert len(set(labels["subject"][:24])) >= 5
    by_image = np.argsort(labels["image"]), np.argsort(next_labels["image"])
    assert (labels["gaze"][by_image[0]] != next_labels["gaze"][by_image[1]]).any(axis=1).all()


def test_a_dataset_holds_only_the_chosen_people(records, model):
    dataset = records.dataset(model, ["001", "004"], batch_size=5, extra_features=["subject"])
    assert len(dataset) == 5
    assert list(whole(dataset)[1]["subject"]) == [b"001"] * 12 + [b"004"] * 12


def test_a_choice_of_nobody_or_of_strangers_is_refused(records, model):
    with pytest.raises(GazeError, match="choice of people .* is empty"):
        records.dataset(model, [], training=True)
    with pytest.raises(GazeError, match="has no subject 1"):
        records.dataset(model, ["1"])


def test_some_training_people_stand_in_as_the_target_domain(records, model):
    people = records.folds()[0].train
    _, labels = whole(records.dataset(model, people, training=True, extra_features=["subject"]))
    target, source = (set(labels["subject"][labels["is_target"] == flag]) for flag in (1, 0))
    assert target and source and not target & source
    assert target | source == {person.subject.encode() for person in people}
    assert labels["labelled"].all()


@pytest.mark.parametrize("labelled", [True, False])
def test_adapted_pictures_share_each_batch_and_bring_no_labels(
    manifest, records, model, tmp_path, labelled
):
    rows = [
        {name: value for name, value in row.items() if labelled or "gaze" not in name}
        for row in read_rows(manifest)[-10:]
    ]
    target = prepare(write_rows(tmp_path / "m.csv", rows), tmp_path / "target", progress=False)
    dataset = records.dataset(model, ["000", "001"], training=True, batch_size=8, adapt_to=target)
    _, labels = whole(dataset)
    assert labels["is_target"].tolist() == ([0] * 4 + [1] * 4) * 6
    assert_array_equal(labels["labelled"], 1 - labels["is_target"])
    assert (labels["gaze"][labels["is_target"] == 1] == (0, 0, -1)).all()
    with pytest.raises(GazeError, match="fare-net has no adversary"):
        records.dataset(FARENet(TINY_WIDTH), training=True, adapt_to=target)


def test_other_crop_settings_are_refused_by_name(records):
    model = AFNet(TINY_WIDTH, crop_settings=CropSettings(label_rule="2014"))
    with pytest.raises(GazeError, match="label_rule 2014 against 2018"):
        records.dataset(model)
