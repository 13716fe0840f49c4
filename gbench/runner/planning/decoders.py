"""Finds the trained decoders of a stored sweep."""

from collections.abc import Callable
from pathlib import Path

from gbench.core.shell import command_for
from gbench.decoding.config import Config
from gbench.errors import require
from gbench.job.files import WEIGHTS
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.stored import open_stored
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import MANIFEST
from gbench.tasks import parse_stored

Say = Callable[[str], None]


def trained_decoders(
    arguments: Arguments, usage: str, say: Say
) -> tuple[Path, list[tuple[JobSpec, Config]]]:
    """Returns the named sweep's folder, and a (job, config) pair for each decoder that has trained.

    The configs lack the user's bounds and measures. It refuses a sweep of networks, or one with no
    usable weights. `usage` is shown unless exactly one sweep is named. `say` prints how many jobs
    are left out.
    """
    sweep, folder = open_stored(arguments, usage)
    require(sweep.task == "decoder", f"{folder.name} is a sweep of networks, not of decoders.")
    specs = {spec.job_id: spec for spec in sweep.jobs}.values()
    trained = []
    for spec in specs:
        job = JobFolder.of(folder.parent, spec)
        outcome = (job.inspect(spec).trained or {}).get("outcome")
        if outcome == "ok" and (job.path / WEIGHTS).exists():
            unscored = spec.config | dict.fromkeys(("bounds", "own_measures"), ())  # none will run
            config = parse_stored(unscored, folder / MANIFEST)
            assert isinstance(config, Config)
            trained.append((spec, config))
    remedy = f"This makes them: {command_for('resume', folder)}"
    require(trained, f"{folder.name} has no stored decoder. {remedy}")
    if len(trained) < len(specs):
        say(f"{len(specs) - len(trained)} jobs have no usable weights, and are left out.")
    return folder, trained
