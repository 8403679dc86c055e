"""One row a sample, in the real camera's frame. Every analysis starts from this table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from tqdm import tqdm

from keras_gaze.geometry import Normalisation, angle_between_deg, to_angles_deg
from keras_gaze.models import GazeModel
from keras_gaze.people import Person
from keras_gaze.records import Records

_BATCH_SIZE = 64


def prediction_table(
    model: GazeModel, records: Records, people: Sequence[Person], progress: bool = False
) -> pd.DataFrame:
    """`error_deg` is the mean over both eyes for a two-eye network, which also gets one an eye."""
    records.require_labels()
    batches = records.dataset(
        model, people, batch_size=_BATCH_SIZE, extra_features=("image", "subject", "rotation")
    )
    network = model.inference_model()
    parts = []
    for crops, labels in tqdm(
        batches.as_numpy_iterator(), "evaluate", len(batches), disable=not progress or None
    ):
        outputs = network.predict_on_batch(crops)
        undo = Normalisation(labels["rotation"], labels["label_depth_scale"]).undo
        columns = {name: [text.decode() for text in labels[name]] for name in ("subject", "image")}
        part = pd.DataFrame(columns)
        part[["true_pitch_deg", "true_yaw_deg"]] = to_angles_deg(undo(labels["gaze"]))
        part[["pitch_deg", "yaw_deg"]] = to_angles_deg(undo(outputs["gaze"]))
        errors = {
            name.replace("gaze", "error_deg"): angle_between_deg(
                undo(labels[name]), undo(outputs[name])
            )
            for name in model.SCORED_OUTPUTS
        }
        parts.append(part.assign(**errors | {"error_deg": np.mean(list(errors.values()), axis=0)}))
    return pd.concat(parts, ignore_index=True)
