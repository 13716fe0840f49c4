"""Writes a sweep's finished curves to its folder: the tables, the failed frames and the figures."""

import csv
import io
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gbench.core.files import Arrays, Json, write_atomically
from gbench.decoding.curves.failures import as_npz
from gbench.report.analysis.gains import gains
from gbench.report.page import refresh_report, write_picture, write_table
from gbench.report.plots.failures import FAILURE_COLUMNS, failure_pictures
from gbench.report.plots.waterfall import waterfalls
from gbench.report.text.curve_tables import ber_table, gains_tables
from gbench.store.sweep import CURVE_FILES
from gbench.store.table import format_csv

_LIMITS = ("ber_lo", "ber_hi", "fer_lo", "fer_hi")
_SHOWN = ["figures/waterfall*", "figures/failures*"]
_SHOWN += [f"tables/{name}.*" for name in ("gains", "distances", "ber", "failures")]


@dataclass
class Curves:
    """The curves, failures and published points that one `gbench curve` command gathered."""

    by_job: list[list[Json]] = field(default_factory=list)  # the rows of curve.csv
    patterns: list[Json] = field(default_factory=list)  # those of failures.csv
    failures: dict[str, Arrays] = field(default_factory=dict)  # by job id
    overlays: list[Json] = field(default_factory=list)

    @property
    def rows(self) -> list[Json]:
        """The rows of curve.csv. Published points come last, with the first job's id."""
        rows = [{k: v for k, v in row.items() if k != "groups"} for x in self.by_job for row in x]
        place = dict.fromkeys(rows[0]) | {key: rows[0][key] for key in ("job_id", "baselines")}
        return rows + [place | point for point in self.overlays]

    def gains(self, targets: Mapping[str, float]) -> list[Json]:
        """Returns the rows of gains.csv: each job's gains over the baselines, at each target.

        `targets` maps "ber" or "fer" to the error rate at which the gains are read.
        """
        return [gains(rows, *target) for target in targets.items() for rows in self.by_job]


def write_curves(curves: Curves, found: Sequence[Json], folder: Path) -> list[tuple[str, Path]]:
    """Writes curve.csv, gains.csv, any failed frames, and their tables and figures to `folder`.

    `found` holds the rows of gains.csv. A report that is in the folder is rewritten. Returns a
    label and a path for each file that the user may want to open.
    """
    write_atomically(folder / "curve.csv", format_csv(curves.rows))
    write_atomically(folder / "gains.csv", format_csv(found))
    pictures, tables = list(waterfalls(curves.rows)), [("Curves", folder / "curve.csv")]
    for table in (*gains_tables(found), *filter(None, [ber_table(curves.rows)])):
        write_table(table, folder)
    if curves.failures:
        write_atomically(folder / "failures.csv", format_csv(curves.patterns, FAILURE_COLUMNS))
        write_atomically(folder / "failures.npz", as_npz(curves.failures))
        pictures += failure_pictures(curves.patterns)
        tables.append(("Frames", folder / "failures.npz"))
    paths = [("Plot", write_picture(picture, folder)) for picture in pictures]
    return [*paths, *(("Report", path) for path in refresh_report(folder)), *tables]


def keep_earlier(curves: Curves, folder: Path) -> int | None:
    """Renames the folder's curve files, as in curve.1.csv, if they have a row that `curves` lack.

    The rows of curve.csv are compared, without their intervals. The gains, failures, figures and
    tables are renamed too. Returns the number in their names, or None if nothing was renamed.
    """
    if not (folder / "curve.csv").exists():
        return None
    earlier = (folder / "curve.csv").read_text("utf-8", "replace")
    columns = [name for name in next(_reader(earlier), {}) if name not in (*_LIMITS, "baselines")]
    if _points(earlier, columns) <= _points(format_csv(curves.rows), columns):
        return None
    free = next(i for i in itertools.count(1) if not (folder / f"curve.{i}.csv").exists())
    shown = [path for pattern in _SHOWN for path in folder.glob(pattern)]
    for path in [*map(folder.joinpath, CURVE_FILES), *shown]:
        if path.exists() and len(path.suffixes) == 1:
            path.rename(path.with_suffix(f".{free}{path.suffix}"))
    return free


def _reader(table: str) -> "csv.DictReader[str]":
    return csv.DictReader(io.StringIO(table, newline=""))


def _points(table: str, columns: Sequence[str]) -> set[tuple[str, ...]]:
    """Returns the distinct rows of a CSV text, each cut down to `columns`, with "" for no value."""
    return {tuple(str(row.get(name) or "") for name in columns) for row in _reader(table)}
