"""Runs the sweeps of both papers, draws their five figures, and judges their claims.

FIGURE is decoder-2, cnn-1, cnn-2, cnn-3 or cnn-4. With none, it runs all five, and the sweeps that
ask questions of our own. An override goes to the sweeps of the task that has its key. The report
goes to runs/report, or runs/<name>.

  scale=smoke       a minute or two, to see that everything runs
  scale=quick       the default: minutes, with small networks that have not settled
  scale=converged   hours on a CPU: the decoders in full, and narrow networks on all of MNIST
  scale=paper       the papers' own sizes, for which the networks need a GPU

`gbench reproduce short-codes` writes the table of −ln(BER) by which neural decoders are compared.
It takes decoder= for decoders of your own, code.path= for the file of MacKay's code, codes=,
channel.ebn0_db=, max_frames= and frame_errors=.

Example: gbench reproduce cnn-2 scale=converged launcher=slurm"""

from pathlib import Path

from gbench.cli.destination import report_folder
from gbench.cli.display import QuietBars
from gbench.cli.output import say
from gbench.report.sweep import import_report
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.experiments import OPTIONS, with_experiment
from gbench.runner.planning.papers import SWEEPS, plan_papers
from gbench.runner.sweeps import run_sweeps


def main(argv: list[str]) -> int:
    arguments = with_experiment(Arguments.parse(argv, OPTIONS))
    if "short-codes" in arguments.words:
        from gbench.cli.short_codes import reproduce_short_codes

        return reproduce_short_codes(arguments)
    plans = plan_papers(arguments)
    scale = arguments.text("scale") or "quick"
    is_one_sweep = bool(arguments.words) and set(arguments.words) <= SWEEPS.keys()
    name = arguments.text("name") or (plans[0].name if is_one_sweep else "report")
    folder = report_folder(plans[0].root, name, [plan.root / plan.name for plan in plans])

    outcome = run_sweeps(plans, QuietBars(), meanwhile=import_report)
    if outcome.ending != "ended":
        say("The same command goes on from here, and draws the figures once the jobs have ended.")
        return outcome.status
    ends = zip(plans, outcome.folders, outcome.lacking, strict=True)
    if folders := [own for plan, own, lacking in ends if lacking < len(plan.sweep.jobs)]:
        _report(folders, folder, scale)
    return outcome.status


def _report(folders: list[Path], folder: Path, scale: str) -> None:
    """Writes the report of the sweeps in `folders` to `folder`, and prints its verdicts."""
    from gbench.report.analysis.results import load_apart
    from gbench.report.page import write_report
    from gbench.report.papers.verdicts import by_heading
    from gbench.report.text.violations import violation_notes

    sweeps = load_apart(folders)
    report = write_report(sweeps, folder)
    for heading, verdicts in by_heading(report.verdicts).items():
        say(f"\n{heading}")
        for each in verdicts:
            say(f"  {each.paper + '-' + each.figure:<12}{each.claim}")
    say("")
    if scale in ("smoke", "quick"):
        say(f"The runs of scale={scale} are small. For verdicts to quote, add scale=converged.")
    for note in violation_notes([row for results in sweeps for row in results.rows]):
        say(note)
    if report.earlier:
        say(f"The earlier report is now in {report.earlier}.")
    say(f"Figures: {folder / 'figures'}\nReport:  {report.page}")
