"""Printing: tables and lines that are the same in a terminal and in a pipe."""

import math
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from typing_extensions import override


class _Console(Console):
    @override
    def on_broken_pipe(self) -> None:
        """Discards further output, so that a sweep goes on after `gbench ... | head`."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


# Users' text is never markup.
_PLAIN: Any = {"markup": False, "highlight": False, "emoji": False}
console = _Console(soft_wrap=True, **_PLAIN)


def say(text: str) -> None:
    """Prints a line."""
    console.print(text)


def number(value: Any) -> str:
    """Formats a table's cell: a float to four significant digits, and None as empty."""
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def as_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Builds a Rich table in gbench's style."""
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for cells in rows:
        table.add_row(*cells)
    return table


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], keys: int = 1, width: float = math.inf
) -> None:
    """Prints a table, split by columns if it is wider than the terminal or `width` characters.

    Each part repeats the first `keys` columns. Floats get four significant digits, and None is
    empty.
    """
    lines = [list(headers), *([number(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    room = min(width, console.width if console.is_terminal else math.inf) + 3 - sum(widths[:keys])
    parts: list[list[int]] = [[]]
    for index in range(keys, len(headers)):
        if parts[-1] and sum(widths[i] for i in (*parts[-1], index)) > room:
            parts.append([])
        parts[-1].append(index)
    for part in parts:
        header, *body = ([line[i] for i in (*range(keys), *part)] for line in lines)
        if part is not parts[0]:
            say("")
        # As wide as it needs: a number that is cut short is a wrong number.
        _Console(width=10_000, **_PLAIN).print(as_table(header, body))
