"""Every kind of job on a CUDA device, real or simulated, must give the rows that the CPU gives."""

import contextlib

import numpy as np
import pytest
import torch
from simulated_cuda import DeviceError, simulated_cuda
from support import EXAMPLES, SMALL, SMALL_CNN, run_here
from torch.backends import cudnn

from gbench.networks.certificates.pac_bayes import training
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.snapshot import Snapshot
from gbench.training.precision import arithmetic

NETWORK = f"{SMALL_CNN} dataset=file dataset.path=few.npz m=40 seeds=1"
NETWORK += " train.epochs=2 train.batch_size=8 backend=torch"
SHALLOW = "cnn.depth=1 train.epochs=6"
DECODER = f"{SMALL} train.steps=3 decoder.T=2 backend=torch"
JOBS = [
    f"{DECODER} decoder=nnms,noms,nbp,minsum,bp",
    f"{DECODER} decoder=nnoms decoder.schedule=layered decoder.bits=5 certify=true,holdout",
    f"{DECODER} decoder=nnoms,tuned_minsum recipe=practical train.batch_size=32",
    f"{DECODER} channel=rayleigh,bsc,bec",
    f"{DECODER} decoder.channel_weights=true post=osd recipe=practical train.floor_db=5",
    f"{SMALL} train.steps=3 decoder=damped channel=impulsive --config-dir {EXAMPLES}",
    f"{NETWORK} cnn=conv,local,tiny dataset.scaling=standard gamma=auto certify=true",
    f"{NETWORK} cnn=mlp,resnet {SHALLOW} cnn.batch_norm=true measures=norms certify=holdout",
    f"{NETWORK} cnn=lenet cnn.batch_norm=true train.epochs=8 certify=pac_bayes",
    f"{NETWORK} cnn=mlp cnn.depth=1 cnn.width=8 measures=all dataset.label_noise=0.1",
    f"{NETWORK} cnn=features cnn.grid=2 certify=true,pac_bayes,pick_to_learn,pick_to_learn_warm",
    f"{NETWORK} cnn=batch_norm --config-dir {EXAMPLES}",
    f"{NETWORK} cnn=conv cnn.width=2 certify=laplace train.augment=affine",
]


@pytest.mark.parametrize("line", JOBS, ids=range(len(JOBS)))
def test_a_job_keeps_its_tensors_on_one_device(line, monkeypatch):
    monkeypatch.setattr(training, "STEPS", 3)
    few = DatasetSpec.named("mnist5k").sample(100, 0).train
    np.savez("few.npz", images=few.images[..., ::2, ::2], labels=few.labels)
    expected = run_here(f"{line} device=cpu", "cpu")
    with contextlib.nullcontext() if torch.cuda.is_available() else simulated_cuda(monkeypatch):
        found = run_here(f"{line} device=cuda", "gpu")
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["device"] == "cuda"
        assert {k for k, x in ours.items() if x is None} == {
            k for k, x in theirs.items() if x is None
        }
        assert ours["train_error"] == pytest.approx(theirs["train_error"], abs=0.03)


def test_the_simulation_catches_what_cuda_would(monkeypatch):
    with simulated_cuda(monkeypatch):
        layer, inputs = torch.nn.Linear(2, 2).to("cuda"), torch.ones(3, 2)
        layer(inputs.to("cuda")).sum().backward()
        assert layer.weight.grad.is_cuda and not layer.weight.grad.cpu().is_cuda
        for mistake in (
            lambda: layer(inputs),
            lambda: layer.weight.grad.numpy(),
            lambda: inputs[torch.zeros(1, dtype=torch.long, device="cuda")],
            lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
        ):
            with pytest.raises(DeviceError):
                mistake()


def test_tf32_is_on_only_within_a_step_that_asks_for_it(monkeypatch):
    with simulated_cuda(monkeypatch):
        for precision in ("tf32", "fp32"):
            with arithmetic(precision, torch.device("cuda")):
                assert torch.backends.cudnn.allow_tf32 == (precision == "tf32")
                assert torch.backends.cuda.matmul.allow_tf32 == (precision == "tf32")
            assert not torch.backends.cudnn.allow_tf32


def test_progress_is_checked_in_tf32_and_the_row_is_not(monkeypatch):
    seen, outputs = [], Snapshot.train_outputs.func

    def watched(snapshot):
        hook = snapshot.network.register_forward_hook(lambda *_: modes.add(cudnn.allow_tf32))
        with hook:
            modes = set()
            found = outputs(snapshot)
        seen.append(modes)
        return found

    monkeypatch.setattr(Snapshot.train_outputs, "func", watched)
    with simulated_cuda(monkeypatch):
        run_here(f"{SMALL_CNN} m=8 cnn.width=2 cnn.depth=1 train.precision=tf32 device=cuda")
    assert seen == [{True}, {True}, {False}]  # epochs 0 and 1, and the end
