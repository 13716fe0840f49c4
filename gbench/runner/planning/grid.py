"""The points of a command: each combination of its groups and of its other values."""

import copy
import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

from gbench.core.files import Json
from gbench.errors import InputError, require
from gbench.plugins.components import located
from gbench.runner.planning import functions
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.compose import SWEEPER_REFUSAL, Composition
from gbench.runner.planning.functions import Functions
from gbench.runner.planning.groups import COMPONENT_GROUPS, GROUPS, group_files
from gbench.runner.planning.keys import explain_unknown_argument, explain_unknown_key, task_of
from gbench.runner.planning.values import (
    PATH_KEYS,
    SLURM_NAMES,
    TEXT_KEYS,
    absolute_path,
    check_count,
    format_value,
    parse_values,
    with_value,
)
from gbench.tasks import TASKS

Axes = dict[str, list[Any]]

# Keys of the whole command: no part of a job's config.
COMMAND_KEYS = ("name", "root", "report", "seeds", "launcher")
BOTH_SNRS = "Give channel.ebn0_db or channel.esn0_db, since each decides the other."
# These shape the whole command, or leave the result as it is: either way they are no axis.
_PLACEMENT = ("device", "backend", "threads", "checkpoint_s", "logger")
_SINGLE = ("task", "sweep", "scale", *_PLACEMENT, *COMMAND_KEYS)


