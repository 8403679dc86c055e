"""Seeded draws, named for how they are used."""

from typing import Any

import numpy as np

Uniforms = dict[str, Any]


class Chance:
    def __init__(self, *seed: int) -> None:
        self.generator = np.random.default_rng(seed)
        self.between = self.generator.uniform
        self.around = self.generator.normal

    def happens(self, probability: float) -> bool:
        return self.generator.random() < probability

    def log_between(self, low: float, high: float) -> float:
        return float(np.exp(self.between(np.log(low), np.log(high))))

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """Zero the rest of the time."""
        return self.between(low, high) * self.happens(probability)

    def tint(self, spread: float) -> np.ndarray:
        return np.exp(self.around(0, spread, 3))
