"""What a report advises where a sweep is unfinished, or its result is of no use."""

from collections.abc import Iterator

from gbench.core.shell import command_for
from gbench.core.words import counted
from gbench.report.analysis.estimates import gap_points
from gbench.report.analysis.results import Results, count_models, sound_bounds
from gbench.report.analysis.usefulness import vacuous
from gbench.report.text.certificates import attempted
from gbench.tasks import TASKS


def next_steps(results: Results) -> Iterator[str]:
    """Yields advice on each thing that a sweep lacks.

    It may be unfinished, have runs that diverged or collapsed, have every gap within its noise, or
    have no bound that beats guessing and no attempt at a certificate.
    """
    frame = results.frame
    if results.sweep and results.folder and len(results.rows) < len(results.sweep.jobs):
        done = f"{len(results.rows)} of {len(results.sweep.jobs)} jobs"
        resume = command_for("resume", results.folder)
        yield f"{results.name} is partial: {done}. This runs the rest: {resume}"
    if lost := count_models(results.everything) - count_models(frame):
        runs = f"{counted(lost, 'run')} diverged or collapsed in {results.name}"
        yield f"{runs}. No mean or verdict counts such runs. Lower train.lr."
    if not results.is_measured:
        return
    if not gap_points(frame, results.swept or ["task"])["clear"].any():
        more = "test.frames" if results.task == "decoder" else "seeds with dataset.split=random"
        noisy = f"The gap is within its noise at every point of {results.name}"
        yield f"{noisy}. Lower m, or use more {more}."
    if (
        not attempted(results.rows)
        and frame["withheld"].isna().all()
        and all(vacuous(frame, name).all() for name in sound_bounds(frame))
    ):
        method = f"certify={TASKS[results.task].certify}"
        yield f"No sound bound guarantees anything here. {method} gives a guarantee."
