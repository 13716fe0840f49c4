"""Sorts the rows of curve.csv into lines, and says what each is called."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gbench.core.files import Json
from gbench.decoding.curves.settings import BASELINES, axis_of
from gbench.report.names import decoder_title, settings_title

_ARITHMETIC = ("schedule", "T", "bits")
# What tells a baseline from another of its role.
_OF_BASELINES = (*_ARITHMETIC, "scale", "offset", "osd_order", "llr_max")
_NAMED_APART = {f"decoder.{key}" for key in _ARITHMETIC} | {"post", "post.order"}


@dataclass(frozen=True)
class Line:
    """One decoder's points, from the noisiest."""

    rows: list[Json]
    extra: tuple[str, ...] = ()  # what tells it from others that would have its title

    @property
    def role(self) -> str:
        return str(self.rows[0]["role"])

    def title(self, shared: Collection[str]) -> str:
        """Its name and its settings, but for those words that all decoders have in common.

        >>> row = dict(role="job", decoder="nbp", T=5, bits=5, point="m=10", osd_order=1)
        >>> Line([row]).title(["5 bits"])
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
            pairs = re.findall(r"(\S+?)=(.*?)(?= \S+=|$)", row.get("point") or "")
            words += [settings_title([pair]) for pair in pairs if pair[0] not in _NAMED_APART]
        elif row["scale"] is not None:
            words += [f"scale {row['scale']:.3g}", f"offset {row['offset']:.3g}"]
        return name + (f" ({', '.join((*words, *self.extra))})" if words or self.extra else "")


def arithmetic(row: Json) -> list[str]:
    """The words for those of a schedule, a T and a width that the row's decoder has."""
    forms = ("{}", "T = {}", "{} bits")
    return [form.format(row[k]) for k, form in zip(_ARITHMETIC, forms, strict=True) if row.get(k)]


def shared_words(lines: Sequence[Line]) -> list[str]:
    """The words of `arithmetic` that hold for every decoder of the sweep."""
    own = [arithmetic(line.rows[0]) for line in lines if line.role == "job"]
    return [word for word in own[0] if all(word in words for words in own)] if own else []


def code_title(row: Json) -> str:
    """The code, its size and the channel."""
    size = f"n = {row['n']}" if row["k"] is None else f"({row['n_sent']}, {row['k']})"
    counted = ", information bits" if row.get("errors") == "information" else ""
    return f"{row['code']} {size}, {row['channel']}{counted}"


def lines_of(rows: Sequence[Json], by_seed: bool = False) -> list[Line]:
    """Each job's, and then each baseline's once. With `by_seed`, titles tell seeds apart."""
    found: dict[tuple[object, ...], dict[float, Json]] = {}
    order, axis = ["job", *BASELINES, "overlay"], axis_of(rows[0])
    for row in sorted(rows, key=lambda row: order.index(row["role"])):
        own = ("job_id",) if row["role"] == "job" else ("decoder", *_OF_BASELINES)
        if row["estimator"] in ("formula", "published"):
            own = ("decoder",)
        found.setdefault(tuple(row[key] for key in own), {}).setdefault(row[axis], row)
    lines = [Line([own[x] for x in sorted(own)]) for own in found.values()]
    titles = [line.title(()) for line in lines]
    return [
        Line(line.rows, _apart(line, by_seed) if titles.count(title) > 1 else ())
        for line, title in zip(lines, titles, strict=True)
    ]


def _apart(line: Line, by_seed: bool) -> tuple[str, ...]:
    row = line.rows[0]
    if line.role == "job":
        return tuple(re.findall(r"\bseed=\d+$", str(row["job"]))) if by_seed else ()
    return (f"LLRs within ±{row['llr_max']:g}",) if row["llr_max"] else ()
