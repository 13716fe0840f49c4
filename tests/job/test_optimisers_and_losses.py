"""A job trains with the optimiser and the loss that it names, gbench's or a user's."""

from pathlib import Path

import pytest
import torch
from support import EXAMPLES, SMALL, SMALL_CNN, gbench, job_folders, run_here, write

import gbench as api
from gbench.runner.planning.plan import plan_sweep

CNN = f"{SMALL_CNN} m=128 train.epochs=2 train.weight_decay=0.01"
LIKE_BUILT_IN = {
    "decoder": (
        f"{SMALL} train.weight_decay=0.01",
        "torch.optim.Adam(params, lr)",
        "torch.nn.functional.binary_cross_entropy_with_logits(-outputs, labels)",
    ),
    "network": (
        CNN,
        "torch.optim.SGD(params, lr, 0.9)",
        "(outputs - torch.eye(10)[labels]).square().mean()",
    ),
}


def own(group, body):
    given = "params, lr" if group == "optimizer" else "outputs, labels"
    write(f"mine/{group}/mine.yaml", f"_target_: my_{group}.f")
    write(f"mine/{group}/my_{group}.py", f"import torch\ndef f({given}):\n    return {body}\n")
    return f"train.{group}=mine"


def weights_of(line):
    run_here(line)
    model = api.load_job(job_id(line))
    return torch.cat([weight.flatten() for weight in model.parameters()])


def job_id(line):
    return plan_sweep(line.split()).sweep.jobs[0].job_id


@pytest.mark.parametrize("kind", LIKE_BUILT_IN)
def test_a_users_copy_of_the_default_trains_the_same_weights_and_another_does_not(kind):
    line, optimiser, loss = LIKE_BUILT_IN[kind]
    default = weights_of(line)
    mine = f"{line} {own('optimizer', optimiser)} {own('loss', loss)} --config-dir mine"
    assert torch.allclose(weights_of(mine), default, atol=2e-4)
    other = "bits" if kind == "decoder" else "cross_entropy"
    for choice in ("train.optimizer=signum", "train.optimizer=adamw", f"train.loss={other}"):
        found = weights_of(f"{line} {choice} --config-dir {EXAMPLES}")
        assert not torch.allclose(found, default, atol=2e-4)


def test_the_code_and_the_files_of_a_loss_are_part_of_the_jobs_id():
    body = "outputs.square().mean() * float(open('weight.txt').read())"
    line, ids = f"{SMALL} {own('loss', body)} --config-dir mine", set()
    for weight, suffix in (("1", ""), ("2", ""), ("2", " * 3")):
        Path("weight.txt").write_text(weight)
        own("loss", body + suffix)
        ids.add(job_id(line))
    assert len(ids) == 3


@pytest.mark.parametrize(
    ("group", "body", "words"),
    [
        ("optimizer", "3", "must return a torch.optim.Optimizer"),
        ("optimizer", "torch.optim.LBFGS(params, lr)", "closure"),
        ("loss", "outputs.square()", "scalar"),
        ("loss", "outputs.detach().sum()", "gradient"),
    ],
)
def test_a_broken_one_is_refused_before_any_work(group, body, words):
    error = gbench(f"{SMALL} {own(group, body)} --config-dir mine", status=2).err
    assert words in error and f"my_{group}.py" in error and not job_folders()


@pytest.mark.parametrize(("line", "model"), [(SMALL, "decoder"), (CNN, "cnn")])
def test_a_loss_that_loads_a_teacher_gets_no_certificate_until_that_is_vouched_for(line, model):
    torch.save(torch.ones(1), "teacher.pt")
    mine = own("loss", "(outputs - TEACHER).square().mean()\nTEACHER = torch.load('teacher.pt')")
    line = f"{line} train.lr=1e-6 {mine} certify=holdout --config-dir mine"
    (row,), (vouched,) = run_here(line), run_here(f"{line} {model}.pretrained_elsewhere=true")
    assert row["certificate"] is None and "teacher.pt" in row["withheld"]
    assert vouched["certificate"] > 0


def test_a_librarys_optimiser_gets_the_weight_decay_and_no_key_is_ignored():
    write("mine/optimizer/theirs.yaml", "_target_: torch.optim.AdamW")
    theirs = "train.optimizer=theirs --config-dir mine"
    for decay in (0, 5):
        line = f"{SMALL} train.weight_decay={decay}"
        ours = weights_of(f"{line} train.optimizer=adamw")
        assert torch.allclose(weights_of(f"{line} {theirs}"), ours, atol=1e-4)
    assert "uses: [momentum]" in gbench(f"{CNN} {theirs} train.momentum=0.5", status=2).err


def test_a_name_must_be_one_for_the_task():
    assert "adam" in gbench(f"{SMALL} train.optimizer=adan", status=2).err
    assert "train.loss=mse is not valid" in gbench(f"{SMALL} train.loss=mse", status=2).err
    assert "train.loss=bits is not valid" in gbench(f"{CNN} train.loss=bits", status=2).err
    assert "train.loss=focal" in gbench(f"list loss --config-dir {EXAMPLES}").out


def test_a_users_decoder_learns_the_code_under_the_practical_recipe():
    write("mine/decoder/syndrome.yaml", "_target_: net.Syndrome")
    write(
        "mine/decoder/net.py",
        """
        import torch
        from torch import nn

        class Syndrome(nn.Module):
            def __init__(self, H):
                super().__init__()
                self.register_buffer("H", torch.tensor(H.toarray()).float())
                checks, n = H.shape
                self.net = nn.Sequential(nn.Linear(n + checks, 64), nn.ReLU(), nn.Linear(64, n))

            def forward(self, llr):
                syndrome = (llr < 0).float() @ self.H.T % 2
                return llr.sign() * self.net(torch.cat([llr.abs() / 4, 4 * syndrome], -1))
        """,
    )
    line = f"{SMALL} decoder=syndrome recipe=practical m=3000 test.frames=4000 --config-dir mine"
    line += " channel.ebn0_db=3 train.steps=400 train.batch_size=256 train.lr=0.02"
    (default,), (counting,) = run_here(line), run_here(f"{line} train.loss=bits")
    hard_decisions = 0.0655  # Q(sqrt(2 · 4/7 · 10^0.3))
    assert default["test_error"] < 0.7 * hard_decisions
    assert counting["test_error"] > default["test_error"]
