"""A few rendered people, for the demo, the notebooks and the tests. data_prep/ rebuilds them."""

from pathlib import Path

SAMPLE_MANIFEST = Path(__file__).with_name("labels.csv")
SAMPLE_DATASET, SAMPLE_LICENCE = "keras-gaze-sample", "Apache-2.0"
