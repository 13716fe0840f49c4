"""The sections of a report: the papers' figures, other sweeps, curves, certificates and ranks."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gbench.core.shell import command_for
from gbench.errors import InputError
from gbench.report.analysis.ranking.runs import Runs
from gbench.report.analysis.results import Results
from gbench.report.papers import claims_on
from gbench.report.papers.figures import paper_figures
from gbench.report.papers.verdicts import Verdict, verdicts_on
from gbench.report.plots.failures import FAILURE_COLUMNS, failure_pictures, failures_table
from gbench.report.plots.figures import bound_sweep_for, sweep_figure
from gbench.report.plots.ranking import ranking_figure
from gbench.report.plots.sheet import Picture
from gbench.report.plots.waterfall import waterfalls
from gbench.report.tables import means_table, usefulness_tables
from gbench.report.text.certificates import certificate_view
from gbench.report.text.curve_tables import ber_table, gains_tables
from gbench.report.text.notes import Note, next_steps
from gbench.report.text.ranking import RANKING, rank
from gbench.report.text.risks import risk_view
from gbench.report.text.table import Table
from gbench.report.trials import trials_figure, trials_tables
from gbench.store.table import read_csv

Named = Sequence[tuple[Results, str]]  # each sweep, with the name of its files


@dataclass
class Section:
    """A part of the page. It shows pictures, verdicts on claims, notes and tables, in order."""

    anchor: str
    title: str
    pictures: list[Picture] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    sweeps: list[Results] = field(default_factory=list)  # whose commands it shows
    # Figures that are written, but not shown, since a paper's figure has the same points.
    spare: list[Picture] = field(default_factory=list)


def sweep_sections(named: Named) -> Iterator[Section]:
    """Yields a section for each of the papers' figures, then one for each sweep that is in none.

    `named` pairs each sweep with the name of its files. A sweep of `gbench bound` joins the
    measured sweep whose figure draws it.
    """
    slugs = dict(named)
    partners = {results: bound_sweep_for(results, list(slugs)) for results in slugs}
    partners = {r: partner for r, partner in partners.items() if r not in partners.values()}
    left = {results: _own_section(results, partner, slugs) for results, partner in partners.items()}
    for figure in paper_figures(partners):
        section = Section(figure.name, figure.title, figure.pictures)
        for own in (left.pop(results) for results in figure.sweeps if results in left):
            section.verdicts += own.verdicts
            section.notes += own.notes
            section.tables += own.tables
            section.sweeps += own.sweeps
            section.spare += own.pictures
        yield section
    yield from (left[results] for results in sorted(left, key=lambda r: r.task != "decoder"))


def _own_section(results: Results, partner: Results | None, slugs: dict[Results, str]) -> Section:
    claims, own = claims_on(results), [results, *filter(None, [partner])]
    return Section(
        f"sweep-{slugs[results]}",
        results.name,
        list(filter(None, [sweep_figure(results, partner, slugs[results])])),
        verdicts_on(results, claims),
        list(next_steps(results)),
        [means_table(each, slugs[each]) for each in own],
        own,
    )


def search_section(named: Named) -> Section:
    """Returns the section with a figure and tables of the trials of each search's winning sweep.

    It is empty if no sweep has a trial with a validation error.
    """
    section = Section("trials", "Trials")
    for results, slug in named:
        if any(trial["val_error"] is not None for trial in results.trials):
            suffix = f"-{slug}" if len(named) > 1 else ""
            section.pictures.append(trials_figure(results, f"trials{suffix}"))
            section.tables += [_titled(table, results) for table in trials_tables(results, suffix)]
    return section


def curve_section(named: Named) -> Section:
    """Returns the section with the curves that `gbench curve` last stored for each sweep.

    It reads curve.csv, gains.csv and any failures.csv. A damaged file gives a note, not an error.
    """
    section = Section("curves", "Curves")
    for results, slug in named:
        if results.folder and (results.folder / "curve.csv").exists():
            suffix = f"-{slug}" if len(named) > 1 else ""
            try:
                rows = read_csv(results.folder / "curve.csv", ("job_id", "role"), ("ebn0_db",))
                section.pictures += waterfalls(rows, suffix)
                gains = read_csv(results.folder / "gains.csv", ("job_id",))
                tables = [*gains_tables(gains, suffix), *filter(None, [ber_table(rows, suffix)])]
                section.tables += [_titled(table, results) for table in tables]
                if (path := results.folder / "failures.csv").exists():
                    failures = read_csv(path, FAILURE_COLUMNS, numbers=["share"])
                    section.pictures += failure_pictures(failures, suffix)
                    section.tables.append(_titled(failures_table(failures, suffix), results))
            except (InputError, FileNotFoundError) as error:
                section.notes.append(_damaged_curve(results, results.folder, error))
    return section


def _damaged_curve(results: Results, folder: Path, error: Exception) -> Note:
    cause = f"The curves of {results.name} cannot be read. {str(error).rstrip('.')}."
    if not results.sweep:
        return Note(cause)
    # A curve runs along the Eb/N0 or the p of all its channels, which a user's need not have.
    has_axis = results.frame[["ebn0_db", "p"]].notna().all().any()
    channel = [] if has_axis else ["channel=awgn"]
    command = command_for("curve", folder, *channel)
    return Note(f"{cause} This simulates them again, at the default points:", command)


def certificate_section(named: Named) -> Section:
    """Returns the section with each sweep's tables of certificates and risks."""
    section = Section("certificates", "Certificates")
    for results, slug in named:
        for view_of in (certificate_view, risk_view):
            if view := view_of(results.rows, results.axes, f"-{slug}" if len(named) > 1 else ""):
                section.tables.append(_titled(view, results))
    return section


def ranking_section(named: Named) -> Section:
    """Returns the section on how well each sweep's measures and bounds predict its gap.

    A sweep that varies its models is ranked afresh if it has measures or a ranking.csv. One that
    cannot be ranked gets a note with the reason.
    """
    section = Section("rankings", "Rankings")
    for results, slug in named:
        has_measures = any(column.startswith("measure_") for column in results.frame)
        was_ranked = results.folder and (results.folder / RANKING).exists()
        if results.trained_by and results.is_measured and (has_measures or was_ranked):
            name = f"ranking-{slug}" if len(named) > 1 else "ranking"
            try:
                ranking = rank([Runs.of(results)])
            except InputError as error:
                section.notes.append(Note(f"{results.name}: {error}"))
                continue
            if ranking.is_scored:
                section.pictures.append(ranking_figure(ranking, name))
                section.tables.append(_titled(ranking.table(name), results))
            else:
                section.notes.append(Note(f"{results.name}: {ranking.note}"))
    return section


def summary_section(sweeps: Sequence[Results], target: float) -> Section:
    """Returns the section with the tables on how useful the bounds are.

    One table says how many samples bring the gap under `target`.
    """
    tables = [table for table in usefulness_tables(sweeps, target) if table.rows]
    return Section("tables", "Summary", tables=tables)


def _titled(table: Table, results: Results) -> Table:
    title = f"{results.name}: {table.title[0].lower()}{table.title[1:]}"
    return dataclasses.replace(table, title=title)
