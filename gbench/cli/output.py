"""Printing: tables and lines that are the same in a terminal and in a pipe."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from gbench.files import Json
from gbench.runner.order import short_paths
from gbench.runner.sweep import Sweep
from gbench.tasks import task_plan

# Users' text is never markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_MAX_ROWS = 60


def say(text: str) -> None:
    console.print(text)


def number(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], keys: int = 1) -> None:
    """A terminal that is too narrow gets it in parts, each with the first `keys` columns."""
    lines = [list(headers), *([number(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    room = (console.width + 3 if console.is_terminal else math.inf) - sum(widths[:keys])
    parts: list[list[int]] = [[]]
    for index in range(keys, len(headers)):
        if parts[-1] and sum(widths[i] for i in (*parts[-1], index)) > room:
            parts.append([])
        parts[-1].append(index)
    for part in parts:
        header, *body = ([line[i] for i in (*range(keys), *part)] for line in lines)
        table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for cells in body:
            table.add_row(*cells)
        if part is not parts[0]:
            say("")
        # As wide as it needs: a number that is cut short is a wrong number.
        Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)


def show_means(sweep: Sweep, rows: list[Json]) -> None:
    columns = [*task_plan(sweep.task).SUMMARY, "certificate"]
    columns += [f"bound_{bound['name']}" for bound in sweep.orders[0].config["bounds"]]
    columns = [name for name in columns if any(row.get(name) is not None for row in rows)]
    points: dict[tuple[Any, ...], list[Json]] = {}
    for key in (key for key in sweep.swept if key.endswith(".path")):
        names = short_paths(row[key] for row in rows if row.get(key))
        rows = [row | {key: names.get(row.get(key, ""))} for row in rows]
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
        show_table([*sweep.swept, *counted, *columns], lines[:_MAX_ROWS], len(sweep.swept))
    if len(lines) > _MAX_ROWS:
        say(f"... and {len(lines) - _MAX_ROWS} more points.")

    if notes := _statuses(rows, columns, task_plan(sweep.task).GROUPS[0]):
        say(f"\n{'; '.join(notes)}. A bound of 1 or more says nothing.")
    for outcome in ("diverged", "collapsed"):
        if count := sum(row.get("outcome") == outcome for row in rows):
            say(f"{count} of {len(rows)} runs {outcome}, and count in no mean. Check train.lr.")


def _statuses(rows: list[Json], columns: list[str], model: str) -> list[str]:
    found: dict[str, set[str]] = {}
    for row in rows:
        if row.get("bound") is not None:
            subject = f"bound is {row['theorem']} for {row[model]}"
            found.setdefault(subject, set()).add(row["theorem_status"])
        for name in columns:
            if name.startswith("bound_") and row.get(name) is not None:
                found.setdefault(name, set()).add(row[f"status_{name[6:]}"])
    return [f"{name} ({' or '.join(sorted(each))})" for name, each in sorted(found.items())]


def _mean(rows: list[Json], name: str) -> float | None:
    values = [row[name] for row in rows if row.get(name) is not None]
    return statistics.fmean(values) if values else None
