"""What a report shows of a search: its trials, and which keys mattered."""

import re

import numpy as np
import pandas as pd

from gbench.report.analysis.results import Frame, Results, figure, is_numeric, show
from gbench.report.plots.panels import mark_within_a_decade
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import GREY, SERIES, literal
from gbench.report.text.names import column_title
from gbench.report.text.table import Table
from gbench.store.searches import TRIAL_COLUMNS

_LEAST_TRIALS = 8  # for any word on which keys mattered


def trials_figure(results: Results, name: str) -> Picture:
    """Draws a search's validation errors against the trial's number, and against each searched key.

    `name` is that of the figure's files.
    """
    trials = pd.DataFrame(results.trials).dropna(subset="val_error")
    keys, errors = ["trial", *_searched(trials)], trials["val_error"]
    best, sheet = errors.idxmin(), Sheet.flowing(len(keys), 2.1, sharey=True, most=3)
    for axes, key in zip(sheet.figure.axes, keys, strict=True):
        values = trials[key] if is_numeric(trials[key]) else trials[key].astype(str).map(literal)
        axes.plot(values.to_numpy(), errors, "o", color=SERIES[0], alpha=0.7, label="a trial")
        axes.plot([values[best]], [errors[best]], "*", color=SERIES[1], ms=11, label="the winner")
        axes.set_xlabel(literal(column_title(key), 28))
        if is_numeric(values) and key != "trial" and _is_log(key, values, results.command):
            axes.set_xscale("log")
            if values.max() < 30 * values.min():
                mark_within_a_decade(axes.xaxis)
    first = sheet.figure.axes[0]
    first.step(trials["trial"], errors.cummin(), where="post", color=GREY, label="the best so far")
    first.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    if 0 < 5 * errors.min() <= errors.max():
        first.set_yscale("log")
        mark_within_a_decade(first.yaxis)
    for axes in sheet.grid[:, 0]:
        axes.set_ylabel(column_title("val_error"))
    caption = (
        f"{results.name}: {len(trials)} of its {len(results.trials)} trials trained. The winner's "
        "validation error is too low on average, since it was chosen for it."
    )
    return sheet.picture(name, caption)


def _is_log(key: str, values: Frame, command: str) -> bool:
    """Whether a searched key gets a log axis, as an interval does that `command` tags with log.

    Listed values, and an interval from an experiment file, get one if they span a factor of 20.
    """
    if forms := re.findall(rf"[\s'\"+]{re.escape(key)}=([^=]*?)\binterval\s*\(", command):
        return "log" in forms[-1]
    return bool(0 < 20 * values.min() <= values.max())


def trials_tables(results: Results, suffix: str) -> list[Table]:
    """Returns a table of how much each searched key mattered, and one of all trials, best first.

    The first is left out unless there are 8 trials, two keys and two different validation errors.
    `suffix` ends the tables' file names.
    """
    trials = pd.DataFrame(results.trials).sort_values("val_error", kind="stable")
    keys = _searched(trials)
    rows = [
        [
            str(row["trial"]),
            figure(row["val_error"], 4),
            *(show(row[key]) for key in keys),
            row["outcome"],
        ]
        for row in trials.to_dict("records")
    ]
    every = Table(f"trials{suffix}", "Trials", ["trial", "val_error", *keys, "outcome"], rows)
    if len(trials) < _LEAST_TRIALS or len(keys) < 2 or trials["val_error"].nunique() < 2:
        return [every]
    shares = [[key, f"{share:.0%}"] for key, share in importances(trials, keys).items()]
    note = (
        "Each is the key's share of the variance that a forest of trees explains in the trials' "
        "ranks. A key with no effect gets some by chance, so the order is rough."
    )
    return [
        Table(f"importance{suffix}", "Which keys mattered", ["key", "share"], shares, note),
        every,
    ]


def importances(trials: Frame, keys: list[str]) -> Frame:
    """Returns a Series of each key's share in deciding the order of the trials, largest first.

    The shares are the feature importances of a forest fitted to the ranks of `val_error`. Ranks
    keep one trial that diverged from outweighing all the others.
    """
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import

    inputs = np.column_stack([pd.factorize(trials[key], sort=True)[0] for key in keys])
    forest = ExtraTreesRegressor(200, min_samples_leaf=2, random_state=0)
    forest.fit(inputs, trials["val_error"].rank(na_option="bottom"))
    return pd.Series(forest.feature_importances_, keys).sort_values(ascending=False)


def _searched(trials: Frame) -> list[str]:
    return [key for key in trials if key not in TRIAL_COLUMNS]
