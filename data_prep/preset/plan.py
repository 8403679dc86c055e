"""Everything that decides the preset's weights, besides the code."""

from dataclasses import dataclass, fields, replace
from typing import Any

from renderer.portraits import FIRST_RESERVED_SEED, Settings


@dataclass(frozen=True)
class Schedule:
    """Of one network's training. The rate warms up, and then falls in a line to nothing."""

    seed: int
    rounds: int
    learning_rate: float
    steps_per_round: int = 250
    batch_size: int = 96
    weight_decay: float = 0.05


@dataclass(frozen=True)
class Plan:
    """The first `validation_shards` are held out, and each teacher has the next `teacher_shards`.

    Attributes:
        webcam_share: Of each batch, spoilt as a poor webcam would.
        photo_share: Of the student's batches, real eyes.
        teachers_share: Of the label of a render's gaze. The rest is the truth.
    """

    seed: int = FIRST_RESERVED_SEED + 2
    people_per_shard: int = 250
    validation_shards: int = 4
    teacher_shards: int = 60
    student_shards: int = 120
    width: float = 1.0
    precision: str = "mixed_bfloat16"
    webcam_share: float = 0.6
    photo_share: float = 0.08
    teachers_share: float = 0.6
    plain_teacher: Schedule = Schedule(seed=1, rounds=12, learning_rate=0.0016)
    resnet_teacher: Schedule = Schedule(seed=2, rounds=10, learning_rate=0.0008, batch_size=64)
    student: Schedule = Schedule(seed=3, rounds=36, learning_rate=0.001)

    @classmethod
    def with_changes(cls, changes: dict[str, Any]) -> "Plan":
        """From JSON, such as the recipe in a preset's record."""
        schedules: dict[str, Any] = {
            each.name: replace(each.default, **changes.get(each.name, {}))
            for each in fields(cls)
            if isinstance(each.default, Schedule)
        }
        plan = cls(**changes | schedules)
        if plan.seed < FIRST_RESERVED_SEED:
            raise ValueError(f"a preset's seed is {FIRST_RESERVED_SEED} or more")
        return plan

    def people(self, shard: int) -> range:
        return range(shard * self.people_per_shard, (shard + 1) * self.people_per_shard)

    @property
    def render_settings(self) -> Settings:
        """Sharp pictures. Each batch is then spoilt anew, as if by another camera."""
        return Settings(
            pictures=2,
            seed=self.seed,
            view="eyes",
            px_per_mm=(1.5, 2.0),
            blinks=0.09,
            hidden_eyes=True,
            poor_cameras=0.0,
            poses="everyday",
        )
