"""Regression forests for clusters of head poses. scikit-learn grows them, and arrays hold them."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_gaze.errors import GazeError
from keras_gaze.models.directions import Tensor

EYE_SIZE_PX = (9, 15)
_PIXELS = EYE_SIZE_PX[0] * EYE_SIZE_PX[1]
_MAX_PAIR_DISTANCE_PX = 6
_TREES, _NEIGHBOURS, _MAX_DEPTH, _MIN_LEAF_SAMPLES = 10, 5, 20, 3
# The clusters grow in number and not in size, so the time grows only as the data does.
_SAMPLES_PER_CLUSTER = 500


def _split_pairs() -> np.ndarray:
    """A split tests one column less another. The columns are pixels, head angles and a zero."""
    places_px = np.argwhere(np.ones(EYE_SIZE_PX))
    near = np.linalg.norm(places_px[:, None] - places_px, axis=-1) < _MAX_PAIR_DISTANCE_PX
    head = [(_PIXELS, _PIXELS + 2), (_PIXELS + 1, _PIXELS + 2)]
    return np.concatenate([np.argwhere(np.triu(near, 1)), head]).astype(np.int32)


@keras.saving.register_keras_serializable("keras_gaze")
class Forests(layers.Layer):
    """From an eye's pixels and the head's angles, in one row, to (pitch, yaw) in radians.

    The nodes of all trees are in one table, in which a leaf is its own child.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"dtype": "float32"} | options)
        self.tables: dict[str, np.ndarray] = {}

    def grow(self, rows: np.ndarray, angles_rad: np.ndarray) -> None:
        try:
            from sklearn.cluster import MiniBatchKMeans
            from sklearn.ensemble import RandomForestRegressor
            from sklearn.neighbors import NearestNeighbors
        except ImportError:
            raise GazeError(
                "random-forest needs scikit-learn, the `forest` extra: pip install scikit-learn"
            ) from None

        heads_rad, pairs = rows[:, _PIXELS:], _split_pairs()
        count = min(-(-len(rows) // _SAMPLES_PER_CLUSTER), len(np.unique(heads_rad, axis=0)))
        clusters = MiniBatchKMeans(count).fit(heads_rad)
        centres_rad = clusters.cluster_centers_[np.unique(clusters.labels_)]
        cluster_of = np.unique(clusters.labels_, return_inverse=True)[1]
        nearest = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(centres_rad))).fit(centres_rad)
        trees = []
        for neighbours in nearest.kneighbors(centres_rad, return_distance=False):
            chosen = np.isin(cluster_of, neighbours)
            columns = np.pad(rows[chosen], ((0, 0), (0, 1)))
            forest = RandomForestRegressor(
                _TREES,
                max_depth=_MAX_DEPTH,
                min_samples_leaf=_MIN_LEAF_SAMPLES,
                max_features="sqrt",
                n_jobs=-1,
            ).fit(columns[:, pairs[:, 0]] - columns[:, pairs[:, 1]], angles_rad[chosen])
            trees += [estimator.tree_ for estimator in forest.estimators_]
        self.tables = _tables(trees, pairs) | {"centres_rad": centres_rad.astype(np.float32)}

    def call(self, rows: Tensor) -> Tensor:
        if not self.tables:
            return rows[:, :2] * 0
        table = {name: ops.convert_to_tensor(values) for name, values in self.tables.items()}
        gaps = ops.sum(ops.square(rows[:, None, _PIXELS:] - table["centres_rad"]), axis=-1)
        count = min(_NEIGHBOURS, len(self.tables["roots"]))
        roots = ops.take(table["roots"], ops.top_k(-gaps, count)[1], axis=0)
        nodes, columns = ops.reshape(roots, (-1, count * _TREES)), ops.pad(rows, ((0, 0), (0, 1)))
        for _ in range(_MAX_DEPTH):
            first, second, left, right = ops.unstack(ops.take(table["links"], nodes, 0), axis=-1)
            value = ops.take_along_axis(columns, first, 1) - ops.take_along_axis(columns, second, 1)
            nodes = ops.where(value <= ops.take(table["thresholds"], nodes), left, right)
        return ops.mean(ops.take(table["angles_rad"], nodes, axis=0), axis=1)

    def save_own_variables(self, store: Any) -> None:
        for name, values in self.tables.items():
            store[name] = values

    def load_own_variables(self, store: Any) -> None:
        self.tables = {name: np.asarray(store[name]) for name in list(store.keys())}


def _tables(trees: list[Any], pairs: np.ndarray) -> dict[str, np.ndarray]:
    starts = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    links = []
    for start, tree in zip(starts, trees, strict=True):
        children = np.column_stack([tree.children_left, tree.children_right])
        children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
        links.append(np.column_stack([pairs[tree.feature], start + children]))
    return {
        "roots": starts.reshape(-1, _TREES).astype(np.int32),
        "links": np.concatenate(links).astype(np.int32),
        "thresholds": np.concatenate([tree.threshold for tree in trees], dtype=np.float32),
        "angles_rad": np.concatenate([tree.value[..., 0] for tree in trees], dtype=np.float32),
    }
