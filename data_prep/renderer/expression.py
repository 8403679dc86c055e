"""What the face does: expressions, lids that follow the gaze, and blinks."""

from collections import defaultdict
from dataclasses import dataclass

from renderer.chance import Chance
from renderer.shot import Shot

Weights = dict[str, float]
_FULL_LOOK_UP_DEG, _FULL_LOOK_DOWN_DEG, _FULL_LOOK_ASIDE_DEG = 19, 34, 45


@dataclass(frozen=True)
class LidHabits:
    """How far one person's lids follow their gaze. It changes little from look to look."""

    upper: float
    lower_mm_per_deg: float
    sideways: float

    @classmethod
    def draw(cls, chance: Chance) -> "LidHabits":
        return cls(*chance.between((0.85, 0.03, 0.4), (1.25, 0.085, 1.1)))


def _both(weights: Weights, name: str, weight: float, chance: Chance, spread: float = 0.1) -> None:
    for side in "LR":
        weights[f"{name}_{side}"] += weight * (1 + chance.around(0, spread))


def draw_expression(chance: Chance) -> Weights:
    """Weights of the head's shapes. Smiles and squints raise the lower lid over the iris."""
    weights: Weights = defaultdict(float)
    smile = chance.sometimes(0.35, 0.1, 1)
    squint = chance.sometimes(0.15, 0, 0.9) + smile * chance.between(0, 0.5)
    _both(weights, "mouthSmile", smile, chance)
    _both(weights, "cheekSquint", smile * chance.between(0, 0.9), chance)
    _both(weights, "eyeSquint", 0.8 * squint, chance)
    _both(weights, "eyeBlink", squint * chance.between(0, 0.2), chance)
    weights["eye_bag"] = (smile + squint) * chance.between(0, 1.2)
    weights["hooded_lid"] = (smile + squint) * chance.between(0, 0.3)
    _both(weights, "mouthFrown", 0 if smile else chance.sometimes(0.1, 0, 0.6), chance)
    weights["jawOpen"] = chance.sometimes(0.2, 0, 0.3)
    weights["mouthPucker"] = chance.sometimes(0.08, 0, 0.5)
    if chance.happens(0.2):
        _both(weights, "browDown", chance.between(0, 0.8), chance)
    elif chance.happens(0.3):
        raised = chance.between(0, 0.7)
        _both(weights, "browInnerUp", raised, chance)
        _both(weights, "browOuterUp", raised * chance.between(0.5, 1.2), chance)
    return weights


def follow_gaze(habits: LidHabits, shot: Shot, blink: float, chance: Chance) -> Weights:
    """The lids' part in a look. A blink takes the lids over."""
    weights: Weights = defaultdict(float)
    pitch_deg, yaw_deg = shot.gaze_in_head_deg * (1 - blink)
    up = min(max(pitch_deg, 0) / _FULL_LOOK_UP_DEG * habits.upper, 1.5)
    _both(weights, "eyeLookUp", up, chance, 0.03)
    down = max(-pitch_deg, 0) / _FULL_LOOK_DOWN_DEG * habits.upper
    _both(weights, "eyeLookDown", down, chance, 0.03)
    weights["lower_lid_height"] = pitch_deg * habits.lower_mm_per_deg + chance.around(0, 0.15)
    # Lids are never quite still: this is about a third of a millimetre.
    _both(weights, "eyeBlink", chance.around(0, 0.035), chance)
    inward, outward = "LR" if yaw_deg > 0 else "RL"
    aside = abs(yaw_deg) / _FULL_LOOK_ASIDE_DEG * habits.sideways
    weights[f"eyeLookIn_{inward}"] = weights[f"eyeLookOut_{outward}"] = aside
    return weights


def draw_closure(chance: Chance, blink: float) -> Weights:
    """Shut lids meet in a line that sags when relaxed, and is pushed up when screwed tight."""
    weights: Weights = defaultdict(float)
    if chance.happens(0.25):
        for name in ("eyeSquint", "cheekSquint", "browDown"):
            _both(weights, name, blink * chance.between(0.3, 1), chance)
        weights["hooded_lid"] = blink * chance.between(0, 0.8)
    else:
        weights["lower_lid_height"] = -blink * chance.between(0, 3)
        weights["hooded_lid"] = -blink * chance.between(0, 0.4)
    return weights
