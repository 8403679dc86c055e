"""AF-Net's three-channel cross-attention (section III-C), over each feature map's positions."""

from typing import Any

import keras
from keras import layers

from keras_gaze.models.directions import Tensor


@keras.saving.register_keras_serializable("keras_gaze")
class Positions(layers.Layer):
    """Adds a learnt vector to each token: attention alone cannot tell where the iris is."""

    def build(self, shape: tuple[Any, ...]) -> None:
        self.offsets = self.add_weight(shape[1:], keras.initializers.RandomNormal(stddev=0.2))

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.offsets


def three_channel_cross_attention(
    eyes: dict[str, Tensor], face: Tensor, heads: int
) -> dict[str, Tensor]:
    """One decoder an eye. `eyes` has "left" and "right"; all are (batch, tokens, channels)."""
    channels = face.shape[-1]

    def attend(name: str, queries: Tensor, keys: Tensor) -> Tensor:
        attention = layers.MultiHeadAttention(heads, max(1, channels // heads), name=name)
        return attention(queries, keys)

    def add_and_norm(name: str, *terms: Tensor) -> Tensor:
        total = layers.Add(name=f"{name}_sum")(list(terms))
        return layers.LayerNormalization(name=f"{name}_norm")(total)

    with_face = {}
    for side, tokens in eyes.items():
        name = f"fusion_{side}_self"
        tokens = Positions(name=f"fusion_{side}_positions")(tokens)
        with_face[side] = add_and_norm(name, tokens, attend(name, tokens, tokens), face)

    fused = {}
    for side, other in (("left", "right"), ("right", "left")):
        name, own = f"fusion_{side}_cross", with_face[side]
        # Eq. 7 and 8: keys and values are this eye's, and the queries are the other's.
        crossed = add_and_norm(name, own, attend(name, with_face[other], own))
        name = f"fusion_{side}_dense"
        hidden = layers.Dense(2 * channels, activation="relu", name=f"{name}1")(crossed)
        fused[side] = add_and_norm(name, crossed, layers.Dense(channels, name=f"{name}2")(hidden))
    return fused
