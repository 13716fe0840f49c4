import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import dense, gbench, rows_of, tanner, write

from gbench.decoding.formats.alist import format_alist
from gbench.runner.planning.groups import group_files
from gbench.runner.planning.plan import plan_sweep


def orders(line):
    return plan_sweep(line.split()).sweep.jobs


def ids(line):
    return {order.job_id for order in orders(line)}


@pytest.mark.parametrize("scale", ["smoke", "quick", "converged", "paper"])
@pytest.mark.parametrize("sweep", group_files("sweep", None))
def test_every_sweep_plans_at_every_scale(sweep, scale):
    line = f"sweep={sweep} scale={scale} launcher=slurm launcher.mem_gb=64"
    is_cnn = sweep not in ("m", "T", "n", "d_v", "k", "d_c", "checks", "snr")
    is_papers = is_cnn and sweep != "measures"
    planned = orders(line + " dataset=mnist5k" * is_cnn)
    assert len({order.job_id for order in planned}) == len(planned) > 1
    if scale == "paper":
        assert {order.config["seed"] for order in planned} == set(range(5))
        assert not is_papers or planned[0].config["train"]["epochs"] == 500
    # Unshared filters need a schedule of their own to settle.
    milestones = [1, 7, 40] if (sweep, scale) == ("sharing", "converged") else [60, 100, 300]
    assert not is_papers or planned[0].config["train"]["milestones"] == milestones


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decoder.t=3", "Did you mean decoder.T?"),
        ("T=3", "Did you mean decoder.T?"),
        ("+trian.lr=1", "Did you mean train.lr?"),
        ("decoder=nmms", "Did you mean nnms or noms?"),
        ("decoder.share=edge", "Did you mean edges?"),
        ("sweep=t", "Did you mean T?"),
        ("stauts x", "Did you mean status?"),
        ("--confg-dir x", "Did you mean --config-dir?"),
        ("sweep=T,m", "takes one value"),
        ("code.n=96", "does not apply to code=tanner"),
        ("sweep=snr channel=bsc", "does not apply to channel=bsc"),
        ("train.epochs=3", "task=cnn"),
        ("decoder=nnms cnn.width=4", "one task"),
        ("task=decoder sweep=width", "one task"),
        ("decoder.T=1001", "at most 1,000"),
        ("code=regular code.n=140000", "131,072"),
        ("m=range(1,1000000000)", "10,000 jobs"),
        ("seeds=1e9", "10,000 jobs"),
        ("m=1e12", "memory"),
        ("cnn=local cnn.width=5000", "memory"),
        ("cnn.depth=28", "leaves no pixels"),
        ("task=cnn m=5000", "4,000 training samples"),
        ("m=1.5", "whole number"),
        ("m=0", "at least 1"),
        ("m=1,2 m=", "m must be"),
        ("train.lr=nan", "finite"),
        ("delta=1", "between 0 and 1"),
        ("channel=bsc channel.p=0.7", "at most 0.5"),
        ("train.milestones=1,2", "[1,2]"),
        ("name=jobs", "reserved"),
        ("name=../x", "slash"),
        ("code=file", "code.path"),
        ("code=file code.path=absent.alist", "no such file"),
        ("m=100 200", "not key=value"),
        ("hydra/launcher=absent", "not valid"),
        ("bound task=cnn", "weights"),
        ("status absent", "no sweep"),
        ("cnn.depth=1000000", "at most 1,000"),
        ("test.frames=1e30", "test.frames"),
        ("train.steps=1e18", "at most 1,000,000,000"),
        ("task=cnn gamma=1e300", "between 1e-30 and 1e30"),
        ("task=cnn gamma=1e-300", "between 1e-30 and 1e30"),
        ("code=regular code.n=32768 code.d_v=128 code.d_c=256", "code.d_v"),
        ("launcher=slurm launcher.mem_per_cpu=2G", "launcher.mem_gb=null"),
        ("launcher=slurm launcher.time_min=2", "no time to work"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(line, message):
    outcome = gbench(line, status=2)
    assert message in outcome.err and outcome.err.count("\n") == 1
    assert not Path("runs").exists()


def test_an_override_replaces_a_swept_axis():
    for prefix in ("", "+", "++"):
        assert [o.columns["T"] for o in orders(f"sweep=T {prefix}decoder.T=4 seeds=1 -m")] == [4]
    assert [o.point for o in orders("sweep=T decoder.T=4,6,4 seeds=1")] == [
        {"decoder.T": 4},
        {"decoder.T": 6},
    ]


def test_seeds():
    def seeds(line):
        return [order.config["seed"] for order in orders(line)]

    assert (seeds("seed=0 seeds=2"), seeds("seed=7"), seeds("seed=0,5")) == (
        [0, 1],
        [7, 8, 9],
        [0, 5],
    )


def test_job_ids_follow_what_decides_the_model_and_nothing_else():
    Path("my code, v2.alist").write_text(format_alist(tanner()))
    np.save("same.npy", dense(tanner()))
    base = ids("seeds=1")
    for line in (
        "name=x root=y",
        "threads=1 device=cpu backend=torch",
        "launcher=local",
        "m=1e3",
        "delta=0.1 test.frames=5 certify=true",
        "code=file code.path=same.npy",
    ):
        assert ids(f"seeds=1 {line}") == base
    assert base == {plan_sweep(["code=file", "code.path=my code, v2.alist"]).sweep.jobs[0].job_id}
    changes = (
        "m=999",
        "seed=1",
        "decoder.w=3",
        "decoder.share=all",
        "train.lr=0.1",
        "train.steps=1",
        "train.milestones=[5]",
        "channel.llr_max=9",
        "channel=rayleigh",
        "decoder=noms",
    )
    assert len(base.union(*(ids(f"seeds=1 {line}") for line in changes))) == len(changes) + 1


def test_a_key_goes_to_the_options_that_have_it():
    points = [order.point for order in orders("decoder=nnms,bp decoder.w=1,2 seeds=1")]
    assert points == [
        {"decoder": "nnms", "decoder.w": 1},
        {"decoder": "nnms", "decoder.w": 2},
        {"decoder": "bp"},
    ]


def test_users_configs():
    Path("my conf/sweep").mkdir(parents=True)
    text = "# @package _global_\nhydra:\n  sweeper:\n    params:\n      decoder.T: [2, 4]\n"
    Path("my conf/sweep/mine.yaml").write_text(text.replace("\n", "\r\n"))
    assert "nnms-mine: 6 jobs" in gbench("plan sweep=mine --config-dir 'my conf'").out
    assert "sweep=mine" in gbench("list sweep --config-dir 'my conf'").out
    faults = {text + "a: [": "not valid", "\ufeff" + text: "byte-order", text[1:]: "not valid"}
    for content, message in (faults | {"m: 5": "@package"}).items():
        Path("my conf/sweep/mine.yaml").write_text(content)
        assert message in gbench("plan sweep=mine --config-dir 'my conf'", status=2).err
    Path("my conf/sweep/mine.yaml").unlink()
    Path("my conf/sweep/T.yaml").write_text(text)
    assert "Notice: your" in gbench("plan sweep=T --config-dir 'my conf'").out


def test_hydras_slurm_launcher_works_and_its_others_are_refused():
    assert plan_sweep(["hydra/launcher=submitit_slurm"]).launch.is_slurm
    for other in ("joblib", "submitit_local"):
        assert "launcher.workers" in gbench(f"plan hydra/launcher={other}", status=2).err


@pytest.mark.parametrize(
    ("text", "is_slurm", "at_once"),
    [
        ("launcher: {workers: 3}", False, 3),
        ("defaults: [local, _self_]\nlauncher: {workers: 4}", False, 4),
        ("defaults: [serial, _self_]", False, 1),
        ("defaults: [slurm, _self_]\nlauncher: {array_parallelism: 5}", True, 5),
    ],
)
def test_a_users_launcher_file(text, is_slurm, at_once):
    write("mine/launcher/own.yaml", f"# @package _global_\n{text}\n")
    launch = plan_sweep(["launcher=own", "--config-dir", "mine"]).launch
    assert (launch.is_slurm, launch.slots(10, None)[0]) == (is_slurm, at_once)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("launcher: {kind: slurm}", "launcher=serial, local or slurm"),
        ("launcher: {partition: gpu}", "defaults: [slurm, _self_]"),
        ("defaults:\n  - override /hydra/launcher: joblib", "defaults: [local, _self_]"),
    ],
)
def test_a_launcher_file_never_falls_back_to_running_in_series(text, advice):
    write("mine/launcher/own.yaml", f"# @package _global_\n{text}\n")
    assert advice in gbench("plan launcher=own --config-dir mine", status=2).err


