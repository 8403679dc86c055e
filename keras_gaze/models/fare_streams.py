"""The streams that FARE-Net and its variants are put together from."""

from typing import Any

from keras import layers

from keras_gaze.models.blocks import Blocks, ToDirection, through
from keras_gaze.models.directions import Tensor
from keras_gaze.models.preprocessing import VisiblePart
from keras_gaze.models.towers import alexnet

_EYE_CHANNELS_AND_STRIDES = ((64, 1), (64, 2), (128, 1), (128, 2), (256, 1), (256, 2))
_STRAIGHT_AHEAD = (0.0, 0.0, -1.0)
_OUTPUT_GAIN = 0.05


def _eye_stream(blocks: Blocks, dense_units: tuple[int, ...], pooled: bool = False) -> list[Any]:
    stack = []
    for index, (channels, stride) in enumerate(_EYE_CHANNELS_AND_STRIDES, 1):
        stack += blocks.convolution(f"conv{index}", channels, strides=1 if pooled else stride)
        if pooled and stride > 1:
            stack.append(layers.MaxPooling2D(2, 2, "same", name=f"{blocks.prefix}_pool{index}"))
    stack.append(layers.Flatten(name=f"{blocks.prefix}_flatten"))
    for index, units in enumerate(dense_units, 1):
        stack += blocks.dense(f"dense{index}", units)
    return stack


def _each_eye(
    eyes: dict[str, Tensor], prefix: str, width: float, batch_norm: bool, *shape: Any
) -> list[Tensor]:
    return [
        through(_eye_stream(Blocks(f"{prefix}_{side}", width, batch_norm), *shape), eye)
        for side, eye in eyes.items()
    ]


def far_net(eyes: dict[str, Tensor], face: Tensor, width: float, literal: bool) -> list[Tensor]:
    """The face's AlexNet has batch normalisation where it had local response normalisation."""
    features = _each_eye(eyes, "far_net", width, not literal, (500,))
    dense_blocks = Blocks("far_net_face", width, batch_norm=not literal)
    stack = [
        VisiblePart(224),
        *alexnet(Blocks("far_net_face", width, batch_norm=True)),
        layers.Flatten(name="far_net_face_flatten"),
        *dense_blocks.dense("dense1", 4096),
        *dense_blocks.dense("dense2", 4096),
        *dense_blocks.dense("dense3", 500),
    ]
    if not literal:  # A face gives away who it is, and so invites learning each person by heart.
        stack.append(layers.Dropout(0.5, name="far_net_face_dropout"))
    return [*features, through(stack, face)]


def ar_net(eyes: dict[str, Tensor], head: Tensor, width: float, literal: bool) -> list[Tensor]:
    """Two streams for the eyes apart, and two that are merged."""
    apart = _each_eye(eyes, "far_net", width, not literal, (1000, 500))
    merge = [
        layers.Concatenate(name="far_net_pair"),
        *Blocks("far_net_pair", width, not literal).dense("dense", 500),
    ]
    together = through(merge, _each_eye(eyes, "far_net_pair", width, not literal, (500,)))
    return [*apart, together, head]


def e_net(eyes: dict[str, Tensor], width: float, pooled: bool) -> dict[str, Tensor]:
    streams = _each_eye(eyes, "e_net", width, False, (1000, 500), pooled)
    features = layers.Concatenate(name="e_net_features")(streams)
    logits = layers.Dense(2, dtype="float32", name="e_net_output")(features)
    reliability = layers.Softmax(dtype="float32", name="reliability")(logits)
    return {"reliability_logits": logits, "reliability": reliability}


def gaze_head(answer: str, literal: bool) -> list[Any]:
    prefix = f"far_net_{answer.removesuffix('_gaze')}"
    stack = [layers.Dense(3, dtype="float32", name=f"{prefix}_output")]
    if not literal:
        # Starts near straight ahead, and keeps a step of Adam at 0.01 from turning it far.
        name = f"{prefix}_ahead"
        stack.append(layers.Rescaling(_OUTPUT_GAIN, _STRAIGHT_AHEAD, dtype="float32", name=name))
    return [*stack, ToDirection(name=answer)]
