"""The tables that are read off curves: gains, distances from the yardsticks, and −ln(BER)."""

import math
from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.decoding.curves.older import upgraded_gain, upgraded_row
from gbench.decoding.curves.settings import AXES, BASELINES, FER_ONLY
from gbench.report.text.curve_names import by_setting, lines_of
from gbench.report.text.table import Table

_UNKNOWN = "unknown"
_YARDSTICKS = ("osd", *FER_ONLY)
_TABLED_DB = (4, 5, 6)
_BRACKETS = "Brackets are 95% intervals."
_OF_GAINS = f"{_BRACKETS} They include the error of interpolation, which closer points lower."


def gains_tables(gains: Sequence[Json], suffix: str = "") -> Iterator[Table]:
    """Yields a table of gains over the baselines, and one of distances from the yardsticks.

    The yardsticks are OSD, the lower bound on ML decoding and the normal approximation. A table
    with nothing to compare is left out, but a curve with no baselines still gets the first. `gains`
    are the rows of gains.csv, and `suffix` ends the tables' file names.
    """
    compared = " ".join(upgraded_gain(gain)["compared_with"] or "" for gain in gains).split()
    roles = [role for role in BASELINES if role in compared and role not in _YARDSTICKS]
    yardsticks = [role for role in _YARDSTICKS if role in compared]
    unit, better = ("p", "bears a larger p") if "p" in gains[0] else ("dB", "needs less Eb/N0")
    note = f"A positive gain means that the decoder {better}. {_OF_GAINS}"
    if not compared:
        note = "This curve has no baselines, so it gives only the point that reaches the target."
    if roles or not compared:
        yield _table(f"gains{suffix}", f"Gains in {unit}", gains, roles, 1, note)
    if yardsticks:
        note = f"A positive distance means that the yardstick {better}. {_OF_GAINS}"
        yield _table(f"distances{suffix}", f"Distances in {unit}", gains, yardsticks, -1, note)


def _table(
    name: str, title: str, gains: Sequence[Json], roles: list[str], sign: int, note: str
) -> Table:
    axis = next(name for name in AXES if name in gains[0])
    unit, digits = ("p", 4) if axis == "p" else ("db", 2)

    def cell(gain: Json, role: str) -> str:
        if gain.get("target_ber") and role in FER_ONLY:
            return ""
        found = (gain.get(f"gain_over_{role}_{unit}{end}") for end in ("", "_lo", "_hi"))
        texts = [f"{sign * x:+.{digits}f}" for x in found if x is not None]
        limits = f" [{', '.join(texts[1:][::sign])}]" if texts[1:] else ""
        return texts[0] + limits if texts else _UNKNOWN

    rows = []
    for gain in gains:
        rate = "ber" if gain.get("target_ber") else "fer"
        needed = _UNKNOWN if gain[axis] is None else f"{gain[axis]:.{digits}f}"
        target = f"{rate.upper()} {gain[f'target_{rate}']:g}"
        rows.append([gain["job"], target, needed, *(cell(gain, role) for role in roles)])
    if any(_UNKNOWN in row for row in rows):
        note += (
            " A value is unknown unless its curves have a point with errors on each side of the "
            f"target, so add points to channel.{axis}."
        )
    own = [f"{'over' if sign > 0 else 'from'} {BASELINES[role]}" for role in roles]
    headers = ["job", "target", AXES[axis], *own]
    return Table(name, title, headers, rows, note, keys=2)


def ber_table(rows: Sequence[Json], suffix: str = "") -> Table | None:
    """Tabulates −ln(BER) at 4, 5 and 6 dB, as papers do. Returns None without such points.

    `rows` are those of curve.csv, and `suffix` ends the table's file name.
    """
    upgraded, lines = [upgraded_row(row) for row in rows], []
    for code, own in by_setting(upgraded):
        for line in lines_of(own, by_seed=True):
            points = {row.get("ebn0_db"): row for row in line.rows if row["ber"] is not None}
            if points.keys() & set(_TABLED_DB):
                cells = (_minus_log(points[x]) if x in points else "" for x in _TABLED_DB)
                lines.append([code, line.title(shared=()), *cells])
    headers = ["code", "decoder", *(f"{x} dB" for x in _TABLED_DB)]
    note = f"Larger is better. {_BRACKETS} With no error seen, a cell gives the lower limit."
    if any("*" in cell for line in lines for cell in line[2:]):
        note += " A star marks a rare-event estimate."
    return Table(f"ber{suffix}", "−ln(BER)", headers, lines, note, 2) if lines else None


def _minus_log(row: Json) -> str:
    value, high, low = (row.get(key) and -math.log(row[key]) for key in ("ber", "ber_lo", "ber_hi"))
    if not row["ber"]:
        return f"> {low:.2f}" if low else ""
    star = "*" if row["estimator"] == "rare" else ""
    return f"{value:.2f}{star}" + (f" [{low:.2f}, {high:.2f}]" if high else "")
