"""The sections of a report: the papers' figures, other sweeps, curves, certificates and ranks."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gbench.errors import InputError
from gbench.report.analysis.ranking.runs import Runs
from gbench.report.analysis.results import Results
from gbench.report.papers import claims_on
from gbench.report.papers.figures import PaperFigure, paper_figures
from gbench.report.papers.verdicts import Verdict, verdicts_on
from gbench.report.plots.failures import FAILURE_COLUMNS, failure_pictures, failures_table
from gbench.report.plots.figures import bound_sweep_for, sweep_figure
from gbench.report.plots.ranking import ranking_figure
from gbench.report.plots.sheet import Picture
from gbench.report.plots.waterfall import waterfalls
from gbench.report.tables import means_table
from gbench.report.text.certificates import certificate_view
from gbench.report.text.curve_tables import ber_table, gains_tables
from gbench.report.text.notes import next_steps
from gbench.report.text.ranking import RANKING, rank
from gbench.report.text.risks import risk_view
from gbench.report.text.table import Table
from gbench.report.trials import trials_figure, trials_tables
from gbench.store.table import read_csv

Named = Sequence[tuple[Results, str]]  # each sweep, with the name of its files
Items = Iterator[Picture | Table | str | None]  # a str is a note, and None a table that is lacking


@dataclass
class Section:
    """A part of the page. It shows pictures, verdicts on claims, notes and tables, in order."""

    anchor: str
    title: str
    pictures: list[Picture] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    sweeps: list[Results] = field(default_factory=list)  # whose commands it shows
    # A lone sweep's own figure is written, but not shown if a paper's has the same points.
    spare: list[Picture] = field(default_factory=list)


def sweep_sections(named: Named) -> Iterator[Callable[[], Section]]:
    """Yields a maker of a section for each of the papers' figures, then for each sweep in none.

    `named` pairs each sweep with the name of its files. A sweep of `gbench bound` joins the
    measured sweep whose figure draws it.
    """
    slugs = dict(named)
    partners = {results: bound_sweep_for(results, list(slugs)) for results in slugs}
    partners = {r: partner for r, partner in partners.items() if r not in partners.values()}

    def own_figure(results: Results) -> list[Picture]:
        return list(filter(None, [sweep_figure(results, partners[results], slugs[results])]))

    def filled(section: Section, sweeps: list[Results]) -> Section:
        for results in sweeps:
            own = [results, *filter(None, [partners[results]])]
            section.verdicts += verdicts_on(results, claims_on(results))
            section.notes += next_steps(results)
            section.tables += [means_table(each, slugs[each]) for each in own]
            section.sweeps += own
        return section

    def of_figure(figure: PaperFigure, sweeps: list[Results]) -> Section:
        spare = own_figure(sweeps[0]) if len(named) == 1 else []
        return filled(Section(figure.name, figure.title, figure.draw(), spare=spare), sweeps)

    def of_sweep(results: Results) -> Section:
        anchor = f"sweep-{slugs[results]}"
        return filled(Section(anchor, results.name, own_figure(results)), [results])

    left = list(partners)
    for figure in paper_figures(partners):
        yield functools.partial(of_figure, figure, [x for x in figure.sweeps if x in left])
        left = [results for results in left if results not in figure.sweeps]
    for results in sorted(left, key=lambda results: results.task != "decoder"):
        yield functools.partial(of_sweep, results)


def topic_sections(named: Named) -> Iterator[Section]:
    """Yields the sections on trials, curves, certificates and rankings, which may be empty.

    Each has what all the sweeps offer on its topic. With several sweeps, the name of each one's
    files ends those of its figures and tables.
    """
    for anchor, items_of in _TOPICS.items():
        section = Section(anchor, anchor.capitalize())
        for results, slug in named:
            for item in items_of(results, f"-{slug}" if len(named) > 1 else ""):
                if isinstance(item, Picture):
                    section.pictures.append(item)
                elif isinstance(item, str):
                    section.notes.append(item)
                elif item:
                    title = f"{results.name}: {item.title[0].lower()}{item.title[1:]}"
                    section.tables.append(dataclasses.replace(item, title=title))
        yield section


def _trials(results: Results, suffix: str) -> Items:
    if any(trial["val_error"] is not None for trial in results.trials):
        yield trials_figure(results, f"trials{suffix}")
        yield from trials_tables(results, suffix)


def _curves(results: Results, suffix: str) -> Items:
    """Yields what `gbench curve` last stored for a sweep. A damaged file gives a note."""
    if not (folder := results.folder) or not (folder / "curve.csv").exists():
        return
    try:
        rows = read_csv(folder / "curve.csv", ("job_id", "role"), ("ebn0_db",))
        yield from waterfalls(rows, suffix)
        yield from gains_tables(read_csv(folder / "gains.csv", ("job_id",)), suffix)
        yield ber_table(rows, suffix)
        if (folder / "failures.csv").exists():
            failures = read_csv(folder / "failures.csv", FAILURE_COLUMNS, numbers=["share"])
            yield from failure_pictures(failures, suffix)
            yield failures_table(failures, suffix)
    except (InputError, FileNotFoundError) as error:
        yield f"The curves of {results.name} cannot be read, so run gbench curve again. {error}"


def _certificates(results: Results, suffix: str) -> Items:
    yield certificate_view(results.rows, results.axes, suffix)
    yield risk_view(results.rows, results.axes, suffix)


def _rankings(results: Results, suffix: str) -> Items:
    """Yields how well a sweep's measures and bounds predict its gap, or why that is unknown.

    A sweep that varies its models is ranked afresh if it has measures or a ranking.csv.
    """
    has_measures = any(column.startswith("measure_") for column in results.frame)
    was_ranked = results.folder and (results.folder / RANKING).exists()
    if not (results.trained_by and results.is_measured and (has_measures or was_ranked)):
        return
    try:
        ranking = rank([Runs.of(results)])
    except InputError as error:
        yield f"{results.name}: {error}"
        return
    if ranking.is_scored:
        yield ranking_figure(ranking, f"ranking{suffix}")
        yield ranking.table(f"ranking{suffix}")
    else:
        yield f"{results.name}: {ranking.note}"


_TOPICS = {
    "trials": _trials,
    "curves": _curves,
    "certificates": _certificates,
    "rankings": _rankings,
}
