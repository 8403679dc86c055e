import csv
import io
import json
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import cv2
import grpc
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc

import client
import grpc_client
import rest_client
import session_loader
from helpers import PORTRAIT, TINY_WIDTH, random_batch
from keras_gaze import GazeError, GazeEstimator, export_saved_model, load_model, read_picture
from keras_gaze.cli import main
from keras_gaze.export import serving
from keras_gaze.geometry import to_vector
from keras_gaze.models import FARENet, Mnist, RandomForest
from keras_gaze.models.precision import computing_in
from scenes import keras_estimator

EYES = ("left_eye", "right_eye")


@pytest.fixture(scope="module")
def preset_export(tmp_path_factory):
    return export_saved_model(load_model(), tmp_path_factory.mktemp("models"))


def test_yaw_stays_yaw_versions_count_up_and_each_needed_weight_is_stored_once(tmp_path):
    with computing_in("mixed_float16"):
        model = FARENet(TINY_WIDTH, recipe="paper")
    for side in ("left", "right"):
        layer = model.get_layer(f"far_net_{side}_output")
        layer.set_weights([np.zeros(layer.kernel.shape), to_vector((0, 30))])
    (tmp_path / "fare-net/9").mkdir(parents=True)
    folder = export_saved_model(model, tmp_path)
    assert sorted(path.name for path in folder.parent.iterdir()) == ["10", "9"]
    served = session_loader.run(folder, "", random_batch(1)[0])
    assert_allclose([served["pitch_deg"], served["yaw_deg"]], [[0], [30]], atol=1e-3)
    assert "DT_HALF" not in str(session_loader.load(folder)[1].graph_def)
    stored = tf.train.list_variables(str(folder / "variables/variables"))
    needed = [weight for weight in model.weights if not weight.path.startswith("e_net")]
    assert sum(np.prod(shape) for _, shape in stored if shape) == sum(
        np.prod(w.shape) for w in needed
    )


def test_the_signatures_have_the_documented_names_types_and_a_free_batch(preset_export):
    def ends(infos):
        return {
            name: (tf.as_dtype(info.dtype).name, *(axis.size for axis in info.tensor_shape.dim))
            for name, info in infos.items()
        }

    signatures = session_loader.load(preset_export)[1].signature_def
    assert ends(signatures["serving_default"].inputs) == dict.fromkeys(
        EYES, ("uint8", -1, 64, 96, 3)
    )
    assert ends(signatures["encoded"].inputs) == {f"{eye}_bytes": ("string", -1) for eye in EYES}
    names = ["pitch_deg", "yaw_deg", "uncertainty_deg", "eyes_closed", "eyes_hidden"]
    names += ["upper_lid_mm", "lower_lid_mm", "iris_height_mm"]
    for name in ("uncertainty_deg", "reliability", "opening_mm", "eye_closed", "eye_hidden"):
        names += [f"left_{name}", f"right_{name}"]
    scalars = dict.fromkeys(names, ("float32", -1))
    of_eyes = ["left_sight", "right_sight", "left_lids_mm", "right_lids_mm"]
    vectors = dict.fromkeys(["gaze", "head", *of_eyes], ("float32", -1, 3))
    for name in ("serving_default", "encoded"):
        assert ends(signatures[name].outputs) == scalars | vectors
    description = json.loads((preset_export / "assets.extra/keras_gaze.json").read_text())
    assert (description["crop_settings"]["focal_px"], description["inputs"]) == (960, list(EYES))


def test_a_jpeg_reads_as_opencv_reads_it_and_another_size_is_refused(preset_export):
    crop = read_picture(PORTRAIT)[95:159, 20:116]
    jpeg = cv2.imencode(".jpg", crop)[1]
    files = {f"{eye}_bytes": [jpeg.tobytes()] for eye in EYES}
    crops = dict.fromkeys(EYES, cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)[None])
    from_file, from_crop = (
        session_loader.run(preset_export, *x) for x in [("encoded", files), ("", crops)]
    )
    assert_allclose(from_file["yaw_deg"], from_crop["yaw_deg"], atol=0.01)
    with pytest.raises(tf.errors.InvalidArgumentError, match="64,96,3"):
        session_loader.run(preset_export, "encoded", dict.fromkeys(files, [PORTRAIT.read_bytes()]))


def test_a_crop_of_another_size_is_refused(preset_export):
    with pytest.raises(tf.errors.InvalidArgumentError, match="64,96,3"):
        session_loader.run(preset_export, "", dict.fromkeys(EYES, np.zeros((1, 96, 128, 3), "u1")))


