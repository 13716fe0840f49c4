"""Plans work on a stored sweep: what it lacks, or other scores of its weights."""

import dataclasses
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from gbench.bounds.catalogue import Bound
from gbench.certificates.catalogue import Method, RiskOption
from gbench.core.files import Json
from gbench.core.settings import Role
from gbench.core.shell import command_for, command_line
from gbench.errors import DamagedFileError, require, suggest
from gbench.job.config import JobConfig
from gbench.job.files import WEIGHTS
from gbench.measures.catalogue import Measure
from gbench.plugins import trust
from gbench.plugins.components import forget_inputs
from gbench.plugins.dependencies import check_unchanged
from gbench.plugins.functions import FunctionComponent
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning import functions
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.keys import explain_unknown_argument
from gbench.runner.planning.plan import SweepPlan, notes_on
from gbench.runner.planning.values import PATH_KEYS, absolute_path, as_cell, parse_one, with_value
from gbench.runner.provenance import software
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.stored import StoredSweep
from gbench.store.sweep import MANIFEST, Sweep, check_folder, check_name
from gbench.tasks import TASKS, parse_config

_PLAIN_WORD = re.compile(r"(hydra/)?launcher(\.\w+)?=[\w.,:-]*")
_OF_TRAINING = ("optimizer.", "loss.", "augment.", "logger.")
_INTERNAL = (*functions.SEVERAL.values(), "own_certificate", "own_logger", "dropped", "look")


def open_stored(arguments: Arguments, usage: str) -> tuple[Sweep, Path]:
    """Returns the stored sweep that the command's one word names, and its folder.

    It refuses a sweep with no trained jobs, and shows `usage` unless there is exactly one word.
    """
    forget_inputs()
    stored = StoredSweep.find(arguments.one_word(usage), arguments.root)
    return stored.with_jobs(), stored.folder


def plan_launch(arguments: Arguments, stored: Iterable[str] = ()) -> Launch:
    """Returns the launcher from a sweep's `stored` launcher words, with the command's on top.

    If the command chooses a launcher, as with launcher=local, the stored words are ignored. Stored
    ones that could hold shell commands must pass the check of trust.
    """
    given = arguments.launcher_words
    is_chosen = any(word.startswith(("launcher=", "hydra/launcher=")) for word in given)
    folder = [f"--config-dir={arguments.config_dir}"] if arguments.config_dir else []
    words = [] if is_chosen else list(stored)
    if not all(map(_PLAIN_WORD.fullmatch, words)):  # Slurm's `setup`, say, holds shell commands
        trust.admit(words, f"the launcher settings {shlex.join(words)}")
    grid = Grid(Arguments.parse([*words, *given, *folder]))
    point, composition = next(grid.points())
    values = grid.values(point, composition)
    return Launch.read(values["launcher"], composition.get("hydra.launcher"))


def plan_stored(argv: list[str], *, resuming: bool) -> SweepPlan:
    """Returns the plan of `gbench resume` if `resuming`, or else of `gbench rescore`.

    `argv` names a stored sweep, whose jobs are planned again with the overrides. Only a rescore may
    change how they are scored, and it needs every job's weights. Both refuse changed data or code.
    """
    arguments = Arguments.parse(argv, names=True)
    usage = "resume NAME" if resuming else "rescore NAME [OVERRIDES]"
    sweep, folder = open_stored(arguments, usage)
    changes = _changes(arguments, sweep.jobs[0].typed_config(folder / MANIFEST), resuming)
    name, report = changes.pop("name", folder.name), changes.pop("report", True)
    check_name(name)
    check_folder(folder.parent / name)
    typed = {key: changes.pop(key) for key in list(changes) if functions.is_argument(key)}
    command, drop, notices = sweep.command, changes.pop("drop", []), dict[str, None]()
    if not resuming:
        require(
            not arguments.config_dir or any(arguments.config_dir.glob("*/*.y*ml")),
            f"{arguments.config_dir} has no bound/*.yaml, measure/*.yaml or risk/*.yaml file.",
        )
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
            if not resuming:
                values = _functions(values, arguments.config_dir, drop, typed)
            config = parse_config(values)
        own = (*config.bounds, *config.own_measures)
        notices |= dict.fromkeys(functions.replacement_notices(arguments.config_dir, own))
        check_unchanged(config.reads or {}, f"the job {spec.label}")
        require(
            config.content(job.path) == spec.content,
            f"The data of the job {spec.label} is not what it was planned with. A file has "
            "changed, or its samples are now read or split otherwise. Run the sweep's command "
            "again, which trains on the data as it is now.",
        )
        notes |= dict.fromkeys(notes_on(config, job.path))
        point = {k: as_cell((changes | typed).get(k, x)) for k, x in spec.point.items()}
        spec = dataclasses.replace(spec.rescored(config, job.path), point=point)
        launch.check(spec, config.wanted_device(job.path), config.memory(job.path))
        specs.setdefault(spec.key, spec)

    planned = dataclasses.replace(
        sweep, jobs=list(specs.values()), command=command, software=software()
    )
    return SweepPlan(planned, name, folder.parent, bool(report), launch, [*notices], [*notes])


