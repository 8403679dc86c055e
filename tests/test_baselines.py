"""The variants and baselines have their published shapes, and do what is particular to each."""

import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from sklearn import ensemble

import miniatures
from helpers import TINY_WIDTH, whole
from keras_gaze import GazeError, evaluate, load_model, models, prepare, train
from keras_gaze.datasets.augmentation import Augmentation
from keras_gaze.geometry import to_vector
from keras_gaze.models.forests import Forests
from keras_gaze.models.full_face import SpatialWeighting
from keras_gaze.models.inputs import made_up_inputs
from keras_gaze.models.itracker import FaceGrid, LocalResponseNorm
from keras_gaze.training.contenders import list_contenders
from keras_gaze.training.plan import Choices

SHAPES = {
    models.Mnist: {"eye_pool2": (6, 12, 50), "with_head": (502,)},
    models.GazeNet: {"eye_pool5": (4, 7, 512), "with_head": (4098,)},
    models.ITracker: {"eye_conv4": (12, 12, 64), "face_grid": (625,), "features": (320,)},
    models.FullFace: {"visible_part": (448, 448, 3), "face_weights3": (13, 13, 1)},
    models.DilatedNet: {"eye_dilated4": (4, 6, 128), "features": (544,)},
    models.RTGene: {"left_mean": (512,), "eyes": (2048,), "with_head": (514,)},
    models.ARENet: {"far_net_features": (1503,), "e_net_left_conv2": (36, 60, 64)},
}


@pytest.mark.parametrize("network", SHAPES)
def test_the_published_shapes(network):
    options = {} if network is models.ARENet else {"imagenet": False}
    model = network(recipe="paper", **options)
    found = {name: model.get_layer(name).output.shape[1:] for name in SHAPES[network]}
    assert found == SHAPES[network]


def test_the_ablation_has_eight_different_networks():
    rows = list_contenders(["af-net"], {"width": TINY_WIDTH}, ablation=True)
    seen = {}
    for name, network, options in rows:
        model = models.NETWORKS[network](**options)
        kinds = {type(layer).__name__ for layer in model.layers}
        seen[name] = (
            any(layer.name.startswith(("classifier", "estimator")) for layer in model.layers),
            "MultiHeadAttention" in kinds and "face" in model.input,
            model.get_layer("eye_conv1").dilation_rate != (1, 1),
        )
    assert len(set(seen.values())) == 8
    assert seen["af-net"] == (True, True, True)
    assert seen["extract-net-no-dilation"] == (True, False, False)
    assert seen["af-net-no-adversary"] == (False, True, True)


def test_a_setting_goes_only_to_the_models_that_have_it():
    trained = Path(__file__).parent / "released/v1/fare-net.keras"
    rows = list_contenders(["are-net", "far-net", trained], {"beta": 1, "width": 2}, False)
    assert [row.options for row in rows] == [{"beta": 1, "width": 2}, {"width": 2}, {"beta": 1}]
    assert list_contenders(["mnist"], {"beta": 1}, False)[0].options == {"beta": 1}
    assert list_contenders(["mnist"], {"beta": 1}, False, begun=True)[0].options == {}
    with pytest.raises(GazeError, match="far-net has no setting widht"):
        models.FARNet(widht=0.1)


@pytest.mark.parametrize(("network", "loss"), [(models.FARNet, 0.4 / 3), (models.FARNetStar, 0.3)])
def test_the_variants_losses(network, loss):
    misses_rad = {"left_gaze": 0.1, "right_gaze": 0.2, "gaze": 0.3}
    outputs = {k: to_vector([(0, np.degrees(v))]).astype("f") for k, v in misses_rad.items()}
    value = network(TINY_WIDTH).compute_loss(y=to_vector([(0, 0)]), y_pred=outputs)
    assert float(value) == pytest.approx(loss, 1e-4)


def test_a_single_eye_network_reads_a_right_eye_as_a_mirrored_left_one():
    model = models.Mnist(0.2)
    model.get_layer("angles_output").kernel.assign(
        np.random.default_rng(0).normal(0, 0.1, (102, 2))
    )
    inputs = made_up_inputs(model, 2)
    flipped = {"left_eye": inputs["right_eye"], "right_eye": inputs["left_eye"]}
    flipped = {name: crops[:, :, ::-1] for name, crops in flipped.items()}
    flipped["head_direction"] = inputs["head_direction"] * np.float32((-1, 1, 1))
    assert_allclose(
        model(flipped)["left_gaze"], model(inputs)["right_gaze"] * (-1, 1, 1), atol=1e-4
    )
    turned = inputs | {"head_direction": flipped["head_direction"]}
    assert np.abs(model(turned)["gaze"] - model(inputs)["gaze"]).max() > 0.005


