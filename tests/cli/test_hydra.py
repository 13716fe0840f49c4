"""The habits of people who know Hydra."""

import subprocess
import sys

import pytest
import yaml
from support import gbench, write

from gbench.runner.planning.plan import plan_sweep


def points(key, text):
    return [job.point[key] for job in plan_sweep([f"{key}={text}", "seeds=1"]).sweep.jobs]


def test_an_interpolation_is_resolved_for_each_seed():
    jobs = plan_sweep(["code=regular", "code.seed=${seed}", "seeds=3"]).sweep.jobs
    assert [job.config["code"]["seed"] for job in jobs] == [0, 1, 2]
    assert len({job.content["code"] for job in jobs}) == 3


def test_ranges_count_in_decimals():
    assert points("train.lr", "range(0.1,0.4,0.1)") == [0.1, 0.2, 0.3]
    assert points("train.lr", "sort(range(1.3,0,-0.5))") == [0.3, 0.8, 1.3]
    assert points("decoder", "glob(n*ms,exclude=nnoms)") == ["nnms", "noms"]


def test_running_without_assertions_is_refused():
    command = [sys.executable, "-O", "-m", "gbench", "plan", "m=sort(range(12,9,-1))"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2 and "PYTHONOPTIMIZE" in ended.stderr


def test_another_sweeper_is_refused():
    assert "no hydra/sweeper" in gbench("plan hydra/sweeper=optuna", status=2).err


def test_a_plus_adds_a_key_of_hydras_own():
    plan = plan_sweep(["launcher=slurm", "+hydra.launcher.additional_parameters.nice=5"])
    assert plan.launch.hydra["additional_parameters"] == {"nice": 5}


def test_quoted_paths_lose_their_quotes():
    write("a, b", "110\n011\n")
    write("c", "1101\n0111\n")
    jobs = plan_sweep(["code=file", "code.path='a, b','c'", "seeds=1"]).sweep.jobs
    assert [job.columns["n"] for job in jobs] == [3, 4]


def test_cfg_and_info_print_the_config():
    assert yaml.safe_load(gbench("decoder=nbp decoder.T=3 --cfg job").out)["decoder"]["T"] == 3
    assert yaml.safe_load(gbench("scale=smoke --cfg job -p train").out)["steps"] == 40
    assert "decoder=nbp" in gbench("decoder=nbp --info defaults").out


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("decoder=nb", ["decoder=nbp"]), ("sta", ["status"]), ("code=bch code.k", ["code.k="])],
)
def test_shell_completion(typed, expected, monkeypatch):
    monkeypatch.setenv("COMP_LINE", f"gbench {typed}")
    assert gbench("-sc query=bash").out.split() == expected
    subprocess.run(["bash", "-n"], input=gbench("-sc install=bash").out, text=True, check=True)
