"""Sets the intervals of `estimator=rare` against rates that are known.

A rate is known from a closed form, or from the counts in PLAIN, which `plain_counts` made by plain
simulation. Most are within 2% of the truth, and all within 3.5%, so that they are much finer than
the intervals. An interval counts as covering only if it holds that very number.
"""

import dataclasses
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from torch import nn

from benchmarks.decoders import code_of, decoder_of
from gbench.decoding.channels.gaussian import noise_sigma
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.curves.rare import rare_point
from gbench.decoding.curves.settings import Curve
from gbench.decoding.curves.simulation import Tally, simulate
from gbench.decoding.frames import FrameStream

SEEDS = (1, 2, 3)
_PLAIN_ERRORS, _PLAIN_BITS = 10_000, 10**11  # a plain simulation stops at either
# Its failed frames and all its frames, by the case's name and its Eb/N0.
PLAIN = {
    ("NR (600,40), 5 bits", 5): (10_000, 70_718_264),
    ("NR (600,40), 5 bits", 6): (3336, 299_401_197),
    ("NR (512,256), 5 bits", 4.25): (9821, 173_611_111),
    ("Tanner, min-sum", 5): (10_000, 240_887_437),
    ("BCH (63,45), BP", 9): (10_000, 57_676_502),
    ("Hamming (15,11), min-sum", 9.5): (10_000, 5_483_364_077),
    ("WiMAX (576,432), 5 bits", 5): (8263, 173_611_111),
    ("Wi-Fi (648,324), offset", 3): (4690, 154_320_987),
    ("Regular (96,48), layered BP", 5.75): (10_000, 95_822_679),
}
Q = stats.norm.sf


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    decoder: nn.Module
    code: Code
    ebn0_db: float
    fer: float | None = None  # from a closed form
    frame_errors: int = 100

    @property
    def early_stop(self) -> bool:
        return self.fer is None

    def stream(self, seed: int) -> FrameStream:
        limit = {} if self.fer is None else {"llr_max": 1e4}
        channel = ChannelSpec.named("awgn", ebn0_db=self.ebn0_db, **limit)
        return FrameStream(self.code, channel, seed, f"curve/{self.ebn0_db}")

    def known_fer(self) -> float:
        if self.fer is not None:
            return self.fer
        errors, frames = PLAIN[self.name, self.ebn0_db]
        return errors / frames


class Sum(nn.Module):
    """Decodes a repetition code. Beyond `limit`, its sum wraps round as an integer's does."""

    def __init__(self, limit: float = 1e6) -> None:
        super().__init__()
        self.limit = limit

    def forward(self, llr):
        total = llr.double().sum(dim=1, keepdim=True)
        return ((total + self.limit) % (2 * self.limit) - self.limit).float().expand_as(llr)


class Syndrome(nn.Module):
    """Decodes a Hamming code from hard decisions, so it fails at two wrong bits or more."""

    def __init__(self, code: Code) -> None:
        super().__init__()
        self.h = torch.tensor(code.sparse().toarray(), dtype=torch.float32)

    def forward(self, llr):
        syndrome = (llr < 0).float() @ self.h.T % 2
        return torch.where((syndrome[:, :, None] == self.h).all(dim=1), -llr, llr)


def repetition(n: int) -> Code:
    return Code.from_matrix(np.eye(n - 1, n) + np.eye(n - 1, n, 1))


def closed_forms() -> Iterator[Case]:
    mean = 4 * 10**1.3  # of a repetition code's summed LLR at 13 dB, whose variance is twice that
    wrong, spread = Q(math.sqrt(mean / 2)), math.sqrt(2 * mean)
    yield Case("Repetition (31,1), the sum", Sum(), repetition(31), 13, wrong)
    for n in (3, 64):
        overflowing = Sum(mean + spread * stats.norm.isf(1e-7))
        name = f"Repetition ({n},1), a sum that overflows"
        yield Case(name, overflowing, repetition(n), 13, wrong + 1e-7)
    code = code_of("hamming", n=31)
    p = Q(1 / noise_sigma(11.5, code.rate))
    yield Case("Hamming (31,26), hard", Syndrome(code), code, 11.5, stats.binom.sf(1, 31, p))


