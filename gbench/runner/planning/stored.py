"""Plans work on a stored sweep: what it lacks, or other scores of its weights."""

import dataclasses
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from gbench.bounds.catalogue import Bound
from gbench.core.files import Json
from gbench.core.settings import Role
from gbench.core.shell import command_for, command_line
from gbench.errors import DamagedFileError, require, suggest
from gbench.job.config import JobConfig
from gbench.job.files import WEIGHTS
from gbench.job.own_options import own_risks
from gbench.measures.catalogue import Measure
from gbench.plugins import trust
from gbench.plugins.components import forget_inputs
from gbench.plugins.dependencies import check_unchanged
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.plan import SweepPlan, formula_notices, notes_on, users_formulas
from gbench.runner.planning.values import PATH_KEYS, format_value, parse_values, with_value
from gbench.runner.provenance import software
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.stored import StoredSweep
from gbench.store.sweep import MANIFEST, Sweep, check_folder, check_name
from gbench.tasks import TASKS, parse_config

_PLAIN_WORD = re.compile(r"(hydra/)?launcher(\.\w+)?=[\w.,:-]*")
_FORMULAS = ("bounds", "own_measures")
_INTERNAL = (*_FORMULAS, "own_risks", "dropped", "curve")


def open_stored(arguments: Arguments, usage: str) -> tuple[Sweep, Path]:
    """The sweep that a command names, and its folder."""
    forget_inputs()
    stored = StoredSweep.find(arguments.one_word(usage), arguments.root)
    return stored.with_jobs(), stored.folder


def plan_launch(arguments: Arguments, stored: Iterable[str] = ()) -> Launch:
    """The launcher of the command line. Its settings add to the `stored` ones of the same kind."""
    given = arguments.launcher_words
    is_chosen = any(word.startswith(("launcher=", "hydra/launcher=")) for word in given)
    folder = [f"--config-dir={arguments.config_dir}"] if arguments.config_dir else []
    words = [] if is_chosen else list(stored)
    if not all(map(_PLAIN_WORD.fullmatch, words)):  # Slurm's `setup`, say, holds shell commands
        trust.admit(words, f"the launcher settings {shlex.join(words)}")
    grid = Grid(Arguments.parse([*words, *given, *folder]))
    point, composition = next(grid.points())
    return Launch.read(grid.values(point, composition)["launcher"], composition.hydra("launcher"))


def plan_stored(argv: list[str], *, resuming: bool) -> SweepPlan:
    """Plans `gbench resume`, or else `gbench rescore`, which must find every job's weights."""
    arguments = Arguments.parse(argv, names=True)
    sweep, folder = open_stored(
        arguments, "resume NAME" if resuming else "rescore NAME [OVERRIDES]"
    )
    changes = _changes(arguments, sweep.jobs[0].typed_config(folder / MANIFEST), resuming)
    name, report = changes.pop("name", folder.name), changes.pop("report", True)
    check_name(name)
    check_folder(folder.parent / name)
    command, notices = sweep.command, []
    if not resuming:
        added = users_formulas(arguments.config_dir, TASKS[sweep.task].kind)
        changes |= _formulas(sweep, arguments.config_dir, added, changes.pop("drop", []))
        changes["own_risks"] = _risks(sweep, arguments.config_dir, changes.get("risks"))
        notices = formula_notices(arguments.config_dir, added)
        command += f" && {command_line('rescore', *argv)}"
    with trust.stored(folder / MANIFEST):
        launch = plan_launch(arguments, sweep.launcher if resuming else ())

    specs: dict[tuple[str, str], JobSpec] = {}
    notes: dict[str, None] = {}
    for spec in sweep.jobs:
        job, values = JobFolder.of(folder.parent, spec), spec.config
        require(
            resuming or _has_weights(job),
            f"The job {spec.label} has no stored weights. This makes them: "
            f"{command_for('resume', folder)}",
        )
        for key, value in changes.items():
            values = with_value(values, key, value)
        with trust.stored(folder / MANIFEST):
            config = parse_config(values)
            for formula in (*config.bounds, *config.own_measures):
                formula.admit()
        check_unchanged(config.reads or {}, f"the job {spec.label}")
        require(
            config.content(job.path) == spec.content,
            f"The data of the job {spec.label} is not what it was planned with. A file has "
            "changed, or its samples are now read or split otherwise. Run the sweep's command "
            "again, which trains on the data as it is now.",
        )
        notes |= dict.fromkeys(notes_on(config, job.path))
        point = {k: _shown(changes[k]) if k in changes else v for k, v in spec.point.items()}
        spec = dataclasses.replace(spec.rescored(config, job.path), point=point)
        launch.check(spec, config.wanted_device(job.path), config.memory(job.path))
        specs.setdefault(spec.key, spec)

    planned = dataclasses.replace(
        sweep, jobs=list(specs.values()), command=command, software=software()
    )
    return SweepPlan(planned, name, folder.parent, bool(report), launch, notices, list(notes))


