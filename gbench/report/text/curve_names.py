"""Sorts the rows of curve.csv into lines, and says what each is called."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from gbench.core.files import Json
from gbench.decoding.curves.settings import BASELINES, axis_of
from gbench.report.text.names import decoder_title, settings_title

_ARITHMETIC = ("schedule", "T", "bits")
# What tells a baseline from another of its role.
_OF_BASELINES = (*_ARITHMETIC, "scale", "offset", "osd_order", "step", "llr_max")
_OVERRIDE = re.compile(r"(\S+?)=(.*?)(?= \S+=|$)")


@dataclass(frozen=True)
class CurveLine:
    """One decoder's rows of a curve, in rising order of Eb/N0 or p."""

    rows: list[Json]
    extra: tuple[str, ...] = ()  # what tells it from others that would have its title

    @property
    def role(self) -> str:
        return str(self.rows[0]["role"])

    def title(self, shared: Collection[str]) -> str:
        """Returns the decoder's name and settings, without the words in `shared`.

        >>> row = dict(role="job", decoder="nbp", T=5, bits=5, point="m=10", osd_order=1)
        >>> CurveLine([row]).title(["5 bits"])
        'NBP + OSD-1 (T = 5, m = 10)'
        """
        row = self.rows[0]
        name, order = BASELINES.get(self.role) or decoder_title(row["decoder"]), row["osd_order"]
        if self.role == "overlay":
            return str(row["decoder"])
        if order is not None and self.role != "ml_lower":
            name += f"-{order}" if self.role == "osd" else f" + OSD-{order}"
        words = [word for word in arithmetic(row) if word not in shared]
        if row.get("T") and not row.get("bits") and any("bits" in word for word in shared):
            words.append("floating point")
        if self.role == "job":
            words += _swept(row)
        elif row["scale"] is not None:
            words += [f"scale {row['scale']:.3g}", f"offset {row['offset']:.3g}"]
        return name + (f" ({', '.join((*words, *self.extra))})" if words or self.extra else "")


def _swept(row: Json) -> Iterator[str]:
    """Yields the job's swept settings that its row does not show, or that the curve changed."""
    shown = {f"decoder.{key}": row.get(key) or "null" for key in _ARITHMETIC}
    shown |= {"post": "none" if row["osd_order"] is None else "osd", "post.order": row["osd_order"]}
    for key, value in _OVERRIDE.findall(row.get("point") or ""):
        if key not in shown:
            yield settings_title([(key, value)])
        elif value != str(shown[key]):
            yield f"trained with {key.removeprefix('decoder.')} = {value}"


def arithmetic(row: Json) -> list[str]:
    """Returns words for the schedule, iterations and bit width, where the decoder has them."""
    forms = ("{}", "T = {}", "{} bits")
    return [form.format(row[k]) for k, form in zip(_ARITHMETIC, forms, strict=True) if row.get(k)]


def shared_words(lines: Sequence[CurveLine]) -> list[str]:
    """Returns the words on schedule, iterations and bit width that all the jobs' lines share.

    An example is ["T = 5", "5 bits"]. Baselines do not count.
    """
    own = [arithmetic(line.rows[0]) for line in lines if line.role == "job"]
    return [word for word in own[0] if all(word in words for words in own)] if own else []


def by_setting(rows: Sequence[Json]) -> list[tuple[str, list[Json]]]:
    """Groups the rows of curve.csv by code and channel, as pairs of a title and its rows."""
    settings = dict.fromkeys(row["baselines"] for row in rows)
    groups = [[row for row in rows if row["baselines"] == setting] for setting in settings]
    titles = [_code_title(own[0]) for own in groups]
    return [
        (title + _swept_code(own[0]) * (titles.count(title) > 1), own)
        for title, own in zip(titles, groups, strict=True)
    ]


def _swept_code(row: Json) -> str:
    """Returns the end of a title, such as ", n = 96", from the job's swept code and channel keys.

    With no such key it names the seed, or else is "".
    """
    pairs = _OVERRIDE.findall(str(row["job"]))
    own = [pair for pair in pairs if pair[0].startswith(("code", "channel"))]
    title = settings_title(own or [pair for pair in pairs if pair[0] == "seed"])
    return title and f", {title}"


def _code_title(row: Json) -> str:
    size = f"n = {row['n']}" if row["k"] is None else f"({row['n_sent']}, {row['k']})"
    counted = ", information bits" if row.get("errors") == "information" else ""
    symbols = "" if (name := row.get("modulation")) in (None, "bpsk") else f"{name} on "
    shared = "" if (length := row.get("coherence")) in (None, 1) else f" (coherence {length})"
    return f"{row['code']} {size}, {symbols}{row['channel']}{shared}{counted}"


def lines_of(rows: Sequence[Json], by_seed: bool = False) -> list[CurveLine]:
    """Sorts the rows of one code and channel into a line for each job, then each distinct baseline.

    Published points come last. With `by_seed`, jobs that would share a title are told apart by
    their seeds.
    """
    found: dict[tuple[object, ...], dict[float, Json]] = {}
    order, axis = ["job", *BASELINES, "overlay"], axis_of(rows[0])
    for row in sorted(rows, key=lambda row: order.index(row["role"])):
        own = ("job_id",) if row["role"] == "job" else ("decoder", *_OF_BASELINES)
        if row["estimator"] in ("formula", "published"):
            own = ("decoder",)
        found.setdefault(tuple(row[key] for key in own), {}).setdefault(row[axis], row)
    lines = [CurveLine([own[x] for x in sorted(own)]) for own in found.values()]
    namesakes: dict[str, list[CurveLine]] = {}
    for line in lines:
        namesakes.setdefault(line.title(()), []).append(line)
    return [
        CurveLine(line.rows, _apart(line, namesakes[line.title(())], by_seed)) for line in lines
    ]


def _apart(line: CurveLine, namesakes: Sequence[CurveLine], by_seed: bool) -> tuple[str, ...]:
    row = line.rows[0]
    if line.role == "job":
        seeds = re.findall(r"\bseed=\d+$", str(row["job"]))
        return tuple(seeds) if by_seed and len(namesakes) > 1 else ()
    forms = {"step": "step = {:g}", "llr_max": "LLRs within ±{:g}"}
    differing = (key for key in forms if len({x.rows[0][key] for x in namesakes}) > 1)
    return tuple(forms[key].format(row[key]) for key in differing if row[key])