def test_local_workers_share_out_the_cores_and_gpus(monkeypatch):
    monkeypatch.setattr("gbench.runner.launchers.settings.usable_cores", lambda: 8)
    monkeypatch.setattr("gbench.runner.launchers.settings._memory_here", lambda: 2**40)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    launch = plan_sweep(["launcher=local"]).launch
    assert [launch.slots(*case) for case in ((99, None), (2, None), (99, 4))] == [
        (8, 1),
        (2, 4),
        (2, 4),
    ]
    assert launch.slots(99, None, gpus=4) == (4, 2)


def test_bound_needs_no_data():
    gbench(
        "bound code=regular code.n=1000 code.d_v=4 decoder.T=10 m=1e9 decoder.w=1 "
        "channel.llr_max=10 delta=0.01 decoder=nnms,nbp name=theory"
    )
    rows = rows_of("theory")
    assert [float(row["bound"]) for row in rows] == pytest.approx([1.267185, 2.227907], rel=1e-6)
    assert rows[0]["test_error"] == "" and not Path("runs/jobs").exists()


@pytest.mark.parametrize("line", ["--version", "--help", "list", "plan sweep=T", "bound sweep=T"])
def test_light_commands_and_reports_do_not_import_torch(line):
    program = f"import sys; from gbench.cli.main import main; status = main({line.split()})\n"
    program += "sys.exit(status or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_every_command_has_help():
    for line in gbench("--help").out.split("Commands")[1].split("\n\n")[0].splitlines()[2:]:
        assert gbench(line.split()[1], "--help").out.startswith(f"usage: gbench {line.split()[1]}")