class Grid:
    """The points of a command: every combination of the values that its keys are given.

    The sweep file's axes come first, and an override of one replaces it. `axes` has each key's
    values, and `swept` the keys with several, but for `seed`. Unknown keys are refused.
    """

    def __init__(self, arguments: Arguments) -> None:
        arguments.no_words()
        self.arguments, self.config_dir = arguments, arguments.config_dir
        given = arguments.overrides
        require(given.get("hydra/sweeper", "basic") == "basic", SWEEPER_REFUSAL)
        typed = {k: text for k, text in given.items() if not k.lstrip("+").startswith("hydra")}
        self.hydra = [f"{k}={text}" for k, text in given.items() if k not in typed]
        if "task" not in typed and any(task_of(key) == "cnn" for key in typed):
            typed["task"] = "cnn"
        self._composed = functools.cache(self._compose)

        self.first = self._composed(*_choices(next(_points(self._groups(typed)))))
        axes = self.first.axes()
        overruled = axes.keys() & arguments.fallbacks
        texts = axes | {key: text for key, text in typed.items() if key not in overruled}
        groups = self._groups(texts)
        self.variants = [(point, self._composed(*_choices(point))) for point in _points(groups)]
        self._check_keys(texts)
        require(not texts.keys() >= {"channel.ebn0_db", "channel.esn0_db"}, BOTH_SNRS)
        lists = {k for _, c in self.variants for k, v in c.defaults.items() if isinstance(v, list)}
        self._argument_keys = list(filter(functions.is_argument, texts))
        lists |= {key for key in self._argument_keys if texts[key].startswith("[")}
        self.axes = {
            key: groups[key] if key in groups else parse_values(key, text, is_list=key in lists)
            for key, text in texts.items()
        }
        _check_single(self.axes)
        if len(self.axes.get("seed", [])) > 1:
            self.axes.setdefault("seeds", [1])
        check_count(self.size)
        self.swept = [key for key, values in self.axes.items() if len(values) > 1 and key != "seed"]
        self._fixed: Json = {}

    def at(self, point: Json, fixed: Json) -> "Grid":
        """Returns a copy in which each key of `point` has only that value, and counts as swept.

        Its jobs also get the top-level settings `fixed`. A key of the point that the chosen options
        do not take is passed over.
        """
        grid = copy.copy(self)
        grid.axes = self.axes | {key: [value] for key, value in point.items()}
        grid.variants = [
            x for x in self.variants if all(point.get(k, v) == v for k, v in x[0].items())
        ]
        grid.swept, grid._fixed = list(point), fixed
        return grid

    @property
    def size(self) -> int:
        """An upper limit on the number of points, before seeds."""
        return math.prod(map(len, self.axes.values()))

    def points(self) -> Iterator[tuple[Json, Composition]]:
        """Yields each combination of values, by dotted key, with a composition that is set to it.

        The composition is reused, so it holds those values only until the next point. At the end,
        it refuses a function's argument, such as `loss.gamma`, that no point took.
        """
        unused = {key: Functions() for key in self._argument_keys}
        for choices, composition in self.variants:
            settable = composition.defaults.keys() - GROUPS
            own = {key: values for key, values in self.axes.items() if key in settable}
            for point in _points(own):
                for key, value in point.items():
                    if key in SLURM_NAMES:
                        composition.set(key, value and value.replace("${", r"\${"))
                    elif key not in TEXT_KEYS:
                        composition.set(key, value)
                chosen = self._chosen(composition)
                taken = [key for key in self._argument_keys if functions.takes(chosen, key)]
                unused = {key: chosen for key in unused if key not in taken}
                for arguments in _points({key: self.axes[key] for key in taken}):
                    yield choices | point | arguments, composition
        if unused and not self._fixed:
            raise InputError(explain_unknown_argument(*unused.popitem()))

    def values(self, point: Json, composition: Composition) -> Json:
        """Returns the resolved, nested settings of a point that `points` has just yielded.

        Input paths are made absolute, and the code of any user's component or function is included.
        """
        values = composition.values() | self._fixed
        for key in point.keys() & set(TEXT_KEYS):
            values = with_value(values, key, point[key])
        for key in PATH_KEYS:
            group, name = key.split(".")
            if path := values.get(group, {}).get(name):
                values = with_value(values, key, absolute_path(path))
        for group in values.keys() & set(COMPONENT_GROUPS):
            name = str(composition.choices[group])
            values[group] = located(group, values[group], name, self.config_dir)
        return functions.with_functions(values, self.functions(point, composition).values())

    def functions(self, point: Json, composition: Composition) -> Functions:
        """Returns a point's optimiser, loss and other functions, with their arguments set.

        Each is under the prefix of its arguments' keys, such as "loss". There are none if the
        command has no --config-dir and sets no function's argument, since the built-in ones then
        apply.
        """
        own = {}
        for prefix, function in self._chosen(composition).items():
            typed = functions.arguments_for(prefix, point)
            resolved = composition.resolved(prefix, function.arguments | typed)
            changes = {
                k: x for k, x in resolved.items() if k in typed or x != function.arguments[k]
            }
            own[prefix] = function.with_arguments(changes)
        return own

    def _chosen(self, composition: Composition) -> Functions:
        if not (self.config_dir or self._argument_keys):
            return {}
        kind = TASKS[composition.task].kind
        return functions.functions_of(composition.get, kind, self.config_dir, self._argument_keys)

    def _compose(self, *choices: tuple[str, str]) -> Composition:
        return Composition(dict(choices), self.hydra, self.config_dir)

    def _groups(self, texts: dict[str, str]) -> Axes:
        groups = {
            key: parse_values(key, text, options=group_files(key, self.config_dir))
            for key, text in texts.items()
            if key in GROUPS
        }
        _check_single(groups)
        check_count(math.prod(map(len, groups.values())))
        return groups

    def _check_keys(self, texts: dict[str, str]) -> None:
        first = self.variants[0][1]
        known = set(GROUPS).union(*(composition.defaults for _, composition in self.variants))
        for key in texts:
            require(
                task_of(key) in (None, first.task),
                f"{key} is a key of task={task_of(key)}, but the other settings select "
                f"task={first.task}. Use the keys of one task.",
            )
            if key not in known and not functions.is_argument(key):
                raise InputError(explain_unknown_key(key, known, first.choices, self.config_dir))


def _choices(point: Json) -> list[tuple[str, str]]:
    return [(group, format_value(option)) for group, option in sorted(point.items())]


def _points(axes: Axes) -> Iterator[Json]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def _check_single(axes: Axes) -> None:
    for key, values in axes.items():
        require(
            len(values) == 1 or key.split(".")[0] not in _SINGLE,
            f"{key} takes one value. Run a command for each; they share the jobs they have in "
            "common, and `gbench report` can show several sweeps together.",
        )
