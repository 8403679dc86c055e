import os
from ctypes.util import find_library
from pathlib import Path

import pytest

# The tests run two at a time, and one thread each also keeps their arithmetic repeatable.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")

import keras_gaze  # noqa: E402
from helpers import read_rows, write_rows  # noqa: E402

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Six people of the embedded sample, as 000 to 005, with 12 pictures each."""
    rows = [row | {"subject": row["subject"][-3:]} for row in read_rows(keras_gaze.SAMPLE_MANIFEST)]
    return write_rows(tmp_path_factory.mktemp("people") / "labels.csv", rows[:72])


@pytest.fixture(scope="session")
def records(manifest, tmp_path_factory):
    return keras_gaze.prepare(manifest, tmp_path_factory.mktemp("records"), progress=False)


@pytest.fixture(scope="session")
def run(records, tmp_path_factory):
    """A narrow FARE-Net, trained briefly on fold 0."""
    folder = tmp_path_factory.mktemp("run")
    keras_gaze.train(records, folder, "fare-net", fold=0, epochs=3, width=0.05, progress=False)
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs licensed photos, which are not part of the project")
    return SHARED_DATA


@pytest.fixture(scope="session")
def facekit(real_data):
    if not find_library("EGL"):
        pytest.skip("needs libEGL")
    return real_data / "ict-facekit/FaceXModel.tar.xz"
