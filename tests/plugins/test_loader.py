"""The loader that components and options share, and what it says of forms that it refuses."""

import shlex
from pathlib import Path

import pytest
import torch
from support import EXAMPLES, SMALL, gbench, job_folders, rows_of, times_trained, write

import gbench as api
from gbench.bounds.catalogue import Bound
from gbench.errors import InputError
from gbench.plugins.components import forget_inputs
from gbench.runner.planning.plan import plan_sweep
from gbench.store.sweep import Sweep
from gbench.training.settings import OptimiserOption

BOUND = "applies_to: decoder\n"


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("decoder/own", "kind: nnms", "needs a _target_"),
        ("decoder/own", "_target_: build", "as in my_module.build"),
        ("decoder/own", "_target_: __main__.build", "Move it to a file"),
        ("bound/own", f"{BOUND}function: own:bound", "needs a _target_"),
        ("bound/own", f"{BOUND}_target_: own.bound\nrademacher: absent", "no function or class"),
    ],
)
def test_a_form_that_is_refused_says_what_to_write(path, text, advice):
    write(f"mine/{path}.yaml", text)
    write(f"mine/{path}.py", "bound = lambda facts: 1")
    choice = "decoder=own" if path.startswith("decoder") else ""
    assert advice in gbench(f"plan {choice} --config-dir mine", status=2).err


def test_one_faulty_file_leaves_the_others_listed():
    write("mine/optimizer/good.yaml", "_target_: torch.optim.RMSprop\nsummary: A fine one")
    write("mine/optimizer/bad.yaml", "_target_: absent.build")
    out = " ".join(gbench("list optimizer --config-dir mine").out.split())
    assert "A fine one" in out and "=adam" in out and "bad.yaml: absent.build names" in out


def test_an_optimisers_and_a_losss_arguments_are_swept_where_they_apply():
    write("mine/optimizer/rms.yaml", "_target_: torch.optim.RMSprop\neps: 1e-6")
    write("mine/loss/scaled.yaml", "_target_: scaled.loss\nc: 1.0")
    write(
        "mine/loss/scaled.py", "def loss(outputs, labels, c: float):\n    return c * outputs.mean()"
    )
    line = f"{SMALL} name=x --config-dir mine train.optimizer=adam,rms optimizer.alpha=0.5,0.9"
    gbench(f"{line} train.loss=scaled 'loss.c=${{train.lr}}'")
    rows = rows_of("x")
    assert [row["optimizer.alpha"] for row in rows] == ["", "0.5", "0.9"]
    first, second = (api.load_job(row["job_id"]).state_dict() for row in rows[1:])
    assert not all(first[name].equal(second[name]) for name in first)
    job = Sweep.read(Path("runs/x")).jobs[2]
    assert job.config["train"]["own_loss"]["c"] == job.config["train"]["lr"]
    assert plan_sweep(shlex.split(job.command)[1:]).sweep.job_ids == {job.job_id}
    for typed, message in (
        ("train.optimizer=rms optimizer.epz=1", "Did you mean eps?"),
        ("train.loss=scaled loss.c=much", "loss.c must be a finite number"),
        ("bound.absent.c=1", "an argument of nothing"),
        ("optimizer=rms", "Did you mean train.optimizer?"),
    ):
        assert message in gbench(f"plan {typed} --config-dir mine", status=2).err


def test_a_bounds_argument_is_swept_without_training_and_rescoring_keeps_it():
    write("mine/bound/guess.yaml", f"{BOUND}_target_: guess.bound\nc: 1\nd: 0")
    write("mine/bound/guess.py", "def bound(facts, c: float, d: float):\n    return c + d")
    gbench(f"{SMALL} name=x bound.guess.c=2,3 --config-dir mine")
    assert [row["bound_guess"] for row in rows_of("x")] == ["2.0", "3.0"]
    write("mine/bound/guess.py", "def bound(facts, c: float, d: float):\n    return 10 * c + d")
    gbench("rescore x bound.guess.d=0.5 report=false")
    assert [row["bound_guess"] for row in rows_of("x")] == ["20.5", "30.5"]
    assert len(job_folders()) == 1 and times_trained(job_folders()[0]) == 1


def test_a_risks_and_a_certificates_arguments_are_swept():
    line = f"cnn=features scale=smoke m=300 threads=1 report=false name=x --config-dir {EXAMPLES}"
    gbench(f"{line} risks=top_k risk.top_k.k=1,5")
    first, fifth = rows_of("x")
    assert first["test_top_k"] == first["test_error"] > fifth["test_top_k"]
    gbench(f"{line} certify=pick_to_learn_warm certificate.start=0.1,0.4")
    assert len({row["certificate"] for row in rows_of("x")}) == 2
    assert gbench("verify x").out.count("verified") == 2
    refused = gbench(f"{line} certify=pick_to_learn_warm certificate.start=2", status=2)
    assert "certificate.start must be at most 1" in refused.err


def test_a_stable_name_gives_the_job_of_the_built_in_option():
    write("mine/decoder/own.yaml", "_target_: gbench.decoder.Nnms\nT: 5\nw: 2.0")
    own, builtin = (plan_sweep([f"decoder={x}", "--config-dir", "mine"]) for x in ("own", "nnms"))
    assert own.sweep.job_ids == builtin.sweep.job_ids


def test_a_users_function_may_take_a_kind():
    write("mine/code/own.yaml", "_target_: own.build\nkind: short")
    write("mine/code/own.py", "build = lambda kind: {'short': [[1, 1, 0], [0, 1, 1]]}[kind]")
    gbench(f"plan {SMALL} code=own --config-dir mine")


def test_a_users_bound_replaces_a_built_in_with_a_notice():
    gbench(f"{SMALL} name=x")
    write("mine/bound/hoeffding.yaml", f"{BOUND}status: proved\n_target_: own.bound")
    write("mine/bound/own.py", "bound = lambda facts: 0.75")
    for command in ("rescore x report=false", f"{SMALL} name=x"):
        assert "Notice: your" in gbench(f"{command} --config-dir mine").out
        assert rows_of("x")[0]["bound_hoeffding"] == "0.75"
        assert rows_of("x")[0]["status_hoeffding"] == "approximate"
    listed = gbench("list bound --config-dir mine").out.splitlines()
    assert "approximate" in next(line for line in listed if line.startswith("  hoeffding"))


def test_a_option_may_name_an_installed_class_that_takes_keywords():
    write("mine/optimizer/rms.yaml", "_target_: torch.optim.RMSprop\neps: 1e-6")
    (option,) = OptimiserOption.users(Path("mine"))
    assert option.function is torch.optim.RMSprop and option.arguments == {"eps": 1e-6}
    write("mine/optimizer/rms.yaml", "_target_: torch.optim.RMSprop\nabsent: 1")
    forget_inputs()
    with pytest.raises(InputError, match=r"params=\.\.\., lr=\.\.\., absent"):
        list(OptimiserOption.users(Path("mine")))


def test_a_bound_that_needs_the_model_gets_it_or_declines():
    write("mine/bound/own.yaml", f"{BOUND}_target_: own.bound\nneeds: model")
    write("mine/bound/own.py", "bound = lambda facts, subject: facts + subject")
    (bound,) = tuple(Bound.users(Path("mine")))
    assert bound.score(1, lambda: 2).value == 3
    assert (bound.score(1).value, bound.score(1).reason) == (None, "needs the trained model")
