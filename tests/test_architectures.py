"""The networks have the papers' shapes, rates and batch sizes."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers import TINY_WIDTH, random_batch
from keras_gaze import CropSettings, GazeError
from keras_gaze.models import AFNet, FARENet
from keras_gaze.models.preprocessing import EyeWindow
from keras_gaze.models.recipe import Recipe


def shapes(model, *names):
    return [tuple(model.get_layer(name).output.shape[1:]) for name in names]


def test_the_literal_fare_net_has_the_papers_layers():
    model = FARENet(recipe="paper")
    eye = [(36, 60, 64), (18, 30, 64), (18, 30, 128), (9, 15, 128), (9, 15, 256), (5, 8, 256)]
    for stream in ("far_net_left", "far_net_right", "e_net_left", "e_net_right"):
        assert shapes(model, *(f"{stream}_conv{index}" for index in range(1, 7))) == eye
    assert shapes(model, "e_net_left_dense1", "e_net_features") == [(1000,), (1000,)]
    assert shapes(model, "far_net_face_pool3", "far_net_features") == [(6, 6, 256), (1500,)]
    normalised = [layer.name for layer in model.layers if layer.name.endswith("_norm")]
    assert normalised == [f"far_net_face_conv{index}_norm" for index in range(1, 6)]
    assert round(model.count_params() / 1e6) == 97
    assert model.training_recipe(10) == Recipe(
        200, 100, {"far_net": 0.01, "e_net": 0.0005}, (), False
    )


def test_af_net_has_seven_convolutions_of_which_four_are_dilated():
    model = AFNet()
    rates = {
        part: np.array([model.get_layer(f"{part}_conv{i}").dilation_rate[0] for i in range(1, 8)])
        for part in ("eye", "face")
    }
    assert (rates["eye"] > 1).tolist() == (rates["face"] > 1).tolist() == [True] * 4 + [False] * 3
    assert rates["face"].sum() > rates["eye"].sum()
    assert shapes(model, "visible_part", "left_eye_window") == [(64, 64, 3), (32, 64, 1)]
    assert shapes(model, "fusion_left_cross_norm") == [(32, 128)]
    recipe = model.training_recipe(3000)
    assert (recipe.batch_size, set(recipe.learning_rates.values())) == (256, {0.0001})


def test_fare_nets_default_recipe_warms_up_to_the_papers_rate_and_decays():
    optimizers = FARENet(TINY_WIDTH).training_recipe(3000).optimizers(total_steps=1000)
    rates = []
    for step in (0, 100, 550, 1000):
        for optimizer in optimizers.values():
            optimizer.iterations.assign(step)
        rates.append([float(optimizer.learning_rate) for optimizer in optimizers.values()])
    assert_allclose(rates, [(0.0004, 5e-4), (0.01, 5e-4), (0.005, 5e-4), (0, 5e-4)], atol=1e-7)


def test_the_eye_window_is_the_crops_middle_whatever_its_brightness():
    crop = np.random.default_rng(0).integers(0, 100, (1, 64, 96, 3), np.uint8)
    grey = crop[0, 14:50, 18:78] @ (0.299, 0.587, 0.114)
    for picture in (crop, crop * 2 + 40):
        window = keras.ops.convert_to_numpy(EyeWindow(36, 60, even_light=False)(picture))[0, ..., 0]
        assert_allclose(window, (grey - grey.mean()) / grey.std(), rtol=0.03, atol=1e-4)


@pytest.mark.parametrize("network", [FARENet, AFNet])
def test_the_eye_window_covers_50_mm_at_any_resolution(network):
    settings = CropSettings(focal_px=1920, eye_width_px=192, eye_height_px=128)
    layer = network(TINY_WIDTH, crop_settings=settings).get_layer("left_eye_window")
    for first_column, is_seen in (
        (174, True),
        (177, False),
    ):  # 25 mm from the middle is column 176.
        crop = np.zeros((1, 128, 192, 3), np.uint8)
        crop[:, :, first_column:] = 255
        assert (np.ptp(layer(crop)) > 0.1) == is_seen


def test_float_crops_are_refused():
    with pytest.raises(GazeError, match="Crops are uint8"):
        AFNet(TINY_WIDTH)({name: crops / 255 for name, crops in random_batch()[0].items()})


def test_even_light_takes_out_a_gradient_of_light():
    crop = np.random.default_rng(0).uniform(120, 250, (1, 64, 96, 3))
    shaded = crop * np.geomspace(0.15, 1, 96)[:, None]

    def likeness(layer):
        return np.corrcoef(*(np.ravel(layer(p.astype("uint8"))) for p in (crop, shaded)))[0, 1]

    assert likeness(EyeWindow(36, 60, even_light=False)) < 0.6
    assert likeness(EyeWindow(36, 60, even_light=True)) > 0.9


def test_a_network_ignores_the_part_of_the_face_that_training_never_showed():
    model = AFNet(TINY_WIDTH)
    model.get_layer("visible_part").show([(0, 0.1, 1, 0.5), (0.1, 0, 1, 1)])
    assert model.visible_box == pytest.approx((0.1, 0.1, 0.9, 0.5))
    crops, _ = random_batch()
    before = model(crops)["face_angles_rad"]
    crops["face"][:, 116:] = 255
    assert_array_equal(model(crops)["face_angles_rad"], before)
    crops["face"][:, 60:] = 255
    assert (model(crops)["face_angles_rad"].numpy() != before.numpy()).any()


@pytest.mark.parametrize("bad", [{"width": 0}, {"width": 25}, {"beta": -1}, {"recipe": "best"}])
def test_impossible_settings_are_named(bad):
    with pytest.raises(GazeError, match=next(iter(bad))):
        FARENet(**bad)
