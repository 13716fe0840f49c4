"""A network's frozen first part, whose outputs for each sample are computed once and kept."""

import contextlib
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from gbench.core import progress
from gbench.core.generators import seeded
from gbench.core.limits import memory_bytes
from gbench.core.modules import as_input, evaluating
from gbench.core.subnormals import flushed_subnormals
from gbench.networks.sequences import unrolled

_MEMORY_SHARE = 0.1  # that one set's stored outputs may take
_BATCH = 64


@dataclass
class _Table:
    """A front's outputs, with a row for each distinct sample that it has been given."""

    rows: dict[bytes, int] = field(default_factory=dict)  # by the sample's hash
    values: Any = None

    def rows_of(self, inputs: Tensor, compute: Callable[[Tensor], Any]) -> Tensor | None:
        """Returns each input's row after adding the new ones.

        It adds nothing and returns None if those would not fit, or if `compute` gives None.
        """
        hashes = [hashlib.sha256(sample).digest() for sample in _bytes(inputs, len(inputs))]
        new = {key: index for index, key in enumerate(hashes) if key not in self.rows}
        indices, pieces = list(new.values()), [self.values] * bool(self.rows)
        for first in range(0, len(new), _BATCH):
            pieces.append(compute(batch := inputs[indices[first : first + _BATCH]]))
            if pieces[-1] is None:
                return None
            needed = sum(x.nbytes for x in tree_leaves(pieces[-1])) / len(batch) * len(inputs)
            if needed > _MEMORY_SHARE * _memory_of(inputs.device):
                return None
            progress.advance()
        if new:
            self.values = tree_map(lambda *parts: torch.cat(parts), *pieces)
            self.rows |= {key: row for row, key in enumerate(new, len(self.rows))}
        return torch.tensor([self.rows[key] for key in hashes], device=inputs.device)


class Front(ABC):
    """Gives a network's outputs from the stored outputs of its frozen first `part`.

    `probe` is a few inputs of the network, on which the parts of other networks are compared.
    """

    def __init__(self, network: nn.Module, part: nn.Module, probe: Tensor) -> None:
        self.network, self.part, self._probe = network, part, probe
        self._tables: dict[str, _Table] = {}  # with TF32 and without
        self._found: dict[int, tuple[Tensor, _Table, Tensor | None]] = {}

    @abstractmethod
    def _first(self, batch: Tensor) -> Any:
        """Computes what is stored for these inputs, or None unless each of them gets a row."""

    @abstractmethod
    def _rest(self, batch: Tensor, stored: Any) -> Tensor:
        """Computes the network's outputs for these inputs, from what is stored for them."""

    @abstractmethod
    def _parts_like_own(self, network: nn.Module) -> Iterator[nn.Module]:
        """Yields the parts of another network that stand where `part` could."""

    def on(self, network: nn.Module, inputs: Tensor) -> Self | None:
        """Returns a front of `network` that shares the stored outputs, if it has an equal part.

        Equal parts have the same layers and tensors, and give the very same outputs for the probe.
        `inputs` are some that `network` takes.
        """
        if inputs.shape[1:] != self._probe.shape[1:]:
            return None
        for part in self._parts_like_own(network):
            front = type(self)(network, part, self._probe)
            if front._identity == self._identity and front._behaviour == self._behaviour:
                front._tables = self._tables
                return front
        return None

    @cached_property
    def _identity(self) -> tuple[str, list[bytes]]:
        return repr(self.part), _hashes([*self.part.parameters(), *self.part.buffers()])

    @cached_property
    def _behaviour(self) -> list[bytes]:
        return _hashes(self._computed(self._probe.clone()))

    @torch.no_grad()
    def _computed(self, batch: Tensor) -> Any:
        with (
            evaluating(self.network),
            flushed_subnormals(),
            seeded(0, "front"),  # a random network then draws alike, however many samples are new
            torch.autocast(batch.device.type, enabled=False),  # tests use these outputs too
        ):
            return self._first(as_input(self.network, batch))

    def outputs(self, inputs: Tensor, rows: Tensor | slice) -> Tensor:
        """Returns the network's outputs, in its present mode, for `inputs[rows]`.

        The first call with a tensor of inputs stores the part's outputs for all its rows, unless
        they would take over a tenth of the memory. So pass the same tensor each time.
        """
        if id(inputs) not in self._found:
            table = self._tables.setdefault(torch.get_float32_matmul_precision(), _Table())
            places = table.rows_of(inputs, self._computed)
            self._found[id(inputs)] = inputs, table, places  # holding the inputs keeps their id
        _, table, places = self._found[id(inputs)]
        if places is None:
            outputs: Tensor = self.network(inputs[rows])
            return outputs
        return self._rest(inputs[rows], tree_map(lambda values: values[places[rows]], table.values))

    @torch.no_grad()
    def evaluate(self, inputs: Tensor, rows: slice = slice(None)) -> Tensor:
        """Returns `outputs` in eval mode, without gradients and in small batches."""
        chosen = torch.arange(len(inputs), device=inputs.device)[rows]
        with evaluating(self.network), flushed_subnormals():
            return torch.cat([self.outputs(inputs, batch) for batch in chosen.split(_BATCH)])


