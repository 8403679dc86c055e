from pathlib import Path

import pytest

import keras_gaze
import sketch_faces

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Six cartoon people, 000 to 005, with 16 pictures each."""
    return sketch_faces.write_people(tmp_path_factory.mktemp("people"), people=6, pictures=16)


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
