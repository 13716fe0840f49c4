import collections
import contextlib
import os
import random
import re
import signal
import time
from pathlib import Path

import psutil
import pytest
from support import (
    EXAMPLES,
    SMALL,
    SMALL_CNN,
    gbench,
    job_folders,
    rows_of,
    start,
    times_trained,
    untimed,
    wait_for,
)

from gbench.core import progress
from gbench.core.files import read_arrays
from gbench.core.locks import is_held
from gbench.errors import StopRequested
from gbench.job.config import Placement
from gbench.runner import worker_slot
from gbench.runner.execute import execute
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.workers import Worker
from gbench.store.folder import JobFolder
from gbench.tasks import job_of

SLOW = f"{SMALL} train.steps=20000 name=x"


def checkpoints(root="runs"):
    return list(Path(root).glob("jobs/*/checkpoint.safetensors"))


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


@pytest.mark.parametrize(
    "line",
    [
        f"{SMALL} m=300 train.steps=40",
        f"{SMALL} m=300 train.steps=40 decoder=damped --config-dir {EXAMPLES}",
        f"{SMALL_CNN} train.epochs=8",
        f"{SMALL_CNN} cnn=tiny train.epochs=9",
        f"{SMALL_CNN} cnn=batch_norm train.epochs=8 --config-dir {EXAMPLES}",
    ],
    ids=["nnms", "a user's decoder", "conv", "tiny", "a user's network"],
)
def test_a_job_stopped_again_and_again_ends_with_exactly_the_same_weights(line, tmp_path):
    plan = plan_sweep([*line.split(), "device=cpu", "train.milestones=[1,20]"])

    def train(name):
        job = job_of(plan.sweep.jobs[0].typed_config(), Placement(tmp_path / name))
        return job.train(job.checkpoints())

    whole = train("whole")
    for stops in range(99):
        # Later stops come later, so that they also fall within the measuring of the history.
        answers = iter([False] * (4 + 3 * stops) + [True])
        with contextlib.suppress(StopRequested), progress.watched(answers.__next__):
            resumed = train("parts")
            break
    assert stops >= 2 and resumed.history == whole.history
    assert all((resumed.weights[name] == value).all() for name, value in whole.weights.items())


@pytest.mark.parametrize(
    ("number", "launcher"),
    [
        (signal.SIGINT, "local"),
        (signal.SIGTERM, "serial"),
        (signal.SIGUSR2, "serial"),
    ],
)
def test_a_signal_saves_a_checkpoint(number, launcher):
    process = start(f"{SLOW} train.steps=2e5 seeds=3 launcher={launcher}")
    # "training 0%" also shows before the first step.
    wait_for(
        lambda: any(
            re.match("training [1-9]", path.read_text())
            for path in Path("runs").glob("jobs/*/progress")
        )
    )
    status = gbench("status x").out
    assert (" 0 running" not in status and " 0 queued" not in status) or launcher == "local"
    processes = family(process)
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 130 and "Traceback" not in output, output
    assert max(read_arrays(path)[1]["step"] for path in checkpoints()) > 0
    assert "interrupted" in gbench("status x").out
    wait_for(lambda: have_ended(processes))


def test_sigkill_at_seeded_moments_loses_and_doubles_nothing():
    line = f"{SMALL} train.steps=1500 seeds=6 checkpoint_s=0.05 name=x"
    gbench(f"{line} root=calm")
    rng = random.Random(0)
    for round_number, launcher in enumerate(2 * ["serial"] + 2 * ["local"]):
        seen = set(checkpoints())
        process = start(f"{line} launcher={launcher}")
        wait_for(lambda seen=seen, p=process: set(checkpoints()) - seen or p.poll() is not None)
        time.sleep(rng.uniform(0, 0.3))
        if process.poll() is None:
            processes = family(process)
            # In turn: everything at once, as in a power cut, and the command alone.
            for victim in processes[: 1 if round_number % 2 else None]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    victim.kill()
            wait_for(lambda processes=processes: have_ended(processes))
        process.communicate()
        # A process shows as ended a moment before its last thread closes its files.
        wait_for(lambda: not any(is_held(folder / "lock") for folder in job_folders()), 20)
    gbench(line)
    assert untimed(rows_of("x")) == untimed(rows_of("x", "calm"))
    assert any("Resuming" in (folder / "log").read_text() for folder in job_folders())
    assert not checkpoints() and not list(Path("runs/jobs").rglob("*.partial"))


