"""Shows what a sweep's jobs are doing, and rebuilds its results.csv from those that are done.

The exit status is 1 if a job has failed.

Example: gbench status nnms-T root=runs"""

import collections
import os

from gbench.cli.arguments import Arguments
from gbench.runner.gather import gather, write_results
from gbench.runner.states import JobState, job_states
from gbench.runner.store import is_held
from gbench.runner.sweep import MANIFEST, RESULTS, Sweep, find_sweep, sweeps_locked

_LISTED = 20


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=())
    arguments.only("root")
    folder = find_sweep(arguments.one_word("status NAME"), arguments.root)
    root = folder.parent
    sweep = Sweep.read(folder) if (folder / MANIFEST).exists() else None
    if sweep is None or sweep.computed:
        print(f"{folder / RESULTS} has {len(gather(folder))} rows, and no jobs belong to it.")
        return 0

    states = job_states(root, sweep.orders)
    if (root / "jobs").exists() and os.access(folder, os.W_OK):
        with sweeps_locked(root):
            rows = write_results(folder)
    else:
        rows = gather(folder)
    kept = {(row["job_id"], row["score_id"]) for row in rows}
    is_active = sweep.running_lock(root).exists() and is_held(sweep.running_lock(root))
    counts: collections.Counter[str] = collections.Counter()
    for order, state in zip(sweep.orders, states, strict=True):
        if is_active and state.name in ("new", "interrupted"):
            state = JobState("queued")
        elif state.name == "new" and order.key in kept:
            state = JobState("done")
        counts[state.name] += 1
        if state.name == "failed" or (state.name != "done" and counts[state.name] <= _LISTED):
            print(f"{order.job_id}  {state.name:<11}  {order.label}  {state.detail}".rstrip())
    names = [
        "done",
        "running",
        "queued",
        "failed",
        *(n for n in ("interrupted", "new") if counts[n]),
    ]
    print(f"{folder.name}: {', '.join(f'{counts[name]} {name}' for name in names)}.")
    if counts["failed"] + counts["interrupted"] + counts["new"]:
        print(f"To do what is missing: {sweep.command}")
    print(f"Results: {folder / RESULTS} ({len(rows)} rows)")
    return int(counts["failed"] > 0)
