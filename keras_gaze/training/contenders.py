"""The rows of a cross-validation: each one's name, and what `train` is given for it."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models import NETWORKS, load_model
from keras_gaze.models.catalogue import settings_of

_SWITCHES = ("adversary", "cross_attention", "dilation")


class Contender(NamedTuple):
    name: str
    model: PathLike
    options: dict[str, Any]


def list_contenders(
    models: Sequence[PathLike], options: dict[str, Any], ablation: bool, begun: bool = False
) -> list[Contender]:
    """A setting such as `beta` goes to the models that have it.

    One that none has goes to all, for them to refuse, unless the work was `begun` with it.
    """
    settings = {model: _settings_of(model) for model in models}
    shared_out = set().union(*settings.values(), *(map(settings_of, NETWORKS) if begun else ()))
    contenders = []
    for model in models:
        own = {k: v for k, v in options.items() if k in settings[model] or k not in shared_out}
        contenders.append(_named(model, own))
    if ablation:
        if "af-net" not in models or not options.keys().isdisjoint(_SWITCHES):
            raise GazeError("The ablation needs af-net among the models, with no switch set.")
        rows = _ablations(contenders[list(models).index("af-net")].options)
        contenders += [row for row in rows if row not in contenders]
    names = [each.name for each in contenders]
    if len(set(names)) < len(names) or not all(name.strip(".") for name in names):
        raise GazeError(f"The models need a different name each, and have {names}.")
    return contenders


def _settings_of(model: PathLike) -> set[str]:
    if str(model) in NETWORKS:
        return settings_of(str(model))
    return set(load_model(model).loss_weight_names)


def _named(model: PathLike, options: dict[str, Any]) -> Contender:
    off = [name.replace("_", "-") for name in _SWITCHES if options.get(name) is False]
    return Contender("-no-".join([Path(model).name.removesuffix(".keras"), *off]), model, options)


def _ablations(options: dict[str, Any]) -> Iterator[Contender]:
    switched_off = ((), ("dilation",), ("adversary",), ("adversary", "dilation"))
    for network, off in product(("af-net", "extract-net"), switched_off):
        own = {k: v for k, v in options.items() if k != "lambda_a" or "adversary" not in off}
        yield _named(network, own | dict.fromkeys(off, False))
