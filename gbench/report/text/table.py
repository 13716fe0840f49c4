"""A table of text, as Markdown and as LaTeX. Whatever a cell holds stays text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from typing_extensions import override

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"√": r"$\surd$", "±": r"$\pm$", "τ": r"$\tau$", "δ": r"$\delta$", "γ": r"$\gamma$"}
    | {"λ": r"$\lambda$", "ᵥ": "$_v$", "−": "$-$"}
    | {"\n": " ", "\r": " "}
)
# In letters, at about half an em each.
_LONG_CELL, _HEADER, _PADDING, _LINE = 22, 14, 2.4, 88


@dataclass(frozen=True)
class Table:
    """A table of text cells, which is written to tables/`name`.md and tables/`name`.tex."""

    name: str
    title: str
    headers: list[str]
    rows: list[list[str]]
    note: str = ""
    keys: int = 1  # how many of the first columns tell its rows apart

    def markdown(self) -> str:
        """Returns the table in Markdown, with its title and its note."""
        lines = [[_markdown(cell) for cell in line] for line in (self.headers, *self.rows)]
        lines.insert(1, ["---"] * len(self.headers))
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"**{_markdown(self.title)}**\n\n{table}\n{_markdown(self.note)}".strip() + "\n"

    def latex(self) -> str:
        """Returns the table in plain LaTeX, split into several tabulars if it is too wide."""
        comments = [f"% {text.translate(_LATEX)}\n" for text in (self.title, self.note) if text]
        return "".join(comments) + "\n\\medskip\\noindent\n".join(self._tabulars())

    def _tabulars(self) -> Iterable[str]:
        return map(self._part, self._parts())

    def _letters(self, column: int) -> int:
        """Returns a column's width in letters, given that headers and long cells may wrap."""
        header, cells = self.headers[column], [row[column] for row in self.rows]
        if self._is_long(column):
            cells = [" " * _HEADER, *" ".join(cells).split()]
        return max(map(len, [*cells, header[:_HEADER], *header.split()]))

    def _is_long(self, column: int) -> bool:
        return any(len(row[column]) > _LONG_CELL for row in self.rows)

    def _room(self, columns: list[int]) -> float:
        return _LINE - sum(self._letters(column) + _PADDING for column in columns)

    def _parts(self) -> Iterator[list[int]]:
        part = keys = list(range(self.keys))
        for column in range(self.keys, len(self.headers)):
            if part != keys and self._room([*part, column]) < 0:
                yield part
                part = keys
            part = [*part, column]
        yield part

    def _part(self, columns: list[int]) -> str:
        long = list(filter(self._is_long, columns))
        spare = max(self._room(columns), 0) / max(len(long), 1)
        forms = (
            f"p{{{(self._letters(column) + spare * (column in long)) / 2 + 0.4:.1f}em}}"
            if column in long or len(self.headers[column]) > self._letters(column)
            else "l"
            for column in columns
        )
        lines = ([line[column] for column in columns] for line in (self.headers, *self.rows))
        return _tabular("".join(forms), lines)


def _tabular(forms: str, lines: Iterable[list[str]], *above: str) -> str:
    """Returns a tabular of `lines`, whose first is the header, below any lines of LaTeX `above`."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in lines)
    body = [r"\hline", *above, header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{forms}}}", *body, r"\end{tabular}", ""])


def _markdown(text: str) -> str:
    # An underscore within a word is no emphasis, and names read better without the backslash.
    escaped = re.sub(r"([\\`*|<>&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=\())", r"\\\1", text)
    return " ".join(escaped.split())


class GroupedTable(Table):
    """A table whose headers after the first are "group, column". In LaTeX it is never split."""

    @override
    def _tabulars(self) -> Iterable[str]:
        parts = [header.rpartition(", ") for header in self.headers[1:]]
        groups = [(name, len(list(own))) for name, own in itertools.groupby(x[0] for x in parts)]
        spans = [
            rf"\multicolumn{{{count}}}{{c}}{{{name.translate(_LATEX)}}}" for name, count in groups
        ]
        forms = "l" + "".join("|" + "r" * count for _, count in groups)
        header = [self.headers[0], *(x[2] for x in parts)]
        return [_tabular(forms, [header, *self.rows], " & ".join(["", *spans]) + r" \\")]
