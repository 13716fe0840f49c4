"""Describes a stack of bias-free convolutions in few bits.

A description holds the whole architecture, the inputs' standardisation, and whole-number
weights. Only the images' shape and the number of classes are taken as known, so whatever
search led to the network is paid for by the file's length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gbench.certificates.compression.description import Reader, Writer
from gbench.certificates.problem import DescriptionCode
from gbench.core import progress
from gbench.errors import DamagedFileError
from gbench.networks.architecture import Architecture, Stage
from gbench.networks.layers import MAX_LEVEL, Plain, Rounded, assemble, layers_of
from gbench.networks.margins import Input
from gbench.networks.samples import Samples
from gbench.networks.training.rounded import RoundedTrainer
from gbench.networks.training.settings import Training
from gbench.training.checkpoint import Checkpointer

_STEPS = (4.0, 2.0, 1.0, 0.5, 0.25)  # between levels, in units of a layer's root mean square
_TUNING_STEPS = 1500
_TUNING_WEIGHTS = 500_000  # beyond this no amount of tuning would give a short description


@dataclass
class StackCode(DescriptionCode):
    """The prefix code for networks that an `Architecture` describes in full."""

    architecture: Architecture
    trained: Callable[[], nn.Module]
    samples: Samples
    checkpoints: Callable[[str], Checkpointer]

    def candidates(self) -> Iterator[bytes]:
        """Yields descriptions of the trained network, rounded at five precisions and then tuned.

        The tuned copy is trained on the samples, and is left out if it diverges or has over 500,000
        weights. A network whose weights are whole numbers already gives just one description.
        """
        network = self.trained()
        if isinstance(layers_of(network)[0].source, Rounded):
            yield self._encode(_levels_of(network))
            return
        weights = [layer.weight.detach() for layer in layers_of(network)]
        scaled = [weight / weight.square().mean().sqrt().clamp(min=1e-30) for weight in weights]
        for step in _STEPS:
            yield self._encode([(weight / step).round() for weight in scaled])
        if self.architecture.n_weights <= _TUNING_WEIGHTS:
            inputs = self.samples.examples.standardised(*self.samples.standardisation)
            start = [Rounded(weight.clamp(-MAX_LEVEL, MAX_LEVEL)) for weight in scaled]
            tuned = assemble(self.architecture, [*start]).to(inputs.labels.device)
            epochs = max(1, min(50, round(_TUNING_STEPS * 64 / len(inputs))))
            settings = Training(epochs=epochs, lr=0.05, batch_size=64)
            trainer = RoundedTrainer(tuned, inputs, settings, seed=0, bit_cost=6.0)
            with progress.portion(0, 0.7):
                ending, _ = trainer.run(self.checkpoints("compression"))
            if ending != "diverged":
                yield self._encode(_levels_of(tuned.cpu()))

    def decode(self, description: bytes) -> nn.Module:
        """Builds the described network, or raises DamagedFileError.

        It standardises its inputs itself, and works in float64, where a small network's sums are
        exact on any CPU.
        """
        reader, samples = Reader(description), self.samples
        shared, input_pool = bool(reader.choice(2)), reader.natural() + 1
        depth = reader.natural() + 1
        stages = tuple(Stage(*(reader.natural() + 1 for _ in range(4))) for _ in range(depth))
        architecture = Architecture(samples.shape, samples.classes, stages, shared, input_pool)
        if architecture.n_weights > 2**31:
            raise DamagedFileError("The description is of an impossibly large network.")
        mean, spread = (reader.real(), reader.real()) if reader.choice(2) else (0.0, 1.0)
        levels = [reader.integers(shape) for shape in architecture.weight_shapes()]
        reader.finish()
        layers = assemble(architecture, [Plain(torch.from_numpy(x).double()) for x in levels])
        return nn.Sequential(Input(mean, spread, torch.float64), *layers)

    def _encode(self, levels: list[Tensor]) -> bytes:
        """Writes out the architecture, the standardisation and each layer's whole numbers."""
        writer, architecture = Writer(), self.architecture
        writer.choice(architecture.shared, 2)
        writer.natural(architecture.input_pool - 1)
        writer.natural(len(architecture.stages) - 1)
        for stage in architecture.stages:
            for size in (stage.channels, stage.kernel, stage.stride, stage.pool):
                writer.natural(size - 1)
        standardised = self.samples.standardisation != (0, 1)
        writer.choice(standardised, 2)
        for value in self.samples.standardisation if standardised else ():
            writer.real(value)
        for layer in levels:
            writer.integers(layer.long().numpy())
        return writer.finish()


def _levels_of(network: nn.Module) -> list[Tensor]:
    return [layer.source.value.detach().round() for layer in layers_of(network)]
