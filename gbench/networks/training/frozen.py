"""A network's frozen parts: they stay in eval mode, and those at its front run only once."""

import contextlib
import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from gbench.core import progress
from gbench.core.generators import seeded
from gbench.core.limits import memory_bytes
from gbench.core.modules import as_input, evaluating
from gbench.core.subnormals import flushed_subnormals
from gbench.networks.sequences import is_fixed, unrolled

_MEMORY_SHARE = 0.1  # that one set's stored outputs may take
_BATCH = 64


def frozen_parts(module: nn.Module) -> list[nn.Module]:
    """Returns the largest submodules that have weights and none to train, to be kept in eval mode.

    A plain `nn.Sequential` is looked into, since dropout or augmentation within it is not frozen.
    """
    is_frozen = bool(list(module.parameters())) and is_fixed(module)
    if is_frozen and type(module) is not nn.Sequential:
        return [module]
    parts = [part for child in module.children() for part in frozen_parts(child)]
    # A normalisation without weights still has statistics.
    return parts + [x for x in module.modules() if is_frozen and hasattr(x, "running_mean")]


def start_training(network: nn.Module) -> None:
    """Puts the network in training mode, and its `frozen_parts` in eval mode."""
    network.train()
    for part in frozen_parts(network):
        part.eval()


class Front:
    """Stores the outputs of a network's first part, which are the same in every step.

    `first(inputs)` computes them, and `rest(inputs, stored)` gives the network's outputs from them.
    """

    def __init__(
        self,
        first: Callable[[Tensor], Any],
        rest: Callable[[Tensor, Any], Tensor],
        network: nn.Module,
    ) -> None:
        self._first, self._rest, self._network = first, rest, network
        self._stored: dict[int, tuple[Tensor, Any]] = {}

    def outputs(self, inputs: Tensor, rows: Tensor | slice) -> Tensor:
        """Returns the network's outputs, in its present mode, for `inputs[rows]`.

        The first call with a tensor of inputs stores the first part's outputs for all its rows,
        unless they would take over a tenth of the memory. So pass the same tensor each time.
        """
        if id(inputs) not in self._stored:
            self._stored[id(inputs)] = inputs, self._of_all(inputs)  # holding it keeps its id
        if (stored := self._stored[id(inputs)][1]) is None:
            outputs: Tensor = self._network(inputs[rows])
            return outputs
        # The rest may work in place.
        return self._rest(inputs[rows], tree_map(lambda values: values[rows].clone(), stored))

    @torch.no_grad()
    def _of_all(self, inputs: Tensor) -> Any:
        """Returns the first part's outputs for all inputs, or None if they would not fit."""
        pieces: list[Any] = []
        with evaluating(self._network), flushed_subnormals():
            for batch in inputs.split(_BATCH):
                pieces.append(self._first(as_input(self._network, batch)))
                needed = sum(x.nbytes for x in tree_leaves(pieces[-1])) / len(batch) * len(inputs)
                if needed > _MEMORY_SHARE * _memory_of(inputs.device):
                    return None
                progress.advance()
        return tree_map(lambda *parts: torch.cat(parts), *pieces)


