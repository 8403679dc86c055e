"""Zhang, Sugano, Fritz and Bulling, "It's Written All Over Your Face" (2017)."""

import keras
from keras import layers, ops

from keras_gaze.models.baseline import Baseline, Parts
from keras_gaze.models.blocks import through
from keras_gaze.models.directions import Tensor
from keras_gaze.models.preprocessing import VisiblePart
from keras_gaze.models.towers import alexnet


@keras.saving.register_keras_serializable("keras_gaze")
class SpatialWeighting(layers.Layer):
    """Multiplies every channel by one map, whose gradient is their mean and not their sum."""

    def call(self, maps: Tensor, weights: Tensor) -> Tensor:
        fixed = ops.stop_gradient(weights)
        return maps * (fixed + (weights - fixed) / maps.shape[-1])


@keras.saving.register_keras_serializable("keras_gaze")
class FullFace(Baseline):
    NAME = "full-face"
    SUMMARY = "Baseline: AlexNet on the face alone, with spatial weights"
    STARTS_FROM_IMAGENET = True

    @staticmethod
    def connect(parts: Parts) -> dict[str, Tensor]:
        blocks = parts.blocks("face")
        maps = through([VisiblePart(448), *alexnet(blocks)], parts.inputs["face"])
        weigh = [
            *blocks.convolution("weights1", 256, 1),
            *blocks.convolution("weights2", 256, 1),
            layers.Conv2D(
                1,
                1,
                activation="relu",
                kernel_initializer=keras.initializers.RandomNormal(stddev=0.001),
                bias_initializer="ones",
                name="face_weights3",
            ),
        ]
        weighted = SpatialWeighting(name="face_weighted")(maps, through(weigh, maps))
        stack = [layers.Flatten(name="face_flatten")]
        for index in (1, 2):
            stack += [*blocks.dense(f"dense{index}", 4096), parts.dropout(f"face_dropout{index}")]
        return parts.gaze(through(stack, weighted))

    def penalty(self, miss_rad: Tensor) -> Tensor:
        return ops.abs(miss_rad)