def _has_weights(job: JobFolder) -> bool:
    path = job.path / WEIGHTS
    try:
        return bool(path.stat().st_size == job.result()["files"][WEIGHTS])
    except (OSError, DamagedFileError):  # the weights are enough to make a lost result again
        return path.exists()


def _changes(arguments: Arguments, config: JobConfig, resuming: bool) -> Json:
    paths = [key for key in PATH_KEYS if key in config.keys(Role.CONTENT)]
    allowed = [*config.keys(Role.PLACEMENT), *paths, "root", "report"]
    if not resuming:
        allowed += [*config.keys(Role.SCORING), "name", "drop", *config.rescored_as]
    hidden = (*_INTERNAL, *config.rescored_as.values())
    allowed = [key for key in allowed if key not in hidden and not key.endswith(".origin")]
    verb = "resume" if resuming else "rescore"
    changes = {}
    for key in arguments.overrides.keys() - {"root", *arguments.launcher_keys}:
        is_scoring = functions.is_argument(key) and not key.startswith(_OF_TRAINING)
        is_allowed = key in allowed or (is_scoring and not resuming)
        require(is_allowed, f"{verb} cannot change {key}. {suggest(key, allowed)}")
        value = parse_one(verb, key, arguments.overrides[key])
        changes[key] = absolute_path(value) if key in PATH_KEYS and value else value
    for key, own in config.rescored_as.items():
        if key in changes or "certify" in changes:
            changes[own] = changes.pop(key, None)
    return changes


def _functions(config: Json, config_dir: Path | None, drop: list[str], arguments: Json) -> Json:
    """Returns a job's settings with the current code of the user's bounds, measures and risks.

    Each is read afresh if its file is still there, and keeps the arguments that its sweep set.
    Those in `config_dir` are added, those named in `drop` are removed, and `arguments` are set.
    """
    kind = TASKS[config["task"]].kind
    found = {
        f"{group.config_group}.{stored['_name_']}": _afresh(group, stored)
        for group, key in functions.SEVERAL.items()
        for stored in config[key]
        if group is not RiskOption or stored["_name_"] in config.get("risks", ())
    }
    select = {"risks": config.get("risks", ()), "certify": config["certify"]}.get
    with trust.trusting(everything=True):  # the user has named this folder
        named = functions.functions_of(select, kind, config_dir, arguments)
    for prefix, each in named.items():
        earlier = found.get(prefix)
        if each.origin.source or not earlier:
            overridden = {k: earlier.arguments[k] for k in earlier.overridden} if earlier else {}
            found[prefix] = each.with_arguments(overridden)
    if (own := config.get("own_certificate")) and own["_name_"] == config["certify"]:
        found["certificate"] = Method.load(own)
    for key in arguments:
        require(functions.takes(found, key), explain_unknown_argument(key, found))

    builtin = {*Bound.available(kind), *Measure.builtin()}
    known = [*builtin, *(each.name for each in found.values() if isinstance(each, Bound | Measure))]
    drop = [name if name in known else name.partition("_")[2] or name for name in drop]
    for name in drop:
        require(name in known, f"The sweep has no bound or measure {name}. {suggest(name, known)}")
    kept = (
        each.with_arguments(functions.arguments_for(prefix, arguments))
        for prefix, each in sorted(found.items())
        if each.name not in drop or not isinstance(each, Bound | Measure)
    )
    dropped = sorted({*config["dropped"], *(builtin & set(drop))})
    return functions.with_functions(config | {"dropped": dropped, "own_certificate": None}, kept)


def _afresh(group: type[FunctionComponent], stored: Json) -> FunctionComponent:
    folder = Path(stored["_source_"]["folder"]) if "_source_" in stored else None
    # The stored folder may be anybody's, unless this user has named it before.
    if folder and trust.is_remembered(str(folder)) and any(folder.glob(f"{stored['_name_']}.y*ml")):
        with trust.trusting(everything=True):
            fresh = group.find(stored["_name_"], folder.parent)
            assert fresh is not None
            return fresh.with_arguments({key: stored[key] for key in stored.get("overridden", ())})
    return group.load(stored)
