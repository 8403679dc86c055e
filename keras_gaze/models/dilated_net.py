"""Chen and Shi, "Appearance-Based Gaze Estimation Using Dilated-Convolutions" (2018)."""

import keras
from keras import layers

from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models.baseline import Baseline, Parts
from keras_gaze.models.blocks import through
from keras_gaze.models.directions import Tensor
from keras_gaze.models.preprocessing import VisiblePart

_CHANNELS_AND_DILATIONS = ((64, (2, 2)), (64, (3, 3)), (128, (4, 5)), (128, (5, 11)))
_EYE_WIDTH_MM = 60


@keras.saving.register_keras_serializable("keras_gaze")
class DilatedNet(Baseline):
    NAME = "dilated-net"
    SUMMARY = "Baseline: two eyes through dilated convolutions, and the face"
    STARTS_FROM_IMAGENET = True

    @staticmethod
    def connect(parts: Parts) -> dict[str, Tensor]:
        eye, face, both = (parts.blocks(name, batch_norm=True) for name in ("eye", "face", "all"))
        eye_tower = [*parts.vgg16("eye", 2, None), *eye.convolution("narrow", 64, 1)]
        for index, (channels, rate) in enumerate(_CHANNELS_AND_DILATIONS, 1):
            eye_tower += eye.convolution(
                f"dilated{index}", channels, dilation_rate=rate, padding="valid"
            )
        eye_tower += [
            layers.Flatten(name="eye_flatten"),
            *eye.dense("dense", 256),
            parts.dropout("eye_dropout"),
        ]
        face_tower = [
            VisiblePart(96),
            layers.Rescaling(4.4, -2.0, name="face_contrast"),  # As ImageNet's pictures spread.
            *parts.vgg16("face", 2, 2, None),
            *face.convolution("narrow", 64, 1),
            layers.MaxPooling2D(2, name="face_pool3"),
            *face.convolution("conv1", 64),
            *face.convolution("conv2", 64),
            layers.MaxPooling2D(2, name="face_pool4"),
            layers.Flatten(name="face_flatten"),
            *face.dense("dense1", 256),
            parts.dropout("face_dropout"),
            *face.dense("dense2", 32),
        ]
        eyes = [parts.eye(side, (64, 96), _EYE_WIDTH_MM, colour=True) for side in SIDES]
        streams = [through(eye_tower, each) for each in eyes]
        streams.append(through(face_tower, parts.inputs["face"]))
        join = [layers.Concatenate(name="features"), *both.dense("dense", 256)]
        return parts.gaze(through([*join, parts.dropout("all_dropout")], streams))
