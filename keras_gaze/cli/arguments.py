"""What each command accepts."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

import keras_gaze
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM, CropSettings
from keras_gaze.geometry.eyes import SIDES
from keras_gaze.geometry.normalisation import LABEL_RULES
from keras_gaze.presets import DEFAULT_PRESET

_TRAINED_MODEL = "a preset, a run folder or a .keras file"
_MODEL_OR_DEFAULT = f"{_TRAINED_MODEL} (default: {DEFAULT_PRESET})"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="keras-gaze", description=keras_gaze.__doc__)
    parser.add_argument("--version", action="version", version=keras_gaze.__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return subparsers.add_parser(name, help=summary, description=summary)

    _predict(command("predict", "Print the gaze of each face in photos and videos, as CSV."))
    _live(command("live", "Follow the webcam in a local web page, and calibrate it to the screen."))
    demo = command("demo", "Go the whole way, from pictures to SavedModels, on rendered people.")
    demo.add_argument(
        "out", type=Path, nargs="?", default="demo", metavar="OUT", help="a new folder"
    )
    _prepare(command("prepare", "Cut pictures into records."))
    _train(command("train", "Train a network, or fine-tune a model, into a run folder."))
    _evaluate(command("evaluate", "Score a model on the people whom it has never met."))
    _cross_validate(command("cross-validate", "Train and test every fold, into one table."))
    _tune(
        command("tune", "Search for the β, λa or learning rates with the least validation error.")
    )
    _export(command("export", "Write the next version of a model, for TF Serving or for LiteRT."))
    command("models", "List the networks and presets that --model can name.")
    fetch = command("fetch-models", "Download the face finder's models, for use offline.")
    fetch.add_argument("folder", type=Path, nargs="?", metavar="DIR", help="default: the cache")
    return parser


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="photos, videos or folders")
    _estimator_options(parser)
    add("--draw", type=Path, metavar="OUT", help="a new folder, or a new file for one input")
    add(
        "--max-faces",
        type=int,
        metavar="N",
        help="the subject, then the largest that can be judged",
    )
    add(
        "--subject",
        type=_subject,
        metavar="N|X,Y",
        help="whom --max-faces and --profile follow: a face's number, or a pixel in the face",
    )
    add("--no-smoothing", action="store_true", help="each video frame's own estimate")
    add("--threads", type=int, metavar="N", help="default: the cores, up to 8")


def _live(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _estimator_options(parser)
    add("--out", type=Path, default="gaze-live", metavar="DIR", help="default: %(default)s")
    add("--port", type=int, default=0, metavar="N", help="default: any that is free")
    add("--no-browser", action="store_true", help="only print the page's address")


def _estimator_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        metavar="M",
        help=f"{_TRAINED_MODEL} (default: the profile's, or {DEFAULT_PRESET})",
    )
    add("--eye", choices=SIDES, help="only this eye's gaze, the person's own left or right")
    add("--profile", type=Path, metavar="FILE", help="a calibration, for points on the screen")
    add("--camera", type=Path, metavar="FILE", help="OpenCV calibration of the camera")
    add(
        "--field-of-view-deg",
        "--fov",
        type=float,
        metavar="X",
        help="along the picture's longer side, in place of --camera (default: EXIF, or 60)",
    )
    add("--mirrored", action="store_true", help="the pictures are mirror images")


def _rate(text: str) -> tuple[str, float]:
    party, _, value = text.partition("=")
    try:
        return party.removesuffix("_rate"), float(value)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not like estimator=0.001") from None


def _subject(text: str) -> int | tuple[float, float]:
    x, comma, y = text.partition(",")
    try:
        return (float(x), float(y)) if comma else int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not like 1 or 640,360") from None


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal()):
        raise ArgumentTypeError(f"{text} is not like 2/8")
    return int(number), int(count)


def _prepare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    sources = "a manifest, a public dataset's folder, or a folder of unlabelled pictures"
    add("source", type=Path, metavar="SOURCE", help=sources)
    add("records", type=Path, metavar="RECORDS", help="a new folder")
    add("--camera", type=Path, metavar="FILE", help="OpenCV calibration, for rows without focal_px")
    add("--dataset", metavar="NAME", help="the name under which models remember these people")
    add("--licence", metavar="TEXT", help="noted in the records and their runs")
    add("--part", type=_part, metavar="K/N", help="only the K-th of N shares of the people")

    add = parser.add_argument_group("public datasets").add_argument
    add("--format", metavar="F", help="the folder's layout, if it is in doubt")
    add("--subset", metavar="S", help="which of the dataset's samples; see its page in data_prep/")
    add("--gaze-frame", choices=("camera",), help="convert head-relative labels, roughly")
    add("--gaze-origin", choices=tuple(REFERENCE_POINTS_MM), help="default: the dataset's own")

    group = parser.add_argument_group("crop settings")

    def setting(name: str, meaning: str, choices: tuple[str, ...] | None = None) -> None:
        default = getattr(CropSettings, name)
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            choices=choices,
            metavar=None if choices else "N",
            help=f"{meaning} (default: {default})",
        )

    setting("label_rule", "2018 rotates labels; 2014 also scales them", LABEL_RULES)
    setting("focal_px", "focal length of the virtual camera, not of yours")
    setting("distance_mm", "from the virtual camera to the reference point")
    setting("reference_point", "what the virtual camera looks at", tuple(REFERENCE_POINTS_MM))
    setting("face_size_px", "side of the face crop")
    setting("eye_width_px", "width of an eye crop")
    setting("eye_height_px", "height of an eye crop")


def _tune(parser: ArgumentParser) -> None:
    _train(parser, "OUT")
    add = parser.add_argument_group("the search").add_argument
    add(
        "--trials",
        type=int,
        metavar="N",
        help="in all, with those already in OUT (default: 10, or all of Hyperband's)",
    )
    add("--tuner", choices=("random", "bayesian", "hyperband"), help="default: random")
    add("--learning-rates", action="store_true", help="search them too")


def _train(parser: ArgumentParser, folder: str = "RUN") -> None:
    add = parser.add_argument
    add("records", type=Path, metavar="RECORDS")
    add("out", type=Path, metavar=folder, help="a new folder, or one to continue in")
    add("--model", required=True, metavar="M", help=f"a network, or {_TRAINED_MODEL} to fine-tune")
    add("--fold", type=int, metavar="K", help="hold out the test people of fold K, counted from 0")
    _training_options(parser)
    add("--adapt-to", type=Path, metavar="RECORDS", help="af-net: the target domain's pictures")


def _cross_validate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("records", type=Path, metavar="RECORDS")
    add("out", type=Path, metavar="OUT", help="a new folder, or one to continue in")
    add("--model", required=True, nargs="+", action="extend", metavar="M", help="as for train")
    add("--ablation", action="store_true", help="af-net: also its seven ablations")
    _training_options(parser)


def _different_people(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--different-people",
        action="store_true",
        help="these subjects are not the model's subjects of the same names in other datasets",
    )


def _training_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _different_people(parser)
    add("--folds", type=int, metavar="N", help="split the people into N, not as the dataset does")
    add("--width", type=float, metavar="W", help="layer width; 1, the default, is the paper's")
    add("--epochs", type=int, metavar="N", help="default: the network's recipe")
    add("--batch-size", type=int, metavar="N", help="default: the network's recipe")
    add(
        "--rate",
        type=_rate,
        action="append",
        metavar="PARTY=X",
        help="a learning rate, as tune finds",
    )
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add(
        "--precision",
        choices=("auto", "float32", "mixed_float16", "mixed_bfloat16"),
        help="default: auto, the fastest that the hardware does safely",
    )
    add("--recipe", choices=("default", "paper"), help="paper: the literal network and training")
    add("--beta", type=float, metavar="X", help="fare-net, are-net: weight of the symmetric loss")
    add("--lambda-a", type=float, metavar="X", help="af-net: weight of the adversarial loss")
    for part in ("adversary", "cross-attention", "dilation"):
        add(
            f"--no-{part}",
            dest=part.replace("-", "_"),
            action="store_const",
            const=False,
            help=f"af-net: leave out the {part}",
        )


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("records", type=Path, metavar="RECORDS")
    parser.add_argument("--model", default=DEFAULT_PRESET, metavar="M", help=_MODEL_OR_DEFAULT)
    parser.add_argument("--fold", type=int, metavar="K", help="only the test people of fold K")
    parser.add_argument(
        "--report", type=Path, metavar="DIR", help="a new folder for a page and CSVs"
    )
    parser.add_argument("--folds", type=int, metavar="N", help="as it was for train")
    parser.add_argument("--calibrate", type=int, metavar="N", help="on N samples of each person")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="picks those samples")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    _different_people(parser)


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
    add("--model", default=DEFAULT_PRESET, metavar="M", help=_MODEL_OR_DEFAULT)
    add("--format", choices=("savedmodel", "litert"), default="savedmodel")
