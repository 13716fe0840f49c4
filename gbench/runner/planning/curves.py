"""Plans the curves of a sweep's decoders."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from gbench.core.files import Json
from gbench.core.settings import Settings, parse
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.config import Config
from gbench.decoding.curves.checks import check_curve
from gbench.decoding.curves.config import CurveConfig
from gbench.decoding.curves.overlays import read_overlays
from gbench.decoding.curves.settings import AXES, FER_ONLY, Curve
from gbench.decoding.osd.settings import OsdSpec
from gbench.errors import require
from gbench.plugins.components import Component
from gbench.runner.launchers import slurm
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.decoders import Say, trained_decoders
from gbench.runner.planning.grid import BOTH_SNRS, Grid
from gbench.runner.planning.stored import plan_launch
from gbench.runner.planning.values import (
    PATH_KEYS,
    absolute_path,
    format_value,
    parse_one,
    parse_values,
)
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
_AXES = tuple(f"channel.{axis}" for axis in AXES)
_SHARES_OF_P = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25)
_DEFAULT_TARGET = 1e-3

Part = TypeVar("Part", bound=Component)


class _Target(Settings):
    target_ber: Annotated[float | None, Field(gt=0, lt=0.5)] = None
    target_fer: Annotated[float | None, Field(gt=0, lt=1)] = None


@dataclass(frozen=True)
class CurvePlan:
    """The jobs that simulate a curve for each decoder of the sweep in `folder`."""

    folder: Path
    jobs: list[JobSpec]
    launch: Launch
    targets: dict[str, float]  # by "ber" or "fer"
    overlays: list[Json]  # the points of published curves


def plan_curves(arguments: Arguments, say: Say) -> CurvePlan:
    """Plans `gbench curve`: a job that simulates error rates for each trained decoder of a sweep.

    `arguments` name the sweep and give the overrides. Nothing is run, and `say` prints any notice.
    It refuses unknown keys, and a mix of channels with an Eb/N0 and with a p.
    """
    parts = [key for key in arguments.overrides if key.split(".")[0] in ("code", "channel")]
    plain = (*_OWN_KEYS, *_Target.model_fields, "decoder.T", "post", "post.order", "threads")
    allowed = ("root", "overlay", *_AXES, "code", "channel", *plain, *parts)
    arguments.only(*allowed, *arguments.launcher_keys)
    typed = {k: parse_one("curve", k, x) for k, x in arguments.overrides.items() if k in plain}
    target = parse(_Target, {key: typed.pop(key, None) for key in _Target.model_fields})
    targets = {key[-3:]: value for key, value in target.dump().items() if value}
    needs_fer = set(FER_ONLY) & set(typed.get("baselines", ()))
    targets = targets or dict.fromkeys(["ber", "fer"] if needs_fer else ["ber"], _DEFAULT_TARGET)
    placement = {"threads": typed.pop("threads", None), "device": "cpu", "backend": "auto"}
    typed["T"] = typed.pop("decoder.T", None)
    if typed.get("baselines") in (["none"], ["null"]):
        typed["baselines"] = []
    post: Json = {key: typed.pop(key) for key in ("post", "post.order") if key in typed}

    folder, decoders = trained_decoders(arguments, "curve NAME [OVERRIDES]", say)
    launch, jobs, axes, settings = plan_launch(arguments), [], set(), set()
    if launch.is_slurm:
        slurm.check_available()
    for spec, config in decoders:
        channel = _channel(arguments, config)
        job = JobFolder.of(folder.parent, spec).path
        own = {"channel": channel, **_points(arguments, channel), **_osd(post, config)}
        curve = _curve(arguments, typed | own, config, job)
        axes.add(curve.axis)
        settings.add(curve.setting(curve.code.code if curve.code else config.job_code(job)))
        jobs.append(spec.rescored(parse(CurveConfig, vars(config) | placement | {"curve": curve})))
    require(
        len(axes) == 1,
        "Some of these decoders' channels have an Eb/N0, and others a p. Name one with channel=.",
    )
    files = parse_values("overlay", arguments.overrides.get("overlay", "null"))
    overlays = read_overlays([file for file in files if file], axes.pop())
    require(
        not overlays or len(settings) == 1,
        "A published curve is of one code and channel, and this sweep has several. Run a sweep "
        "of the one that overlay is for; it shares this one's jobs.",
    )
    return CurvePlan(folder, jobs, launch, targets, overlays)


def _points(arguments: Arguments, channel: ChannelSpec) -> Json:
    """Returns the channel values that a curve runs over, under "ebn0_db", "esn0_db" or "p".

    If none were typed, a channel with a p gets six shares of its own p, from 1 to 0.25. Any other
    gets an empty dict, which leaves the curve's default.
    """
    own_p = channel.number("p") if channel.number("ebn0_db") is None else None
    key = "channel.ebn0_db" if own_p is None else "channel.p"
    if "channel.esn0_db" in arguments.overrides:
        require(channel.esn0_over_ebn0_db(1) is not None, f"channel={channel.name} has no Es/N0.")
        require(key not in arguments.overrides, BOTH_SNRS)
        key = "channel.esn0_db"
    if key in arguments.overrides:
        return {key.removeprefix("channel."): parse_values(key, arguments.overrides[key])}
    return {} if own_p is None else {"p": [float(f"{own_p * x:.3g}") for x in _SHARES_OF_P]}


def _osd(typed: Json, config: Config) -> Json:
    """Returns a curve's settings for ordered statistics decoding (OSD).

    "post" is the OSD after the job's decoder, or None, and "osd_order" is the baselines' order. A
    typed `post.order` sets both orders.
    """
    order = {"order": typed["post.order"]} if "post.order" in typed else {}
    osd = parse(OsdSpec, (config.post.dump() if config.post else {}) | order, "post.")
    name = typed.get("post", osd.name if config.post else "none")
    require(name in ("none", osd.name), f"post={name} is not an option. Use none or osd.")
    baselines = parse(OsdSpec, order, "post.")
    return {"post": osd if name == osd.name else None, "osd_order": baselines.order}


def _channel(arguments: Arguments, config: Config) -> ChannelSpec:
    """Returns the job's channel with the command's overrides, on which its curve is simulated.

    It refuses one that has no Eb/N0 or p to run over.
    """
    kept = {"llr_max": config.channel.llr_max}
    channel = _changed(ChannelSpec, config.channel, arguments, kept)  # type: ignore[type-abstract]
    runs_over_p = channel.number("p") is not None and "channel.ebn0_db" not in arguments.overrides
    require(
        channel.number("ebn0_db") is not None or runs_over_p,
        f"channel={channel.name} has no Eb/N0 for a curve to run over. To test the decoders in "
        "Gaussian noise, give channel=awgn.",
    )
    return channel


def _curve(arguments: Arguments, typed: Json, config: Config, job: Path) -> Curve:
    trained_on = code = config.job_code(job)
    if any(key.split(".")[0] == "code" for key in arguments.overrides):
        other = _changed(CodeSpec, config.code, arguments, {})  # type: ignore[type-abstract]
        code, typed = other.code, typed | {"code": other, "code_digest": other.code.digest}
    curve = parse(Curve, typed | ({"rate": code.rate} if "esn0_db" in typed else {}))
    for point in curve.channels():
        doubt = point.findings(code).doubt
        require(not doubt, f"A curve's intervals would be false, since {doubt}.")
    first = curve.channels()[0]
    curve = curve.changed(channel=curve.channel.tried(first.findings(code)))
    check_curve(config.decoder, trained_on, curve)
    return curve


def _one(component: Component, key: str, text: str) -> Any:
    if isinstance(component.dump().get(key.partition(".")[2]), list):
        return parse_values(key, text)
    return parse_one("curve", key, text)


def _changed(base: type[Part], component: Part, arguments: Arguments, kept: Json) -> Part:
    """Returns a job's code or channel with the command's overrides, or the option that it names.

    Only such another option gets the values in `kept`, unless they are overridden. It is loaded by
    the group's `base` class, since the component's own knows no other option.
    """
    group = base.config_group
    own = {k: v for k, v in arguments.overrides.items() if k.split(".")[0] == group}
    own = {k: v for k, v in own.items() if k not in ("channel.ebn0_db", "channel.esn0_db")}
    if "channel.p" in own:  # its first point stands for all, which are checked later
        own["channel.p"] = format_value(parse_values("channel.p", own["channel.p"])[0])
    if group in own:
        defaults = {f"{group}.{key}": format_value(value) for key, value in kept.items()}
        grid = Grid(Arguments([], defaults | own, arguments.options))
        require(grid.size == 1, f"curve takes one {group} at a time.")
        return base.load(grid.values(*next(grid.points()))[group])
    changes = {key: _one(component, key, text) for key, text in own.items()}
    changes |= {key: absolute_path(changes[key]) for key in PATH_KEYS if changes.get(key)}
    settings = {key.partition(".")[2]: value for key, value in changes.items()}
    return base.load(component.dump() | settings)
