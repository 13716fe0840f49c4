"""Finds the functions of a point, such as its optimiser, its certificate and its bounds.

Hydra's groups take one option each, by the group's own name. These are chosen by other keys, such
as `train.loss` and `risks`, or several at once. Their arguments are set as `loss.gamma=2` where a
job has one of the group, and as `bound.guess.c=2` where it may have several.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from gbench.bounds.catalogue import Bound
from gbench.certificates.catalogue import Method, RiskOption, method_name
from gbench.core.files import Json
from gbench.measures.catalogue import Measure
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.options import option_files, replacement_notice
from gbench.runner.planning.values import with_value
from gbench.training.loggers import LoggerOption
from gbench.training.settings import AugmentOption, LossOption, OptimiserOption

# The groups of which a job has one, with the key that chooses it.
SINGLE: dict[type[FunctionComponent], str] = {
    OptimiserOption: "train.optimizer",
    LossOption: "train.loss",
    AugmentOption: "train.augment",
    Method: "certify",
    LoggerOption: "logger",
}
# The groups of which it may have several, with the field of its config that holds the user's.
SEVERAL: dict[type[FunctionComponent], str] = {
    Bound: "bounds",
    Measure: "own_measures",
    RiskOption: "own_risks",
}
KINDS = {kind.config_group: kind for kind in (*SINGLE, *SEVERAL)}

Functions = dict[str, FunctionComponent]  # by the prefix of their arguments' keys


def is_argument(key: str) -> bool:
    """Whether an override's key is that of a function's argument, as `loss.gamma` is."""
    return "." in key and key.partition(".")[0] in KINDS


def functions_of(
    select: Callable[[str], Any], kind: str, config_dir: Path | None, keys: Iterable[str]
) -> Functions:
    """Returns the optimiser, loss, bounds and other functions that a config or `keys` name.

    The user's bounds and measures are included, and any that does not serve `kind` is left out.
    Each is under the prefix of its arguments' keys, such as "loss" or "bound.guess".

    Args:
        select: Gives the value of a dotted key of the point's config.
        kind: The kind of model, "decoder" or "network".
        config_dir: The user's folder.
        keys: The keys of the arguments that the command sets.
    """
    found: dict[str, FunctionComponent | None] = {}
    for group, key in SINGLE.items():
        name = method_name(select(key)) if group is Method else select(key)
        found[group.config_group] = group.find(str(name), None if group is Method else config_dir)
    for group in SEVERAL:
        prefix = f"{group.config_group}."
        if group is RiskOption:
            names = list(select("risks"))
        else:
            names = list(option_files(group.config_group, config_dir)) if config_dir else []
            names += [key.split(".")[1] for key in keys if key.startswith(prefix)]
        found |= {prefix + name: group.find(name, config_dir) for name in map(str, names)}
    return {prefix: each for prefix, each in found.items() if each and each.serves(kind)}


def takes(functions: Functions, key: str) -> bool:
    """Whether a dotted key, such as `loss.gamma`, names an argument of one of the functions."""
    prefix, _, name = key.rpartition(".")
    return prefix in functions and functions[prefix].takes(name)


def arguments_for(prefix: str, values: Json) -> Json:
    """Picks one function's arguments from dotted keys: `loss.gamma` gives `gamma` for `loss`."""
    parts = ((*key.rpartition(".")[::2], value) for key, value in values.items())
    return {name: value for start, name, value in parts if start == prefix}


def with_functions(values: Json, functions: Iterable[FunctionComponent]) -> Json:
    """Returns a copy of a job's settings with these functions, except unchanged built-in ones.

    Its lists `bounds`, `own_measures` and `own_risks` are replaced, not added to. Any other
    function goes to its own key, such as `train.own_loss`.
    """
    own = [each for each in functions if not each.is_builtin]
    for each in own:
        if key := SINGLE.get(type(each)):
            section, dot, _ = key.rpartition(".")
            values = with_value(values, f"{section}{dot}own_{each.config_group}", each)
    return values | {key: [x for x in own if type(x) is kind] for kind, key in SEVERAL.items()}


def replacement_notices(config_dir: Path | None, own: Iterable[FunctionComponent]) -> list[str]:
    """Returns a line for each function whose file in `config_dir` replaces one of gbench's."""
    paths = (option_files(x.config_group, config_dir).get(x.name) for x in own if config_dir)
    return [line for path in dict.fromkeys(paths) if path for line in replacement_notice(path)]
