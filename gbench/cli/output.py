"""Printing: tables and lines that are the same in a terminal and in a pipe."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from gbench.files import Json
from gbench.runner.sweep import Sweep
from gbench.tasks import task_plan

# Users' text is never markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_MAX_ROWS = 60


def say(text: str) -> None:
    console.print(text)


def number(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(number, row))
    # As wide as it needs: a number cut short by a narrow terminal is a wrong number.
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)


def show_means(sweep: Sweep, rows: list[Json]) -> None:
    columns = [*task_plan(sweep.task).SUMMARY, "certificate"]
    columns += [f"bound_{bound['name']}" for bound in sweep.orders[0].config["bounds"]]
    columns = [name for name in columns if any(row.get(name) is not None for row in rows)]
    points: dict[tuple[Any, ...], list[Json]] = {}
    for row in rows:
        if row.get("outcome") in (None, "ok"):
            points.setdefault(tuple(row.get(key) for key in sweep.swept), []).append(row)
    counted = [] if sweep.computed else ["seeds"]
    lines = [
        [*point, *[len(group)] * len(counted), *(_mean(group, name) for name in columns)]
        for point, group in points.items()
    ]
    if lines:
        say("")
        show_table([*sweep.swept, *counted, *columns], lines[:_MAX_ROWS])
    if len(lines) > _MAX_ROWS:
        say(f"... and {len(lines) - _MAX_ROWS} more points.")

    statuses = {(row.get("theorem"), row.get("theorem_status")) for row in rows if row.get("bound")}
    notes = [f"bound is {name} ({status})" for name, status in sorted(statuses)]
    notes += [
        f"{name} is {next(row[f'status_{name[6:]}'] for row in rows if row.get(name) is not None)}"
        for name in columns
        if name.startswith("bound_")
    ]
    if notes:
        say(f"\n{'; '.join(notes)}. A bound of 1 or more says nothing.")
    for outcome in ("diverged", "collapsed"):
        if count := sum(row.get("outcome") == outcome for row in rows):
            say(f"{count} of {len(rows)} runs {outcome}, and count in no mean. Check train.lr.")


def _mean(rows: list[Json], name: str) -> float | None:
    values = [row[name] for row in rows if row.get(name) is not None]
    return statistics.fmean(values) if values else None
