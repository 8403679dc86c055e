"""Sugano, Matsushita and Sato, "Learning-by-Synthesis for Appearance-based 3D Gaze Estimation"."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.models.baseline import Parts, SingleEyeBaseline
from keras_gaze.models.blocks import through
from keras_gaze.models.directions import Tensor, to_angles_rad
from keras_gaze.models.forests import Forests
from keras_gaze.models.gaze_model import complete_labels
from keras_gaze.models.recipe import Recipe


@keras.saving.register_keras_serializable("keras_gaze")
class RandomForest(SingleEyeBaseline):
    """`fit` grows it afresh in one pass. It has no width, and no epochs."""

    NAME = "random-forest"
    EXPORTS = False
    SUMMARY = "Baseline: forests for clusters of head poses, on one 15×9 eye at a time"

    @staticmethod
    def connect(parts: Parts, both_eyes: bool) -> dict[str, Tensor]:
        pixels = [
            layers.AveragePooling2D(4, dtype="float32", name="eye_pixels"),
            layers.Flatten(dtype="float32", name="eye_flatten"),
        ]
        forests, rows = Forests(name="forests"), iter(("left_gaze_rows", "right_gaze_rows"))

        def angles_rad(eye: Tensor, head_rad: Tensor) -> Tensor:
            join = layers.Concatenate(dtype="float32", name=next(rows))
            return forests(join([through(pixels, eye), head_rad]))

        return parts.each_eye(angles_rad, both_eyes)

    def training_recipe(self, sample_count: int) -> Recipe:
        return Recipe(1, 32, self.LEARNING_RATES, augment=False)

    def fit(self, x: Any = None, y: Any = None, **options: Any) -> Any:
        eyes = {name: self.get_layer(f"{name}_rows").output for name in self.scored_outputs}
        read, rows, angles_rad = keras.Model(self.input, eyes), [], []
        for inputs, labels in x if y is None else [(x, y)]:
            batch = read.predict_on_batch(inputs)
            labels = complete_labels(labels, ops.ones(len(batch["left_gaze"])))
            labelled = ops.convert_to_numpy(labels["weights"]) > 0
            for name, yaw_sign in zip(eyes, (1, -1), strict=False):
                truth_rad = ops.convert_to_numpy(to_angles_rad(labels[name])) * (1, yaw_sign)
                rows.append(batch[name][labelled])
                angles_rad.append(truth_rad[labelled])
        self.get_layer("forests").grow(np.concatenate(rows), np.concatenate(angles_rad))
        # Compiled functions hold the old trees. Keras' own pass then only scores, and logs.
        self.train_function = self.test_function = self.predict_function = None
        return super().fit(x, y, **options | {"epochs": 1})
