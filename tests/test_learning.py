"""The two games do what the papers made them for."""

import keras
import numpy as np

from keras_gaze import CropSettings
from keras_gaze.geometry import to_vector
from keras_gaze.models import AFNet, FARENet

SMALL = CropSettings(face_size_px=16, eye_width_px=60, eye_height_px=36)


def irises(angles_deg):
    """Eye crops that show a dark spot, displaced by the gaze."""
    rows, columns = np.mgrid[-17.5:18, -29.5:30]
    pitch, yaw = angles_deg.T[..., None, None]
    spots = np.exp(-((rows + pitch / 2) ** 2 + (columns + yaw / 1.5) ** 2) / 40)
    return np.repeat((200 - 180 * spots).astype(np.uint8)[..., None], 3, axis=-1)


def test_e_net_learns_to_pick_the_eye_that_is_not_blank():
    def samples(count, seed):
        random = np.random.default_rng(seed)
        blank = random.integers(0, 2, count)
        crops, labels = {"face": np.zeros((count, 16, 16, 3), np.uint8)}, {}
        for index, side in enumerate(("left", "right")):
            angles_deg = random.uniform(-20, 20, (count, 2))
            crops[f"{side}_eye"] = irises(angles_deg) * (blank != index)[:, None, None, None]
            labels[f"{side}_gaze"] = to_vector(angles_deg).astype("float32")
        return crops, labels, blank

    keras.utils.set_random_seed(0)
    model = FARENet(width=0.06, crop_settings=SMALL)
    model.compile()
    crops, labels, _ = samples(1600, seed=0)
    model.fit(crops, labels, batch_size=16, verbose=0)
    crops, _, blank = samples(100, seed=1)
    picked = model.predict(crops, verbose=0)["reliability"].argmax(axis=1)
    assert (picked != blank).mean() > 0.95


def marked_samples(count, seed):
    """The planted cue is a dark bar above the target domain's eyes. It says nothing about gaze."""
    random = np.random.default_rng(seed)
    angles_deg, is_target = random.uniform(-20, 20, (count, 2)), np.arange(count) % 2
    eyes = irises(angles_deg) + random.normal(0, 8, (count, 36, 60, 1))
    eyes[:, 2:8, 5:55] -= 110 * is_target[:, None, None, None]
    crops = dict.fromkeys(("left_eye", "right_eye"), eyes.clip(0, 255).astype(np.uint8))
    crops["face"] = np.zeros((count, 16, 16, 3), np.uint8)
    labels = {"gaze": to_vector(angles_deg), "is_target": is_target}
    return crops, {name: values.astype("float32") for name, values in labels.items()}


def cue_in_features(lambda_a):
    """How far apart the domains' mean features lie, in standard deviations; and the gaze error."""
    keras.utils.set_random_seed(2)
    shape = {"eye_channels": (6,) * 7, "face_channels": (2,) * 7, "attention_width": 6}
    shape |= {"eye_dilations": (1,) * 4, "face_dilations": (1,) * 4}
    model = AFNet(lambda_a=lambda_a, crop_settings=SMALL, **shape)
    # A quick classifier keeps the extractor from winning by merely reversing the cue.
    rate = keras.optimizers.schedules.CosineDecay(0.004, 186)
    model.compile(
        {
            "estimator": keras.optimizers.Adam(rate, 0.5),
            "classifier": keras.optimizers.Adam(0.01, 0.5),
        }
    )
    samples = marked_samples(1984, seed=0)
    history = model.fit(*samples, batch_size=32, epochs=3, shuffle=False, verbose=0).history
    crops, labels = marked_samples(600, seed=1)
    extractor = keras.Model(model.input, model.get_layer("classifier_features").output)
    features, is_target = extractor(crops).numpy(), labels["is_target"] == 1
    gap = features[is_target].mean(axis=0) - features[~is_target].mean(axis=0)
    return np.linalg.norm(gap) / np.linalg.norm(features.std(axis=0)), history["error_deg"][-1]


def test_raising_lambda_a_removes_a_planted_domain_cue():
    (plain, _), (adversarial, error_deg) = cue_in_features(0.0), cue_in_features(0.03)
    assert plain > 0.8  # Two clusters that do not overlap at all give 2.
    assert adversarial < plain / 2
    assert error_deg < 8  # Straight ahead scores 15°.
