"""The teachers' answers, as labels for the student."""

from collections.abc import Sequence

import keras
import numpy as np

from keras_gaze.geometry import angle_between_deg, unit
from keras_gaze.geometry.eyes import SIDES
from preset.faces import MIDDLE_PX, WITH_MARGINS, Faces, as_inputs, without_margins

FIVE_SHIFTS_PX = ((0, 0), (3, 3), (-3, 3), (3, -3), (-3, -3))
_INTO_CAMERA = np.array([0, 0, -1], np.float32)
# A posed sitter whom the teachers put further off than this is taken to look elsewhere.
_MAX_EYE_CONTACT_DEG = 13


def mean_answers(
    teachers: Sequence[keras.Model], crops: np.ndarray, shifts_px: Sequence[tuple[int, int]]
) -> Faces:
    """The columns of a table of faces, averaged over the teachers and the shifts."""
    answers = []
    for shift_px in shifts_px:
        inputs = as_inputs(without_margins(crops, shift_px))
        for teacher in teachers:
            outputs = teacher.predict(inputs, batch_size=50, verbose=0)
            answer = {name: outputs[name] for name in ("gaze", "head")}
            for column, name in (("sights", "sight"), ("openings_mm", "opening_mm")):
                answer[column] = np.stack([outputs[f"{side}_{name}"] for side in SIDES], axis=1)
            landmarks_px = outputs["landmarks_mm"] * WITH_MARGINS.px_per_mm
            answers.append(answer | {"landmarks_px": landmarks_px + MIDDLE_PX + shift_px})
    return {
        name: np.array([answer[name] for answer in answers], np.float32).mean(axis=0)
        for name in answers[0]
    }


def labelled_photos(teachers: Sequence[keras.Model], photos: Faces) -> Faces:
    """A posed sitter looks level with the camera, but often beside it, so only the pitch is known.

    Both eyes get the pair's gaze, which teaches that real eyes agree.
    """
    labels = mean_answers(teachers, photos["crops"], FIVE_SHIFTS_PX)
    is_near = angle_between_deg(labels["gaze"], _INTO_CAMERA) < _MAX_EYE_CONTACT_DEG
    labels["gaze"][is_near & (photos["posed"] > 0), 1] = 0
    labels["sights"][:] = labels["gaze"][:, None]
    return {"crops": photos["crops"], "visibility": np.ones_like(labels["openings_mm"]), **labels}


def taught_gaze(truth: np.ndarray, teachers_gaze: np.ndarray, teachers_share: float) -> np.ndarray:
    """A render's true gaze holds what no picture shows, such as the person's visual axis.

    The teachers' answer leaves that noise out, but has errors of its own. A blend has less of both.
    """
    return unit(truth + teachers_share * (teachers_gaze - truth)).astype(np.float32)
