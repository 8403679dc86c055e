"""The networks that the recipe trains, each with the weights that it starts from."""

import keras
import numpy as np
from keras import layers

from keras_gaze.models import EyePairNet, load_model
from keras_gaze.models.directions import Tensor
from keras_gaze.models.eye_fusion import fused_outputs
from keras_gaze.models.eye_landmarks import LANDMARK_COUNT
from keras_gaze.models.eye_pair_net import PER_EYE_UNITS
from keras_gaze.models.inputs import Inputs
from keras_gaze.models.preprocessing import LUMA

RESNET, EARLIER_PRESET = "timm/resnet18.tv_in1k", "rendered-eyes"
_SHAPE_SIZE = 2 * LANDMARK_COUNT


def student(width: float) -> EyePairNet:
    return EyePairNet(width, per_eye=True)


def grown_from_earlier_preset(width: float) -> EyePairNet:
    """It starts with the earlier preset's answers: nothing reads the new channels yet."""
    earlier, grown = load_model(EARLIER_PRESET), student(width)
    random = np.random.default_rng(0)
    names = [*(f"conv{number}" for number in range(1, 7)), "context", "features", "pair"]
    for name in [*names, "votes_output", "answer_output"]:
        (old_kernel, old_bias), (kernel, bias) = (
            network.get_layer(name).get_weights() for network in (earlier, grown)
        )
        rows = np.arange(old_kernel.shape[-2])
        if name == "conv1":  # It read grey.
            old_kernel, rows = old_kernel * LUMA, np.arange(3)
        elif name == "pair":  # Each eye's features end with its shape.
            each_eye = np.r_[: len(rows) // 2 - _SHAPE_SIZE, -_SHAPE_SIZE:0] % (len(kernel) // 2)
            rows = np.r_[each_eye, each_eye + len(kernel) // 2]
        kept = min(len(old_bias), len(bias))
        kernel = random.normal(0, 0.7 * old_kernel.std(), kernel.shape)
        kernel[..., :kept] = 0
        kernel[..., rows, :kept], bias[:kept] = old_kernel[..., :kept], old_bias[:kept]
        grown.get_layer(name).set_weights([kernel, bias])
    return grown


def resnet(pretrained: bool) -> keras.Model:
    """ResNet-18 without its last stage. Each batch normalisation is folded into its kernel."""
    norms = {}

    def convolution(maps: Tensor, name: str, norm: str, *shape: int) -> Tensor:
        layer = layers.Conv2D(*shape, "same", name=name.replace(".", "_"))
        norms[layer] = name, norm
        return layer(maps)

    def backbone(windows: Tensor) -> tuple[Tensor, Tensor]:
        maps = layers.ReLU()(convolution(windows, "conv1", "bn1", 64, 7, 2))
        maps = layers.MaxPooling2D(3, 2, "same")(maps)
        for stage, channels in enumerate((64, 128, 256), 1):
            fine = maps
            for block in (f"layer{stage}.0", f"layer{stage}.1"):
                stride = channels // maps.shape[-1]
                change = convolution(maps, f"{block}.conv1", f"{block}.bn1", channels, 3, stride)
                change = layers.ReLU()(change)
                change = convolution(change, f"{block}.conv2", f"{block}.bn2", channels, 3, 1)
                if stride > 1:
                    skip = f"{block}.downsample"
                    maps = convolution(maps, f"{skip}.0", f"{skip}.1", channels, 1, stride)
                maps = layers.ReLU()(layers.Add()([maps, change]))
        context = layers.Conv2D(64, 1, activation="relu", name="context")(maps)
        both = layers.Concatenate()([fine, layers.UpSampling2D(2)(context)])
        return layers.Conv2D(64, 1, activation="relu", name="detail")(both), maps

    inputs = Inputs(None)
    outputs = fused_outputs(inputs, backbone, PER_EYE_UNITS)
    network = keras.Model(dict(inputs), outputs)
    if pretrained:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        weights = load_file(hf_hub_download(RESNET, "model.safetensors"))
        for layer, (name, norm) in norms.items():
            gains = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0) * gains
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gains
            layer.set_weights([kernel, bias])
    return network
