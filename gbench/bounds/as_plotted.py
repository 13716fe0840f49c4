"""The four rivals in the CNN paper's figures, as its authors' public code computes them.

They are here to reproduce those figures. None is its source's theorem, and none is a guarantee.
That code standardises the images, and takes the norm of a kernel reshaped to a matrix, which can
be below the norm of the convolution.
"""

import dataclasses
import math

from gbench.bounds import golowich as _golowich
from gbench.bounds.facts import NetworkFacts
from gbench.bounds.outcome import NotApplicable
from gbench.bounds.terms import products_of_others, two_thirds_norm

SUFFIX = "_as_plotted"


def golowich(facts: NetworkFacts) -> float:
    """Computes Golowich et al.'s bound as the CNN paper's figures do, which is no guarantee.

    It takes the norm of the standardised images.
    """
    return _golowich.bound(dataclasses.replace(facts, data_norm=_standardised(facts)[0]))


def long_sedghi(facts: NetworkFacts) -> float:
    """Computes Long and Sedghi's bound as the CNN paper's figures do, which is no guarantee.

    The geometric mean of the layers' norms stands in for each layer's change since initialisation.
    """
    _standardised(facts)
    depth, product = len(facts.layers), math.prod(facts.each("reshaped_norm"))
    counting = math.sqrt(sum(facts.each("n_weights")) / facts.m)
    return depth * math.pow(product, 1 / depth) * counting / facts.gamma


def graf(facts: NetworkFacts) -> float:
    """Computes Graf et al.'s bound as the CNN paper's figures do, which is no guarantee.

    The weights stand in for their changes since initialisation, and a logarithm for its root.
    """
    scale = 4 * _standardised(facts)[1] / facts.gamma
    others = products_of_others(facts.each("reshaped_norm"))
    capacity = two_thirds_norm(
        scale * s * b for s, b in zip(others, facts.each("tap_norm"), strict=True)
    )
    width = math.log(2 * max(facts.each("n_weights")))
    return 24 * math.log(facts.m) * width * capacity / math.sqrt(facts.m)


def ledent(facts: NetworkFacts) -> float:
    """Computes Ledent et al.'s bound as the CNN paper's figures do, which is no guarantee.

    Each layer's term has the last layer's norm, and no factor for the layer's positions.
    """
    m, depth, reach = facts.m, len(facts.layers), (_standardised(facts)[1] + 1) / facts.gamma
    others = products_of_others([s + 1 / depth for s in facts.each("reshaped_norm")])
    radii = [(facts.each("tap_norm")[-1] + 1 / depth) * s for s in others]
    # Γ stands under the root of a logarithm, so the largest radius is close enough to it.
    covering = math.sqrt(math.log2(2 + 32 * reach * max(radii) * m**2))
    return 1536 * depth * reach * two_thirds_norm(radii) * covering * math.log(m) / math.sqrt(m)


def _standardised(facts: NetworkFacts) -> tuple[float, float]:
    """Returns the norm of all the standardised images together, and the largest norm of one.

    It raises NotApplicable without shared convolutions, or if the images cannot be standardised.
    """
    if facts.each("positions")[0] == 1 or facts.layers[0].reshaped_norm is None:
        raise NotApplicable("is for networks with shared convolutions")
    if facts.largest_standardised is None:
        raise NotApplicable("needs images that can be standardised")
    return math.sqrt(facts.m * facts.input_values), facts.largest_standardised
