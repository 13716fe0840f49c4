"""Turns a command line into the checked list of its jobs."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gbench.bounds.catalogue import user_bounds
from gbench.cli.arguments import Arguments, command_line
from gbench.cli.compose import COMMAND_KEYS, Composition
from gbench.cli.groups import GROUPS
from gbench.cli.keys import explain_unknown_key
from gbench.cli.launch.settings import Launch
from gbench.cli.values import (
    PATH_KEYS,
    TEXT_KEYS,
    format_value,
    parse_values,
    value_at,
    with_value,
)
from gbench.errors import InputError, require
from gbench.files import Json
from gbench.limits import MAX_JOBS
from gbench.runner.order import Order
from gbench.runner.provenance import software
from gbench.runner.sweep import Sweep, check_name
from gbench.schema import parse, require_range
from gbench.tasks import TASKS, parse_config, task_plan
from gbench.tasks.contract import JobConfig

Axes = dict[str, list[Any]]

# These shape the whole command, or leave the result as it is: either way they are no axis.
_SINGLE = ("task", "sweep", "scale", "device", "backend", "threads", "checkpoint_s", *COMMAND_KEYS)


@dataclass(frozen=True)
class _Command:
    name: str | None
    root: str
    report: bool
    seeds: int


@dataclass(frozen=True)
class Request:
    sweep: Sweep
    name: str
    root: Path
    report: bool
    launch: Launch


def expand(argv: list[str], *, bounds_only: bool = False) -> Request:
    arguments = Arguments.parse(argv)
    arguments.no_words()
    hydra = [f"{key}={text}" for key, text in arguments.overrides.items() if key[:5] == "hydra"]
    typed = {
        k: parse_values(k, text) for k, text in arguments.overrides.items() if k[:5] != "hydra"
    }
    if "task" not in typed and any(task_of(key) == TASKS[1] for key in typed):
        typed["task"] = [TASKS[1]]

    @functools.cache
    def composed(*choices: tuple[str, str]) -> Composition:
        return Composition(dict(choices), hydra, arguments.config_dir)

    _check_single(typed)
    first = composed(*_choices(next(_points(_groups(typed)))))
    # A sweep file's axes come first, and an override of one replaces it.
    axes = {key: parse_values(key, text) for key, text in first.axes().items()} | typed
    _check_single(axes)
    if len(axes.get("seed", [])) > 1 or bounds_only:
        axes["seeds"] = [1] if bounds_only else axes.get("seeds", [1])
    n_points = math.prod(map(len, axes.values()))
    _check_count(n_points)

    variants = [(point, composed(*_choices(point))) for point in _points(_groups(axes))]
    _check_keys(axes, [composition for _, composition in variants], arguments.config_dir)
    swept = [key for key, values in axes.items() if len(values) > 1 and key != "seed"]
    configs: list[tuple[JobConfig, Json, Json]] = []
    for choices, composition in variants:
        own = {
            key: values for key, values in axes.items() if key in composition.keys() - set(GROUPS)
        }
        for point in _points(own):
            values = _resolved(composition, point)
            shared = {key: values.pop(key) for key in COMMAND_KEYS}
            launcher = shared.pop("launcher")
            command = parse(_Command, shared)
            require_range("seeds", command.seeds, 1)
            _check_count(n_points * command.seeds)
            configs += _seeded(values, choices | point, swept, command.seeds)

    launch = Launch.read(launcher, variants[-1][1].hydra())
    orders = _orders(configs, arguments, None if bounds_only else launch)
    line = command_line(*["bound"] * bounds_only, *argv)
    sweep = Sweep(first.task, first.choices["sweep"], swept, line, orders, software())
    name = command.name
    if name is None:
        name = _default_name(sweep, [c for _, c in variants]) + "-bound" * bounds_only
    check_name(name)
    return Request(sweep, name, Path(command.root or ".").expanduser(), command.report, launch)


def task_of(key: str) -> str | None:
    return next((task for task in TASKS if key.split(".")[0] in task_plan(task).GROUPS), None)


def _groups(axes: Axes) -> Axes:
    return {key: values for key, values in axes.items() if key in GROUPS}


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


def _check_count(jobs: int) -> None:
    require(jobs <= MAX_JOBS, f"That is more than the limit of {MAX_JOBS:,} jobs. Split the sweep.")


def _check_keys(axes: Axes, compositions: list[Composition], config_dir: Path | None) -> None:
    task = compositions[0].task
    known = set(GROUPS).union(*(composition.keys() for composition in compositions))
    for key in axes:
        require(
            task_of(key) in (None, task),
            f"{key} is a key of task={task_of(key)}, but the other settings select task={task}. "
            "Use the keys of one task.",
        )
        if key not in known:
            raise InputError(explain_unknown_key(key, known, compositions[0].choices, config_dir))


def _resolved(composition: Composition, point: Json) -> Json:
    for key, value in point.items():
        if key not in TEXT_KEYS:
            composition.set(key, value)
    values = composition.values()
    for key in point.keys() & set(TEXT_KEYS):
        values = with_value(values, key, point[key])
    for key in PATH_KEYS:
        group, name = key.split(".")
        if path := values.get(group, {}).get(name):
            values = with_value(values, key, str(Path(str(path)).expanduser().absolute()))
    return values


def _seeded(
    values: Json, point: Json, swept: list[str], seeds: int
) -> list[tuple[JobConfig, Json, Json]]:
    """For each seed: the config, the swept values as rows show them, and all that was set."""
    config = parse_config(values)
    checked = dataclasses.asdict(config)
    shown = {
        key: point[key] if key in (*GROUPS, *TEXT_KEYS) else value_at(checked, key)
        for key in swept
        if key in point
    }
    shown = {k: format_value(v) if isinstance(v, tuple | bool) else v for k, v in shown.items()}
    settings = point | {key: value_at(checked, key) for key in PATH_KEYS if key in point}
    first = config.seed
    return [
        (dataclasses.replace(config, seed=seed), shown, settings | {"seed": seed, "seeds": 1})
        for seed in range(first, first + seeds)
    ]


def _orders(
    configs: list[tuple[JobConfig, Json, Json]], arguments: Arguments, launch: Launch | None
) -> list[Order]:
    folder, task = arguments.config_dir, task_plan(configs[0][0].task)
    bounds = tuple(b for b in user_bounds(folder) if b.applies_to == task.BOUNDS) if folder else ()
    options = ["--config-dir", str(folder)] if folder else []
    orders: dict[tuple[str, str], Order] = {}
    for config, shown, settings in configs:
        words = [
            f"{key}={format_value(value)}"
            for key, value in settings.items()
            if key.split(".")[0] not in ("name", "root", "report", "launcher")
        ]
        config = dataclasses.replace(config, bounds=bounds)
        order = Order.plan(config, shown, command_line(*words, *options))
        if launch:
            launch.check(config, task.memory_needed(config))
        orders.setdefault(order.key, order)
    return list(orders.values())


def _default_name(sweep: Sweep, compositions: list[Composition]) -> str:
    group = task_plan(sweep.task).GROUPS[0]
    models = dict.fromkeys(str(composition.choices[group]) for composition in compositions)
    varied = [key.split(".")[-1] for key in sweep.swept if key != group]
    return "-".join([*models, *([sweep.preset] if sweep.preset else varied)])
