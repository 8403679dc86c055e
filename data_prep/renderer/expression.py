"""What the face does in one picture: lids that follow the gaze, blinks and expressions."""

from collections import defaultdict

from renderer.chance import Chance
from renderer.shot import Shot

_FULL_LOOK_UP_DEG, _FULL_LOOK_DOWN_DEG, _FULL_LOOK_ASIDE_DEG = 19, 34, 45


def draw_expression(chance: Chance, shot: Shot, blink: float) -> dict[str, float]:
    """Weights of the head's shapes. A `blink` of 1 shuts the eyes."""
    weights: dict[str, float] = defaultdict(float)

    def both(name: str, weight: float, asymmetry: float = 0.0) -> None:
        for side in "LR":
            weights[f"{name}_{side}"] += weight * (1 + chance.around(0, asymmetry))

    pitch_deg, yaw_deg = shot.gaze_in_head_deg
    following = chance.between(0.8, 1.3) * (1 - blink)
    both("eyeLookUp", min(max(pitch_deg, 0) / _FULL_LOOK_UP_DEG * following, 1.5))
    both("eyeLookDown", max(-pitch_deg, 0) / _FULL_LOOK_DOWN_DEG * following)
    weights["lower_lid_height"] = pitch_deg * chance.between(0.01, 0.05) * (1 - blink)
    aside = abs(yaw_deg) / _FULL_LOOK_ASIDE_DEG * chance.between(0.4, 1.1) * (1 - blink)
    inward, outward = "LR" if yaw_deg > 0 else "RL"
    weights[f"eyeLookIn_{inward}"] = weights[f"eyeLookOut_{outward}"] = aside
    both("eyeBlink", blink)
    both("eyeSquint", chance.sometimes(0.15, 0, 0.6), 0.1)

    smile = chance.sometimes(0.25, 0, 0.9)
    both("mouthSmile", smile, 0.1)
    both("cheekSquint", smile * chance.between(0, 1))
    both("mouthFrown", 0 if smile else chance.sometimes(0.1, 0, 0.6))
    weights["jawOpen"] = chance.sometimes(0.2, 0, 0.3)
    weights["mouthPucker"] = chance.sometimes(0.08, 0, 0.5)
    if chance.happens(0.2):
        both("browDown", chance.between(0, 0.6), 0.1)
    elif chance.happens(0.3):
        raised = chance.between(0, 0.6)
        both("browInnerUp", raised, 0.1)
        both("browOuterUp", raised * chance.between(0.5, 1.2), 0.1)
    return weights
