"""Plans the curves of a sweep's decoders."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from gbench.core.components import Component
from gbench.core.files import Json
from gbench.core.settings import Settings, parse
from gbench.core.shell import command_for
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.config import Config
from gbench.decoding.curves.checks import check_curve
from gbench.decoding.curves.settings import Curve
from gbench.errors import require
from gbench.runner.launchers import slurm
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.decoders import Say, trained_decoders
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.stored import plan_launch
from gbench.runner.planning.values import PATH_KEYS, format_value, parse_values
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec

_OWN_KEYS = (
    "frame_errors",
    "max_frames",
    "early_stop",
    "baselines",
    "seed",
    "estimator",
    "failures",
)

Part = TypeVar("Part", bound=Component)


class _Target(Settings):
    target_ber: Annotated[float | None, Field(gt=0, lt=0.5)] = None
    target_fer: Annotated[float | None, Field(gt=0, lt=1)] = None


@dataclass(frozen=True)
class CurvePlan:
    """A job with one curve for each decoder of the sweep in `folder`."""

    folder: Path
    jobs: list[JobSpec]
    launch: Launch
    targets: dict[str, float]  # by "ber" or "fer"


def plan_curves(arguments: Arguments, say: Say) -> CurvePlan:
    """Checks everything before any frame is drawn."""
    parts = [key for key in arguments.overrides if key.split(".")[0] in ("code", "channel")]
    plain = (*_OWN_KEYS, *_Target.model_fields, "decoder.T", "threads")
    arguments.only("root", "channel.ebn0_db", "code", "channel", *plain, *parts, launcher=True)
    typed = {key: _one(key, arguments) for key in plain if key in arguments.overrides}
    target = parse(_Target, {key: typed.pop(key, None) for key in _Target.model_fields})
    targets = {key[-3:]: value for key, value in target.dump().items() if value} or {"ber": 1e-3}
    placement = {"threads": typed.pop("threads", None), "device": "cpu", "backend": "auto"}
    typed["T"] = typed.pop("decoder.T", None)
    if typed.get("baselines") in (["none"], ["null"]):
        typed["baselines"] = []
    if "channel.ebn0_db" in arguments.overrides:
        typed["ebn0_db"] = parse_values("channel.ebn0_db", arguments.overrides["channel.ebn0_db"])

    folder, decoders = trained_decoders(arguments, "curve NAME [OVERRIDES]", say)
    launch, jobs = plan_launch(arguments), []
    if launch.is_slurm:
        slurm.check_available()
    for spec, config in decoders:
        channel = _channel(arguments, config, folder)
        job = JobFolder.of(folder.parent, spec).path
        curve = _curve(arguments, typed | {"channel": channel}, config, job)
        jobs.append(spec.rescored(config.changed(curve=curve, **placement)))
    return CurvePlan(folder, jobs, launch, targets)


def _one(key: str, arguments: Arguments) -> Any:
    values = parse_values(key, arguments.overrides[key])
    require(len(values) == 1, f"curve takes one value of {key} at a time.")
    return values[0]


def _channel(arguments: Arguments, config: Config, folder: Path) -> ChannelSpec:
    """The channel on which a job's curve is drawn."""
    kept = {"llr_max": config.channel.llr_max}
    channel = _changed(ChannelSpec, config.channel, arguments, kept)  # type: ignore[type-abstract]
    require(
        channel.number("ebn0_db") is not None,
        f"A curve runs over Eb/N0, which channel={channel.name} does not have. This tests the "
        f"decoders in Gaussian noise: {_on_awgn(arguments, folder)}",
    )
    return channel


def _on_awgn(arguments: Arguments, folder: Path) -> str:
    """The same command with channel=awgn, and without the keys of the channel that it replaces."""
    shared = ("channel.ebn0_db", "channel.llr_max")
    words = [
        f"{key}={text}"
        for key, text in arguments.overrides.items()
        if key in shared or key.split(".")[0] not in ("channel", "root")
    ]
    options = [f"{option}={value}" for option, value in arguments.options.items()]
    return command_for("curve", folder, "channel=awgn", *words, *options)


def _curve(arguments: Arguments, typed: Json, config: Config, job: Path) -> Curve:
    trained_on = code = config.job_code(job)
    if any(key.split(".")[0] == "code" for key in arguments.overrides):
        other = _changed(CodeSpec, config.code, arguments, {})  # type: ignore[type-abstract]
        code, typed = other.code, typed | {"code": other, "code_digest": other.code.digest}
    curve = parse(Curve, typed)
    for point in curve.channels():
        doubt = point.findings(code).doubt
        require(not doubt, f"A curve's intervals would be false, since {doubt}.")
    first = curve.channels()[0]
    curve = curve.changed(channel=curve.channel.tried(first.findings(code)))
    check_curve(config.decoder, trained_on, curve)
    return curve


def _changed(base: type[Part], component: Part, arguments: Arguments, kept: Json) -> Part:
    """The job's component with the command's overrides, or another option of its group.

    It is loaded by the group's `base` class, since the component's own knows no other option.
    """
    group = base.config_group
    own = {k: v for k, v in arguments.overrides.items() if k.split(".")[0] == group}
    own.pop("channel.ebn0_db", None)
    if group in own:
        defaults = {f"{group}.{key}": format_value(value) for key, value in kept.items()}
        grid = Grid(Arguments([], defaults | own, arguments.options))
        require(grid.size == 1, f"curve takes one {group} at a time.")
        return base.load(grid.values(*next(grid.points()))[group])
    changes = {key: _one(key, arguments) for key in own}
    changes |= {key: str(Path(changes[key]).absolute()) for key in PATH_KEYS if key in changes}
    settings = {key.partition(".")[2]: value for key, value in changes.items()}
    return base.load(component.dump() | settings)
