"""Simulates the BER and FER curves of a sweep's decoders, with baselines on the same frames.

  channel.ebn0_db=0,1,2,3,4,5,6   the points; range(1,4.1,0.5) works too
  channel.esn0_db=6,7,8           the points as Es/N0
  channel.p=0.02,0.04             the points for bsc and bec
  frame_errors=100                a point stops at this many failed frames,
  max_frames=1e6                  or at this many frames
  estimator=monte_carlo           rare estimates each point that max_frames leaves short of errors
  failures=false                  true stores the failed frames, sorts them and draws the commonest
  early_stop=false                stop decoding a frame once its syndrome is zero
  target_ber=1e-3                 where the gain in dB is read; or target_fer=
  baselines=tuned_minsum,minsum,bp   or osd, ml_lower, normal_approximation, uncoded; or none
  post=, post.order=2             OSD after the decoders, and the order of every OSD
  overlay=FILE,...                published curves: AFF3CT's output, or tables with ebn0_db and
                                  fer, bler or ber; FILE:fer or FILE:ber for one with no header
  code=, code.n=, decoder.T=, channel=, ...   test the weights where they were not trained
  launcher=, threads=, seed=0, root=

It writes curve.csv, gains.csv and figures/waterfall.png to the sweep's folder, and adds them to
its report. After an interruption the same command goes on where it stopped.

Example: gbench curve nnms channel.ebn0_db=1,2,3,4 target_fer=1e-2"""

from pathlib import Path

from typing_extensions import override

from gbench.cli.display import Bars
from gbench.cli.output import as_table, number, say, show_table
from gbench.core.files import Json, read_arrays
from gbench.decoding.curves.settings import axis_of
from gbench.errors import require
from gbench.job.files import LIVE_CURVE
from gbench.report.curve_files import Curves, keep_earlier, write_curves
from gbench.report.plots.failures import failures_table
from gbench.report.text.curve_tables import gains_tables
from gbench.report.text.table import Table
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.curves import CurvePlan, plan_curves
from gbench.runner.planning.values import format_value
from gbench.runner.sweeps import run_jobs
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec

# These get a panel or a colour of their own, so a line's label need not repeat them.
_DRAWN_APART = ("decoder", "code", "code.n", "code.d_v", "code.path", "certify")


class _LiveTable(Bars):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root

    @override
    def running(self, spec: JobSpec, progress: str) -> None:
        super().running(spec, progress)
        if rows := JobFolder.of(self._root, spec).note(LIVE_CURVE).get("rows"):
            headers, lines = _table(rows)
            self.below = as_table(headers, ([number(cell) for cell in line] for line in lines))


def _table(rows: list[Json]) -> tuple[list[str], list[list[object]]]:
    columns = [axis_of(rows[0]), "decoder", "frames", "frame_errors", "ber", "fer"]
    if any("post_share" in row for row in rows):
        columns.append("post_share")
    if any(row.get("estimator") == "rare" for row in rows):
        columns.remove("frames")  # of the plain simulation, on which an estimate does not rest
        columns += ["fer_lo", "fer_hi", "estimator"]
    return columns, [[row.get(name) for name in columns] for row in rows]


def main(argv: list[str]) -> int:
    plan = plan_curves(Arguments.parse(argv, names=True), say)
    root = plan.folder.parent
    pending = [spec for spec in plan.jobs if not JobFolder.of(root, spec).inspect(spec).is_complete]
    if pending:
        ending = run_jobs(root, pending, len(plan.jobs), plan.launch, _LiveTable(root))
        if ending != "ended":
            say("The same command goes on from here, and draws the curves once they are done.")
            return 130 if ending == "interrupted" else 0
    curves = _finished(plan)
    if not curves.by_job:
        return 1
    if kept := keep_earlier(curves, plan.folder):
        say(f"The earlier curve is now curve.{kept}.csv, with figures/waterfall.{kept}.png.")
    gains = curves.gains(plan.targets)
    paths = write_curves(curves, gains, plan.folder)
    for rows in curves.by_job:
        _show_points(rows)
    for table in gains_tables(gains):
        _show(table)
    if curves.patterns:
        _show(failures_table(curves.patterns))
    say("")
    for label, path in paths:
        say(f"{label + ':':<8}{path}")
    return int(len(curves.by_job) < len(plan.jobs))


def _finished(plan: CurvePlan) -> Curves:
    curves = Curves(overlays=plan.overlays)
    for spec in plan.jobs:
        folder = JobFolder.of(plan.folder.parent, spec)
        if not (record := folder.inspect(spec).records.get("curve")):
            continue
        point = [f"{k}={format_value(v)}" for k, v in spec.point.items() if k not in _DRAWN_APART]
        job, details = {"job_id": spec.job_id, "job": spec.label}, record["details"]
        curves.by_job.append([job | {"point": " ".join(point)} | row for row in details["rows"]])
        curves.patterns += [job | row for row in details["patterns"]]
        if name := details["failures"]:
            require(
                (folder.path / name).exists(),
                f"{folder.path / name} is missing. Another seed= finds new failed frames.",
            )
            curves.failures[spec.job_id] = read_arrays(folder.path / name)[0]
    return curves


def _show_points(rows: list[Json]) -> None:
    say(f"\n{rows[0]['job']}")
    show_table(*_table(rows))
    for row in (row for row in rows if row.get("withheld")):
        say(
            f"There is no estimate for {row['decoder']} at {row[axis_of(row)]:g} dB, since "
            f"{row['withheld']}. A larger max_frames or frame_errors may give one."
        )
    if any(row["estimator"] == "rare" for row in rows):
        say("A rare-event estimate can miss a kind of failure, so it is never a guarantee.")


def _show(table: Table) -> None:
    say(f"\n{table.title}:")
    show_table(table.headers, table.rows, table.keys)
    say(table.note)
