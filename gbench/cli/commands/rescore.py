"""Scores a sweep's stored weights again. Nothing is trained.

Keys: delta, certify, gamma (networks), test.frames (decoders); name, root, report, device,
threads. --config-dir DIR adds your own bounds. The earlier scores stay in each job's folder,
and the earlier table moves to <name>.1 unless name= puts the new one elsewhere.

A bound holds for a gamma that was fixed before seeing the data. If you try G values and keep
the best, divide delta by G.

Example: gbench rescore conv-width gamma=0.5 name=conv-width-half"""

import dataclasses
from pathlib import Path

from gbench.bounds.catalogue import Bound, user_bounds
from gbench.cli.arguments import Arguments, command_line
from gbench.cli.compose import Composition
from gbench.cli.conduct import conduct
from gbench.cli.expand import Request
from gbench.cli.launch.settings import Launch
from gbench.cli.values import parse_values, value_at, with_value
from gbench.errors import require, suggest
from gbench.runner.order import Order
from gbench.runner.provenance import software
from gbench.runner.store import JobFolder
from gbench.runner.sweep import MANIFEST, Sweep, check_name, find_sweep
from gbench.tasks import parse_config, task_plan
from gbench.tasks.contract import WEIGHTS

_PLACEMENT = ("device", "backend", "threads", "code.path", "dataset.path")


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv)
    folder = find_sweep(arguments.one_word("rescore NAME [OVERRIDES]"), arguments.root)
    require((folder / MANIFEST).exists(), f"{folder} has a table but no jobs to score.")
    sweep, root = Sweep.read(folder), folder.parent
    task = task_plan(sweep.task)
    allowed = [*task.SCORE_KEYS, "name", "root", "report"]
    allowed += [key for key in _PLACEMENT if "." not in key or key.split(".")[0] in task.GROUPS]
    changes = {}
    for key, text in arguments.overrides.items():
        require(key in allowed, f"rescore cannot change {key}. {suggest(key, allowed)}")
        values = parse_values(key, text)
        require(len(values) == 1, f"rescore takes one value of {key} at a time.")
        changes[key] = str(Path(values[0]).absolute()) if key.endswith(".path") else values[0]
    name, report = changes.pop("name", folder.name), changes.pop("report", True)
    changes.pop("root", None)
    check_name(name)
    bounds = _bounds(sweep, arguments.config_dir, task.BOUNDS)

    orders: dict[tuple[str, str], Order] = {}
    for order in sweep.orders:
        job = JobFolder.of(root, order).path
        require(
            (job / WEIGHTS).exists(),
            f"The job {order.label} has no stored weights. This makes them: {sweep.command}",
        )
        settings = order.config
        for key, value in changes.items():
            settings = with_value(settings, key, value)
        config = dataclasses.replace(parse_config(settings), bounds=bounds)
        require(
            task.content(config, job) == order.content,
            f"The data of the job {order.label} has changed since it was trained.",
        )
        order = order.rescored(config)
        point = {
            k: value_at(order.config, k) if k in changes else v for k, v in order.point.items()
        }
        orders.setdefault(order.key, dataclasses.replace(order, point=point))

    rescored = dataclasses.replace(
        sweep,
        orders=list(orders.values()),
        command=f"{sweep.command} && {command_line('rescore', *argv)}",
        software=software(),
    )
    serial = Launch.read({"kind": "serial"}, Composition({}, [], None).hydra())
    return conduct(Request(rescored, name, root, bool(report), serial), may_train=False)


def _bounds(sweep: Sweep, config_dir: Path | None, kind: str) -> tuple[Bound, ...]:
    """The user's bounds that the sweep has, read afresh, and those of `config_dir`."""
    earlier = {bound["name"]: Path(bound["source"]) for bound in sweep.orders[0].config["bounds"]}
    found = {bound.name: bound for bound in user_bounds(config_dir)} if config_dir else {}
    require(found or not config_dir, f"{config_dir} has no bound/*.yaml file.")
    for name in earlier.keys() - found.keys():
        found |= {b.name: b for b in user_bounds(earlier[name].parent.parent) if b.name == name}
        require(name in found, f"The bound {name} has left {earlier[name]}. Give --config-dir.")
    return tuple(found[name] for name in sorted(found) if found[name].applies_to == kind)