def test_a_mirrored_sample_has_a_mirrored_head_and_face_box(records):
    still = dict.fromkeys(vars(Augmentation()), 0)
    for network, name, mirror in (
        (models.Mnist, "head_direction", lambda heads: heads * (-1, 1, 1)),
        (
            models.ITracker,
            "face_box",
            lambda boxes: boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0),
        ),
    ):
        model = network(TINY_WIDTH)
        plain, flipped = (
            whole(records.dataset(model, ["001"], training=True, augmentation=change))[0][name]
            for change in (None, Augmentation(**still | {"mirror": 1}))
        )
        assert_allclose(flipped, mirror(plain), atol=1e-6)


def test_records_of_one_eye_train_a_single_eye_network(tmp_path):
    miniatures.gazehub_mpiigaze(tmp_path / "set")
    records = prepare(tmp_path / "set", tmp_path / "records", progress=False)
    model = Choices.of(records, "mnist", width=0.1).starting_model([])
    inputs, _ = whole(records.dataset(model, training=True))
    assert list(inputs) == ["head_direction", "left_eye"]
    table = evaluate(model, records, records.people).predictions
    assert (table["error_deg"] == table["left_error_deg"]).all() and "right_error_deg" not in table


def test_imagenets_weights_are_taken_from_keras_or_their_absence_is_said(monkeypatch, caplog):
    vgg = keras.applications.VGG16(include_top=False, weights=None)
    monkeypatch.setattr(keras.applications, "VGG16", lambda **options: vgg)
    model = models.DilatedNet()
    assert "ImageNet" in model.provenance.licences[0] and not caplog.text
    # A picture at ImageNet's mean and contrast, as Keras' preprocessing would hand it over.
    window = np.random.default_rng(0).normal(size=(1, 8, 8, 3)).astype("f")
    ours, theirs = window, 58 * window[..., ::-1]
    for name in ("block1_conv1", "block1_conv2", "block2_conv1"):
        ours, theirs = model.get_layer(f"eye_vgg_{name}")(ours), vgg.get_layer(name)(theirs)
    assert_allclose(ours, theirs, atol=1e-3)

    def offline(**options):
        raise Exception("URL fetch failure")

    monkeypatch.setattr(keras.applications, "VGG16", offline)
    models.DilatedNet.from_config(model.get_config())
    assert not caplog.text
    assert not models.DilatedNet().provenance.licences
    models.RTGene(TINY_WIDTH), models.FullFace(TINY_WIDTH)
    for reason in ("URL fetch failure", "those fit only width 1", "Keras has no AlexNet"):
        assert f"starts from random weights, not ImageNet's: {reason}" in caplog.text


def test_itrackers_and_full_faces_own_layers():
    maps = tf.random.normal((2, 3, 3, 8), stddev=50, seed=0)
    assert_allclose(LocalResponseNorm()(maps), tf.nn.lrn(maps, 2, 1, 2e-5, 0.75), rtol=1e-4)
    grid = FaceGrid()(np.float32([[0.2, 0.4, 0.6, 1.3]])).numpy().reshape(25, 25)
    assert grid[10:, 5:15].all() and grid.sum() == 150
    weights = tf.Variable(tf.fill((2, 3, 3, 1), 2.0))
    with tf.GradientTape() as tape:
        weighted = SpatialWeighting()(maps, weights + 0)
    assert_allclose(weighted, 2 * maps)
    assert_allclose(tape.gradient(weighted, weights)[..., 0], np.mean(maps, -1), atol=1e-4)


def test_the_stored_forests_answer_as_scikit_learn_does(monkeypatch):
    grown, fit = [], ensemble.RandomForestRegressor.fit
    monkeypatch.setattr(
        ensemble.RandomForestRegressor, "fit", lambda f, x, y: grown.append((f, x)) or fit(f, x, y)
    )
    rows = np.random.default_rng(0).normal(size=(600, 137)).astype("f")
    forests = Forests()
    forests.grow(rows, rows[:, [3, 136]] - rows[:, [4, 5]])
    assert len(grown) == 2
    assert_allclose(forests(rows), np.mean([f.predict(x) for f, x in grown], axis=0), atol=1e-5)


def test_a_forest_trains_like_a_network_and_loads_without_pickle(records, tmp_path, monkeypatch):
    run = train(records, tmp_path, "random-forest", fold=0, epochs=7, progress=False)
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)
    model = load_model(tmp_path)
    names = zipfile.ZipFile(tmp_path / "model.keras").namelist()
    assert sorted(names) == ["config.json", "metadata.json", "model.weights.h5"]
    model.provenance.trained_on, model.provenance.validated_on = [], []
    learnt, validated = (
        evaluate(model, records, p) for p in list(vars(records.fold(0)).values())[:2]
    )
    assert learnt.predictions["right_error_deg"].mean() < 15  # Straight ahead scores 28°.
    assert validated.mean_error_deg == pytest.approx(run.validation_error_deg, abs=0.05)
    with pytest.raises(GazeError, match="needs scikit-learn"):
        train(records, tmp_path / "other", "random-forest")
