"""Plans `gbench reproduce short-codes`: a job for each code and decoder, and its points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gbench.core.settings import parse
from gbench.decoding.config import Config
from gbench.decoding.curves.checks import check_curve
from gbench.decoding.curves.config import CurveConfig
from gbench.decoding.curves.settings import Curve
from gbench.decoding.curves.short_codes import POINTS, SHORT_CODES, ShortCode
from gbench.errors import require, suggest
from gbench.runner.launchers.settings import Launch
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.plan import SweepPlan, launch_of, plan_grid
from gbench.runner.planning.values import names_in, parse_one, parse_values
from gbench.store.job_spec import JobSpec

# Every decoder is trained at the first point, and tested at all.
_COMMON = {"channel.ebn0_db": str(POINTS[0]), "seeds": "1"}
_LEARNING = {"m": "${sizes.test_frames}"}
# OSD is a baseline of a curve, so a decoder that costs nothing carries it.
_CARRIER = {"decoder": "minsum", "decoder.T": "1"}
_OWN_DECODERS = {"bp": {}, "nbp": _LEARNING, "ensemble": {}, "osd": _CARRIER}
# The failed frames and the frames at which each point stops. The better decoders cost more.
_STOPS = {
    "ensemble": ((1000, 1e7), (100, 3e8), (100, 1e7)),
    "osd": ((300, 1.5e6), (100, 1e5), (100, 2e4)),
}
_USUAL_STOPS = ((3000, 3e6), (2000, 3e6), (1000, 1e7))
_TIMES_THE_FRAMES = {"smoke": 0.002, "quick": 1.0, "converged": 10.0, "paper": 10.0}
_SMOKE_CODES, _SMOKE = ("BCH(63,45)", "LDPC(49,24)"), {"decoder.members": "2", "decoder.T": "5"}
_KEYS = ("codes", "code.path", "channel.ebn0_db", "max_frames", "frame_errors", "name", "decoder")
_FOR_ALL = ("root", "scale", "seed", "threads", "launcher", "hydra", "checkpoint_s")


@dataclass(frozen=True)
class TablePlan:
    """The plan of `gbench reproduce short-codes`: the table's codes, and its jobs.

    `stages` has a list of jobs for each Eb/N0, in rising order. A job trains its decoder unless
    that is stored, and simulates that Eb/N0. Its `point` names its "code" and its "decoder".
    """

    codes: list[ShortCode]
    stages: list[list[JobSpec]]
    root: Path
    launch: Launch


def plan_table(arguments: Arguments) -> TablePlan:
    """Plans `gbench reproduce short-codes`, with a job for each code, decoder and Eb/N0.

    Overrides such as `scale`, `seed` and `launcher` go to every job. Others that are not the
    table's own go to the decoders that `decoder=` names, and are refused if it names none.
    """
    require(len(arguments.words) == 1, "Reproduce short-codes by itself, with no other figure.")
    typed = {key: x for key, x in arguments.overrides.items() if key not in _KEYS}
    for_all = {key: x for key, x in typed.items() if key.lstrip("+").startswith(_FOR_ALL)}
    users = parse_values("decoder", text) if (text := arguments.overrides.get("decoder")) else []
    for key in typed.keys() - for_all.keys():
        is_settable = users and not key.startswith(("code", "channel", "task", "sweep"))
        require(is_settable, f"short-codes takes {key} only for a decoder that decoder= names.")
    is_smoke = (scale := arguments.text("scale") or "quick") == "smoke"
    decoders = {name: own | for_all for name, own in _OWN_DECODERS.items()}
    decoders["ensemble"] |= _SMOKE if is_smoke else {}
    decoders |= dict.fromkeys(users, _LEARNING | typed)

    codes, plans = _codes(arguments, is_smoke), list[SweepPlan]()
    stages: dict[float, list[JobSpec]] = {point: [] for point in _points(arguments)}
    for code in codes:
        for name, own in decoders.items():
            settings = _COMMON | _settings(code, arguments) | {"decoder": name} | own
            plans.append(plan_grid(Grid(Arguments([], settings, arguments.options)), ""))
            spec, *others = plans[-1].sweep.jobs
            require(not others, f"short-codes takes one setting of decoder={name}, and one seed.")
            spec = replace(spec, point={"code": code.name, "decoder": name})
            for point, job in _simulations(spec, list(stages), scale, arguments):
                stages[point].append(job)
    return TablePlan(codes, list(stages.values()), plans[0].root, launch_of(plans))


def _codes(arguments: Arguments, is_smoke: bool) -> list[ShortCode]:
    known = {x.name: x for x in SHORT_CODES if x.overrides or "code.path" in arguments.overrides}
    names = names_in(arguments, "codes") or (_SMOKE_CODES if is_smoke else list(known))
    for name in names:
        require(
            name in known, f"The table has no code {name}. Quote each name. {suggest(name, known)}"
        )
    return [code for name, code in known.items() if name in names]


def _points(arguments: Arguments) -> list[float]:
    text = arguments.overrides.get("channel.ebn0_db")
    points = parse_values("channel.ebn0_db", text) if text else POINTS
    require(set(points) <= set(POINTS), "The table's channel.ebn0_db is any of 4, 5 and 6.")
    return sorted(map(float, set(points)))


def _settings(code: ShortCode, arguments: Arguments) -> dict[str, str]:
    if not code.overrides:
        return {"code": "file", "code.path": arguments.overrides["code.path"]}
    return dict(word.split("=") for word in code.overrides.split())


def _simulations(
    spec: JobSpec, points: list[float], scale: str, arguments: Arguments
) -> Iterator[tuple[float, JobSpec]]:
    config, name = spec.typed_config(), spec.point["decoder"]
    assert isinstance(config, Config)
    code = config.job_code()
    require(
        spec.point["code"].endswith(f"({code.n},{code.k})"),
        f"code.path must be the file of {spec.point['code']}, but has n = {code.n}, k = {code.k}.",
    )
    keys = [key for key in ("max_frames", "frame_errors") if key in arguments.overrides]
    typed = {key: parse_one("short-codes", key, arguments.overrides[key]) for key in keys}
    for point in points:
        errors, frames = _STOPS.get(name, _USUAL_STOPS)[POINTS.index(point)]
        most = math.ceil(frames * _TIMES_THE_FRAMES.get(scale, 1))
        own = {"channel": config.channel, "ebn0_db": [point], "timed": point == POINTS[0]}
        own |= {"max_frames": most, "frame_errors": errors}
        own |= {"early_stop": name == "ensemble", "baselines": ["osd"] if name == "osd" else []}
        curve = parse(Curve, own | typed)
        check_curve(config.decoder, code, curve)
        yield point, spec.rescored(parse(CurveConfig, vars(config) | {"curve": curve}))
