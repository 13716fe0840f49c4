"""Runs `gbench reproduce short-codes`."""

from collections.abc import Iterator
from pathlib import Path

from gbench.cli.destination import report_folder
from gbench.cli.display import QuietBars
from gbench.cli.output import say, show_table
from gbench.core.files import Json
from gbench.report.short_codes import write_short_codes
from gbench.runner.launchers import slurm
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.short_codes import plan_table
from gbench.runner.sweeps import run_jobs
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import SHORT_CODES


def reproduce_short_codes(arguments: Arguments) -> int:
    """Runs `gbench reproduce short-codes`, and returns the exit status: 1 if a job failed.

    It trains and simulates what is not stored yet, one Eb/N0 after another, and then writes and
    prints the table of −ln(BER). If it is interrupted or leaves jobs with Slurm, it writes no
    table.
    """
    plan = plan_table(arguments)
    folder = report_folder(plan.root, arguments.text("name") or "report", [])
    if plan.launch.is_slurm:
        slurm.check_available()
    for number, jobs in enumerate(plan.stages, start=1):
        if pending := [spec for spec in jobs if not _is_done(plan.root, spec)]:
            say(f"Point {number} of {len(plan.stages)}: {len(pending)} decoders to simulate.")
            ending = run_jobs(plan.root, pending, len(jobs), plan.launch, QuietBars())
            if ending != "ended":
                say("The same command goes on from here, and writes the table at the end.")
                return 130 if ending == "interrupted" else 0
    every = [spec for jobs in plan.stages for spec in jobs]
    if points := [row for spec in every for row in _points(plan.root, spec)]:
        table = write_short_codes(plan.codes, points, folder)
        for point in sorted({row["ebn0_db"] for row in points}):
            suffix = f", {point:g} dB"
            places = [0, *(i for i, name in enumerate(table.headers) if name.endswith(suffix))]
            say(f"\n−ln(BER) at Eb/N0 = {point:g} dB:")
            headers = [table.headers[i].removesuffix(suffix) for i in places]
            show_table(headers, [[row[i] for i in places] for row in table.rows])
        if arguments.text("scale") == "smoke":
            say("scale=smoke uses few frames and a small ensemble, so do not quote these numbers.")
        say(f"{table.note}\n\nTables: {folder / 'tables'}\nRows:   {folder / SHORT_CODES}")
    return int(not all(_is_done(plan.root, spec) for spec in every))


def _is_done(root: Path, spec: JobSpec) -> bool:
    return JobFolder.of(root, spec).inspect(spec).is_complete


def _points(root: Path, spec: JobSpec) -> Iterator[Json]:
    found = JobFolder.of(root, spec).inspect(spec)
    details = found.records.get("curve", {}).get("details", {})
    role = "osd" if spec.point["decoder"] == "osd" else "job"
    for row in (row for row in details.get("rows", ()) if row["role"] == role):
        row = row | {"code": spec.point["code"], "frames_per_s": details["speeds"].get(role)}
        if role == "job" and found.trained:
            weights = spec.columns["n_params"]
            row |= {"job_id": spec.job_id, "n_params": weights}
            row["training_s"] = round(found.trained["wall_s"], 1) if weights else None
            row.setdefault("mean_iterations", row["T"])
        yield row
