"""Runs a search's trials round by round, and then scores its winner."""

import math
from dataclasses import dataclass, replace

from gbench.core.files import Json
from gbench.core.words import counted
from gbench.errors import InputError
from gbench.runner.estimate import forecast
from gbench.runner.launchers import slurm
from gbench.runner.monitor import Display
from gbench.runner.planning.plan import SweepPlan, launch_of
from gbench.runner.planning.search import SearchPlan
from gbench.runner.planning.values import as_cell, override_text
from gbench.runner.search.proposals import propose, rounds
from gbench.runner.sweeps import (
    Ending,
    Outcome,
    Outputs,
    longest_first,
    run_jobs,
    run_sweeps,
)
from gbench.store import searches
from gbench.store.folder import JobFolder
from gbench.store.sweep import SEARCH_FILES, TRIALS, make_room, register

_WORST = 1.0  # the error that Optuna is told for a trial that has none


@dataclass(frozen=True)
class _Trial:
    number: int  # from 0
    point: Json
    plan: SweepPlan | None  # None if its settings do not go together

    def row(self) -> Json:
        """Returns its row of trials.csv, from what its job's folder holds.

        The outcome is "refused" if it has no plan, and "unfinished" if its job is not complete.
        """
        row = {"trial": self.number + 1} | {key: as_cell(x) for key, x in self.point.items()}
        if self.plan is None:
            return row | {"outcome": "refused"}
        spec = self.plan.sweep.jobs[0]
        found = JobFolder.of(self.plan.root, spec).inspect(spec)
        trained = (
            found.trained if found.trained and found.is_complete else {"outcome": "unfinished"}
        )
        row |= {key: trained[key] for key in searches.TRIAL_COLUMNS if key in trained}
        return row | {"job_id": spec.job_id, "wall_s": round(row.get("wall_s", 0), 3) or None}


def run_search(search: SearchPlan, display: Display, outputs: Outputs) -> Outcome:
    """Runs the trials that the search lacks, scores the winner, and returns how that ended.

    The winner has the least validation error, and is written as a sweep of one job, beside
    search.json and trials.csv. Results of another command in that folder are moved aside. There is
    no winner if a round is cut short, or if no trial of the first round has trained.
    """
    first, identity = search.at(search.corner), search.identity()
    folder = first.root / first.name
    if first.launch.is_slurm:
        slurm.check_available()
    for line in (*first.notices, *first.notes):
        display.say(line)
    proposals = searches.stored_proposals(folder, identity) or []
    if not proposals and (moved := make_room(first.root, first.name)):
        display.say(f"The earlier results in {folder} are of another command, and move to {moved}.")
    display.say(f"{first.name}: {counted(search.trials, 'trial')} of {', '.join(search.space)}.")

    rows: list[Json] = []
    for numbers in rounds(search.trials):
        errors = list(map(_error, rows))
        while len(proposals) < numbers.stop:
            seed = first.sweep.jobs[0].config["seed"]
            proposals.append(propose(search.space, proposals, errors, seed))
        searches.write_proposals(folder, identity, search.command, proposals)
        trials = [_planned(search, number, proposals[number], display) for number in numbers]
        ending = _run(trials, numbers.stop, display)
        rows += [trial.row() for trial in trials]
        searches.write_trials(folder, list(search.space), rows)
        if ending != "ended":
            display.say("The search is not finished. The same command goes on from here.")
            return Outcome(ending, [folder], [0])
        best = min(rows, key=lambda row: row.get("val_error", math.inf))
        if best.get("val_error") is None:
            display.say(f"None of the first {len(rows)} trials has trained. See {folder / TRIALS}.")
            return Outcome(ending, [folder], [len(rows)])
        point = proposals[best["trial"] - 1]
        settings = " ".join(f"{key}={override_text(key, x)}" for key, x in point.items())
        display.say(
            f"The best of {len(rows)} is trial {best['trial']} in {TRIALS}, with val_error="
            f"{best['val_error']:.4g}: {settings}"
        )

    look = searches.count_look(first.root, first.name, search.at(point).sweep.jobs[0])
    winner = replace(search.at(point, look), notices=[], notes=[])
    if moved := register(winner.sweep, winner.root, winner.name, SEARCH_FILES):
        display.say(f"The earlier winner's table is kept in {moved}.")
    outcome = run_sweeps([winner], display, outputs)
    display.say(f"Trials:  {folder / TRIALS}")
    if failed := sum(row["outcome"] == "unfinished" for row in rows):
        display.say(f"{failed} of the trials failed, and the same command tries them again.")
        outcome.lacking.append(failed)
    return outcome


def _error(row: Json) -> float:
    return float(row.get("val_error", _WORST))


def _planned(search: SearchPlan, number: int, point: Json, display: Display) -> _Trial:
    try:
        return _Trial(number, point, search.at(point))
    except InputError as error:  # each value was checked beforehand, but not each combination
        display.say(f"Trial {number + 1} is left out. {error}")
        return _Trial(number, point, None)


def _run(trials: list[_Trial], total: int, display: Display) -> Ending:
    plans = [x.plan for x in trials if x.plan and x.row()["outcome"] == "unfinished"]
    if not plans:
        return "ended"
    root, launch = plans[0].root, launch_of(plans)
    specs = list({spec.key: spec for plan in plans for spec in plan.sweep.jobs}.values())
    for line in forecast(root, launch, specs):
        display.say(f"This round: {line}")
    return run_jobs(root, longest_first(root, specs), total, launch, display)
