"""Turns a command line into the checked list of its jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gbench.core.files import Json
from gbench.core.settings import Count, Settings, parse
from gbench.core.shell import command_line
from gbench.job.config import JobConfig
from gbench.plugins import trust
from gbench.plugins.components import forget_inputs
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.options import option_files, replacement_notice
from gbench.plugins.sources import forget_modules
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.compose import UNUSED, Composition
from gbench.runner.planning.experiments import OPTIONS, with_experiment
from gbench.runner.planning.functions import replacement_notices
from gbench.runner.planning.grid import COMMAND_KEYS, Grid
from gbench.runner.planning.groups import GROUPS, group_files
from gbench.runner.planning.values import (
    PATH_KEYS,
    TEXT_KEYS,
    as_cell,
    check_count,
    leaves,
    override_text,
)
from gbench.runner.provenance import software
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import Sweep, check_folder, check_name
from gbench.tasks import TASKS, parse_config


class _Command(Settings):
    name: str | None
    root: str
    report: bool
    seeds: Count


@dataclass(frozen=True)
class SweepPlan:
    """A checked sweep, with its name, its store and its launcher."""

    sweep: Sweep
    name: str
    root: Path
    report: bool
    launch: Launch
    notices: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on the jobs' inputs


def plan_sweep(argv: list[str], *, bounds_only: bool = False) -> SweepPlan:
    """Returns the checked plan of a command line, with a job for each point and seed.

    It trains nothing, and raises InputError for bad settings or a job that does not fit.

    Args:
        argv: The overrides and options, as they are typed after `gbench`.
        bounds_only: Plans one job for each point and computes its bounds here, with no data. The
            jobs then need not fit in memory.
    """
    forget_inputs()
    grid = Grid(with_experiment(Arguments.parse(argv, OPTIONS)))
    typed = command_line("bound", *argv) if bounds_only else command_line(*argv)
    return plan_grid(grid, typed, bounds_only=bounds_only)


def plan_grid(grid: Grid, typed: str, *, bounds_only: bool = False) -> SweepPlan:
    """Returns the checked plan of a grid, with a job for each point and seed. It trains nothing.

    `typed` is only recorded, as the sweep's command. With `bounds_only`, each point has one job,
    whose bounds are computed here. The launcher's settings are remembered as trusted.
    """
    arguments = grid.arguments
    options = ["--config-dir", str(grid.config_dir)] if grid.config_dir else []
    specs: dict[tuple[str, str], JobSpec] = {}
    launch, notes = None, dict[str, None]()
    named: dict[FunctionComponent, None] = {}
    for point, composition in grid.points():
        forget_modules()  # what a user's code has cached would hide the files that it reads
        values = grid.values(point, composition)
        command = parse(_Command, {key: values[key] for key in _Command.model_fields})
        launch = launch or Launch.read(values["launcher"], composition.get("hydra.launcher"))
        seeds = 1 if bounds_only else command.seeds
        check_count(grid.size * seeds)
        for config in _seeded(grid, point, composition, values, seeds):
            shown, words = _described(point, config, grid.swept)
            spec = JobSpec.plan(config, shown, command_line(*words, *options))
            if not bounds_only:
                launch.check(spec, config.wanted_device(), config.memory())
            specs.setdefault(spec.key, spec)
        own = (*config.training.own, *config.own_risks, *config.bounds, *config.own_measures)
        named |= dict.fromkeys(own)
        notes |= dict.fromkeys(notes_on(config.tried()))

    assert launch is not None
    sweep = Sweep(
        grid.first.task,
        grid.first.choices["sweep"],
        grid.swept,
        typed,
        list(specs.values()),
        software(),
        launcher=_launcher_words(arguments, grid.first),
    )
    if bounds_only:
        version = {"gbench_version": sweep.software["gbench"]}
        sweep.computed.extend(s.typed_config().bounds_without_data() | version for s in sweep.jobs)
    trust.remember(sweep.launcher)
    name, root = command.name, Path(command.root or ".").expanduser()
    if name is None:
        name = arguments.experiment or _default_name(sweep, [c for _, c in grid.variants])
        name = f"{name}-bound" if bounds_only else name
    check_name(name)
    check_folder(root / name)
    notices = _notices(arguments, grid, list(named))
    return SweepPlan(sweep, name, root, command.report, launch, notices, list(notes))


def notes_on(config: JobConfig, folder: Path | None = None) -> list[str]:
    """Returns the notes on a job's inputs, and any reason to withhold its guarantees."""
    doubts = filter(None, vars(config.doubts(folder)).values())
    return [*config.notes(folder), *(f"Guarantees are withheld: {doubt}." for doubt in doubts)]


