"""The field's table of short codes: −ln(BER) for each code and decoder, and what each costs."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from gbench.core.files import Json, write_atomically
from gbench.decoding.curves.short_codes import POINTS, SOURCE, ShortCode
from gbench.report.page import write_table
from gbench.report.text.names import decoder_title
from gbench.report.text.table import GroupedTable, Table
from gbench.store.sweep import SHORT_CODES
from gbench.store.table import format_csv

ENOUGH_ERRORS = 100  # failed frames, below which a cell is marked
_MEASURED = "measured"
_COLUMNS = ("code", "decoder", "ebn0_db", "ber", "ber_lo", "ber_hi", "source")
_COUNTS = ("frames", "frame_errors", "fer")
_COSTS = ("n_params", "training_s", "mean_iterations", "frames_per_s")
_TITLES = {"osd": "OSD-2", "ecct": "ECCT", "ensemble": "Ensemble"}


def write_short_codes(codes: Sequence[ShortCode], points: Sequence[Json], folder: Path) -> Table:
    """Writes short-codes.csv, a table of −ln(BER) and a table of costs to `folder`.

    Returns the table of −ln(BER). `points` are the simulated points, with the columns of curve.csv
    and any costs. The published BERs of `codes` are added at each Eb/N0 that was simulated.
    """
    kept = (*_COLUMNS, *_COUNTS, *_COSTS, "job_id")
    measured = [{key: row.get(key) for key in kept} | {"source": _MEASURED} for row in points]
    rows = [*_published(codes, {row["ebn0_db"] for row in points}), *measured]
    order = [code.name for code in codes]
    rows.sort(key=lambda row: order.index(row["code"]))
    write_atomically(folder / SHORT_CODES, format_csv(rows, kept))
    write_table(rates := rates_table(rows), folder)
    write_table(costs_table(rows), folder)
    return rates


def _published(codes: Sequence[ShortCode], points: set[float]) -> Iterator[Json]:
    for code in codes:
        for decoder, values in (("bp", code.bp), ("ecct", code.ecct)):
            for point, value in zip(POINTS, values, strict=True):
                own = {"ebn0_db": point, "ber": math.exp(-value), "source": SOURCE}
                yield from [{"code": code.name, "decoder": decoder, **own}] * (point in points)


def rates_table(rows: Sequence[Json]) -> Table:
    """Tabulates −ln(BER) from the rows of short-codes.csv, with each decoder's columns together."""
    cells = {(row["code"], _title(row), row["ebn0_db"]): _cell(row) for row in rows}
    codes, titles, points = (list(dict.fromkeys(key[i] for key in cells)) for i in range(3))
    titles.sort(key=lambda title: title == _TITLES["osd"])
    columns = [(title, point) for title in titles for point in sorted(points)]
    note = (
        f"Higher is better. Cited columns are from {SOURCE}, and we did not rerun them. A cell "
        f"with fewer than {ENOUGH_ERRORS} failed frames shows > and the lower end of its 95% "
        "interval, which may be far below the truth, so do not compare such cells. BP and NBP "
        "run 5 flooding iterations on the usual H. OSD-2 is ordered-statistics decoding of order 2."
    )
    return GroupedTable(
        "short-codes",
        "−ln(BER) at each Eb/N0, for BPSK on AWGN",
        ["Code", *(f"{title}, {point:g} dB" for title, point in columns)],
        [[code, *(cells.get((code, *column), "") for column in columns)] for code in codes],
        note,
    )


def costs_table(rows: Sequence[Json]) -> Table:
    """Tabulates each timed decoder's weights, training time, iterations and frames per second.

    `rows` are those of short-codes.csv. Only those with a `frames_per_s` are listed.
    """
    forms = ("{:,.0f}", "{:.1f}", "{:.2f}", "{:,.0f}")
    lines = [
        [row["code"], _title(row)]
        + [
            "" if row[key] is None else form.format(row[key])
            for key, form in zip(_COSTS, forms, strict=True)
        ]
        for row in rows
        if row.get("frames_per_s")
    ]
    headers = ["Code", "Decoder", "Weights", "Training (s)", "Mean iterations", "Frames/s"]
    note = (
        f"At {POINTS[0]:g} dB, with the threads of one job. An ensemble's iterations are summed "
        "over its members, whose graphs have more edges than H."
    )
    return Table("short-codes-cost", "What each decoder costs", headers, lines, note, keys=2)


def _title(row: Json) -> str:
    title = _TITLES.get(row["decoder"]) or decoder_title(row["decoder"])
    return title if row["source"] == _MEASURED else f"{title} (cited)"


def _cell(row: Json) -> str:
    if row["source"] != _MEASURED or row["frame_errors"] >= ENOUGH_ERRORS:
        return f"{-math.log(row['ber']):.2f}"
    return f">{math.floor(-10 * math.log(row['ber_hi'])) / 10:.1f}"
