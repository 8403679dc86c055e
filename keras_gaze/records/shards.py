"""Writing samples into shards of one person each, so that a fold reads only its own people."""

from collections import Counter
from pathlib import Path

import tensorflow as tf

from keras_gaze.records.description import Shard

SAMPLES_PER_SHARD = 256
_MAX_OPEN_FILES = 200


class ShardWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, tuple[str, tf.io.TFRecordWriter]] = {}
        self._subject_of: dict[str, str] = {}
        self._samples: Counter[str] = Counter()

    def write(self, subject: str, serialised: bytes) -> None:
        if subject not in self._open:
            if len(self._open) == _MAX_OPEN_FILES:
                self._finish(next(iter(self._open)))
            file = f"shard-{len(self._subject_of):05d}.tfrecord"
            self._subject_of[file] = subject
            self._open[subject] = (file, tf.io.TFRecordWriter(str(self._folder / file)))
        file, writer = self._open[subject]
        writer.write(serialised)
        self._samples[file] += 1
        if self._samples[file] == SAMPLES_PER_SHARD:
            self._finish(subject)

    def close(self) -> None:
        for subject in list(self._open):
            self._finish(subject)

    def shards(self) -> list[Shard]:
        return [
            Shard(file, subject, self._samples[file], (self._folder / file).stat().st_size)
            for file, subject in self._subject_of.items()
        ]

    def _finish(self, subject: str) -> None:
        _, writer = self._open.pop(subject)
        writer.close()
