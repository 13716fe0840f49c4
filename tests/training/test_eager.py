import subprocess
import sys

import pytest
import torch

from gbench.training import eager


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW"])
def test_the_steps_are_torchs_own_and_go_on_from_a_saved_state(name):
    gradients, start = torch.randn(6, 5), torch.randn(5)
    settings = {"lr": 0.1, "weight_decay": 0.01} | ({"momentum": 0.9} if name == "SGD" else {})
    ends = []
    for module in (eager, torch.optim):
        weight = torch.nn.Parameter(start.clone())
        optimiser = getattr(module, name)([weight], **settings)
        for gradient in gradients:
            optimiser.zero_grad()
            (weight @ gradient).backward()
            optimiser.step()
            state, optimiser = optimiser.state_dict(), getattr(module, name)([weight], **settings)
            optimiser.load_state_dict(state)
        ends.append(weight)
    assert torch.equal(*ends) and not torch.equal(ends[0], start)


def test_the_built_in_optimisers_leave_torchs_compiler_alone():
    program = """
import sys
from gbench.training import optimisers as o
for build in (o.sgd, o.adam, o.adamw):
    o.try_optimiser(lambda weights: build(weights, 0.1, 0.0))
print("torch._dynamo" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
