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
    """The largest parts that have weights, and none to train.

    A plain sequence is looked into, since dropout or augmentation within it is not frozen.
    """
    is_frozen = any(True for _ in module.parameters()) and is_fixed(module)
    if is_frozen and type(module) is not nn.Sequential:
        return [module]
    parts = [part for child in module.children() for part in frozen_parts(child)]
    # A normalisation without weights still has statistics.
    return parts + [x for x in module.modules() if is_frozen and hasattr(x, "running_mean")]


def start_training(network: nn.Module) -> None:
    """Puts all but the frozen parts in training mode."""
    network.train()
    for part in frozen_parts(network):
        part.eval()


class Front:
    """A part that gives each sample the same outputs in every step, and the rest that follows."""

    def __init__(
        self,
        first: Callable[[Tensor], Any],
        rest: Callable[[Tensor, Any], Tensor],
        network: nn.Module,
    ) -> None:
        self._first, self._rest, self._network = first, rest, network
        self._stored: dict[int, tuple[Tensor, Any]] = {}

    def outputs(self, inputs: Tensor, rows: Tensor | slice) -> Tensor:
        """The network's, in its present mode, for some rows of a set that is used many times."""
        if id(inputs) not in self._stored:
            self._stored[id(inputs)] = inputs, self._of_all(inputs)  # holding it keeps its id
        if (stored := self._stored[id(inputs)][1]) is None:
            outputs: Tensor = self._network(inputs[rows])
            return outputs
        # The rest may work in place.
        return self._rest(inputs[rows], tree_map(lambda values: values[rows].clone(), stored))

    @torch.no_grad()
    def _of_all(self, inputs: Tensor) -> Any:
        """None if they would not fit in memory."""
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
    """From how the network, after `start_training`, treats a few inputs. That leaves no trace."""
    layers = unrolled(network)
    if not frozen_parts(network) and _are_trivial(layers[: _fixed_count(layers)]):
        return None
    with _restored(network), seeded(0, "front"):
        if len(layers) > 1 and not (network._forward_hooks or network._forward_pre_hooks):
            first = _steady_layers(layers[: _fixed_count(layers)], inputs)
            if not _are_trivial(first):
                rest = nn.Sequential(*layers[len(first) :])
                return Front(nn.Sequential(*first), lambda _, given: rest(given), network)
        return _inner_front(network, inputs)


def _fixed_count(layers: list[nn.Module]) -> int:
    return next((index for index, layer in enumerate(layers) if not is_fixed(layer)), 0)


def _are_trivial(layers: list[nn.Module]) -> bool:
    """Whether they cost less to run than to store, as flattening and pooling do."""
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
    return pickle.dumps((torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()))


def _steady_layers(layers: list[nn.Module], inputs: Tensor) -> list[nn.Module]:
    """Those before the first that draws random numbers, or acts otherwise in eval mode."""
    for index, layer in enumerate(layers):
        before, outputs = _random_state(), layer(inputs.clone())
        with evaluating(layer):
            is_steady = isinstance(outputs, Tensor) and outputs.equal(layer(inputs.clone()))
        if not is_steady or _random_state() != before:
            return layers[:index]
        inputs = outputs
    return layers


def _inner_front(network: nn.Module, inputs: Tensor) -> Front | None:
    """In a network with a `forward` of its own: its first frozen part, if that is called once.

    Its stored outputs are used only while it gets the very inputs that gave them.
    """
    part = next((x for x in network.modules() if list(x.parameters()) and is_fixed(x)), network)
    if part is network:
        return None
    before, calls = _random_state(), list[Any]()

    def note(given: Any, outputs: Any) -> Any:
        calls.append((_random_state() == before, _trace(given), outputs))
        return outputs

    def first(batch: Tensor) -> Any:
        calls.clear()
        with _intercepted(part, lambda given, run: note(given, run())):
            network(batch)
        return calls[0][1:]

    def rest(batch: Tensor, stored: Any) -> Tensor:
        def recall(given: Any, run: Callable[[], Any]) -> Any:
            return stored[1] if torch.allclose(_trace(given), stored[0], rtol=1e-5) else run()

        with _intercepted(part, recall):
            outputs: Tensor = network(batch)
        return outputs

    with _intercepted(part, lambda given, run: note(given, run())):
        network(inputs.clone())
    leaves = tree_leaves([call[1:] for call in calls])
    is_by_sample = all(isinstance(x, Tensor) and x.shape[:1] == (len(inputs),) for x in leaves)
    is_steady = len(calls) == 1 and calls[0][0] and is_by_sample
    if not is_steady or not _is_constant(part, network, inputs):
        return None
    return Front(first, rest, network)


def _is_constant(part: nn.Module, network: nn.Module, inputs: Tensor) -> bool:
    """Whether no trained weight bears on the part's outputs, and no mode does."""
    found = []

    def keep(given: Any, run: Callable[[], Any]) -> Any:
        found.append(tree_leaves(outputs := run()))
        return outputs

    with _intercepted(part, keep), torch.enable_grad():
        network(inputs.clone())
        with evaluating(network):
            network(inputs.clone())
    return all(not a.requires_grad and a.equal(b) for a, b in zip(*found, strict=True))


def _trace(given: Any) -> Tensor:
    """A number for each sample that changes with any of its values, or with their order."""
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
