"""Tries to break each bound and certificate, and prints its claim beside what was attained.

Each trial builds a case that is hard for a bound. `claimed` is the upper limit that the bound
gives there, and `attained` is what a model really reached. The status is what was known before, so
a refuted bound can survive one trial and break in another.

After some fixed cases it searches: it raises m and the model's size while a claim could come
within reach, up to a budget that each table states. `reached` says how far it got. Where it
stopped early, `forecast` is the least that the bound would claim in the rest of the budget.

With --config-dir DIR your own bounds are tested too. seed= changes the random draws. The exit
status is 1 if anything with the status `proved` breaks."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gbench.bounds.catalogue import Bound
from gbench.cli.output import say, show_table
from gbench.core.words import counted
from gbench.errors import require
from gbench.runner.planning.arguments import Arguments

if TYPE_CHECKING:
    from gbench.audit.attempt import Attempt


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv)
    arguments.no_words()
    arguments.only("seed")
    seed = arguments.text("seed") or "0"
    require(seed.isdecimal(), f"seed must be a whole number, not {seed}.")
    extra = tuple(Bound.users(arguments.config_dir))
    claims = {bound.name: " (your claim)" for bound in extra}

    from gbench.audit import run_audit

    trials: list[Attempt] = []
    for case, group in itertools.groupby(run_audit(extra, int(seed)), lambda trial: trial.case):
        applied = [trial for trial in group if trial.claimed is not None]
        trials += applied
        say(case)
        _show_trials(applied, claims)
        say("")

    statuses: dict[str, str] = {b.name: b.status for b in (*Bound.builtin().values(), *extra)}
    statuses |= {trial.name: trial.status for trial in trials if trial.name not in statuses}
    summary = [
        [name, status + claims.get(name, ""), _summary([t for t in trials if t.name == name])]
        for name, status in statuses.items()
    ]
    say("Summary of all trials")
    show_table(["bound", "status", "verdict"], summary)
    say("\nUntested means that it claims at least as much as any model could have attained.")
    say("A bound that is not broken here may still be false: these few trials are no proof.")
    say("`gbench audit --help` explains the columns.")
    return int(any(trial.is_broken and trial.status == "proved" for trial in trials))


def _show_trials(trials: "Sequence[Attempt]", claims: dict[str, str]) -> None:
    is_search = any(trial.reached for trial in trials)
    rows = []
    for trial in trials:
        error = f" ± {trial.standard_error:.1g}" if trial.standard_error else ""
        status, attained = trial.status + claims.get(trial.name, ""), f"{trial.attained:.4g}"
        progress = [trial.reached, trial.forecast] if is_search else []
        rows.append(
            [trial.name, status, trial.claimed, attained + error, *progress, _verdict(trial)]
        )
    headers = ["reached", "forecast"] if is_search else []
    show_table(["bound", "status", "claimed", "attained", *headers, "verdict"], rows)


def _verdict(trial: "Attempt") -> str:
    return "BROKEN" if trial.is_broken else "not broken" if trial.could_break else "untested"


def _summary(trials: "Sequence[Attempt]") -> str:
    tested = sum(trial.could_break for trial in trials)
    if broken := sum(trial.is_broken for trial in trials):
        return f"BROKEN in {broken} of {tested} trials"
    return f"not broken in {counted(tested, 'trial')}" if tested else "untested"
