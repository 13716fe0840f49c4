"""Reads the norms that bounds need off a network, in float64, or says why none applies."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm

from gbench.bounds import LayerFacts, NetworkFacts
from gbench.networks.chain import Link, chain_of, without_biases
from gbench.networks.spectral import convolution_norm, matrix_norm


@torch.no_grad()
def network_facts(
    network: nn.Module,
    initial: nn.Module | None,
    images: Tensor,
    gamma: float,
    delta: float,
) -> NetworkFacts:
    """Returns the norms and sizes of a network and its inputs, or raises NotApplicable.

    A network with biases is described as the bias-free one that computes the same.

    Args:
        initial: The network before training. With None, distances from it are left out.
        images: The training inputs as the network sees them: [m, channels, height, width],
            [m, height, width] or [m, features].
        gamma: The margin, in the units of the network's outputs.
        delta: The probability with which a bound may fail.
    """
    chains = [chain_of(each, images) for each in (network, initial) if each is not None]
    if [x.weight.shape for x in chains[0]] != [x.weight.shape for x in chains[-1]]:
        raise ValueError("The initial network has other layers than the trained one.")
    has_biases = any(link.bias is not None for chain in chains for link in chain)
    if images.ndim == 2 or (has_biases and chains[0][0].weight.ndim == 2):
        images = images.flatten(1)[:, :, None, None]
    elif images.ndim == 3:
        images = images[:, None]
    if has_biases:
        chains = [without_biases(chain, images.shape[1]) for chain in chains]

    size, facts = (images.shape[2], images.shape[3]), []
    for link, start in zip(chains[0], chains[-1], strict=True):
        layer_facts, size = _layer_facts(link, None if initial is None else start.weight, size)
        facts.append(layer_facts)

    pooled = any(link.pool != (1, 1) for link in chains[0])
    of_inputs = input_facts(images, gamma, delta, has_biases)
    return replace(of_inputs, layers=tuple(facts), pooled=pooled)


def input_facts(images: Tensor, gamma: float, delta: float, constant: bool = False) -> NetworkFacts:
    """Returns the sizes and norms of `images` [m, ...], as `NetworkFacts` that have no layers.

    `gamma` and `delta` are only stored. With `constant`, the norms and the number of channels count
    one more channel that is 1 everywhere, which stands in for biases.
    """
    images = images[:, :, None, None] if images.ndim == 2 else images
    by_pixel = torch.zeros(images.shape[2:], dtype=torch.float64, device=images.device)
    size, sums, squares = images[0].numel(), [], []
    for batch in (batch.double() for batch in images.split(max(1, 2**22 // size))):
        energy = batch.square().sum(dim=1)
        by_pixel += (energy + constant).sum(dim=0)
        sums.append(batch.flatten(1).sum(dim=1))
        squares.append(energy.flatten(1).sum(dim=1))
    total, square = torch.cat(sums), torch.cat(squares)
    mean = total.mean() / size
    centred = square - 2 * mean * total + size * mean**2  # each input's squared norm
    variance = float(centred.mean()) / size
    return NetworkFacts(
        layers=(),
        m=len(images),
        input_positions=by_pixel.numel(),
        input_channels=images.shape[1] + constant,
        data_norm=math.sqrt(by_pixel.sum()),
        largest_input=math.sqrt(square.max() + constant * by_pixel.numel()),
        pixel_energy=float(by_pixel.max()),
        gamma=gamma,
        delta=delta,
        input_values=size,
        largest_standardised=math.sqrt(centred.max() / variance) if variance > 0 else None,
    )


def _layer_facts(
    layer: Link, start: Tensor | None, size: tuple[int, int]
) -> tuple[LayerFacts, tuple[int, int]]:
    weight = layer.weight
    padded = (size[0] + layer.padding[0], size[1] + layer.padding[1])
    # A linear layer is one neuron that reads every position.
    window = size if weight.ndim == 2 else weight.shape[-2:]
    height, width = ((padded[i] - window[i]) // layer.stride[i] + 1 for i in range(2))
    filters = weight if weight.ndim == 5 else weight[None]
    norms = vector_norm(filters.flatten(1), dim=1)

    def operator_norm(kernel: Tensor) -> float | None:
        if kernel.ndim == 5 or set(layer.stride) != {1}:
            return None
        return matrix_norm(kernel) if kernel.ndim == 2 else convolution_norm(kernel, *padded)

    of_shared: dict[str, float | None] = {}
    if weight.ndim < 5:
        of_shared["tap_norm"] = float(vector_norm(weight, dim=1).sum())
        of_shared["reshaped_norm"] = matrix_norm(weight.flatten(1))
    if start is not None and weight.ndim < 5:
        change = weight - start.to(weight.device)
        of_shared |= {
            "operator_change": operator_norm(change),
            "frobenius_change": float(vector_norm(change)),
            "row_change": float(vector_norm(change.flatten(1), dim=1).sum()),
            "tap_change": float(vector_norm(change, dim=1).sum()),
        }
    facts = LayerFacts(
        degree=math.prod(window),
        positions=height * width,
        channels=filters.shape[1],
        n_weights=weight.numel(),
        filter_norm=float(norms.max()),
        matrix_norm=float(vector_norm(norms)) * math.sqrt(height * width / len(filters)),
        largest_row_norm=float(vector_norm(filters.flatten(2), dim=2).max()),
        operator_norm=operator_norm(weight),
        **of_shared,
    )
    return facts, (height // layer.pool[0], width // layer.pool[1])
