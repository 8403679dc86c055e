"""What a network can take: crops, and two facts about the face. It takes those that it reads."""

import keras
import numpy as np

from keras_gaze.geometry import CROP_NAMES, CropSettings, to_vector

# Where the head faces, in the virtual camera's frame; and where the face crop lies in the picture.
NUMBER_INPUTS = {"head_direction": 3, "face_box": 4}


class Inputs(dict[str, keras.KerasTensor]):
    """Makes each input when it is first read."""

    def __init__(self, settings: CropSettings | None) -> None:
        self.settings = settings or CropSettings()

    def __missing__(self, name: str) -> keras.KerasTensor:
        if name in CROP_NAMES:
            self[name] = keras.Input(self.settings.shape(name), dtype="uint8", name=name)
        else:
            self[name] = keras.Input((NUMBER_INPUTS[name],), dtype="float32", name=name)
        return self[name]


def made_up_inputs(network: keras.Model, count: int) -> dict[str, np.ndarray]:
    """Noise of the right kinds, to try a network on."""
    random = np.random.default_rng(0)
    numbers = {
        "head_direction": to_vector(random.uniform(-30, 30, (count, 2))),
        "face_box": random.uniform((0, 0, 0.6, 0.6), (0.4, 0.4, 1, 1), (count, 4)),
    }
    return {
        name: numbers[name].astype(np.float32)
        if name in numbers
        else random.integers(0, 256, (count, *tensor.shape[1:]), np.uint8)
        for name, tensor in network.input.items()
    }
