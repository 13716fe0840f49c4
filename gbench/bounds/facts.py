"""Everything that a bound may know about a trained model and its training set."""

import math
from dataclasses import dataclass

from gbench.bounds.outcome import NotApplicable


@dataclass(frozen=True)
class DecoderFacts:
    """What a bound knows of a decoder with T iterations, trained on m frames of n bits.

    `decoder` is its family, such as "nnms", and the bound may fail with probability `delta`. A
    user's decoder has a T of 0 unless it has a setting of that name.
    """

    decoder: str
    n: int
    d_v: int  # the largest column weight
    T: int
    m: int
    w: float | None  # the enforced limit on weights, if there is one
    b_lambda: float  # the limit on LLRs
    delta: float
    largest_weight: float = 0.0
    schedule: str | None = "flooding"
    bits: int | None = None  # of a message, in fixed point
    counted_bits: int | None = None  # on which errors are counted; None stands for all n
    # The mean, over those bits, of the bits of learned state that each output depends on.
    bits_in_view: float | None = None
    train_error: float | None = None  # None before any training
    channel_weights: bool = False  # whether min-sum also weighs each LLR in each iteration
    post: str | None = None  # the step that follows the decoder, such as "osd"

    @property
    def trained(self) -> bool:
        """Whether the decoder has learned anything from the frames."""
        return self.w is not None or bool(self.bits_in_view)


@dataclass(frozen=True)
class LayerFacts:
    """The sizes and norms of a layer with effective weight K and change Δ since initialisation.

    A norm is None where it is not defined: operator norms for unshared or strided layers,
    and changes where the initial weights are unknown.
    """

    degree: int  # k: the positions that one output position reads
    positions: int  # d
    channels: int  # c
    n_weights: int  # N
    filter_norm: float  # ‖K‖_F; if unshared, the largest over positions
    matrix_norm: float  # Frobenius norm of the layer's full matrix
    largest_row_norm: float
    operator_norm: float | None = None  # s
    operator_change: float | None = None  # op(Δ)
    frobenius_change: float | None = None  # ‖Δ‖_F
    row_change: float | None = None  # a = Σ_out ‖Δ[out]‖
    tap_change: float | None = None  # b = Σ_{out,u,v} ‖Δ[out,:,u,v]‖
    tap_norm: float | None = None  # the same sum for K
    reshaped_norm: float | None = None  # the operator norm of K as a matrix [out, all the rest]


@dataclass(frozen=True)
class NetworkFacts:
    """What a bound knows of a bias-free ReLU network with a linear last layer, on m inputs.

    `gamma` is the margin, and the bound may fail with probability `delta`.

    A bound that asks for the model also runs on other networks, whose `layers` are then empty.
    """

    layers: tuple[LayerFacts, ...]
    m: int
    input_positions: int
    input_channels: int
    data_norm: float  # X = sqrt(Σ_i ‖x_i‖²)
    largest_input: float  # B = max_i ‖x_i‖
    pixel_energy: float  # P = max over pixels of Σ_i ‖x_i[pixel]‖²
    gamma: float
    delta: float
    pooled: bool = False  # only a bound whose file says `covers_pooling` then gets these facts
    input_values: int = 0  # of one input, without any constant channel
    # B, once all the inputs' values together have mean 0 and variance 1. None if all are equal.
    largest_standardised: float | None = None

    @property
    def classes(self) -> int:
        """The number of the network's outputs."""
        return int(self.each("channels")[-1])

    @property
    def rho(self) -> float:
        """ρ: the product of the layers' `filter_norm`."""
        return math.prod(self.each("filter_norm"))

    @property
    def matrix_rho(self) -> float:
        """The product of the layers' `matrix_norm`."""
        return math.prod(self.each("matrix_norm"))

    @property
    def widest(self) -> int:
        """W: the most values in any layer, the input included."""
        sizes = (layer.positions * layer.channels for layer in self.layers)
        return max(self.input_positions * self.input_channels, *sizes)

    def each(self, norm: str) -> list[float]:
        """Lists the field of `LayerFacts` that is named `norm`, for every layer in order.

        It raises NotApplicable if there are no layers, or if the field is None in any of them.
        """
        if not self.layers:
            raise NotApplicable("needs a chain of linear layers with ReLU")
        values = [getattr(layer, norm) for layer in self.layers]
        if None not in values:
            return values
        if "operator" in norm and any(layer.operator_norm is None for layer in self.layers):
            raise NotApplicable("needs operator norms, which unshared or strided layers lack")
        raise NotApplicable("needs the initial weights")
