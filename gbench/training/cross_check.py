"""Checks a GPU's first training step against the CPU's, so that a fault never becomes a row.

Everything runs on copies, with the random generators put back afterwards.

The copies have no dropout, and a user's loss or optimiser is not compared. A model goes unchecked
if it draws other random numbers, fails on a CPU, or is too sensitive to rounding.
"""

import contextlib
import copy
import logging
import math
from collections.abc import Callable, Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from gbench.core.generators import seeded
from gbench.errors import InputError
from gbench.training.precision import arithmetic

log = logging.getLogger(__name__)

Tensors = Mapping[str, Tensor]
Loss = Callable[[nn.Module, torch.device], Tensor]  # of one batch, for a model on that device
NewOptimiser = Callable[[list[Tensor]], Optimizer]

# By precision: the share of a gradient's norm by which it may differ, and by how much of itself
# each weight is moved to see what rounding alone can do to that gradient.
TOLERANCES = {"fp32": 1e-3, "tf32": 2e-2, "bf16": 1e-1}
_NUDGES = {"fp32": 2.0**-20, "tf32": 2.0**-10, "bf16": 2.0**-7}
_SENSITIVITIES = 4  # how many times that is also allowed
_NEGLIGIBLE = 1e-2  # of the whole gradient: a smaller part is held to no tighter limit
_SHIFT = 2.0**-7  # from the weights to a point near them, at which equal weights make no ties
_POINTS = 3  # rounding may tip a ReLU or a minimum at one of them, but a fault shows at all

passed: set[object] = set()  # the kinds of step that the running job has checked


class GpuMismatchError(InputError):
    """A GPU's result is not the plain computation's."""


class _IncomparableError(Exception):
    pass


def check_first_step(
    model: nn.Module, loss: Loss, new_optimiser: NewOptimiser | None, precision: str = "fp32"
) -> None:
    """Raises GpuMismatchError unless the model's GPU gives the CPU's gradients and update.

    `loss(model, device)` gives the loss of one batch, and `precision` is "fp32", "tf32" or "bf16".
    With no `new_optimiser`, only the gradients are compared. The model itself is not changed.

    It does nothing on a CPU, or if this job has passed a model with the same layers. It only warns
    if the model draws random numbers, fails on a CPU or is too sensitive to rounding.
    """
    device, shapes = next(model.parameters()).device, [w.shape for w in model.parameters()]
    kind = (*map(type, model.modules()), *shapes, precision)
    if device.type == "cpu" or kind in passed:
        return
    with untouched_generators(device), torch.enable_grad():
        twin = _without_dropout(model)
        try:
            # A lower precision allows so much that it would hide most faults.
            for each in dict.fromkeys(("fp32", precision)):
                checked = _check_gradients(twin, loss, each)
        except _IncomparableError as reason:
            log.warning("The first step on the GPU is unchecked, since %s", reason)
            return
        if new_optimiser is not None:
            _check_update(checked, new_optimiser)
    passed.add(kind)


