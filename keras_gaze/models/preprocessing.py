"""Layers that take uint8 crops to a network's own sizes, so that every export carries them."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_gaze.geometry.crops import WHOLE_FACE
from keras_gaze.models.directions import Tensor

EYE_WINDOW_WIDTHS_MM = {"paper": 37.5, "default": 50}
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
# Keeps a blank or flat crop from being stretched into noise.
_CONTRAST_FLOOR_LEVELS = 4.0
_SURROUND_PX = 15
# 60 ln(grey + 10) has a slope of one level a level at a dark grey of 50.
_LOG_LEVELS, _DARK_NOISE_LEVELS = 60.0, 10.0


def _resized(images: Tensor, size_px: tuple[int, int]) -> Tensor:
    factor = images.shape[1] // size_px[0]
    if factor > 1:  # Bilinear resizing alone would alias.
        images = ops.average_pool(images, factor, factor, "same")
    return images if tuple(images.shape[1:3]) == size_px else ops.image.resize(images, size_px)


def box_mask(boxes: Tensor, cells: int) -> Tensor:
    """A square grid for each (left, top, right, bottom), with ones inside the box."""
    places = (np.arange(cells, dtype="float32") + 0.5) / cells
    left, top, right, bottom = ops.split(boxes, 4, axis=-1)

    def between(low: Tensor, high: Tensor) -> Tensor:
        inside = ops.logical_and(ops.greater(places, low), ops.less(places, high))
        return ops.cast(inside, "float32")

    return ops.expand_dims(between(top, bottom), -1) * ops.expand_dims(between(left, right), -2)


@keras.saving.register_keras_serializable("keras_gaze")
class EyeWindow(keras.layers.Layer):
    """The middle of an eye crop at the given size, at zero mean and unit contrast.

    Args:
        span: The crop's pixels to one of the window's. A crop that is too small is taken whole.
        even_light: Divide each pixel by its surroundings, to take out shading and skin tone.
        mirror: Flip left and right.
        colour: Keep RGB, where the default is grey.
        white_balance: Take out each colour's own mean, and so the light's and the skin's tint.
    """

    def __init__(
        self,
        height_px: int,
        width_px: int,
        span: float = 1.0,
        even_light: bool = True,
        mirror: bool = False,
        colour: bool = False,
        white_balance: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32"} | options)
        self.size_px = (height_px, width_px)
        self.span, self.even_light, self.mirror, self.colour = span, even_light, mirror, colour
        self.white_balance = white_balance

    def call(self, crops: Tensor) -> Tensor:
        _, height_px, width_px, _ = crops.shape
        top = max(height_px - round(self.size_px[0] * self.span), 0) // 2
        left = max(width_px - round(self.size_px[1] * self.span), 0) // 2
        window = ops.cast(crops[:, top : height_px - top, left : width_px - left], "float32")
        levels = _resized(window if self.colour else ops.matmul(window, LUMA), self.size_px)
        if self.mirror:
            levels = ops.flip(levels, axis=2)
        if self.even_light:
            levels = _LOG_LEVELS * ops.log(levels + _DARK_NOISE_LEVELS)
            rows_blurred = ops.average_pool(levels, (1, _SURROUND_PX), 1, "same")
            levels = levels - ops.average_pool(rows_blurred, (_SURROUND_PX, 1), 1, "same")
        if self.white_balance:
            levels -= ops.mean(levels, axis=(1, 2), keepdims=True)
        mean, variance = ops.moments(levels, axes=(1, 2, 3), keepdims=True)
        return (levels - mean) * ops.rsqrt(variance + _CONTRAST_FLOOR_LEVELS**2)


@keras.saving.register_keras_serializable("keras_gaze")
class VisiblePart(keras.layers.Layer):
    """The face at `size_px`, scaled to 0..1, and black outside the part that training showed."""

    NAME = "visible_part"

    def __init__(self, size_px: int, **options: Any) -> None:
        super().__init__(**{"dtype": "float32", "name": self.NAME} | options)
        self.size_px = size_px
        self.box = self.add_weight((4,), "zeros", trainable=False, name="box")
        self.box.assign(np.array(WHOLE_FACE))

    def show(self, boxes: Sequence[Sequence[float]]) -> None:
        """Keep what all the boxes share, and share with their mirror images, as training flips."""
        left, top = np.max(boxes, axis=0)[:2]
        right, bottom = np.min(boxes, axis=0)[2:]
        side = max(left, 1 - right)
        self.box.assign(np.array([side, top, 1 - side, bottom]))

    def call(self, crops: Tensor) -> Tensor:
        face = _resized(ops.cast(crops, "float32"), (self.size_px, self.size_px))
        mask = box_mask(self.box, self.size_px)
        return face * ops.repeat(mask[..., None] / 255, 3, axis=-1)
