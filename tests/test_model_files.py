"""Where the face finder's models come from. A server on loopback stands in for their bucket."""

import os
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from keras_gaze import GazeError
from keras_gaze.cli import main
from keras_gaze.faces import model_files
from keras_gaze.faces.model_files import FACE_MESH, FOLDER_VARIABLE, read_model_files

GENERATIONS = {
    "face_detection_short_range.tflite": 1677044301978921,
    "face_detection_full_range_sparse.tflite": 1674261618323821,
    "face_landmark.tflite": 1676316347980492,
    "iris_landmark.tflite": 1662065468653224,
}


@pytest.fixture(scope="module")
def files():
    return read_model_files()


@pytest.fixture(autouse=True)
def bucket(files, tmp_path, monkeypatch):
    """What the stand-in serves, on a machine with an empty cache whose index lacks the wheel."""
    served = {f"/{name}?generation={GENERATIONS[name]}": files[name] for name in files}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in served else 404)
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

    withdrawn = subprocess.CompletedProcess([], 1, "", "ERROR: No matching distribution\n")
    monkeypatch.setattr(model_files, "subprocess", SimpleNamespace(run=lambda *a, **k: withdrawn))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "home/cache")
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(model_files, "_BUCKET_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield served
        server.shutdown()


@pytest.mark.parametrize("obstacle", ["no wheel", "no pip", "read-only home"])
def test_the_makers_files_are_fetched_once(obstacle, bucket, files, tmp_path, monkeypatch):
    if obstacle == "no pip":
        monkeypatch.setattr(model_files.importlib.util, "find_spec", lambda name: None)
        monkeypatch.setattr(model_files, "subprocess", None)
    if obstacle == "read-only home":
        (tmp_path / "home").touch()  # Not even root can make a folder in it.
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert read_model_files() == files
    bucket.clear()
    assert read_model_files() == files


def test_with_nowhere_to_write_the_files_still_serve(files, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "home"))
    assert read_model_files() == files


def test_a_cache_is_mended_and_is_read_where_it_cannot_be_written(bucket, files, monkeypatch):
    (model_files.fetch_model_files() / FACE_MESH).write_bytes(b"cut short")
    assert read_model_files() == files
    bucket.clear()
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    assert read_model_files() == files


def test_other_content_or_none_is_refused_with_what_to_do(bucket, tmp_path):
    bucket[list(bucket)[-1]] += b"!"
    with pytest.raises(GazeError, match="No matching.*wrong SHA-256.*fetch-models"):
        read_model_files()
    bucket.clear()
    with pytest.raises(GazeError, match="404.*fetch-models.*KERAS_GAZE_FACE_MODELS"):
        read_model_files()
    assert not list(tmp_path.rglob("*.tflite"))


def test_fetch_models_prepares_a_folder_for_use_offline(bucket, files, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder := tmp_path / "models"))
    with pytest.raises(GazeError, match="holds neither .* fetch-models"):
        read_model_files()
    assert main(["fetch-models", str(folder)]) == 0
    bucket.clear()
    assert read_model_files() == files
    (folder / FACE_MESH).write_bytes(b"something else")
    with pytest.raises(GazeError, match="face model with the wrong SHA-256"):
        read_model_files()
    (folder / "mediapipe-0.10.21-other.whl").write_bytes(b"something else")
    with pytest.raises(GazeError, match="whl has the wrong SHA-256"):
        read_model_files()
