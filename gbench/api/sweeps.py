"""The public functions that run sweeps and searches, and read what they stored."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gbench.api.display import new_display
from gbench.api.words import words_of
from gbench.plugins.components import forget_inputs
from gbench.plugins.trust import trusting
from gbench.report.sweep import write_sweep_report
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.planning.search import plan_search
from gbench.runner.sweeps import Outcome, Outputs, run_sweeps
from gbench.runner.workers import start_server
from gbench.store.folder import JobFolder
from gbench.store.gather import gather_history
from gbench.store.models import chosen_certificate, stored_model
from gbench.store.stored import StoredSweep
from gbench.store.table import column_order
from gbench.tasks import TASKS

if TYPE_CHECKING:
    from torch import nn


def run(*words: str, overrides: Mapping[str, Any] | None = None, **keywords: Any) -> pd.DataFrame:
    """Runs a sweep as the command does, and returns its rows.

    An interruption saves checkpoints, and the same call resumes from them.

    Args:
        words: Words of the command line, one in each argument.
        overrides: Settings whose keys have a dot, as in `{"decoder.T": 3}`.
        keywords: Other settings, as in `m=100`. A list is an axis of the sweep, unless the key
            takes a list. `config_dir` names the folder of your own components.

    Returns:
        A row for each finished job, with the columns of results.csv. If a job fails, there is a
        warning, and the other rows are returned.

    Raises:
        InputError: If the input is bad. No work has been done then.

    Example:
        >>> rows = run(decoder="nnms", m=[100, 1000], scale="smoke", report=False)
        nnms-m: ...
        >>> rows.groupby("m")["bound"].mean().round().to_dict()
        {100: 585.0, 1000: 192.0}
    """
    start_server()
    plan = plan_sweep(words_of(words, {**keywords, **(overrides or {})}))
    return _rows(run_sweeps([plan], new_display(), Outputs(write_sweep_report)))


def search(
    *words: str, overrides: Mapping[str, Any] | None = None, **keywords: Any
) -> pd.DataFrame:
    """Runs a search as `gbench search` does, and returns its winner's row.

    Args:
        words: Words of the command line, one in each argument.
        overrides: Settings whose keys have a dot. A list is a choice, and a text is taken as it
            would be typed, as in `{"train.lr": "tag(log,interval(1e-4,1e-1))"}`.
        keywords: Other settings, as in `trials=20`.

    Returns:
        One row, with the columns of results.csv. The trials are in trials.csv, beside that file.

    Example:
        >>> space = {"decoder.scale": "interval(0.5,1)"}
        >>> best = search(decoder="minsum", trials=3, scale="smoke", report=False, overrides=space)
        search: 3 trials ...
        >>> len(best)
        1
    """
    from gbench.runner.search.loop import run_search  # Optuna is slow to import

    plan = plan_search(words_of(words, {**keywords, **(overrides or {})}))
    return _rows(run_search(plan, new_display(), Outputs(write_sweep_report)))


def _rows(outcome: Outcome) -> pd.DataFrame:
    if outcome.status == 130:
        raise KeyboardInterrupt
    if outcome.status:
        warnings.warn("Some jobs failed, so rows or columns are missing.", stacklevel=3)
    return load_results(outcome.folders[0].name, outcome.folders[0].parent)


def load_results(name: str | Path, root: str | Path = "runs") -> pd.DataFrame:
    """Reads the rows of a stored sweep, which need not have finished.

    Args:
        name: The sweep's name, or the path of its folder.
        root: The folder that holds the sweeps.

    Returns:
        A row for each finished job, with the columns of results.csv. An empty number is NaN.

    Example:
        >>> rows = run("decoder=bp", "scale=smoke", "report=false", "name=trial")
        trial: ...
        >>> load_results("trial").equals(rows)
        True
    """
    stored = StoredSweep.find(str(name), Path(root).expanduser())
    rows = stored.rows()
    frame = pd.DataFrame(rows, columns=column_order(rows, stored.columns))
    texts = {k for task in TASKS.values() for k, kind in task.types.items() if kind in (str, bool)}
    empty = [key for key in frame if frame[key].isna().all() and key not in texts]
    return frame.astype(dict.fromkeys(empty, float))


def load_history(name: str | Path, root: str | Path = "runs") -> pd.DataFrame:
    """Reads what a sweep's finished jobs recorded while they trained.

    Args:
        name: The sweep's name, or the path of its folder.
        root: The folder that holds the sweeps.

    Returns:
        A row for each line of history.csv, with its job's swept settings and seed.

    Example:
        >>> rows = run(m=[100, 200], scale="smoke", report=False, name="watched")
        watched: ...
        >>> list(load_history("watched"))[:5]
        ['job_id', 'm', 'seed', 'step', 'frames']
    """
    stored = StoredSweep.find(str(name), Path(root).expanduser())
    rows, settings = stored.rows(), {}
    for row in rows:
        keys = ("job_id", *str(row.get("swept") or "").split(), "seed")
        settings[row.get("job_id")] = {key: row.get(key) for key in keys}
    return pd.DataFrame([settings[x["job_id"]] | x for x in gather_history(stored.folder, rows)])


def load_job(
    job: str | Path,
    root: str | Path = "runs",
    *,
    certified: bool | str = False,
    trust: bool = False,
) -> "nn.Module":
    """Rebuilds the model that a job trained.

    Args:
        job: The job's id, the start of its id, or the path of its folder.
        root: The folder that holds the sweeps.
        certified: Whether to return the predictor that the job's certificate describes. If the
            job has several, name the method, as in certified="holdout".
        trust: Whether to run Python in the job that you have never run. Without it, such a job
            is refused.

    Returns:
        The model, in eval mode on the CPU. A decoder maps LLRs [..., n] to LLRs of the same
        shape, positive for bit 0. A network maps images [batch, channels, height, width],
        scaled to [0, 1], to outputs [batch, classes].

    Example:
        >>> import torch
        >>> rows = run("code=hamming", "decoder=bp", "scale=smoke", "report=false")
        bp: ...
        >>> decoder = load_job(rows["job_id"][0])
        >>> (decoder(torch.tensor([4.0, 4, 4, -1, 4, 4, 4])) < 0).sum().item()  # it mends the bit
        0
    """
    forget_inputs()
    folder = JobFolder.find(job, Path(root).expanduser())
    with trusting(trust):
        return stored_model(folder, chosen_certificate(folder, certified) if certified else None)
