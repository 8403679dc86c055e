import json
import os
import socket
import subprocess
import sys

import keras_tuner
import pandas as pd
import pytest

from keras_gaze import GazeError, GazeHyperModel, load_model, tune
from keras_gaze.cli import main
from keras_gaze.evaluation import prediction_table
from keras_gaze.evaluation.figures import error_by_parameter
from keras_gaze.training import OBJECTIVE, plan

SMALL = {"fold": 0, "width": 0.1, "epochs": 2}


def validation_error_deg(model, records):
    return prediction_table(model, records, records.fold(0).validation)["error_deg"].mean()


@pytest.mark.parametrize(
    ("tuner", "budget"),
    [
        ("BayesianOptimization", {"max_trials": 2, "num_initial_points": 1}),
        ("Hyperband", {"max_epochs": 2, "factor": 2}),
    ],
)
def test_a_stock_tuner_minimises_the_validation_error_and_its_best_model_repeats_it(
    records, tmp_path, tuner, budget
):
    hypermodel = GazeHyperModel(records, "mnist", **SMALL)
    search = getattr(keras_tuner, tuner)(
        hypermodel, OBJECTIVE, seed=1, directory=tmp_path, **budget
    )
    search.oracle.max_trials = budget.get("max_trials", 3)
    search.search(verbose=0)
    trials = list(search.oracle.trials.values())
    assert {trial.status for trial in trials} == {"COMPLETED"}
    assert tuner != "Hyperband" or trials[-1].hyperparameters["tuner/initial_epoch"] == 1
    (best,) = search.get_best_models()
    scores = [trial.metrics.get_best_value("val_error_deg") for trial in trials]
    assert validation_error_deg(best, records) == pytest.approx(min(scores), abs=1e-3)
    assert best.provenance.validated_on == list(records.fold(0).validation)


@pytest.mark.parametrize(
    ("model", "options", "searched"),
    [
        ("fare-net", {}, ["beta"]),
        ("fare-net", {"beta": 1}, ["far_net_rate", "e_net_rate"]),
        (
            "extract-net",
            {"learning_rates": True},
            ["lambda_a", "estimator_rate", "classifier_rate"],
        ),
        ("extract-net", {"adversary": False}, ["estimator_rate"]),
    ],
)
def test_what_is_drawn_reaches_the_network(records, model, options, searched):
    hp = keras_tuner.HyperParameters()
    hp.values = dict.fromkeys(searched, 0.0123)
    network = GazeHyperModel(records, model, width=0.03, recipe="paper", **options).build(hp)
    assert [each.name for each in hp.space] == searched
    found = {f"{o.name}_rate": float(o.learning_rate) for o in network.optimizer.optimizers}
    assert [(found | network.hyperparameters)[n] for n in searched] == pytest.approx(
        [0.0123] * len(searched)
    )


def test_tune_resumes_and_leaves_a_model_a_table_and_a_plot(records, tmp_path, monkeypatch, capsys):
    fits, fit = [], plan.Plan.fit

    def interrupted_once(self, **options):
        fits.append(self.recipe.learning_rates["estimator"])
        if len(fits) == 2:
            raise KeyboardInterrupt
        return fit(self, **options)

    monkeypatch.setattr(plan.Plan, "fit", interrupted_once)
    # This network's weights are averaged, and the average is what must come back.
    command = f"tune {records.folder} {tmp_path} --model rendered-eyes"
    command += " --fold 0 --epochs 1 --trials 2"
    assert main(command.split()) == 130 and (tmp_path / "model.keras").exists()
    assert main(command.split()) == 0
    assert fits[0] != fits[1] == fits[2] and len(fits) == 3
    table = pd.read_csv(tmp_path / "trials.csv")
    assert capsys.readouterr().out.split()[:4] == [
        "trial",
        "estimator_rate",
        "epochs",
        "val_error_deg",
    ]
    assert table["val_error_deg"].is_monotonic_increasing and (tmp_path / "trials.png").exists()
    error_deg = validation_error_deg(load_model(tmp_path), records)
    assert error_deg == pytest.approx(table["val_error_deg"][0], abs=1e-3)
    with pytest.raises(GazeError, match="these differ: recipe.epochs"):
        tune(records, tmp_path, "rendered-eyes", fold=0, epochs=2)


def test_the_plot_takes_any_number_of_epochs_and_train_takes_the_rates(records):
    for epochs in (1, 3, 12):
        trials = pd.DataFrame({"beta": [1, 2], "epochs": [epochs, 1], "val_error_deg": [3, None]})
        error_by_parameter(trials, ["beta"]).draw_without_rendering()
    chosen = plan.Plan(plan.Choices.of(records, "mnist", rates={"estimator": 0.03}, **SMALL))
    assert chosen.recipe.learning_rates == {"estimator": 0.03}


@pytest.mark.slow
def test_tune_works_under_a_chief_and_two_workers(records, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        oracle = {
            "KERASTUNER_ORACLE_IP": "127.0.0.1",
            "KERASTUNER_ORACLE_PORT": str(free.getsockname()[1]),
        }
    command = [sys.executable, "-m", "keras_gaze", "tune", records.folder, tmp_path]
    command += [
        "--model",
        "mnist",
        "--fold",
        "0",
        "--width",
        "0.1",
        "--epochs",
        "2",
        "--trials",
        "4",
    ]
    runs = [
        subprocess.Popen(command, env=os.environ | oracle | {"KERASTUNER_TUNER_ID": name})
        for name in ("chief", "tuner0", "tuner1")
    ]
    try:
        assert [run.wait(200) for run in runs] == [0, 0, 0]
    finally:
        for run in runs:
            run.kill()
    table = pd.read_csv(tmp_path / "trials.csv")
    assert len(table) == table["estimator_rate"].nunique() == 4
    assert json.loads((tmp_path / "tuning.json").read_text())["format_version"] == 1
    error_deg = validation_error_deg(load_model(tmp_path), records)
    assert error_deg == pytest.approx(table["val_error_deg"][0], abs=1e-3)
