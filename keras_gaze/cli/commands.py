"""One function a command. Results go to standard output, and all else to standard error."""

import io
import json
import sys
import threading
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any

import keras_gaze
from keras_gaze.errors import GazeError
from keras_gaze.files import require_unused
from keras_gaze.geometry import CropSettings, read_camera
from keras_gaze.presets import PRESETS, RUN_MODEL_FILE

_ESTIMATOR_OPTIONS = (
    *("model", "profile", "camera", "field_of_view_deg"),
    *("mirrored", "max_faces", "subject", "eye"),
)
_SOURCE_OPTIONS = ("format", "subset", "dataset", "licence", "gaze_frame", "gaze_origin")
_TRAINING_OPTIONS = (
    *("folds", "epochs", "batch_size", "seed", "width", "recipe", "beta", "lambda_a", "precision"),
    *("adversary", "cross_attention", "dilation"),
)


def demo(options: Namespace) -> None:
    results = keras_gaze.training.run_demo(options.out)
    print("Test error on rendered people whom neither network has met:")
    for name, error_deg in results.items():
        print(f"{name:<16}{error_deg:5.1f}°")
    print(f"Look at the pictures in {options.out}.", file=sys.stderr)


def _given(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := vars(options).get(name)) is not None}


def _samples(count: int, people: int, labelled: bool = True) -> str:
    kind = "sample" if labelled else "unlabelled sample"
    return f"{count} {kind}{'s' * (count != 1)} of {people} {'person' if people == 1 else 'people'}"


def _estimator(options: Namespace) -> Any:
    return keras_gaze.GazeEstimator(**_given(options, _ESTIMATOR_OPTIONS))


def _records(options: Namespace) -> Any:
    return keras_gaze.Records(options.records, different_people=options.different_people)


def predict(options: Namespace) -> None:
    from keras_gaze.tracking.prediction import predict

    if options.subject is not None and options.max_faces is None and options.profile is None:
        raise GazeError(
            "--subject says whom --max-faces and --profile follow, and needs one of them. "
            "For that face alone, add --max-faces 1."
        )
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not be valid in any encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    given = {"draw_to": options.draw, "threads": options.threads}
    predict(
        options.inputs, sys.stdout, _estimator(options), smooth=not options.no_smoothing, **given
    )


def live(options: Namespace) -> None:
    import webbrowser

    from keras_gaze.tracking.live import LiveServer

    with LiveServer(_estimator(options), options.out, options.port) as server:
        print(server.url, flush=True)
        print("Open that address in a browser. Ctrl-C stops.", file=sys.stderr)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()


def prepare(options: Namespace) -> None:
    given = _given(options, (field.name for field in fields(CropSettings)))
    settings = CropSettings(**given) if given else None
    camera = read_camera(options.camera) if options.camera else None
    source = keras_gaze.read_source(
        options.source, camera=camera, **_given(options, _SOURCE_OPTIONS)
    )
    if source.layout not in ("manifest", "pictures"):
        subset = f", subset {source.subset}" if source.subset else ""
        print(f"Reading {source.path} as {source.layout}{subset}.", file=sys.stderr)
    if options.part:
        folder, held = keras_gaze.prepare_part(source, options.records, *options.part, settings)
    else:
        folder = options.records
        held = keras_gaze.prepare(source, folder, settings).description
    print(
        f"{folder}: {_samples(held.samples, len(held.people), held.labelled)}, "
        f"{sum(held.skipped.values())} rows skipped"
    )
    sheet = folder / keras_gaze.records.preparation.CONTACT_SHEET_FILE
    print(f"Check the crops and their arrows in {sheet}.", file=sys.stderr)


def _training_options(options: Namespace) -> dict[str, Any]:
    return _given(options, _TRAINING_OPTIONS) | (
        {"rates": dict(options.rate)} if options.rate else {}
    )


def _run_options(options: Namespace) -> dict[str, Any]:
    return (
        _training_options(options)
        | _given(options, ("model", "fold"))
        | {
            "records": _records(options),
            "folder": options.out,
            "adapt_to": keras_gaze.Records(options.adapt_to) if options.adapt_to else None,
        }
    )


def _print_table(table: Any) -> None:
    print(table.astype(object).where(table.notna(), "").to_string(index=False))


def tune(options: Namespace) -> None:
    given = _given(options, ("trials", "tuner", "learning_rates"))
    if search := keras_gaze.tune(**_run_options(options), **given):
        print(search.trials.to_string(index=False, float_format="{:.4g}".format, na_rep="failed"))
        print(
            f"\nThe best model is in {options.out}, beside a plot. These errors are of the "
            "validation people, who chose it: `keras-gaze evaluate` gives a test result."
        )


