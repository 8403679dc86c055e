"""What `prepare` learns about the samples as they pass. Of each it keeps only a hash."""

import zlib
from collections import Counter

import numpy as np

from keras_gaze.datasets.sample import Sample

_SHEET_SAMPLES = 32
_EDGE_BINS = 224
# Each edge of the visible box is one that this share of the pictures reaches.
_VISIBLE_SHARE = 0.8


class Survey:
    def __init__(self) -> None:
        self.count = 0
        self.label_digests: Counter[str] = Counter()
        self.caveats: Counter[str] = Counter()
        self.fingerprints: dict[str, set[str]] = {}
        self.examples: list[Sample] = []
        self._margin_counts = np.zeros((4, _EDGE_BINS + 1), int)

    def add(self, sample: Sample) -> None:
        self.count += 1
        numbers = np.concatenate([values.ravel() for values in sample.numbers.values()])
        digest = zlib.crc32(
            np.rint(numbers * 1000).astype("<i8"), self.label_digests[sample.subject]
        )
        self.label_digests[sample.subject] = digest
        self.caveats.update([sample.caveat] if sample.caveat else [])
        known = self.fingerprints.setdefault(sample.subject, set())
        known.update([sample.fingerprint] if sample.fingerprint else [])
        self.examples.append(sample)
        self.examples.sort(key=lambda example: example.fingerprint)
        del self.examples[_SHEET_SAMPLES:]
        margins = np.abs(sample.visible_box - (0, 0, 1, 1))
        self._margin_counts[range(4), np.rint(margins * _EDGE_BINS).astype(int)] += 1

    def visible_box(self) -> tuple[float, ...]:
        reached = self._margin_counts.cumsum(axis=1) >= _VISIBLE_SHARE * self.count
        margins = reached.argmax(axis=1) / _EDGE_BINS
        return tuple(np.abs(margins - (0, 0, 1, 1)).round(4).tolist())
