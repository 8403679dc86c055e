"""Score a model on the people whom it neither trained nor validated on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from keras_gaze.errors import GazeError
from keras_gaze.evaluation.analyses import bias_and_slope, interval
from keras_gaze.evaluation.calibration import calibrated
from keras_gaze.evaluation.predictions import prediction_table
from keras_gaze.models import GazeModel
from keras_gaze.people import Person, namesake_advice
from keras_gaze.records import Records


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`adapted_to` are scored people whose pictures, without labels, the model saw in training.

    `advice` says what to do if some who were left out only share a name with the model's people.
    """

    predictions: pd.DataFrame
    trained_on: list[Person]
    validated_on: list[Person]
    adapted_to: list[Person]
    calibration_samples: int | None = None
    advice: str = ""

    @property
    def mean_error_deg(self) -> float:
        return float(self.predictions["error_deg"].mean())

    def notes(self) -> list[str]:
        """Whom the score leaves out, or flatters."""
        groups = {
            "Left out, as the model trained on them": self.trained_on,
            "Left out, as the model validated on them": self.validated_on,
            "Scored, but the model adapted to their unlabelled pictures": self.adapted_to,
        }
        count = self.calibration_samples
        notes = [f"Calibrated on {count} other samples of each person."] * bool(count) + [
            f"{note}: {', '.join(person.subject for person in people)}"
            for note, people in groups.items()
            if people
        ]
        return [*notes, self.advice] if self.advice else notes

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        per_subject = self.predictions.groupby("subject").agg(
            samples=("error_deg", "size"), mean_error_deg=("error_deg", "mean")
        )
        eye_errors = self.predictions.filter(["left_error_deg", "right_error_deg"]).mean()
        limits_deg = interval(per_subject["mean_error_deg"]) if len(per_subject) > 1 else None
        return {
            "split": "test",
            "mean_error_deg": self.mean_error_deg,
            **{str(name): error for name, error in eye_errors.items()},
            "interval_over_people_deg": limits_deg,
            "calibration_samples": self.calibration_samples,
            "axes": bias_and_slope(self.predictions),
            "samples": len(self.predictions),
            "subjects": list(per_subject.index),
            "per_subject": per_subject.to_dict("index"),
            "left_out": {
                "trained_on": [person.subject for person in self.trained_on],
                "validated_on": [person.subject for person in self.validated_on],
            },
            "adapted_to": [person.subject for person in self.adapted_to],
        }


def evaluate(
    model: GazeModel,
    records: Records,
    people: Iterable[Person | str] | None = None,
    *,
    calibrate: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Score `people`, or everyone, except those whom the model is known to have met.

    With `calibrate`, that many seeded samples of each person fit their correction, unscored.
    """
    records.require_labels()
    provenance = model.provenance
    if people is None and (provenance.incomplete or not provenance.trained_on):
        raise GazeError(
            "The model does not know who it was trained on, as it was not fitted on datasets from "
            "Records alone. Name the test people: keras_gaze.evaluate(model, records, people)."
        )
    candidates = set(records.select(people))
    trained_on = candidates & records.among(provenance.trained_on)
    validated_on = (candidates - trained_on) & records.among(provenance.validated_on)
    test = sorted(candidates - trained_on - validated_on)
    known = provenance.trained_on + provenance.validated_on
    advice = namesake_advice(candidates, known, records.different_people)
    if not test:
        message = (
            f"The model trained or validated on everyone in {records.folder}, so nobody is left to "
            "test. Train with --fold K to hold people out, or evaluate on other people's records."
        )
        names = {person.subject for person in known}
        if renamed := sorted(p.subject for p in candidates if p.subject not in names):
            message += (
                f" Subject {renamed[0]} shares a picture or a like name with someone whom the "
                "model met."
            )
        raise GazeError(f"{message} {advice}".strip())
    with records.naming_corrupt_shards():
        predictions = prediction_table(model, records, test, progress)
    if calibrate is not None:
        predictions = calibrated(predictions, calibrate, seed)
    adapted_to = sorted(records.among(provenance.adapted_to).intersection(test))
    return Evaluation(
        predictions, sorted(trained_on), sorted(validated_on), adapted_to, calibrate, advice
    )