def stand_in_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Returns the outputs' mean square, whatever the labels, in place of a user's loss.

    The check of a GPU cannot run a user's loss, which may keep a state or tensors on the GPU.
    """
    return outputs.square().mean()


@contextlib.contextmanager
def untouched_generators(device: torch.device) -> Iterator[None]:
    """Seeds the CPU's generators and the GPU's, and afterwards puts them back."""
    with seeded(0, "check"), torch.random.fork_rng(devices=[device]):
        torch.cuda.manual_seed(0)
        yield


def mismatch(found: Tensors, plain: Tensors, tolerance: float, slack: Tensors | None = None) -> str:
    """Describes the first tensor in `found` that is too far from its `plain` one, or returns "".

    Each may be off by the share `tolerance` of its norm, plus the norm of its entry in `slack`. A
    norm counts as at least 1% of that of all `plain`. If that is not finite, it returns "".
    """
    whole = _whole(plain)
    if not math.isfinite(whole):  # training has diverged, which its own row will say
        return ""
    for name, tensor in plain.items():
        size = max(_norm(tensor), _NEGLIGIBLE * whole)
        error = _norm(found[name].cpu() - tensor.cpu())
        if not error <= tolerance * size + (_norm(slack[name]) if slack else 0):
            return f"{name} is off by {error:.2g}, where its norm is {_norm(tensor):.2g}"
    return ""


def refusal(what: str, difference: str) -> GpuMismatchError:
    """Returns the error that `what` is wrong on this GPU. `difference` comes from `mismatch`."""
    return GpuMismatchError(
        f"On this GPU, {what} does not match the plain computation: {difference}. The job has "
        f"stopped, and stored no result. Use device=cpu, or another version of torch than "
        f"{torch.__version__}, and please report this."
    )


def gradients_of(model: nn.Module) -> dict[str, Tensor]:
    """Copies the gradient of each trained weight, by name, with zeros for one that has none."""
    return {
        name: torch.zeros_like(weight) if weight.grad is None else weight.grad.detach().clone()
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }


def _norm(tensor: Tensor) -> float:
    return float(tensor.detach().double().norm())


def _whole(tensors: Tensors) -> float:
    return math.hypot(*map(_norm, tensors.values()))


def _without_dropout(model: nn.Module) -> nn.Module:
    """Returns a copy with dropout off, since two devices would draw different numbers."""
    twin = copy.deepcopy(model)
    twin.zero_grad()
    for module in twin.modules():
        if isinstance(module, nn.MultiheadAttention | nn.RNNBase):
            module.dropout = 0.0  # cuDNN has no backward pass in eval mode
        elif "Dropout" in type(module).__name__:
            module.training = False
    return twin


@torch.no_grad()
def _moved(model: nn.Module, share: float) -> nn.Module:
    """Returns a copy with each weight moved by about this share of itself, or of 0.01 if 0."""
    twin = copy.deepcopy(model)
    for weight in filter(torch.is_floating_point, twin.parameters()):
        size = weight.abs().masked_fill(weight == 0, 0.01)
        weight.add_(share * size * torch.randn(weight.shape).to(weight))
    return twin


def _gradients(model: nn.Module, loss: Loss, precision: str) -> tuple[dict[str, Tensor], bool]:
    """Returns the gradients, and whether the pass drew from torch's generator for the CPU."""
    device = next(model.parameters()).device
    # Each pass draws the same from NumPy's generator and Python's.
    with seeded(0, "pass"), arithmetic(precision, device) as autocast:
        before = torch.get_rng_state()
        with autocast:
            value = loss(model, device)
        torch.autograd.backward(value)
        return gradients_of(model), not torch.equal(before, torch.get_rng_state())


def _plain_gradients(model: nn.Module, loss: Loss) -> dict[str, Tensor]:
    try:
        gradients, is_random = _gradients(model.cpu(), loss, "fp32")
    except RuntimeError as error:  # a module may keep tensors of its own on the GPU
        raise _IncomparableError(f"the model fails on a CPU: {error}") from error
    if is_random:
        raise _IncomparableError("the model draws random numbers.")
    return gradients


def _check_gradients(model: nn.Module, loss: Loss, precision: str) -> nn.Module:
    """Compares the GPU's gradients with the CPU's, on up to three copies with perturbed weights.

    It returns the first copy that passes, with its gradients, or raises GpuMismatchError.
    """
    for _ in range(_POINTS):
        point = _moved(model, _SHIFT)
        plain = _plain_gradients(copy.deepcopy(point), loss)
        nudged = _plain_gradients(_moved(point, _NUDGES[precision]), loss)
        slack = {name: _SENSITIVITIES * (x - nudged[name]) for name, x in plain.items()}
        found = _gradients(point, loss, precision)[0]
        if not (difference := mismatch(found, plain, TOLERANCES[precision], slack)):
            if precision == "fp32" and _whole(slack) > _whole(plain) / 2:
                raise _IncomparableError("rounding alone changes its gradient too much.")
            return point
    raise refusal("the first step's gradient", difference)


@torch.no_grad()
def _check_update(model: nn.Module, new_optimiser: NewOptimiser) -> None:
    """Raises GpuMismatchError unless an optimiser's step is the same on the GPU and on the CPU.

    Both start from the GPU's gradients, as Adam magnifies errors. The step changes `model`.
    """
    weights = {name: x for name, x in model.named_parameters() if x.grad is not None}
    start = {name: weight.cpu().clone() for name, weight in weights.items()}
    plain: dict[str, Tensor] = {
        name: nn.Parameter(x.contiguous().clone()) for name, x in start.items()
    }
    for name, gradient in gradients_of(model).items():
        if name in plain:
            plain[name].grad = gradient.cpu().contiguous()
    changes = []
    for side in (weights, plain):
        new_optimiser(list(side.values())).step()
        changes.append({name: weight.cpu() - start[name] for name, weight in side.items()})
    rounding = {name: weight * _NUDGES["fp32"] for name, weight in start.items()}
    if difference := mismatch(changes[0], changes[1], TOLERANCES["fp32"], rounding):
        raise refusal("the optimiser's first update", difference)