def _has_weights(job: JobFolder) -> bool:
    path = job.path / WEIGHTS
    try:
        return bool(path.stat().st_size == job.result()["files"][WEIGHTS])
    except (OSError, DamagedFileError):  # the weights are enough to make a lost result again
        return path.exists()


def _shown(value: object) -> object:
    return format_value(value) if isinstance(value, bool | list) else value


def _changes(arguments: Arguments, config: JobConfig, resuming: bool) -> Json:
    paths = [key for key in PATH_KEYS if key in config.keys(Role.CONTENT)]
    allowed = [*config.keys(Role.PLACEMENT), *paths, "root", "report"]
    allowed += [] if resuming else [*config.keys(Role.SCORING), "name", "drop"]
    allowed += [] if resuming else config.rescored_as
    hidden = (*_INTERNAL, *config.rescored_as.values())
    allowed = [key for key in allowed if key not in hidden and not key.endswith(".origin")]
    launcher = {word.partition("=")[0] for word in arguments.launcher_words}
    changes = {}
    for key in arguments.overrides.keys() - launcher - {"root"}:
        verb = "resume" if resuming else "rescore"
        require(key in allowed, f"{verb} cannot change {key}. {suggest(key, allowed)}")
        values = parse_values(key, arguments.overrides[key])
        require(len(values) == 1, f"{verb} takes one value of {key} at a time.")
        changes[key] = str(Path(values[0]).absolute()) if key in paths else values[0]
    for key, own in config.rescored_as.items():
        if key in changes or "certify" in changes:
            changes[own] = changes.pop(key, None)
    return changes


def _formulas(sweep: Sweep, config_dir: Path | None, added: Json, drop: list[str]) -> Json:
    """The sweep's own bounds and measures, read afresh if they are still there, and new ones."""
    kind, config = TASKS[sweep.task].kind, sweep.jobs[0].config
    require(
        not config_dir or any(config_dir.glob("*/*.y*ml")),
        f"{config_dir} has no bound/*.yaml, measure/*.yaml or risk/*.yaml file.",
    )
    known = [bound.name for bound in Bound.available(kind).values()] + list(Measure.builtin())
    known += [each["name"] for key in _FORMULAS for each in config[key]]
    known += [each.name for own in added.values() for each in own]
    drop = [name if name in known else name.partition("_")[2] or name for name in drop]
    for name in drop:
        require(name in known, f"The sweep has no bound or measure {name}. {suggest(name, known)}")

    changes: Json = {}
    for key in _FORMULAS:
        kept = {each["name"]: each for each in config[key] if each["name"] not in drop}
        for name, stored in kept.items():
            if home := _home(stored):
                fresh = users_formulas(home, kind, only=name)[key]
                kept[name] = fresh[0] if fresh else stored
        kept |= {each.name: each for each in added.get(key, []) if each.name not in drop}
        changes[key] = [kept[name] for name in sorted(kept)]
    builtin = {bound.name for bound in Bound.available(kind).values()} | Measure.builtin().keys()
    return changes | {"dropped": sorted({*config["dropped"], *(builtin & set(drop))})}


def _risks(sweep: Sweep, config_dir: Path | None, names: list[str] | None) -> list[object]:
    """The user's risks among the `names`, or among the sweep's, read afresh where they can be."""
    config = sweep.jobs[0].config
    names = config.get("risks", []) if names is None else names
    stored = {each["name"]: each for each in config.get("own_risks", [])}
    found: list[object] = []
    for name in dict.fromkeys(names):
        homes = filter(None, [config_dir, _home(stored[name]) if name in stored else None])
        fresh = [risk for home in homes for risk in own_risks([name], home)]
        found += fresh[:1] or ([stored[name]] if name in stored else [])
    return found


def _home(formula: Json) -> Path | None:
    """The user's folder in which a stored formula's file still lies."""
    folder = Path(formula["source"]["folder"]) if formula["source"] else None
    # The stored folder may be anybody's, unless this user has named it before.
    if folder and trust.is_remembered(str(folder)) and any(folder.glob(f"{formula['name']}.y*ml")):
        return folder.parent
    return None
