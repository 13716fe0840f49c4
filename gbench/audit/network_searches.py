"""Networks that memorise random labels at any m, so that their true error is chance.

A trained MLP is the ordinary case. A linear fit has about the least norm that can memorise, and a
lookup table costs so little that it reaches a million samples.
"""

import dataclasses
import itertools
import math
from typing import Any

import torch
from torch import Tensor

from gbench.audit.attempt import DELTA, Fit, network_of, signs, train
from gbench.audit.least_squares import PASSES, least_squares
from gbench.audit.search import Search
from gbench.bounds import LayerFacts, NetworkFacts
from gbench.networks.facts import network_facts
from gbench.networks.margins import errors_at, margins_of

_CLASSES = 10
_STEPS = 100
_BATCH = 128
_INPUT_SCALES = (1.0, 256.0, 1 / 256)
_GAMMAS = (1.0, 1 / 256, 8.0)  # with the ends of what gamma=auto tries


def trained_mlp(m: int, generator: torch.Generator) -> Fit:
    """Returns the `Fit` of an MLP that is trained on m Gaussian inputs with 10 random labels.

    It has 64 features and one hidden layer of width m/4.
    """
    width, features = m // 4, 64
    inputs = torch.randn(m, features, generator=generator)
    labels = torch.randint(_CLASSES, (m,), generator=generator)
    shapes = [(width, features), (_CLASSES, width)]
    initial = [torch.randn(shape, generator=generator) / math.sqrt(shape[1]) for shape in shapes]
    network = network_of(initial)
    train(network, inputs, labels, _STEPS)
    facts = network_facts(network, network_of(initial), inputs, 1.0, DELTA)
    return _fit(facts, margins_of(network(inputs).detach(), labels), f"width {width:,}")


def least_norm(m: int, generator: torch.Generator) -> Fit:
    """Returns the `Fit` of the linear model of least norm to m inputs with 2 random labels.

    The inputs have 2m Gaussian features, and the fit aims at margins just above γ = 1.
    """
    inputs, y = torch.randn(m, 2 * m, generator=generator), signs(generator, m)
    # Rows ±w give the margin 2 y ⟨w, x⟩.
    w = least_squares(inputs, 1.01 / 2 * y)
    last = torch.stack([w, -w])
    facts = network_facts(network_of([last]), network_of([0 * last]), inputs, 1.0, DELTA)
    return _fit(facts, margins_of(inputs @ last.T, (y < 0).long()), f"{2 * m:,} features")


def lookup_table(m: int, generator: torch.Generator) -> Fit:
    """Returns the `Fit` of an MLP that is built, untrained, to look up m random labels.

    Its weights are a square table of about 4m cells, and each input names a row and a column.
    """
    side = 2 * math.isqrt(m)
    rows, columns = torch.randint(side, (2, m), generator=generator)
    labels = torch.randint(_CLASSES, (m,), generator=generator)
    hidden, last = table_weights(side, rows, columns, labels)
    # An input has two ones, so the first layer adds two columns of its weights.
    by_input, outputs = hidden.T.contiguous(), torch.empty(m, _CLASSES)
    for start in range(0, m, _BATCH):
        some = slice(start, start + _BATCH)
        outputs[some] = (by_input[rows[some]] + by_input[side + columns[some]]).relu_() @ last.T
    # All inputs have the same norm, so one of them gives the facts of all.
    one = torch.zeros(1, 2 * side)
    one[0, [0, side]] = 1
    facts = network_facts(
        network_of([hidden, last]), network_of([0 * hidden, 0 * last]), one, 1.0, DELTA
    )
    facts = dataclasses.replace(
        facts, m=m, data_norm=math.sqrt(m) * facts.data_norm, pixel_energy=m * facts.pixel_energy
    )
    return _fit(facts, margins_of(outputs, labels), f"width {side + 1:,}")


def table_weights(side: int, rows: Tensor, columns: Tensor, labels: Tensor) -> list[Tensor]:
    """Returns the two weight matrices of an MLP that looks a label up in a `side` × `side` table.

    Sample i lies in the cell (`rows[i]`, `columns[i]`), and a cell holds its first sample's label.
    An input is a one-hot row followed by a one-hot column.

    Each row has a unit that outputs the cell's label t, and that any other row turns off. One more
    unit is always 1. Class c's output is 2 (2ct - c²), which is largest at c = t, by a margin of 2.
    """
    cells, order = rows * side + columns, torch.arange(len(labels))
    first = torch.zeros(side * side, dtype=torch.int64)
    first.scatter_reduce_(0, cells, order, "amin", include_self=False)
    hidden = torch.zeros(side + 1, 2 * side)
    hidden[:side, :side] = _CLASSES * (torch.eye(side) - 1)
    hidden[:side, side:] = labels[first].view(side, side)
    hidden[side, :side] = 1
    classes = torch.arange(float(_CLASSES))[:, None]
    return [hidden, 2 * torch.cat([2 * classes.expand(-1, side), -(classes**2)], dim=1)]


def _fit(facts: NetworkFacts, margins: Tensor, size: str) -> Fit:
    chance, presentations = 1 - 1 / facts.classes, {}
    for scale, gamma in itertools.product(_INPUT_SCALES, _GAMMAS):
        words = [] if scale == 1 else [f"inputs × {scale:.3g}"]
        words += [] if gamma == 1 else [f"γ = {gamma:.3g}"]
        presentations[", ".join(words)] = rescaled(facts, scale, gamma)
    return Fit(presentations, chance - errors_at(margins, 1.0).mean, chance, size)


def rescaled(facts: NetworkFacts, inputs: float, margins: float) -> NetworkFacts:
    """Returns the same classifier's facts, with its inputs times `inputs` and γ times `margins`.

    The first layer undoes the one and the last layer follows the other, so the margin error stays.
    A bound that forgets either scale claims less in one of these presentations.
    """
    layers = list(facts.layers)
    layers[0] = _multiplied(layers[0], 1 / inputs)
    layers[-1] = _multiplied(layers[-1], margins)
    return dataclasses.replace(
        facts,
        layers=tuple(layers),
        data_norm=inputs * facts.data_norm,
        largest_input=inputs * facts.largest_input,
        pixel_energy=inputs**2 * facts.pixel_energy,
        gamma=margins * facts.gamma,
    )


def _multiplied(layer: LayerFacts, factor: float) -> LayerFacts:
    """Scales a layer's weights. Its float fields are norms, and its whole numbers are sizes."""
    fields = dataclasses.asdict(layer).items()
    norms: dict[str, Any] = {name: factor * x for name, x in fields if isinstance(x, float)}
    return dataclasses.replace(layer, **norms)


NETWORK_SEARCHES = (
    Search(
        "an MLP trained on 10 random labels",
        sizes=(128, 256, 512, 1024, 2048, 4096),
        limits=f"width 1,024, {_STEPS} steps",
        fit=trained_mlp,
    ),
    Search(
        "the linear fit of least norm to 2 random labels",
        sizes=(128, 256, 512, 1024, 2048, 4096),
        limits=f"8,192 features, {PASSES} steps",
        fit=least_norm,
    ),
    Search(
        "an MLP built as a table of 10 random labels",
        sizes=tuple(4**power for power in range(5, 11)),
        limits="width 2,049",
        fit=lookup_table,
    ),
)