def test_two_commands_share_their_jobs_without_repeating_any():
    line = f"{SMALL} train.steps=1500"
    processes = [start(f"{line} seeds=4 name=a"), start(f"{line} seed=1 seeds=4 name=a")]
    assert [process.communicate()[0].count("Traceback") for process in processes] == [0, 0]
    assert [process.returncode for process in processes] == [0, 0]
    assert [times_trained(folder) for folder in job_folders()] == [1] * 5
    seeds = sorted("".join(row["seed"] for row in rows_of(name)) for name in ("a", "a.1"))
    assert seeds == ["0123", "1234"]


def test_editing_yaml_during_a_sweep_changes_no_job(monkeypatch):
    Path("mine/decoder").mkdir(parents=True)
    Path("mine/decoder/own.yaml").write_text("_target_: gbench.decoder.Nnms\nT: 2\n")

    def edit_first(threads):
        Path("mine/decoder/own.yaml").write_text("_target_: gbench.decoder.Nnms\nT: 9\n")
        return Worker(threads)

    monkeypatch.setattr(worker_slot, "Worker", edit_first)
    gbench(f"{SMALL} name=x seeds=4 decoder=own launcher=local --config-dir mine")
    assert "T: 9" in Path("mine/decoder/own.yaml").read_text()
    assert [(row["T"], row["n_params"]) for row in rows_of("x")] == [("2", "43")] * 4


def test_a_job_killed_for_memory_harms_no_other():
    line = f"{SLOW} train.steps=5000 seeds=3"
    process = start(f"{line} checkpoint_s=0.1 launcher=local")
    victim = wait_for(checkpoints)[0].parent
    for member in family(process):
        holds_it = str(victim.resolve() / "lock") in [file.path for file in member.open_files()]
        if holds_it and "gbench.runner.worker" in member.cmdline():
            member.kill()
    output = process.communicate()[0]
    assert process.returncode == 1 and output.count("FAILED") == 1 and "memory" in output
    assert "2 done, 0 running, 0 queued, 1 failed" in gbench("status x", status=1).out
    assert "1 to run" in gbench(line).out
    assert "Resuming" in (victim / "log").read_text()


@pytest.mark.parametrize("started", [1, 5], ids=["the server", "its workers and their watchers"])
def test_sigkill_while_the_workers_start_leaves_none_behind(started):
    process = start(f"{SLOW} train.steps=1e8 seeds=2 launcher=local launcher.workers=2")
    wait_for(lambda: len(family(process)) > started)
    processes = family(process)
    process.kill()
    wait_for(lambda: have_ended(processes), 60)
    process.communicate()


@pytest.mark.parametrize("line", [f"{SMALL} test.frames=3e5", SMALL_CNN], ids=["decoder", "cnn"])
def test_scoring_and_certifying_show_progress_and_obey_a_stop(line):
    spec = plan_sweep([*line.split(), "certify=true"]).sweep.jobs[0]
    shown, stops_in = collections.defaultdict(set), "errors"
    # Straight after training, a network's errors are already known.
    execute(plan_sweep(line.split()).sweep.jobs[0], Placement(Path("job")), [])
    Path("job/scores.json").unlink()

    def should_stop():
        return max(shown[stops_in], default=0) > 0.2

    for stops_in in ("errors", "certificate"):
        with (
            pytest.raises(StopRequested),
            progress.watched(should_stop, lambda stage, done: shown[stage].add(done)),
        ):
            execute(spec, Placement(Path("job")), [])
        assert len(shown[stops_in]) > 1 and max(shown[stops_in]) < 1
    assert JobFolder(Path("job")).inspect(spec).lacking == ["certificate"]