def _memory_of(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else memory_bytes()


@torch.no_grad()
def find_front(network: nn.Module, inputs: Tensor) -> Front | None:
    """Returns a `Front` for the network's frozen first part, or None if none is worth storing.

    It runs the network on a few `inputs`, to see that the part's outputs never change. Call
    `start_training` first. The buffers and the CPU's generators are left as they were.
    """
    layers = unrolled(network)
    fixed = layers[: next((i for i, layer in enumerate(layers) if not is_fixed(layer)), 0)]
    if not frozen_parts(network) and _are_trivial(fixed):
        return None
    with _restored(network), seeded(0, "front"):
        if len(layers) > 1 and not (network._forward_hooks or network._forward_pre_hooks):
            first = _steady_layers(fixed, inputs)
            if not _are_trivial(first):
                rest = nn.Sequential(*layers[len(first) :])
                return Front(nn.Sequential(*first), lambda _, given: rest(given), network)
        return _inner_front(network, inputs)


def _are_trivial(layers: list[nn.Module]) -> bool:
    """Whether all are torch's own layers with no weights, which cost less to run than to store."""
    return all(type(x).__module__.startswith("torch.") and not list(x.parameters()) for x in layers)


@contextlib.contextmanager
def _restored(network: nn.Module) -> Iterator[None]:
    buffers = [(buffer, buffer.clone()) for buffer in network.buffers()]
    try:
        yield
    finally:
        for buffer, before in buffers:
            buffer.copy_(before)


def _random_state() -> bytes:
    on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    states = [state.numpy() for state in (torch.get_rng_state(), *on_gpus)]
    return pickle.dumps((states, np.random.get_state(), random.getstate()))


def _steady_layers(layers: list[nn.Module], inputs: Tensor) -> list[nn.Module]:
    """Returns the layers before the first that draws random numbers, or differs in eval mode."""
    for index, layer in enumerate(layers):
        before, outputs = _random_state(), layer(inputs.clone())
        with evaluating(layer):
            is_steady = isinstance(outputs, Tensor) and outputs.equal(layer(inputs.clone()))
        if not is_steady or _random_state() != before:
            return layers[:index]
        inputs = outputs
    return layers


def _inner_front(network: nn.Module, inputs: Tensor) -> Front | None:
    """Returns a `Front` for a network's first frozen submodule, or None if that cannot be stored.

    The network must call it once, before any random draw, and get constant outputs with a row for
    each sample. They are used only while the part gets the very inputs that gave them.
    """
    part = next((x for x in network.modules() if list(x.parameters()) and is_fixed(x)), network)
    if part is network:
        return None
    before = _random_state()
    calls = _calls_of(part, network, inputs.clone())
    if len(calls) != 1 or calls[0][0] != before:
        return None
    leaves = tree_leaves(calls[0][1:])
    is_by_sample = all(isinstance(x, Tensor) and x.shape[:1] == (len(inputs),) for x in leaves)
    if not is_by_sample or not _is_constant(part, network, inputs):
        return None

    def first(batch: Tensor) -> Any:
        return _calls_of(part, network, batch)[0][1:]

    def rest(batch: Tensor, stored: Any) -> Tensor:
        def recall(given: Any, run: Callable[[], Any]) -> Any:
            return stored[1] if torch.allclose(_trace(given), stored[0], rtol=1e-5) else run()

        with _intercepted(part, recall):
            outputs: Tensor = network(batch)
        return outputs

    return Front(first, rest, network)


def _calls_of(part: nn.Module, network: nn.Module, batch: Tensor) -> list[tuple[Any, ...]]:
    """Runs the network, and returns (random state, `_trace`, outputs) after each call of `part`."""
    calls = []

    def note(given: Any, run: Callable[[], Any]) -> Any:
        outputs = run()
        calls.append((_random_state(), _trace(given), outputs))
        return outputs

    with _intercepted(part, note):
        network(batch)
    return calls


@torch.enable_grad()
def _is_constant(part: nn.Module, network: nn.Module, inputs: Tensor) -> bool:
    """Whether the part's outputs depend on no trained weight, and are the same in eval mode."""
    calls = _calls_of(part, network, inputs.clone())
    with evaluating(network):
        calls += _calls_of(part, network, inputs.clone())
    pairs = zip(*(tree_leaves(outputs) for _, _, outputs in calls), strict=True)
    return len(calls) == 2 and all(not a.requires_grad and a.equal(b) for a, b in pairs)


def _trace(given: Any) -> Tensor:
    """Returns a checksum for each sample of the first tensor in `given`.

    It changes with any of the sample's values, or with their order.
    """
    first = next((x for x in tree_leaves(given) if isinstance(x, Tensor)), torch.zeros(1))
    values = first.detach().reshape(len(first), -1).double()
    return values @ torch.arange(values.shape[1], device=values.device).double().cos()


@contextlib.contextmanager
def _intercepted(part: nn.Module, call: Callable[[Any, Callable[[], Any]], Any]) -> Iterator[None]:
    """Within this, `call(arguments, run)` stands in for the part's forward pass."""
    forward, own = part.forward, vars(part).get("forward")
    vars(part)["forward"] = lambda *x, **keys: call((x, keys), lambda: forward(*x, **keys))
    try:
        yield
    finally:
        del vars(part)["forward"]
        if own is not None:
            vars(part)["forward"] = own
