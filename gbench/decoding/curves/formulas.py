"""The curves that need no simulation: uncoded transmission, and the normal approximation.

The approximation is Q((nC − k + ½ log₂ n) / √(nV)). Here n counts the bits sent, and C and V are
the mean and the variance of 1 − log₂(1 + e^−LLR).
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gbench.core.files import Json
from gbench.decoding.channels.gaussian import noise_sigma
from gbench.decoding.channels.modulation import MODULATIONS, Modulation

# Values of the LLR of a sent 0, and their probabilities.
Law = tuple[NDArray[np.float64], NDArray[np.float64]]

CHANNELS = ("awgn", "rayleigh", "bsc", "bec")
# Sums over even grids, which converge fastest for smooth functions with thin tails.
_NOISE = np.linspace(-12, 12, 961)
_LOG_POWERS = np.linspace(-30, 4, 273)  # of a fading gain, whose power is exponential


def formula_at(row: Json, point: float) -> Json:
    """Returns the "ber" and "fer" at `point` of the formula baseline to which `row` belongs.

    `row` is a row of that curve, and gives the formula (its role), the channel and the code's size.
    `point` is on the row's axis: an Eb/N0 or Es/N0 in dB, or a p. The normal approximation's "ber"
    is None.
    """
    if row.get("axis") == "esn0_db":
        point += row["ebn0_db"] - row["esn0_db"]
    if (name := row.get("modulation") or "bpsk") != "bpsk":
        return uncoded_symbols(MODULATIONS[name], row["channel"], point, row["k"])
    return FORMULAS[row["role"]](row["channel"], point, row["k"], row["n_sent"])


def uncoded_symbols(modulation: Modulation, channel: str, ebn0_db: float, k: int) -> Json:
    """Returns the "ber" and "fer" of k uncoded bits in QPSK or QAM, decided by the nearest symbol.

    `channel` is "awgn" or "rayleigh".

    >>> round(uncoded_symbols(MODULATIONS["qam16"], "awgn", 8, 4)["ber"], 5)
    0.00925
    """
    order = np.argsort(modulation.amplitudes)
    levels, powers, chances = modulation.amplitudes[order], np.ones(1), np.ones(1)
    if channel == "rayleigh":
        powers = np.exp(_LOG_POWERS)
        chances = powers * np.exp(-powers) / (powers @ np.exp(-powers))
    # Crossing each border, away from the sent level, adds or mends one wrong bit.
    distances = (levels[1:] + levels[:-1]) / 2 - levels[:, None]
    added = np.diff(np.bitwise_count(order[:, None] ^ order).astype(int)) * np.sign(distances)
    reach = np.sqrt(powers)[:, None, None] / noise_sigma(ebn0_db, modulation.bits)
    beyond = special.ndtr(-np.abs(distances) * reach)
    ber = chances @ (beyond * added).mean(axis=1).sum(axis=1) / modulation.depth
    in_a_part = 2 * beyond[:, 0, 0] * (1 - 1 / len(levels))
    in_a_symbol = chances @ (in_a_part * (2 - in_a_part))
    return {"ber": float(ber), "fer": -math.expm1(k / modulation.bits * math.log1p(-in_a_symbol))}


def uncoded(channel: str, point: float, k: int, n_sent: int) -> Json:
    """Returns the "ber" and "fer" of k bits sent uncoded, at `point`, an Eb/N0 in dB or a p.

    `channel` is "awgn" or "rayleigh" with BPSK, or "bsc" or "bec". An erasure counts as half a
    wrong bit, and fails its frame. `n_sent` is not used.

    >>> round(uncoded("awgn", 0, 1, 1)["ber"], 4), uncoded("bec", 0.5, 2, 2)
    (0.0786, {'ber': 0.25, 'fer': 0.75})
    """
    snr = 10 ** (point / 10)
    root = math.sqrt(1 + snr)
    rates = {"awgn": math.erfc(math.sqrt(snr)) / 2, "rayleigh": 0.5 / root / (root + snr**0.5)}
    hit = rates.get(channel, point)
    fer = -math.expm1(k * math.log1p(-hit)) if hit < 1 else 1.0
    return {"ber": hit / 2 if channel == "bec" else hit, "fer": fer}


def normal_approximation(channel: str, point: float, k: int, n_sent: int) -> Json:
    """Approximates the least "fer" of any code that sends k information bits in `n_sent` bits.

    It is Polyanskiy, Poor and Verdú's formula. `point` is an Eb/N0 in dB if `channel` is "awgn" or
    "rayleigh", and a p if it is "bsc" or "bec". The result's "ber" is None.
    """
    llr, chances = _law(channel, point, k / n_sent)
    information = 1 - np.logaddexp(0, -llr) / math.log(2)
    capacity = chances @ information
    dispersion = chances @ (information - capacity) ** 2
    # Their Theorem 53 shows that the erasure channel has no third term.
    spare = n_sent * capacity - k + (0 if channel == "bec" else math.log2(n_sent) / 2)
    spread = math.sqrt(n_sent * dispersion)
    return {"ber": None, "fer": float(special.ndtr(-spare / spread) if spread else spare < 0)}


def _law(channel: str, point: float, rate: float) -> Law:
    if channel in ("bsc", "bec"):
        size = float(np.clip(special.logit(1 - point), -1e3, 1e3))
        values = [1e3, 0] if channel == "bec" else [size, -size]
        return np.array(values), np.array([1 - point, point])
    powers = np.exp(_LOG_POWERS)[:, None] if channel == "rayleigh" else np.ones((1, 1))
    mean = 2 * powers / noise_sigma(point, rate) ** 2
    chances = powers * np.exp(-powers - _NOISE**2 / 2)
    return (mean + np.sqrt(2 * mean) * _NOISE).ravel(), chances.ravel() / chances.sum()


FORMULAS: dict[str, Callable[[str, float, int, int], Json]] = {
    "normal_approximation": normal_approximation,
    "uncoded": uncoded,
}