def simulated() -> Iterator[Case]:
    def case(name: str, code: Code, ebn0_db: float, rule: str, **settings) -> Case:
        return Case(name, decoder_of(code, rule, **settings), code, ebn0_db)

    layered = {"schedule": "layered"}
    fixed = layered | {"bits": 5, "scale": 0.75}
    low_rate = case("NR (600,40), 5 bits", code_of("nr", k=40, n=600), 5, "minsum", T=8, **fixed)
    yield dataclasses.replace(low_rate, frame_errors=300)
    yield dataclasses.replace(low_rate, ebn0_db=6)
    yield case("NR (512,256), 5 bits", code_of("nr", k=256, n=512), 4.25, "minsum", T=5, **fixed)
    yield case("Tanner, min-sum", code_of("tanner"), 5, "minsum", T=10, scale=0.8)
    yield case("BCH (63,45), BP", code_of("bch", n=63, k=45), 9, "bp", T=5)
    yield case("Hamming (15,11), min-sum", code_of("hamming", n=15), 9.5, "minsum", T=5)
    wimax = code_of("wimax", n=576, rate="3/4A")
    yield case("WiMAX (576,432), 5 bits", wimax, 5, "minsum", T=5, **fixed)
    wifi = code_of("wifi", n=648, rate="1/2")
    yield case("Wi-Fi (648,324), offset", wifi, 3, "minsum", T=10, offset=0.5, **layered)
    regular = code_of("regular", n=96, d_v=3, d_c=6)
    yield case("Regular (96,48), layered BP", regular, 5.75, "bp", T=10, **layered)


def plain_counts() -> None:
    """Prints the entries of PLAIN, in about 20 minutes."""
    for case in simulated():
        frames = _PLAIN_BITS // case.code.n
        *_, last = simulate({"": case.decoder}, case.stream(0), _PLAIN_ERRORS, frames, True)
        print((case.name, case.ebn0_db), (last[""].frame_errors, last[""].frames), flush=True)


def estimated(case: Case, seed: int) -> dict:
    stream = case.stream(seed)
    settings = {"frame_errors": case.frame_errors, "early_stop": case.early_stop}
    with tempfile.TemporaryDirectory() as folder:
        curve = Curve(channel=stream.channel, **settings)
        point = rare_point(case.decoder, stream, curve, "", [], Path(folder), {})
    return point.rates(Tally(frames=1))  # so that no plain frame can overrule it


def coverage(seeds: tuple[int, ...] = SEEDS) -> None:
    covers = []
    for case in (*closed_forms(), *simulated()):
        known, start = case.known_fer(), time.perf_counter()
        found = [estimated(case, seed) for seed in seeds]
        seconds = (time.perf_counter() - start) / len(seeds)
        own = [x["fer"] and x["fer_lo"] <= known <= x["fer_hi"] for x in found]
        spans = "; ".join(
            f"{x['fer_lo'] / known:.2f} to {x['fer_hi'] / known:.2f}" if x["fer"] else x["withheld"]
            for x in found
        )
        detail = f"As shares of the FER of {known:.3g}: {spans}. {seconds:.0f} s each"
        print(f"| {case.name}, {case.ebn0_db:g} dB | {own.count(True)} cover | | {detail} |")
        covers += own
    given = len(covers) - covers.count(None)
    for name, count, total, target in (
        ("Rare-event intervals that cover", covers.count(True), given, 0.9),
        ("Runs that give an interval", given, len(covers), 2 / 3),
    ):
        verdict = "met" if count >= target * total else "MISSED"
        print(f"| {name} | {count} of {total} | ≥ {target:.0%}: {verdict} | |")
