"""Run by test_network_contract.py in a process of its own: Keras has one backend a process."""

import json
import sys
from pathlib import Path

sys.modules["tensorflow"] = None

import keras  # noqa: E402

import keras_gaze.models  # noqa: E402, F401
from helpers import fit_without_dropout  # noqa: E402

assert keras.backend.backend() == "jax"
folder = Path(sys.argv[1])
model = keras.models.load_model(folder / "start.keras")
model.run_eagerly, model.jit_compile = False, True
history = fit_without_dropout(model)
model.save(folder / "end.keras")
(folder / "history.json").write_text(json.dumps(history))