def train(options: Namespace) -> None:
    run = keras_gaze.train(**_run_options(options))
    print(
        f"{run.folder}: kept epoch {run.best_epoch}, with {run.validation_error_deg:.2f}° on the "
        "validation people. That is not a test result: `keras-gaze evaluate` gives one."
    )


def evaluate(options: Namespace) -> None:
    records = _records(options)
    if options.folds and options.fold is None:
        raise GazeError("--folds needs --fold, to say which of them is scored.")
    if options.report:
        require_unused(options.report)
    model = keras_gaze.load_model(options.model)
    people = None if options.fold is None else records.fold(options.fold, options.folds).test
    result = keras_gaze.evaluate(
        model, records, people, calibrate=options.calibrate, seed=options.seed, progress=True
    )
    if options.report:
        title = f"{options.model} on {options.records}"
        page = keras_gaze.write_report(
            result.predictions, records, options.report, title, result.notes()
        )
        print(f"The report is {page}.", file=sys.stderr)
    summary = result.summary()
    if options.json:
        print(json.dumps(summary, indent=1))
        return
    print(
        f"Test error: {summary['mean_error_deg']:.2f}° "
        f"on {_samples(summary['samples'], len(summary['subjects']))}"
    )
    if limits_deg := summary["interval_over_people_deg"]:
        print("95% interval over people: {:.2f}° to {:.2f}°".format(*limits_deg))
    if "right_error_deg" in summary:
        print(f"Left eye {summary['left_error_deg']:.2f}°, right {summary['right_error_deg']:.2f}°")
    for axis, line in summary["axes"].items():
        slope = "" if line["slope"] is None else f", slope {line['slope']:.2f}"
        print(f"{axis.capitalize()}: bias {line['bias_deg']:+.2f}°{slope}")
    width = max(len(subject) for subject in ["subject", *summary["subjects"]])
    print(f"\n{'subject':<{width}}  samples  error_deg")
    for subject, row in summary["per_subject"].items():
        print(f"{subject:<{width}}  {row['samples']:>7}  {row['mean_error_deg']:>9.2f}")
    for note in result.notes():
        print(f"\n{note}")


def cross_validate(options: Namespace) -> None:
    records, given = _records(options), _training_options(options)
    table = keras_gaze.cross_validate(
        records, options.out, options.model, ablation=options.ablation, **given
    )
    held, protocol = records.description, None if options.folds else records.protocol
    folds = f"{len(records.folds(options.folds))} folds by person, not a published protocol"
    subset = f", subset {held.subset}" if held.subset else ""
    print(f"{held.dataset}{subset}: {protocol.summary if protocol else folds}\n")
    _print_table(table)
    if table["mean_error_deg"].count() > 1:
        from keras_gaze.evaluation.page import read_csv

        pairs = read_csv(options.out / "pairs.csv")
        print("\nPerson by person, with 95% intervals. Below zero, `model` is the better:\n")
        _print_table(pairs[pairs["against"] == pairs["against"][0]].round(2))
    print(f"The report is {options.out / 'report.html'}.", file=sys.stderr)
    if "quoted_from" in table:
        print("\nQuoted figures are the papers' own, and were not measured here.")
    for gap in records.gaps:
        print(f"Not the whole dataset: {gap}")
    for reason, count in held.skipped.items():
        print(f"Skipped by prepare: {count}, as {reason}.")
    for caveat, count in held.caveats.items():
        print(f"In {count} of {held.samples} samples, {caveat}.")


def export(options: Namespace) -> None:
    out = options.out
    if options.model in PRESETS and (out.suffix == ".keras" or (out / RUN_MODEL_FILE).exists()):
        raise GazeError(f"{out} is a model, not a place to export to. Use --model {out}.")
    write = (
        keras_gaze.export_litert if options.format == "litert" else keras_gaze.export_saved_model
    )
    print(write(keras_gaze.load_model(options.model), options.out))


def models(options: Namespace) -> None:
    for name, network in keras_gaze.models.NETWORKS.items():
        print(f"{name:<16}{network.SUMMARY}")
    for name, summary in PRESETS.items():
        print(f"{name:<16}Preset: {summary}")


def fetch_models(options: Namespace) -> None:
    from keras_gaze.faces.model_files import FOLDER_VARIABLE, fetch_model_files

    print(fetch_model_files(options.folder))
    if options.folder:
        print(f"To use that folder, name it in {FOLDER_VARIABLE}.", file=sys.stderr)
