"""Finds the trained decoders of a stored sweep."""

from pathlib import Path

from gbench.cli.arguments import Arguments
from gbench.errors import require
from gbench.runner.order import Order
from gbench.runner.store import JobFolder
from gbench.runner.sweep import MANIFEST, Sweep, find_sweep
from gbench.schema import parse
from gbench.tasks.contract import WEIGHTS
from gbench.tasks.decoder.plan import Config


def finished_decoders(
    arguments: Arguments, usage: str
) -> tuple[Path, list[tuple[Order, Config, Path]]]:
    """The sweep's folder, and each trained job with its config and folder."""
    folder = find_sweep(arguments.one_word(usage), arguments.root)
    require((folder / MANIFEST).exists(), f"{folder} has a table but no jobs.")
    sweep = Sweep.read(folder)
    require(sweep.task == "decoder", f"{folder.name} is a sweep of networks, not of decoders.")
    orders = {order.job_id: order for order in sweep.orders}.values()
    jobs = [(o, parse(Config, o.config), JobFolder.of(folder.parent, o).path) for o in orders]
    trained = [job for job in jobs if (job[2] / WEIGHTS).exists()]
    require(trained, f"{folder.name} has no stored decoder. See `gbench status`.")
    if len(trained) < len(jobs):
        print(f"{len(jobs) - len(trained)} jobs have no stored weights, and are left out.")
    return folder, trained
