"""AF-Net's three-channel cross-attention (section III-C), over each feature map's positions."""

from typing import Any

import keras
from keras import layers, ops

from keras_gaze.models.directions import Tensor


@keras.saving.register_keras_serializable("keras_gaze")
class Positions(layers.Layer):
    """Adds a learnt vector to each token: attention alone cannot tell where the iris is."""

    def build(self, shape: tuple[Any, ...]) -> None:
        self.offsets = self.add_weight(shape[1:], keras.initializers.RandomNormal(stddev=0.2))

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.offsets


@keras.saving.register_keras_serializable("keras_gaze")
class AttentionMap(layers.Layer):
    """Each key's share of the attention, over all heads and queries."""

    def call(self, scores: Tensor) -> Tensor:
        return ops.mean(scores, axis=(1, 2))


def three_channel_cross_attention(
    eyes: dict[str, Tensor], face: Tensor, heads: int
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """One decoder an eye. `eyes` has "left" and "right"; all are (batch, tokens, channels).

    Returns each eye's fused tokens, and where in that eye the other's queries looked.
    """
    channels = face.shape[-1]

    def attend(name: str, queries: Tensor, keys: Tensor, **options: bool) -> Tensor:
        attention = layers.MultiHeadAttention(
            heads, max(1, channels // heads), dtype="float32", name=name
        )
        return attention(queries, keys, **options)

    def add_and_norm(name: str, *terms: Tensor) -> Tensor:
        total = layers.Add(name=f"{name}_sum")(list(terms))
        return layers.LayerNormalization(name=f"{name}_norm")(total)

    with_face = {}
    for side, tokens in eyes.items():
        name = f"fusion_{side}_self"
        tokens = Positions(name=f"fusion_{side}_positions")(tokens)
        with_face[side] = add_and_norm(name, tokens, attend(name, tokens, tokens), face)

    fused, maps = {}, {}
    for side, other in (("left", "right"), ("right", "left")):
        name, own = f"fusion_{side}_cross", with_face[side]
        # Eq. 7 and 8: keys and values are this eye's, and the queries are the other's.
        attended, scores = attend(name, with_face[other], own, return_attention_scores=True)
        maps[f"{side}_attention"] = AttentionMap(dtype="float32", name=f"{side}_attention")(scores)
        crossed = add_and_norm(name, own, attended)
        name = f"fusion_{side}_dense"
        hidden = layers.Dense(2 * channels, activation="relu", name=f"{name}1")(crossed)
        fused[side] = add_and_norm(name, crossed, layers.Dense(channels, name=f"{name}2")(hidden))
    return fused, maps
