"""What teachers and the student learn from each face."""

from collections.abc import Mapping

from keras import ops

from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models.directions import DEGREES_PER_RADIAN, Tensor, angle_between_rad
from keras_gaze.models.losses import uncertain_gaze_loss


def _miss_deg(truth: Tensor, estimate: Tensor) -> Tensor:
    return angle_between_rad(truth, estimate) * DEGREES_PER_RADIAN


def face_loss(labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Tensor:
    """The labels are those that `augmented` gives."""

    def by_side(name: str) -> Tensor:
        return ops.stack([outputs[f"{side}_{name}"] for side in SIDES], axis=1)

    visibility, openings_mm = labels["visibility"], labels["openings_mm"]
    # What cannot be seen teaches little, but for how large an error to expect.
    seen = 0.1 + 0.9 * visibility
    true_miss_deg = _miss_deg(labels["gaze"], outputs["gaze"])
    miss_deg = _miss_deg(labels.get("taught_gaze", labels["gaze"]), outputs["gaze"])
    of_pair = uncertain_gaze_loss(miss_deg, true_miss_deg, outputs["uncertainty_deg"])
    of_pair += 0.25 * angle_between_rad(labels["head"], outputs["head"])

    own_miss_deg = _miss_deg(labels["sights"], by_side("sight"))
    shifts_mm = labels["landmarks_mm"] - outputs["landmarks_mm"]
    # Below nothing is as shut as nothing.
    read_mm = ops.where(openings_mm > 0, outputs["raw_openings_mm"], by_side("opening_mm"))
    of_eyes = seen * (
        0.3 * uncertain_gaze_loss(own_miss_deg, own_miss_deg, by_side("uncertainty_deg"))
        + 0.08 * ops.mean(ops.sqrt(ops.sum(ops.square(shifts_mm), -1) + 0.004), -1)
        + 0.035 * ops.abs(openings_mm - read_mm)
    )
    of_eyes += 0.1 * ops.binary_crossentropy(visibility, outputs["visible_logits"], True)
    return ops.max(seen, axis=1) * of_pair + ops.mean(of_eyes, axis=1)
