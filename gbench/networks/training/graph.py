"""A forward and backward pass as one CUDA graph: a small batch is otherwise bound by launches."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor, nn

from gbench.networks.training.frozen import restored_buffers
from gbench.training.cross_check import (
    TOLERANCES,
    gradients_of,
    mismatch,
    refusal,
    untouched_generators,
)

Backward = Callable[[Tensor, Tensor], None]  # sets each weight's `grad` for a batch

_WARM_UP_PASSES = 3


class CapturedPass:
    """Records `backward` as a CUDA graph, and replays it on batches of the shape of `batch`.

    It raises GpuMismatchError unless a replay on `batch` gives the gradients of `backward`. The
    optimiser's step stays outside: it is one fused call, and its rate changes.
    """

    def __init__(
        self, network: nn.Module, backward: Backward, batch: tuple[Tensor, Tensor], precision: str
    ) -> None:
        # It is captured on blanks, so that a replay which ignored its batch would fail the check.
        self._images, self._labels = map(torch.zeros_like, batch)
        # None of this may leave a trace in batch normalisation's running statistics.
        device, gradients = self._images.device, []
        with restored_buffers(network):
            with untouched_generators(device):
                self._graph = self._captured(backward)
            self._gradients = [(weight, weight.grad) for weight in network.parameters()]
            for way in (self, backward):
                with untouched_generators(device):
                    way(*batch)
                gradients.append(gradients_of(network))
        if difference := mismatch(gradients[0], gradients[1], TOLERANCES[precision]):
            raise refusal("the replay of a CUDA graph", difference)

    def _captured(self, backward: Backward) -> torch.cuda.CUDAGraph:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_PASSES):
                backward(self._images, self._labels)
        torch.cuda.current_stream().wait_stream(side)
        # Freeing an older graph would spoil this capture, and torch does not collect beforehand.
        gc.collect()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            backward(self._images, self._labels)
        return graph

    def __call__(self, images: Tensor, labels: Tensor) -> None:
        """Sets each weight's `grad`, as `backward` would."""
        self._images.copy_(images)
        self._labels.copy_(labels)
        self._graph.replay()
        # A batch of another size, which ran outside the graph, has put other tensors there.
        for weight, gradient in self._gradients:
            weight.grad = gradient
