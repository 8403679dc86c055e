"""The rows of a cross-validation: each one's name, and what `train` is given for it."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.models import NETWORKS
from keras_gaze.models.catalogue import settings_of

_SWITCHES = ("adversary", "cross_attention", "dilation")


class Contender(NamedTuple):
    name: str
    model: PathLike
    options: dict[str, Any]


def list_contenders(
    models: Sequence[PathLike], options: dict[str, Any], ablation: bool
) -> list[Contender]:
    """A setting such as `beta` goes to the networks that have it, if any does."""
    names = [Path(model).name.removesuffix(".keras") for model in models]
    if len(set(names)) < len(names) or not all(name.strip(".") for name in names):
        raise GazeError(f"The models need a different name each, and have {names}.")
    settings = {str(model): settings_of(str(model)) for model in models if str(model) in NETWORKS}
    of_any = set().union(*settings.values())
    contenders = {}
    for name, model in zip(names, models, strict=True):
        of_others = of_any - settings.get(str(model), set())
        own = {key: value for key, value in options.items() if key not in of_others}
        contenders[name] = Contender(name, model, own)
    if ablation:
        if "af-net" not in settings or not options.keys().isdisjoint(_SWITCHES):
            raise GazeError("The ablation needs af-net among the models, with no switch set.")
        contenders |= {each.name: each for each in _ablations(contenders["af-net"].options)}
    return list(contenders.values())


def _ablations(options: dict[str, Any]) -> Iterator[Contender]:
    switched_off = ((), ("dilation",), ("adversary",), ("adversary", "dilation"))
    for network, off in product(("af-net", "extract-net"), switched_off):
        name = "-no-".join([network, *off])
        yield Contender(name, network, options | dict.fromkeys(off, False))