def test_the_warm_up_requests_run(preset_export):
    file = str(preset_export / "assets.extra/tf_serving_warmup_requests")
    logs = map(
        prediction_log_pb2.PredictionLog.FromString,
        tf.data.TFRecordDataset(file).as_numpy_iterator(),
    )
    answers = [session_loader.answer_proto(preset_export, log.predict_log.request) for log in logs]
    assert len(answers) == 2
    assert_allclose(answers[0]["gaze"], answers[1]["gaze"], atol=1e-6)


def test_the_config_lists_what_is_there_and_keeps_the_users_own(preset_export, tmp_path):
    committed = (Path(client.__file__).parent / "models.config").read_text()
    assert (preset_export.parents[1] / "models.config").read_text() == committed
    own = 'config { name: "mine" base_path: "/elsewhere" } }'
    (tmp_path / "models.config").write_text(committed.rstrip()[:-1] + own)
    export_saved_model(Mnist(TINY_WIDTH), tmp_path)
    names = [line.split()[1] for line in (tmp_path / "models.config").open() if "name:" in line]
    assert names == ['"mine"', '"mnist"']


def test_an_export_that_answers_wrongly_is_not_kept_and_a_forest_is_refused(tmp_path, monkeypatch):
    saved = serving.save_signatures

    def save_then_change(network, *arguments):
        saved(network, *arguments)
        network.get_layer("angles_output").bias.assign([0.001, 0])

    monkeypatch.setattr(serving, "save_signatures", save_then_change)
    with pytest.raises(GazeError, match="is 0.05. off the model's"):
        export_saved_model(Mnist(TINY_WIDTH), tmp_path)
    with pytest.raises(GazeError, match="random-forest can be trained and evaluated, but not"):
        export_saved_model(RandomForest(), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_litert_export_is_a_model_for_prediction(tmp_path, capsys):
    assert main(["export", str(tmp_path), "--format", "litert"]) == 0
    assert capsys.readouterr().out == f"{tmp_path / 'eye-pair-net-litert/1'}\n"
    estimators = GazeEstimator(tmp_path / "eye-pair-net-litert/1"), keras_estimator(load_model())
    (exported,), (preset,) = (estimator(read_picture(PORTRAIT)) for estimator in estimators)
    assert_allclose(exported.direction, preset.direction, atol=1e-5)


@pytest.fixture
def imitation(preset_export):
    """TF Serving's two protocols, over the session loader."""

    class Rest(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/models/eye-pair-net/versions/1:predict"
            body = self.rfile.read(int(self.headers["Content-Length"]))
            outputs = session_loader.answer_json(preset_export, body)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"outputs": outputs}, default=np.ndarray.tolist).encode())

    class Grpc(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            assert (request.model_spec.name, request.model_spec.version.value) == (
                "eye-pair-net",
                1,
            )
            outputs = session_loader.answer_proto(preset_export, request).items()
            return predict_pb2.PredictResponse(
                outputs={k: tf.make_tensor_proto(v) for k, v in outputs}
            )

    rpc = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Grpc(), rpc)
    grpc_port = rpc.add_insecure_port("127.0.0.1:0")
    rpc.start()
    with HTTPServer(("127.0.0.1", 0), Rest) as rest:
        threading.Thread(target=rest.serve_forever, daemon=True).start()
        yield SimpleNamespace(rest=rest.server_port, grpc=grpc_port)
        rest.shutdown()
    rpc.stop(0)


@pytest.fixture
def tf_serving(preset_export):
    if not shutil.which("tensorflow_model_server"):
        pytest.skip("needs tensorflow_model_server on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = SimpleNamespace(rest=a.getsockname()[1], grpc=b.getsockname()[1])
    command = ["tensorflow_model_server", f"--port={ports.grpc}", f"--rest_api_port={ports.rest}"]
    command += ["--model_name=eye-pair-net", f"--model_base_path={preset_export.parent}"]
    with subprocess.Popen(command) as server:
        for _ in range(120):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", ports.rest)) == 0:
                    break
            time.sleep(0.5)
        yield ports
        server.kill()


@pytest.mark.parametrize("server", ["imitation", "tf_serving"])
def test_both_clients_go_from_a_photo_to_gaze(server, preset_export, request, monkeypatch, capsys):
    ports, model = request.getfixturevalue(server), load_model()
    (expected,) = keras_estimator(model)(read_picture(PORTRAIT))
    monkeypatch.setattr("sys.argv", ["client", str(preset_export), str(PORTRAIT)])
    for ask, port in ((rest_client.ask, ports.rest), (grpc_client.ask, ports.grpc)):
        client.main(ask, f"127.0.0.1:{port}")
        (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
        assert float(row["yaw_deg"]) == pytest.approx(expected.yaw_deg, abs=0.02)
        for count in (1, 3):
            crops, _ = random_batch(count, names=EYES)
            served = ask(f"127.0.0.1:{port}", "eye-pair-net", 1, crops)
            assert_allclose(served["gaze"], model(crops)["gaze"], atol=1e-4)
