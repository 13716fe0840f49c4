"""Describes a classifier in few bits, so that it can be certified.

A description holds the whole architecture, the inputs' standardisation, and whole-number
weights. Only the images' shape and the number of classes are taken as known, so whatever
search led to the network is paid for by the file's length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gbench.bounds.occam import kl_certificate
from gbench.checkpoint import Checkpointer
from gbench.description import Reader, Writer
from gbench.errors import DamagedFileError
from gbench.stats import Moments
from gbench.vision.architecture import Architecture, Shape, Stage
from gbench.vision.margins import Examples, errors_at, margins_of, outputs_of
from gbench.vision.network import MAX_LEVEL, Plain, Rounded, assemble, layers_of
from gbench.vision.rounded_training import RoundedTrainer
from gbench.vision.training import Schedule

_CHOICE_DELTA = 0.05
_STEPS = (4.0, 2.0, 1.0, 0.5, 0.25)  # between levels, in units of a layer's root mean square
_TUNING_STEPS = 1500
_TUNING_WEIGHTS = 500_000  # beyond this no amount of tuning would give a short description


@dataclass(frozen=True)
class Described:
    architecture: Architecture
    standardisation: tuple[float, float]
    levels: list[Tensor]

    def encode(self) -> bytes:
        writer, architecture = Writer(), self.architecture
        writer.choice(architecture.shared, 2)
        writer.natural(architecture.input_pool - 1)
        writer.natural(len(architecture.stages) - 1)
        for stage in architecture.stages:
            for size in (stage.channels, stage.kernel, stage.stride, stage.pool):
                writer.natural(size - 1)
        standardised = self.standardisation != (0, 1)
        writer.choice(standardised, 2)
        for value in self.standardisation if standardised else ():
            writer.real(value)
        for levels in self.levels:
            writer.integers(levels.long().numpy())
        return writer.finish()

    def network(self) -> nn.Sequential:
        """In float64, where a small network's sums are exact, and so the same on any CPU."""
        return assemble(self.architecture, [Plain(levels.double()) for levels in self.levels])

    def errors(self, examples: Examples) -> Moments:
        images = examples.standardised(*self.standardisation).images
        return errors_at(margins_of(outputs_of(self.network(), images), examples.labels))


def decode(description: bytes, input_shape: Shape, classes: int) -> Described:
    reader = Reader(description)
    shared, input_pool, depth = bool(reader.choice(2)), reader.natural() + 1, reader.natural() + 1
    stages = tuple(Stage(*(reader.natural() + 1 for _ in range(4))) for _ in range(depth))
    architecture = Architecture(input_shape, classes, stages, shared, input_pool)
    if architecture.n_weights > 2**31:
        raise DamagedFileError("The description is of an impossibly large network.")
    standardisation = (reader.real(), reader.real()) if reader.choice(2) else (0.0, 1.0)
    levels = [torch.from_numpy(reader.integers(shape)) for shape in architecture.weight_shapes()]
    reader.finish()
    return Described(architecture, standardisation, levels)


def compress(
    architecture: Architecture,
    network: nn.Sequential,
    train: Examples,
    standardisation: tuple[float, float],
    between: Callable[[], None] = lambda: None,
) -> bytes:
    """The description with the best certificate on `train`."""
    inputs = train.standardised(*standardisation)
    best, best_value = b"", float("inf")
    for levels in _candidates(architecture, network, inputs, between):
        candidate = Described(architecture, standardisation, levels)
        description = candidate.encode()
        bits = 8 * len(description)
        if kl_certificate(Moments(len(train)), bits, _CHOICE_DELTA) < best_value:
            value = kl_certificate(candidate.errors(train), bits, _CHOICE_DELTA)
            if value < best_value:
                best, best_value = description, value
        between()
    return best


def _candidates(
    architecture: Architecture,
    network: nn.Sequential,
    inputs: Examples,
    between: Callable[[], None],
) -> Iterator[list[Tensor]]:
    if isinstance(layers_of(network)[0].source, Rounded):
        yield _levels_of(network)
        return
    weights = [layer.weight.detach() for layer in layers_of(network)]
    scaled = [weight / weight.square().mean().sqrt().clamp(min=1e-30) for weight in weights]
    for step in _STEPS:
        yield [(weight / step).round() for weight in scaled]
    if architecture.n_weights <= _TUNING_WEIGHTS:
        start = [Rounded(weight.clamp(-MAX_LEVEL, MAX_LEVEL)) for weight in scaled]
        tuned = assemble(architecture, [*start])
        epochs = max(1, min(50, round(_TUNING_STEPS * 64 / len(inputs))))
        trainer = RoundedTrainer(tuned, inputs, Schedule(epochs, 0.05, 64), seed=0, bit_cost=6.0)
        if trainer.run(Checkpointer(on_progress=lambda _: between())):
            yield _levels_of(tuned)


def _levels_of(network: nn.Sequential) -> list[Tensor]:
    return [layer.source.value.detach().round() for layer in layers_of(network)]
