"""One function a command. Results go to standard output, and all else to standard error."""

import json
import sys
from argparse import Namespace
from dataclasses import fields

import keras_gaze
from keras_gaze.geometry import CropSettings, read_camera

_NETWORK_OPTIONS = ("width", "recipe", "beta", "lambda_a")


def demo(options: Namespace) -> None:
    results = keras_gaze.training.run_demo(options.out)
    print("Test error on rendered people whom neither network has met:")
    for name, error_deg in results.items():
        print(f"{name:<16}{error_deg:5.1f}°")
    print(f"Look at the pictures in {options.out}.", file=sys.stderr)


def prepare(options: Namespace) -> None:
    names = (field.name for field in fields(CropSettings))
    settings = CropSettings(**{name: getattr(options, name) for name in names if name in options})
    source = keras_gaze.datasets.read_source(
        options.source,
        camera=read_camera(options.camera) if options.camera else None,
        dataset=options.dataset,
        licence=options.licence,
    )
    records = keras_gaze.prepare(source, options.records, settings)
    kind = "samples" if source.labelled else "unlabelled samples"
    print(
        f"{records.folder}: {records.count()} {kind} of {len(records.people)} people, "
        f"{source.count - records.count()} rows skipped"
    )
    sheet = records.folder / keras_gaze.records.preparation.CONTACT_SHEET_FILE
    print(f"Check the crops and their arrows in {sheet}.", file=sys.stderr)


def train(options: Namespace) -> None:
    given = {name: getattr(options, name) for name in _NETWORK_OPTIONS}
    run = keras_gaze.train(
        keras_gaze.Records(options.records),
        options.run,
        options.model,
        fold=options.fold,
        epochs=options.epochs,
        batch_size=options.batch_size,
        seed=options.seed,
        adapt_to=keras_gaze.Records(options.adapt_to) if options.adapt_to else None,
        **{name: value for name, value in given.items() if value is not None},
    )
    print(
        f"{run.folder}: kept epoch {run.best_epoch}, with {run.validation_error_deg:.2f}° on the "
        "validation people. That is not a test result: `keras-gaze evaluate` gives one."
    )


def evaluate(options: Namespace) -> None:
    records = keras_gaze.Records(options.records)
    model = keras_gaze.load_model(options.model)
    summary = keras_gaze.evaluate(model, records, progress=True).summary()
    if options.json:
        print(json.dumps(summary, indent=1))
        return
    print(
        f"Test error: {summary['mean_error_deg']:.2f}° "
        f"on {summary['samples']} samples of {len(summary['subjects'])} people"
    )
    if "left_error_deg" in summary:
        print(f"Left eye {summary['left_error_deg']:.2f}°, right {summary['right_error_deg']:.2f}°")
    width = max(len(subject) for subject in ["subject", *summary["subjects"]])
    print(f"\n{'subject':<{width}}  samples  error_deg")
    for subject, row in summary["per_subject"].items():
        print(f"{subject:<{width}}  {row['samples']:>7}  {row['mean_error_deg']:>9.2f}")
    notes = {
        "Left out, as the model trained on them": summary["left_out"]["trained_on"],
        "Left out, as the model validated on them": summary["left_out"]["validated_on"],
        "Scored, but the model adapted to their unlabelled pictures": summary["adapted_to"],
    }
    for note, subjects in notes.items():
        if subjects:
            print(f"\n{note}: {', '.join(subjects)}")


def export(options: Namespace) -> None:
    print(keras_gaze.export_saved_model(keras_gaze.load_model(options.model), options.out))


def models(options: Namespace) -> None:
    for name, network in keras_gaze.models.NETWORKS.items():
        print(f"{name:<12}{network.SUMMARY}")