class LeadingLayers(Front):
    """The first layers of a sequence. `part` is an `nn.Sequential` of them."""

    part: nn.Sequential

    def _first(self, batch: Tensor) -> Any:
        return self.part(batch)

    def _rest(self, batch: Tensor, stored: Any) -> Tensor:
        outputs: Tensor = stored
        for layer in self._others:
            outputs = layer(outputs)
        return outputs

    @cached_property
    def _others(self) -> list[nn.Module]:
        return unrolled(self.network)[len(self.part) :]

    def _parts_like_own(self, network: nn.Module) -> Iterator[nn.Module]:
        yield nn.Sequential(*unrolled(network)[: len(self.part)])


class InnerPart(Front):
    """A submodule that a network calls once. Its outputs are used only for the very same inputs."""

    def _first(self, batch: Tensor) -> Any:
        calls = calls_of(self.part, self.network, batch)
        return calls[0] if [len(checksums) for checksums, _ in calls] == [len(batch)] else None

    def _rest(self, batch: Tensor, stored: Any) -> Tensor:
        def recall(given: Any, run: Callable[[], Any]) -> Any:
            return stored[1] if torch.allclose(_trace(given), stored[0], rtol=1e-5) else run()

        with _intercepted(self.part, recall):
            outputs: Tensor = self.network(batch)
        return outputs

    def _parts_like_own(self, network: nn.Module) -> Iterator[nn.Module]:
        return (x for x in network.modules() if type(x) is type(self.part))


def calls_of(
    part: nn.Module, network: nn.Module, batch: Tensor, after: Callable[[], object] = lambda: None
) -> list[tuple[Tensor, Any]]:
    """Runs the network, and returns the inputs' checksum and the outputs of each call of `part`.

    It calls `after` at the end of each.
    """
    calls = []

    def note(given: Any, run: Callable[[], Any]) -> Any:
        outputs = run()
        # The rest of the network may change them in place.
        calls.append((_trace(given), tree_map_only(Tensor, Tensor.clone, outputs)))
        after()
        return outputs

    with _intercepted(part, note):
        network(batch)
    return calls


def _bytes(tensor: Tensor, rows: int) -> Any:
    return tensor.detach().cpu().to_dense().contiguous().view(rows, -1).view(torch.uint8).numpy()


def _hashes(tree: Any) -> list[bytes]:
    tensors = (x for x in tree_leaves(tree) if isinstance(x, Tensor) and x.numel())
    return [hashlib.sha256(_bytes(tensor, 1)).digest() for tensor in tensors]


def _memory_of(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else memory_bytes()


def _trace(given: Any) -> Tensor:
    """Returns a checksum for each sample of the first tensor in `given`.

    It changes with any of the sample's values, or with their order.
    """
    first = next((x for x in tree_leaves(given) if isinstance(x, Tensor)), torch.zeros(1))
    values = first.detach()[..., None].flatten(1).double()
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
