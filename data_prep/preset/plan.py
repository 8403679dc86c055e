"""Everything that decides the preset's weights, besides the renderer's own code."""

from dataclasses import dataclass, replace
from typing import Any

from keras_gaze.datasets.augmentation import Augmentation
from renderer.portraits import FIRST_RESERVED_SEED, Settings


@dataclass(frozen=True)
class Plan:
    """The first `validation_shards` are held out. Each round trains on more of the others."""

    seed: int = FIRST_RESERVED_SEED + 1
    people_per_shard: int = 250
    pictures_per_person: int = 2
    validation_shards: int = 4
    training_shards: int = 100
    new_shards_per_round: int = 4
    blinks: float = 0.06
    width: float = 1.0
    window_width_mm: int = 60
    precision: str = "mixed_bfloat16"
    rounds: int = 50
    steps_per_round: int = 250
    batch_size: int = 128
    learning_rate: float = 0.0018
    weight_decay: float = 0.1
    uneven_light: float = 0.15
    # The network treats a mirror image alike by construction. With less of a shift, it would read
    # the gaze from where the eye lies in its crop.
    augmentation: Augmentation = Augmentation(
        mirror=0, shift_px=5, scale=0.09, stretch=0.06, blur=0.08, patch=0.1
    )

    @classmethod
    def with_changes(cls, changes: dict[str, Any]) -> "Plan":
        """From JSON, such as the recipe in a preset's record."""
        augmentation = replace(cls.augmentation, **changes.get("augmentation", {}))
        plan = replace(cls(**changes), augmentation=augmentation)
        if plan.seed < FIRST_RESERVED_SEED:
            raise ValueError(f"a preset's seed is {FIRST_RESERVED_SEED} or more")
        return plan

    def shard_count(self, round_index: int) -> int:
        wanted = (round_index + 2) * self.new_shards_per_round
        return self.validation_shards + min(wanted, self.training_shards)

    def people(self, shard: int) -> range:
        return range(shard * self.people_per_shard, (shard + 1) * self.people_per_shard)

    def render_settings(self, shard: int) -> Settings:
        """Every fourth shard is as coarse as a webcam across a room."""
        px_per_mm = (1.3, 2.0) if shard % 4 else (0.45, 1.3)
        return Settings(self.pictures_per_person, self.seed, "eyes", px_per_mm, self.blinks)
