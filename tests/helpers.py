import csv

import keras
import numpy as np
from PIL import Image

from keras_gaze import SAMPLE_MANIFEST
from keras_gaze.geometry import CropSettings, to_vector

TINY_WIDTH = 0.03
PORTRAIT = SAMPLE_MANIFEST.parent / "r1-000007/000.jpg"


def write_manifest(folder, sketches, name="labels.csv"):
    """`sketches` are (picture, row) pairs. A row may override `image` and `subject`."""
    folder.mkdir(exist_ok=True)
    rows = []
    for index, (picture, row) in enumerate(sketches):
        Image.fromarray(picture).save(folder / f"{index}.png")
        rows.append({"image": f"{index}.png", "subject": "a"} | row)
    return write_rows(folder / name, rows)


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(manifest):
    """With absolute paths, so that the rows can be written anywhere."""
    with manifest.open(encoding="utf-8") as file:
        return [
            row | {"image": str(manifest.parent / row["image"])} for row in csv.DictReader(file)
        ]


def random_batch(count=6, seed=0, names=("face", "left_eye", "right_eye")):
    random = np.random.default_rng(seed)
    crops = {
        name: random.integers(0, 256, (count, *CropSettings().shape(name)), np.uint8)
        for name in names
    }
    labels = {
        name: to_vector(random.uniform(-25, 25, (count, 2))).astype("float32")
        for name in ("gaze", "left_gaze", "right_gaze")
    }
    return crops, labels | {"is_target": np.arange(count, dtype="float32") % 2}


def fit_without_dropout(model):
    """Two steps, which any backend should take alike. Each draws dropout in its own way."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0
    batch = random_batch(names=model.input)
    return model.fit(*batch, validation_data=batch, epochs=2, shuffle=False, verbose=0).history


def whole(dataset):
    """All of a dataset's batches as one."""
    batches = list(dataset.as_numpy_iterator())
    return tuple(
        {
            name: np.concatenate([batch[part][name] for batch in batches])
            for name in batches[0][part]
        }
        for part in (0, 1)
    )


def iris_offset_px(eye_crop):
    """(x, y) of the dark disc in the white of a cartoon eye, from the crop's middle."""
    middle = eye_crop[20:44, 28:68].astype(float).sum(axis=-1)
    rows, columns = np.nonzero(middle < middle.min() + 0.15 * np.ptp(middle))
    return np.array([columns.mean() - 19.5, rows.mean() - 11.5])
