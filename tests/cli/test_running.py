import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import SMALL, SMALL_CNN, gbench, job_folders, rows_of, times_trained, untimed

import gbench as api
from gbench.store.table import read_csv

COMMON = """job_id task seed m delta train_error test_error test_error_lo test_error_hi gap gap_se
error_bound n_params device backend wall_s gbench_version bound theorem theorem_status"""
DECODER = """code n k d_v edges decoder T channel ebn0_db w b_lambda test_frames test_fer
baseline_error gap_paired gap_paired_se soft_gap bound_adiga_nnms decoder.T"""
CNN = """cnn dataset depth width weight_decay epochs gamma margin_error margin_gap rho pixel_energy
bound_galanti bound_bartlett"""


def test_a_sweep_its_rerun_and_its_repeat():
    line = f"{SMALL} decoder.T=1,2 seeds=2"
    output = gbench(line).out
    rows = rows_of("nnms-T")
    assert output.rstrip().endswith("runs/nnms-T/results.csv") and "\x1b" not in output
    assert len(rows) == 4 and all(
        row[name] for row in rows for name in f"{COMMON} {DECODER}".split()
    )
    first = {name: float(rows[0][name]) for name in ("gap", "test_error", "train_error", "bound")}
    assert first["gap"] == first["test_error"] - first["train_error"]
    assert (
        float(rows[0]["error_bound"]) == float(rows[0]["bound_light_cone"]) + first["train_error"]
    )
    files = {
        "config.yaml",
        "result.json",
        "history.csv",
        "weights.safetensors",
        "init.safetensors",
        "log",
    }
    assert files <= {path.name for path in job_folders()[0].iterdir()}

    assert "0 to run" in gbench(line).out and rows_of("nnms-T") == rows
    assert [times_trained(folder) for folder in job_folders()] == [1] * 4
    assert "4 finished, 0 new" in gbench(f"plan {line}").out
    gbench(f"{line} root=again launcher=local")
    assert untimed(rows_of("nnms-T", "again")) == untimed(rows)

    result = json.loads(Path("runs/jobs", rows[3]["job_id"], "result.json").read_text())
    assert result["format_version"] == 3 and result["software"]["torch"] == torch.__version__
    gbench("", *shlex.split(result["command"])[1:], "root=alone", "name=one", "report=false")
    (alone,) = rows_of("one", "alone")
    assert (alone["job_id"], alone["gap"]) == (rows[3]["job_id"], rows[3]["gap"])


def test_nnms_overfits_few_frames_and_gains_from_many():
    gbench("m=100,1e4 seeds=1 threads=1 report=false")
    few, many = (
        {k: float(v) for k, v in row.items() if k.endswith("_error")} for row in rows_of("nnms-m")
    )
    assert few["train_error"] < 0.001 and few["test_error"] > few["baseline_error"]
    assert many["baseline_error"] == pytest.approx(0.0484, abs=0.001)
    assert many["test_error"] == pytest.approx(0.0333, abs=0.001)


def test_every_channel_and_decoder_runs_on_both_backends():
    line = f"{SMALL} channel=awgn,rayleigh,bsc,bec decoder=nnms,noms,nbp,minsum,bp name=all"
    for backend in ("torch", "fused"):
        gbench(f"{line} backend={backend} root={backend}")
    for plain, fused in zip(rows_of("all", "torch"), rows_of("all", "fused"), strict=True):
        assert (plain["backend"], fused["backend"]) == ("torch", "fused")
        assert float(plain["baseline_error"]) == pytest.approx(
            float(fused["baseline_error"]), abs=0.01
        )


def test_new_score_settings_retrain_nothing_and_overwrite_nothing():
    gbench(f"{SMALL_CNN} name=first")
    (before,) = rows_of("first")
    assert all(before[name] for name in f"{COMMON} {CNN}".split())
    proved = float(before["bound_galanti_corrected"])
    assert float(before["error_bound"]) == proved + float(before["margin_error"])
    gbench("rescore first gamma=1e-6 name=second report=false")
    (after,) = rows_of("second")
    gbench("status first")
    assert rows_of("first") == [before] and times_trained(job_folders()[0]) == 1
    assert float(after["bound"]) > float(before["bound"])
    assert float(after["margin_error"]) < float(before["margin_error"])
    assert "0 to run" in gbench(f"{SMALL_CNN} gamma=1e-6 name=third").out
    assert "cannot change" in gbench("rescore first train.lr=1", status=2).err
    history = read_csv(job_folders()[0] / "history.csv")
    assert [line["epoch"] for line in history] == [0, 1, 2]
    assert history[-1]["bound_graf"] == float(before["bound_graf"])


def test_reusing_a_name_loses_nothing_and_mixes_nothing():
    gbench(f"{SMALL} name=x")
    gbench(f"{SMALL} name=x seeds=2")
    earlier = rows_of("x")
    assert not Path("runs/x.1").exists()
    assert "runs/x.1" in gbench(f"{SMALL} name=x m=60").out
    assert [row["m"] for row in rows_of("x")] == ["60"] and rows_of("x.1") == earlier

    shutil.rmtree("runs/jobs")
    assert "2 done" in gbench("status x.1").out and rows_of("x.1") == earlier


def test_a_job_outlives_the_users_code_file():
    Path("=a b.txt").write_text("1101100\n1011010\n0111001\n")
    gbench(SMALL, "code=file", "code.path==a b.txt", "name=<b>$x ${y}")
    Path("=a b.txt").unlink()
    gbench("rescore", "<b>$x ${y}", "test.frames=50", "report=false")
    (row,) = rows_of("<b>$x ${y}")
    assert (row["code"], row["test_frames"]) == ("'=a b", "50")
    assert api.load_job(row["job_id"])(torch.ones(2, 3, 7)).shape == (2, 3, 7)


def test_runs_that_diverge_or_collapse_are_no_results():
    images = np.random.default_rng(0).random((40, 5, 5))
    np.savez("data.npz", images=1 - images / 100, labels=np.arange(40) < 26)  # all nearly white
    line = f"{SMALL_CNN} dataset=file dataset.path=data.npz m=null train.epochs=30 train.lr=0.1,1e6"
    assert "diverged" in gbench(f"{line} name=bad report=true").out
    rows = rows_of("bad")
    assert [row["outcome"] for row in rows] == ["collapsed", "diverged"]
    assert {row["test_error"] + row["bound"] for row in rows} == {""}

    # With one rare class, always answering the other may be the best that there is.
    np.savez("data.npz", images=images, labels=np.arange(40) < 39)
    gbench(f"{line} name=rare")
    assert [row["outcome"] for row in rows_of("rare")] == ["ok", "diverged"]


def test_the_default_network_learns_real_digits():
    gbench("task=cnn seeds=1 threads=1 report=false")
    assert float(rows_of("conv")[0]["test_error"]) < 0.1
