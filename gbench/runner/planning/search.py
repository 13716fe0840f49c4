"""Checks a search's command line, and plans its trials and its winner."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from gbench.certificates.catalogue import method_name
from gbench.core.files import Json, digest
from gbench.core.limits import MAX_TRIALS
from gbench.core.settings import Settings
from gbench.core.shell import command_line
from gbench.errors import InputError, require
from gbench.plugins.components import forget_inputs
from gbench.runner.planning import functions
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.experiments import OPTIONS, with_experiment
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.groups import GROUPS
from gbench.runner.planning.plan import SweepPlan, plan_grid
from gbench.runner.planning.space import Dimension, dimension_of
from gbench.runner.planning.values import override_text, parse_one

# The keys that shape a model and leave its samples alone, by their first word.
_SEARCHED = ("cnn", "decoder", "post", "recipe", "m", "train", "optimizer", "loss", "augment")
_DEFAULTS = {"validation": "0.1", "seeds": "1"}
_MOST_TRIED = 10  # values of one key that are checked before any job


class _Keys(Settings):
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 20


@dataclass(frozen=True)
class SearchPlan:
    """A checked search.

    Attributes:
        space: The values that each searched key may take.
        trials: How many trials to run.
        fixed: The settings that the search itself gives each of its jobs.
    """

    space: dict[str, Dimension]
    trials: int
    fixed: Json
    grid: Grid
    command: str

    @property
    def corner(self) -> Json:
        """The point at which each key has its first value."""
        return {key: dimension.values[0] for key, dimension in self.space.items()}

    def at(self, point: Json, look: int = 0) -> SweepPlan:
        """Plans a sweep of one job, with the searched keys set as in `point`.

        With `look` 0 it is a trial, which sees no test sample. Otherwise it is the search's
        `look`-th winner to be scored on the unseen samples.
        """
        plan = plan_grid(self.grid.at(point, self.fixed | {"look": look}), self.command)
        jobs = [dataclasses.replace(spec, command=self.command) for spec in plan.sweep.jobs]
        sweep = dataclasses.replace(plan.sweep, jobs=jobs)
        return dataclasses.replace(plan, sweep=sweep)

    def identity(self) -> str:
        """Hashes all that decides which trials are proposed, apart from how many."""
        space = {key: vars(dimension) for key, dimension in sorted(self.space.items())}
        return digest([space, self.at(self.corner).sweep.jobs[0].job_id])


def plan_search(argv: list[str]) -> SearchPlan:
    """Returns the checked plan of the overrides and options that follow `gbench search`.

    It plans, but does not run, jobs that vary one key at a time, so that bad values are refused
    early. It also refuses a search with no varied key, no validation samples or several seeds.
    """
    forget_inputs()
    arguments = with_experiment(Arguments.parse(argv, OPTIONS))
    arguments.no_words()
    typed = _DEFAULTS | {key: x for key, x in arguments.overrides.items() if key != "trials"}
    found = {key: dimension_of(key, text, arguments.config_dir) for key, text in typed.items()}
    space = {key: dimension for key, dimension in found.items() if dimension}

    # Options stay whole, since they decide which other keys exist.
    choosers = (*GROUPS, *functions.SINGLE.values())
    first = {k: override_text(k, x.values[0]) for k, x in space.items() if k not in choosers}
    name = arguments.experiment or "search"
    grid = Grid(dataclasses.replace(arguments, overrides={"name": name} | typed | first))
    space |= {key: Dimension.among(values) for key, values in grid.axes.items() if values[1:]}
    _check_keys(space, typed)
    point, composition = [*grid.points()][-1]  # which refuses a key that no option takes
    values = grid.values(point, composition)
    require(values["validation"], "A search chooses by the validation error, so it needs some.")
    require(values["seeds"] == 1, "A search trains each trial once. Leave out seeds.")
    fixed: Json = {}
    if method_name(values["certify"]) == "holdout":
        # Frames cost only time, so a decoder's are drawn afresh.
        fixed = {"reserved": values["holdout"]} if values["task"] == "cnn" else {"certify": "fresh"}

    trials = arguments.settings(_Keys).trials
    plan = SearchPlan(
        dict(sorted(space.items())), trials, fixed, grid, command_line("search", *argv)
    )
    for point in _edges(plan):
        plan.at(point, look=1)
    return plan


def _check_keys(space: dict[str, Dimension], typed: dict[str, str]) -> None:
    require(space, "A search needs a key with several values, as in 'cnn.width=choice(6,12,24)'.")
    if "sweep" in typed and parse_one("search", "sweep", typed["sweep"]):
        raise InputError("A search takes no sweep=. Give each key its values, as in m=100,1000.")
    for key in space:
        require(
            key.partition(".")[0] in _SEARCHED or key == "dataset.scaling",
            f"{key} takes one value in a search, which varies only the model and its training, "
            "so that all trials are measured alike.",
        )


def _edges(plan: SearchPlan) -> Iterator[Json]:
    """Yields the points to check: every key's first value, and then one key changed at a time.

    A long list of numbers gives only its last. An interval of floats gives a point inside it too.
    """
    yield plan.corner
    for key, dimension in plan.space.items():
        others = dimension.values[1:]
        if dimension.is_interval and not dimension.is_whole:  # which a count would refuse
            others += (dimension.values[0] + (others[0] - dimension.values[0]) * 0.5**0.5,)
        is_long = dimension.is_ordered and len(others) > _MOST_TRIED
        yield from (plan.corner | {key: value} for value in (others[-1:] if is_long else others))
