"""What each command accepts."""

from argparse import ArgumentParser
from pathlib import Path

import keras_gaze
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM, CropSettings
from keras_gaze.geometry.normalisation import LABEL_RULES
from keras_gaze.people import UNNAMED_DATASET

_TRAINED_MODEL = "a run folder or a .keras file"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="keras-gaze", description=keras_gaze.__doc__)
    parser.add_argument("--version", action="version", version=keras_gaze.__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return subparsers.add_parser(name, help=summary, description=summary)

    demo = command("demo", "Go the whole way, from pictures to SavedModels, on rendered people.")
    demo.add_argument(
        "out", type=Path, nargs="?", default="demo", metavar="OUT", help="a new folder"
    )
    _prepare(command("prepare", "Cut pictures into records."))
    _train(command("train", "Train a network, or fine-tune a model, into a run folder."))
    _evaluate(command("evaluate", "Score a model on the people whom it has never met."))
    _export(command("export", "Write a model as the next version in a TF Serving repository."))
    command("models", "List the networks that --model can name.")
    return parser


def _prepare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source", type=Path, metavar="SOURCE", help="a manifest, or a folder of unlabelled pictures"
    )
    add("records", type=Path, metavar="RECORDS", help="a new folder")
    add("--camera", type=Path, metavar="FILE", help="OpenCV calibration, for rows without focal_px")
    add(
        "--dataset",
        default=UNNAMED_DATASET,
        metavar="NAME",
        help="tells these subjects from another dataset's subjects of the same names",
    )
    add("--licence", default="unknown", metavar="TEXT", help="noted in the records and their runs")

    group = parser.add_argument_group("crop settings")

    def setting(name: str, meaning: str, choices: tuple[str, ...] | None = None) -> None:
        default = getattr(CropSettings, name)
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            default=default,
            choices=choices,
            metavar=None if choices else "N",
            help=f"{meaning} (default: {default})",
        )

    setting("label_rule", "2018 rotates labels; 2014 also scales them", LABEL_RULES)
    setting("focal_px", "focal length of the virtual camera, not of yours")
    setting("distance_mm", "from the virtual camera to the reference point")
    setting("reference_point", "the middle of the face crop", tuple(REFERENCE_POINTS_MM))
    setting("face_size_px", "side of the face crop")
    setting("eye_width_px", "width of an eye crop")
    setting("eye_height_px", "height of an eye crop")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("records", type=Path, metavar="RECORDS")
    add("run", type=Path, metavar="RUN", help="a new folder")
    add("--model", required=True, metavar="M", help=f"a network, or {_TRAINED_MODEL} to fine-tune")
    add("--width", type=float, metavar="W", help="layer width; 1, the default, is the paper's")
    add("--epochs", type=int, metavar="N", help="default: the network's recipe")
    add("--batch-size", type=int, metavar="N", help="default: the network's recipe")
    add("--fold", type=int, metavar="K", help="hold out the test people of fold K, counted from 0")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--recipe", choices=("default", "paper"), help="paper: the literal network and training")
    add("--beta", type=float, metavar="X", help="fare-net: weight of the symmetric loss")
    add("--lambda-a", type=float, metavar="X", help="af-net: weight of the adversarial loss")
    add("--adapt-to", type=Path, metavar="RECORDS", help="af-net: the target domain's pictures")


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("records", type=Path, metavar="RECORDS")
    parser.add_argument("--model", required=True, metavar="M", help=_TRAINED_MODEL)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "out",
        type=Path,
        nargs="?",
        default="savedmodels",
        metavar="OUT",
        help="default: %(default)s",
    )
    add("--model", required=True, metavar="M", help=_TRAINED_MODEL)
    add("--format", choices=("savedmodel",), default="savedmodel")
