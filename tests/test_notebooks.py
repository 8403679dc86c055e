"""Each notebook runs from top to bottom, and shows what it says."""

import json
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
OUTCOMES = {  # Straight ahead scores about 28° on the sample.
    "fare_net": "result.mean_error_deg < 24",
    "af_net_adaptation": "result.mean_error_deg < 24 and len(model.provenance.adapted_to) == 10",
    "tuning": "abs(trials[0].score - validation['error_deg'].mean()) < 0.001",
    "fine_tuning": "errors.unstack().mean().diff().abs().max() < 1.5",
    "export_and_serving": "abs(served[0].yaw_deg - lite[0].yaw_deg) < 0.01",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs(path, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    names = {}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert eval(OUTCOMES[path.stem], names)
