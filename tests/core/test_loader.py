"""The loader that components and formulas share, and what it says of forms that it refuses."""

from pathlib import Path

import pytest
import torch
from support import SMALL, gbench, rows_of, write

from gbench.bounds.catalogue import user_bounds
from gbench.errors import InputError
from gbench.plugins.functions import Formula
from gbench.runner.planning.plan import plan_sweep

BOUND = "applies_to: decoder\n"


class Optimizer(Formula):
    group = "optimizer"
    given = ("params", "lr")


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("decoder/own", "kind: nnms", "`_target_: gbench.decoder.Nnms`"),
        ("decoder/own", "defaults: [nnms, _self_]\nkind: bp", "`_target_: gbench.decoder.Bp`"),
        ("decoder/own", "_target_: own:build", "Write own.build"),
        ("bound/own", f"{BOUND}function: own:bound", "`_target_: own.bound`"),
        ("bound/own", f"{BOUND}_target_: own:bound", "Write own.bound"),
        ("bound/own", f"{BOUND}_target_: own.bound\nrademacher: own:bound", "Write own.bound"),
    ],
)
def test_a_form_that_is_refused_says_what_to_write(path, text, advice):
    write(f"mine/{path}.yaml", text)
    write(f"mine/{path}.py", "bound = lambda facts: 1")
    choice = "decoder=own" if path.startswith("decoder") else ""
    assert advice in gbench(f"plan {choice} --config-dir mine", status=2).err


@pytest.mark.parametrize(("group", "name"), [("decoder", "bp"), ("launcher", "slurm")])
def test_a_kind_on_the_command_line_says_what_to_type(group, name):
    assert f"Write {group}=NAME" in gbench(f"plan {group}.kind={name}", status=2).err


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


def test_a_formula_may_name_an_installed_class_that_takes_keywords():
    write("mine/optimizer/rms.yaml", "_target_: torch.optim.RMSprop\neps: 1e-6")
    (formula,) = Optimizer.users(Path("mine"))
    assert formula.load() is torch.optim.RMSprop and formula.arguments == {"eps": 1e-6}
    write("mine/optimizer/rms.yaml", "_target_: torch.optim.RMSprop\nabsent: 1")
    with pytest.raises(InputError, match=r"params=\.\.\., lr=\.\.\., absent"):
        list(Optimizer.users(Path("mine")))


def test_a_bound_that_needs_the_model_gets_it_or_declines():
    write("mine/bound/own.yaml", f"{BOUND}_target_: own.bound\nneeds: model")
    write("mine/bound/own.py", "bound = lambda facts, subject: facts + subject")
    (bound,) = user_bounds(Path("mine"))
    assert bound.score(1, lambda: 2).value == 3
    assert (bound.score(1).value, bound.score(1).reason) == (None, "needs the trained model")