def _seeded(
    grid: Grid, point: Json, composition: Composition, values: Json, seeds: int
) -> Iterator[JobConfig]:
    def parsed(values: Json) -> JobConfig:
        return parse_config({k: v for k, v in values.items() if k not in COMMAND_KEYS})

    first = parsed(values)
    yield first
    if seeds > 1 and composition.mentions_seed():
        before = composition.values(resolve=False)["seed"]
        for seed in range(first.seed + 1, first.seed + seeds):
            composition.set("seed", seed)
            yield parsed(grid.values(point, composition))
        composition.set("seed", before)
    else:
        yield from (first.model_copy(update={"seed": first.seed + i}) for i in range(1, seeds))


def _described(point: Json, config: JobConfig, swept: Sequence[str]) -> tuple[Json, list[str]]:
    """Returns the swept values as rows show them, and the overrides that repeat this job alone."""
    checked = dict(leaves(config.dump()))
    as_typed = (*GROUPS, *TEXT_KEYS, "certify")
    shown = {
        k: point[k] if k in as_typed else checked.get(k, point[k]) for k in swept if k in point
    }
    shown = {key: as_cell(value) for key, value in shown.items()}
    settings = point | {key: checked[key] for key in PATH_KEYS if key in point and key in checked}
    settings |= {"seed": config.seed, "seeds": 1}
    words = [
        f"{key}={override_text(key, value)}"
        for key, value in settings.items()
        if key.split(".")[0] not in ("name", "root", "report", "launcher")
    ]
    return shown, words


def _launcher_words(arguments: Arguments, composition: Composition) -> list[str]:
    """The words that choose this launcher again, with the user's folder if it lies there."""
    folder, option = arguments.config_dir, composition.choices["launcher"]
    words = [f"launcher={option}", *arguments.launcher_words]
    if folder and option in option_files("launcher", folder):
        words += ["--config-dir", str(folder)]
    return words


def _notices(arguments: Arguments, grid: Grid, own: list[FunctionComponent]) -> list[str]:
    chosen = [pair for _, composition in grid.variants for pair in composition.choices.items()]
    folder, notices = grid.config_dir, []
    for group, option in dict.fromkeys(chosen) if folder else ():
        if path := group_files(group, folder).get(str(option)):
            notices += replacement_notice(path)
    notices += replacement_notices(folder, own)
    ignored = [key for key in UNUSED if key in {each.lstrip("+") for each in arguments.overrides}]
    notices += [f"Notice: {key} has no effect. Results go to root= and name=." for key in ignored]
    return notices


def _default_name(sweep: Sweep, compositions: list[Composition]) -> str:
    group = TASKS[sweep.task].groups[0]
    models = dict.fromkeys(str(composition.choices[group]) for composition in compositions)
    varied = [key.split(".")[-1] for key in sweep.swept if key != group]
    return "-".join([*models, *([sweep.preset] if sweep.preset else varied)])


def launch_of(plans: Sequence[SweepPlan]) -> Launch:
    """Returns a copy of the plans' shared launcher that knows the needs of all their jobs.

    Those are each job's device, and the memory of the largest job.
    """
    launch = max((plan.launch for plan in plans), key=lambda x: x.largest_job)
    return replace(launch, devices={k: x for p in plans for k, x in p.launch.devices.items()})
