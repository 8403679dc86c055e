import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from helpers import TINY_WIDTH, random_batch
from keras_gaze import export_saved_model
from keras_gaze.geometry import to_angles_deg, to_vector
from keras_gaze.models import NETWORKS, FARENet

SERVE = """
import json, sys
import numpy as np, tensorflow as tf
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], sys.argv[1])
    signature = graph.signature_def["serving_default"]
    feed = {signature.inputs[name].name: crops for name, crops in np.load(sys.argv[2]).items()}
    outputs = session.run({name: info.name for name, info in signature.outputs.items()}, feed)
assert "keras_gaze" not in sys.modules
print(json.dumps({name: values.tolist() for name, values in outputs.items()}))
"""


@pytest.mark.parametrize("name", NETWORKS)
def test_an_export_answers_as_the_model_does_without_this_package(name, tmp_path):
    model = NETWORKS[name](width=TINY_WIDTH)
    if "face" in model.input:
        model.get_layer("visible_part").show([(0, 0.1, 1, 0.5)])
    folder = export_saved_model(model, tmp_path)
    crops, _ = random_batch(3, names=model.input)
    np.savez(tmp_path / "crops.npz", **crops)
    command = [sys.executable, "-c", SERVE, folder, tmp_path / "crops.npz"]
    served = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    expected = model(crops)["gaze"].numpy()
    assert folder == tmp_path / name / "1"
    assert_allclose(served["gaze"], expected, atol=1e-5)
    assert_allclose(
        np.transpose([served["pitch_deg"], served["yaw_deg"]]), to_angles_deg(expected), atol=0.01
    )
    description = json.loads((folder / "assets.extra/keras_gaze.json").read_text())
    assert description["crop_settings"]["focal_px"] == 960


def test_yaw_stays_yaw_versions_count_up_and_e_net_is_left_out(tmp_path):
    model = FARENet(TINY_WIDTH, recipe="paper")
    for side in ("left", "right"):
        layer = model.get_layer(f"far_net_{side}_output")
        layer.set_weights([np.zeros(layer.kernel.shape), to_vector((0, 30))])
    (tmp_path / "fare-net/9").mkdir(parents=True)
    folder = export_saved_model(model, tmp_path)
    assert sorted(path.name for path in folder.parent.iterdir()) == ["10", "9"]
    loaded = tf.saved_model.load(str(folder))
    served = loaded.signatures["serving_default"](**random_batch(1)[0])
    assert_allclose([served["pitch_deg"], served["yaw_deg"]], [[0], [30]], atol=1e-3)
    stored = tf.train.list_variables(str(folder / "variables/variables"))
    needed = [weight for weight in model.weights if not weight.path.startswith("e_net")]
    assert sum(np.prod(shape) for _, shape in stored if shape) == sum(
        np.prod(w.shape) for w in needed
    )
