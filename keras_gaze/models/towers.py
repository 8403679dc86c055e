"""The convolutions of AlexNet and VGG-16, which several networks build on."""

import logging
from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_gaze.models.blocks import Blocks

IMAGENET_LICENCE = "VGG-16's ImageNet weights, from keras.applications"
_VGG_CHANNELS = ((64,) * 2, (128,) * 2, (256,) * 3, (512,) * 3, (512,) * 3)
_IMAGENET_CONTRAST_LEVELS = 58.0
_logger = logging.getLogger(__name__)


def alexnet(blocks: Blocks) -> list[Any]:
    return [
        *blocks.convolution("conv1", 96, 11, strides=4),
        layers.MaxPooling2D(3, 2, name=f"{blocks.prefix}_pool1"),
        *blocks.convolution("conv2", 256, 5),
        layers.MaxPooling2D(3, 2, name=f"{blocks.prefix}_pool2"),
        *blocks.convolution("conv3", 384),
        *blocks.convolution("conv4", 384),
        *blocks.convolution("conv5", 256),
        layers.MaxPooling2D(3, 2, name=f"{blocks.prefix}_pool3"),
    ]


def vgg16(blocks: Blocks, pool_strides: Sequence[int | None]) -> list[Any]:
    """One block for each stride, with no pool for None. Layers end in Keras' names for them."""
    stack = []
    for block, (counts, stride) in enumerate(zip(_VGG_CHANNELS, pool_strides, strict=False), 1):
        for index, count in enumerate(counts, 1):
            name = f"vgg_block{block}_conv{index}"
            padding = "same"
            if block == len(_VGG_CHANNELS):  # oneDNN is 20 times slower if it pads a tiny map.
                stack.append(layers.ZeroPadding2D(name=f"{blocks.prefix}_pad{index}"))
                padding = "valid"
            stack += blocks.convolution(
                name, count, padding=padding, kernel_initializer="he_normal"
            )
        if stride:
            stack.append(layers.MaxPooling2D(2, stride, name=f"{blocks.prefix}_pool{block}"))
    return stack


def load_imagenet(model: keras.Model, width: float) -> bool:
    """Into the model's VGG-16 layers. Says why, and returns False, if that cannot be done."""
    towers = [layer for layer in model.layers if "_vgg_" in layer.name and layer.weights]
    if not towers:
        reason = "Keras has no AlexNet"
    elif width != 1:
        reason = "those fit only width 1"
    else:
        try:
            source = keras.applications.VGG16(include_top=False, weights="imagenet")
        except Exception as error:  # Keras raises a bare one for a failed download.
            reason = str(error)
        else:
            for layer in towers:
                kernel, bias = source.get_layer(layer.name.split("_vgg_")[1]).get_weights()
                if layer.name.endswith("block1_conv1"):  # It was made for BGR levels.
                    kernel = kernel[:, :, ::-1] * _IMAGENET_CONTRAST_LEVELS
                layer.set_weights([kernel, bias])
            return True
    _logger.warning("%s starts from random weights, not ImageNet's: %s.", model.name, reason)
    return False
