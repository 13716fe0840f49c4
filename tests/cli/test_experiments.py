"""Hydra's experiment files and primary configs give the jobs that the same overrides give."""

import shlex
from pathlib import Path

import pytest
from support import gbench, write

from gbench.runner.planning.plan import plan_sweep

EXPERIMENT = """\
# @package _global_
defaults:
  - override /decoder: nbp
  - override /code: hamming
m: 300
seeds: 2
train:
  lr: 1e-3
  milestones: [5, 8]
hydra:
  sweeper:
    params:
      decoder.T: 2,3
"""
TYPED = "decoder=nbp code=hamming m=300 seeds=2 train.lr=1e-3 train.milestones=[5,8] decoder.T=2,3"


def jobs(line):
    return [job.key for job in plan_sweep(shlex.split(line)).sweep.jobs]


@pytest.mark.parametrize(
    "saved", [EXPERIMENT, "\ufeff" + EXPERIMENT.replace("\n", "\r\n"), EXPERIMENT.split("\n", 1)[1]]
)
def test_an_experiment_equals_its_overrides(saved):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_bytes(saved.encode())
    plan = plan_sweep(["+experiment=mine", "--config-dir", "conf"])
    assert plan.name == "mine" and [job.key for job in plan.sweep.jobs] == jobs(TYPED)
    Path("conf/experiment/mine.yaml").unlink()
    assert jobs(plan.sweep.jobs[3].command.removeprefix("gbench")) == jobs(TYPED)[3:]


@pytest.mark.parametrize(
    ("more", "same"),
    [
        ("decoder=nnms m=70", "decoder=nnms m=70"),
        ("decoder.T=4", "decoder.T=4"),
        ("sweep=m scale=smoke", "scale=smoke m=100,300,1000"),
    ],
)
def test_the_command_line_wins(more, same):
    write("conf/experiment/mine.yaml", EXPERIMENT)
    assert set(jobs(f"+experiment=mine {more} -cd conf")) == set(jobs(f"{TYPED} {same}"))


def test_a_primary_config_may_build_on_an_experiment_and_that_on_another():
    write("conf/experiment/base.yaml", EXPERIMENT)
    mine = "# @package _global_\ndefaults: [base, _self_]\ntrain: {lr: 0.5}\n"
    write("conf/experiment/mine.yaml", mine)
    write("conf/experiment/other.yaml", "m: 80\n")
    write("conf/top.yaml", "defaults: [config, {experiment: mine}, _self_]\ndelta: 0.01\n")
    for flags in ("--config-name top --config-dir conf", "-cn top.yaml -cp conf"):
        assert jobs(flags) == jobs(f"{TYPED} train.lr=0.5 delta=0.01")
    assert jobs("-cn top -cd conf experiment=other") == jobs("m=80 delta=0.01")
    assert "lr: 0.5" in gbench("-cn top -cd conf --cfg job").out


def test_a_value_replaces_the_axis_of_the_file_beneath(monkeypatch):
    monkeypatch.setenv("WHO", "me")
    write("conf/experiment/base.yaml", EXPERIMENT)
    write("conf/experiment/e.yaml", "defaults: [base]\ndecoder: {T: 4}\nname: ${oc.env:WHO}\n")
    assert set(jobs("+experiment=e -cd conf")) == set(jobs(f"{TYPED} decoder.T=4"))
    assert plan_sweep(["+experiment=e", "-cd", "conf"]).name == "me"


def test_a_networks_key_selects_the_task_and_interpolations_resolve():
    write("conf/experiment/e.yaml", "cnn:\n  width: 6\n  depth: ${seeds}\nseeds: 2\n")
    assert jobs("+experiment=e -cd conf") == jobs("cnn.width=6 cnn.depth=2 seeds=2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("train:\n  step: 5\n", "Unknown key train.step. Did you mean train.steps?"),
        ("defaults:\n  - override /decodr: nbp\n", "Could not override 'decodr'"),
        ("defaults: [e]\n", "builds on itself"),
        ("m: [1\n", "e.yaml"),
        ("m: 1\nm: 2\n", "duplicate key m"),
        ("m: 5\nname: run${m}\n", "cannot resolve run${m}"),
        ("- m\n", "In 'experiment/e'"),
    ],
)
def test_a_faulty_file_names_its_fault(content, message):
    write("conf/experiment/e.yaml", content)
    assert message in gbench("plan +experiment=e --config-dir conf", status=2).err


def test_hydras_own_rules_of_order_groups_and_suffixes_hold():
    write("conf/experiment/big.yaml", "m: 900\n")
    write("conf/experiment/last.yaml", "defaults: [_self_, big]\nm: 40\n")
    write("conf/experiment/few/one.yaml", "defaults:\n  - override /decoder: bp.yaml\nm: 60\n")
    assert jobs("+experiment=last -cd conf") == jobs("m=900")
    assert jobs("+experiment/few=one -cd conf") == jobs("m=60 decoder=bp")


@pytest.mark.parametrize(
    "keys",
    ["callbacks: {own: {_target_: own.Callback}}", "job: {env_set: {A: b}}", "verbose: true"],
)
def test_a_key_of_hydras_that_would_have_no_effect_is_refused(keys):
    write("conf/experiment/e.yaml", f"hydra:\n  {keys}\n")
    write("conf/sweep/s.yaml", f"# @package _global_\nhydra:\n  {keys}\n")
    for line in ("+experiment=e", "sweep=s"):
        assert "would have no effect" in gbench(f"plan {line} -cd conf", status=2).err


def test_a_missing_file_gets_a_hint():
    write("conf/experiment/mine.yaml", EXPERIMENT)
    assert "Did you mean mine?" in gbench("plan +experiment=mien -cd conf", status=2).err
    assert "--config-dir" in gbench("plan +experiment=mine", status=2).err


@pytest.mark.parametrize("key", ["zzz", "iterations", "lr", "train.learning_rate"])
def test_an_unknown_key_gets_one_suggestion(key):
    error = gbench(f"plan {key}=1", status=2).err
    assert "Did you mean" in error and " or " not in error and len(error) < 100
