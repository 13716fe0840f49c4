"""Writes a report: figures, tables, and the page that holds them all."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import yaml

from gbench.core.files import write_atomically
from gbench.core.forking import side_by_side
from gbench.errors import require, suggest
from gbench.report import sections
from gbench.report.analysis.results import Results, bounds_in
from gbench.report.papers.verdicts import (
    Verdict,
    by_heading,
    in_papers_order,
    leading,
    verdicts_csv,
    verdicts_table,
)
from gbench.report.plots.chosen import Plot, chosen_figure
from gbench.report.plots.look import Look
from gbench.report.plots.sheet import Picture
from gbench.report.tables import usefulness_tables
from gbench.report.text.findings import findings
from gbench.report.text.table import Table
from gbench.store.sweep import keep_other_report

DEFAULT_TARGET = 0.01
# The names of figures that belong to no one sweep.
_TAKEN = re.compile(
    r"plot|trials|ranking|(waterfall|failures)(-\d+)?|(decoder-2|cnn-[1-4])(-companion)?"
)


@dataclass(frozen=True)
class Report:
    """A report that has been written."""

    page: Path
    verdicts: list[Verdict]  # the verdicts at the top of the page
    earlier: Path | None  # where another report that was in the folder has been moved


def write_report(
    sweeps: Sequence[Results],
    folder: Path,
    target: float = DEFAULT_TARGET,
    look: Look | None = None,
    plot: Plot | None = None,
) -> Report:
    """Writes report.html, with its figures, tables and verdicts.csv, to `folder`.

    The report says how many samples bring the gap under `target`. `look` styles the figures, and is
    refused if it names a bound that no sweep has. Any `plot` comes first. An earlier report with
    other figures or tables is moved to `<folder>.N`, unless the folder is a sweep's own.
    """
    look = look or Look()
    known = {name for results in sweeps for name in bounds_in(results.frame)}
    for name in look.bounds:
        require(name in known, f"These rows have no bound {name}. {suggest(name, known)}")
    with look.applied():
        parts = [sections.Section("plot", "Plot", [chosen_figure(sweeps, plot)])] if plot else []
        parts += _sections(sweeps, target)
    verdicts = in_papers_order([verdict for part in parts for verdict in part.verdicts])
    pictures = [picture for part in parts for picture in (*part.pictures, *part.spare)]
    tables = [table for part in parts for table in part.tables]
    tables += [verdicts_table(verdicts)] if verdicts else []
    earlier = keep_other_report(folder, {x.name for x in pictures} | {x.name for x in tables})
    for picture in pictures:
        write_picture(picture, folder)
    for table in tables:
        write_table(table, folder)
    write_atomically(folder / "verdicts.csv", verdicts_csv(verdicts))
    write_atomically(folder / "report.html", _page(sweeps, parts, leading(verdicts)))
    return Report(folder / "report.html", leading(verdicts), earlier)


def _sections(sweeps: Sequence[Results], target: float) -> list[sections.Section]:
    named = list(zip(sweeps, _file_names([results.name for results in sweeps]), strict=True))

    def summary() -> sections.Section:
        tables = [table for table in usefulness_tables(sweeps, target) if table.rows]
        return sections.Section("tables", "Summary", tables=tables)

    last, *parts = side_by_side([summary, *sections.sweep_sections(named)])
    others = [*sections.topic_sections(named), last]
    parts += [part for part in others if part.pictures or part.tables or part.notes]
    said: list[str] = []  # the same advice for a later sweep is left out
    for part in parts:
        part.notes = [note for note in part.notes if note not in said]
        said += part.notes
    return parts


def _page(
    sweeps: Sequence[Results], parts: Sequence[sections.Section], verdicts: Sequence[Verdict]
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["yaml"] = lambda content: yaml.safe_dump(
        content, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return templates.get_template("page.html").render(
        sweeps=sweeps,
        anchors={verdict: part.anchor for part in parts for verdict in part.verdicts},
        summary=by_heading(verdicts),
        has_cnn_verdict=any(verdict.paper == "cnn" for verdict in verdicts),
        lead=next((part.pictures[0] for part in parts if part.pictures and verdicts), None),
        findings=list(findings(sweeps)),
        sections=parts,
    )


def write_table(table: Table, folder: Path) -> None:
    """Writes a table to `folder`/tables, as `<name>.md` and `<name>.tex`."""
    write_atomically(folder / "tables" / f"{table.name}.md", table.markdown())
    write_atomically(folder / "tables" / f"{table.name}.tex", table.latex())


def write_picture(picture: Picture, folder: Path) -> Path:
    """Writes a figure to `folder`/figures, as PDF and as PNG. Returns the path of the PNG file."""
    write_atomically(folder / "figures" / f"{picture.name}.pdf", picture.pdf)
    write_atomically(folder / "figures" / f"{picture.name}.png", picture.png)
    return folder / "figures" / f"{picture.name}.png"


def _file_names(names: Sequence[str]) -> list[str]:
    """Returns file names that LaTeX can include, and that differ even where case is ignored."""
    slugs: list[str] = []
    for name in names:
        slug = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-") or "sweep"
        while slug.lower() in map(str.lower, slugs) or _TAKEN.fullmatch(slug.lower()):
            slug += "-2"
        slugs.append(slug)
    return slugs


def refresh_report(folder: Path) -> list[Path]:
    """Rewrites the report in a sweep's folder. Returns [its page], or [] if there is no report."""
    is_there = (folder / "report.html").exists()
    return [write_report([Results.load(folder)], folder).page] if is_there else []
