"""Says whether two sweeps agree within noise, at the points that both have.

NAME is a sweep's name, its folder, or a CSV file. It names the settings that differ, and writes
compare.csv and a figure to runs/compare, or runs/<name> with name=. The exit status is

  0   they agree, and a change of 25% in a test error or a certificate would have shown
  1   they differ in an error, a risk, a gap, a bound, a certificate, an outcome or a verdict
  3   the rows are too few or too noisy to tell

Example: gbench compare nnms-T runs/reference/nnms-T"""

import collections
import dataclasses

from gbench.cli.destination import report_folder, source_of
from gbench.cli.output import say, show_table
from gbench.core.files import write_atomically
from gbench.core.words import counted
from gbench.errors import require
from gbench.report.analysis.comparison.agreement import CHANGE, Agreement, Difference
from gbench.report.analysis.comparison.noise import differences, overall, undecided
from gbench.report.analysis.comparison.pair import Pair
from gbench.report.analysis.results import load_apart
from gbench.report.page import write_picture
from gbench.report.papers.conclusions import lone_violations, reversed_verdicts
from gbench.report.plots.comparison import overlay
from gbench.runner.planning.arguments import Arguments
from gbench.store.table import format_csv

_MOST_LINES = 20
_STATUS = {Agreement.AGREES: 0, Agreement.DIFFERS: 1, Agreement.UNCLEAR: 3}
_COLUMNS = [field.name for field in dataclasses.fields(Difference)]


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=(), names=True)
    arguments.only("root", "name")
    require(len(arguments.words) == 2, "usage: gbench compare NAME NAME")
    sources = [source_of(word, arguments.root) for word in arguments.words]
    folder = report_folder(arguments.root, arguments.text("name") or "compare", sources)
    pair = Pair.of(*load_apart(sources))
    found = differences(pair)
    require(found, "The points that both sweeps have hold no number to compare.")

    _show_settings(pair)
    conclusions = [*reversed_verdicts(pair), *lone_violations(pair)]
    verdict = Agreement.DIFFERS if conclusions else overall(found)
    differing = [each for each in found if each.verdict == Agreement.DIFFERS]
    _show_differences(pair, undecided(found) if verdict == Agreement.UNCLEAR else differing)
    for line in (*conclusions, *pair.unshared, _summary(verdict, found)):
        say(line)

    write_atomically(folder / "compare.csv", format_csv(list(map(vars, found)), _COLUMNS))
    if picture := overlay(pair):
        say(f"Figure: {write_picture(picture, folder)}")
    say(f"Table:  {folder / 'compare.csv'}")
    return _STATUS[verdict]


def _summary(verdict: Agreement, found: list[Difference]) -> str:
    counts = collections.Counter(each.verdict for each in found)
    numbers = counted(len(found), "number")
    if verdict == Agreement.DIFFERS:
        return f"The sweeps DIFFER: {counts[verdict]} of {numbers} differ beyond noise."
    if verdict == Agreement.UNCLEAR:
        return (
            f"gbench cannot tell whether the sweeps match: nothing differs beyond noise, but a "
            f"change of {CHANGE:.0%} could hide in {len(undecided(found))} of {numbers}. Run more "
            "seeds, or the same seeds in both, or test on more samples."
        )
    text = f"The sweeps agree: none of {numbers} differs beyond noise."
    if noisy := counts[Agreement.UNCLEAR]:
        text += (
            f" A change of {CHANGE:.0%} would have shown in any test error or certificate, but not "
            f"in {noisy} of the other numbers, which compare.csv marks."
        )
    return text


def _show_settings(pair: Pair) -> None:
    settings = pair.settings()
    if settings:
        show_table(["setting", pair.first.name, pair.second.name], settings)
        say("")
    if pair.has_other_jobs() and all(name == "seed" for name, *_ in settings):
        say("The jobs' ids differ, so a setting or a file that has no column does too.")
        for results in (pair.first, pair.second):
            say(f"  {results.name}: {results.command or 'its command is not recorded'}")


def _show_differences(pair: Pair, differing: list[Difference]) -> None:
    lines = []
    for each in differing[:_MOST_LINES]:
        sign = "±" if each.quantity.startswith("gap") else "×"
        allowed = "" if each.allowed is None else f"{sign}{each.allowed:.4g}"
        lines.append([each.point, each.quantity, each.first, each.second, allowed])
    if lines:
        show_table(["point", "quantity", pair.first.name, pair.second.name, "noise"], lines, 2)
        say(f"... and {len(differing) - len(lines)} more.\n" if differing[_MOST_LINES:] else "")
