"""Chooses checks and weights by simulation: for `decoder.checks=auto`, and for an ensemble.

Both draw frames of their own, and never look at a job's m training frames.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gbench.core import progress
from gbench.core.seeds import permutation
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.decoders.ensemble_module import Candidates, EnsembleDecoder
from gbench.decoding.decoders.message_passing import MessagePassing
from gbench.decoding.decoders.min_sum import MinSumRule
from gbench.decoding.decoders.module import Core
from gbench.decoding.frames import FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.light_checks import light_words, on_graph, with_checks
from gbench.decoding.measure import measure
from gbench.decoding.tuning import tuned_min_sum

_BASES = (0, 2, 4, 8, 16, 32)  # of light checks, that a graph may stack. 0 stands for H as given
_HARD_FER = 0.1  # at which there are enough failures to learn from
_AUTO_FRAMES, _AUTO_EDGES = 4 * BLOCK, 128  # the edges are for each bit of the code
# The first member sees every frame and so must be quick. Each later one may have twice the edges.
_FIRST_EDGES, _MOST_EDGES = 32, 128
_MINED_BLOCKS, _BLOCKS_AT_ONCE = 320, 16
_JUDGED_FRAMES = 1024  # on which a member's candidates are compared
_MISSED = 0.001  # the share of the first member's failures that may count as sure
_VARIANTS = 3  # other graphs of the best size that are tried


def best_graph(spec: MessagePassing, code: Code) -> Code:
    """Returns the same code with the H on which the decoder `spec` has the least simulated BER.

    The candidates are H as given and sets of low-weight checks, compared on AWGN at a FER of 10% or
    more. A min-sum that will be tuned or trained is judged by tuned min-sum, and any other as it
    is. The choice depends on the code and the settings alone.
    """

    def decoder(graph: Code, stream: FrameStream) -> nn.Module:
        if not (isinstance(spec, MinSumRule) and spec.weight_kinds()):
            return spec.build(graph)
        return tuned_min_sum(
            dataclasses.replace(stream, code=graph), _AUTO_FRAMES, spec.like_for_like()
        )

    start = FrameStream(code, ChannelSpec.named("awgn", ebn0_db=8), 0, "checks")
    stream = _hard(start, spec.build(code))
    graphs = [_graph(code, bases, 0) for bases in _sizes(code, _AUTO_EDGES)]
    return min(graphs, key=lambda x: measure(decoder(x, stream), stream, 4 * _AUTO_FRAMES).ber.mean)


@dataclass(frozen=True)
class _Weights:
    """Five numbers from which an ensemble member's scales, offset and feedback all follow.

    The scale changes geometrically over the iterations. One that grows first settles the surest
    bits.
    """

    start: float = 2.0  # log₂ of the first scale times the mean number of checks at a bit
    growth: float = 1.0  # log₂ of what the scale gains from the first iteration to the last
    offset: float = 0.5
    to_codeword: float = 0.0  # the feedback on frames that have one
    to_output: float = 0.0  # and on the others

    def near(self, has_feedback: bool) -> Iterator["_Weights"]:
        for move in (-1, 1):
            if has_feedback:
                yield dataclasses.replace(self, to_codeword=self.to_codeword + move / 2)
                yield dataclasses.replace(self, to_output=self.to_output + move / 2)
            yield dataclasses.replace(self, start=self.start + move / 2)
            yield dataclasses.replace(self, growth=self.growth + move)
            yield dataclasses.replace(self, offset=max(0, self.offset + move / 4))

    def given_to(self, member: Core) -> Core:
        first = min(1.0, 2**self.start * member.code.n / member.code.edges)
        scales = np.geomspace(first, min(1.25, first * 2**self.growth), member.config.T)
        member.weights["scale"].copy_(torch.from_numpy(scales)[:, None])
        member.weights["offset"].fill_(self.offset)
        member.get_buffer("feedback").copy_(torch.tensor([self.to_codeword, self.to_output]))
        return member


@torch.no_grad()
def train_ensemble(ensemble: EnsembleDecoder, stream: FrameStream) -> None:
    """Chooses each member's checks and weights in turn, and the ensemble's `doubt`, in place.

    Each member gets those that leave the fewest failures after the earlier members. A failure is a
    frame for which no member has found a codeword as likely as the one that was sent. The frames
    are new ones from the channel of `stream`, with more noise if that gives too few.
    """
    code, device = ensemble.code, ensemble.doubt.device
    tuned = dict.fromkeys(_BASES, _Weights())  # the last that was best, for each size of graph

    def member(bases: int, variant: int) -> Core:
        return tuned[bases].given_to(ensemble.new_member(_graph(code, bases, variant)).to(device))

    stream = dataclasses.replace(stream, name="fresh/ensemble")
    stream = _hard(stream, *(member(bases, 0).cpu() for bases in _sizes(code, _FIRST_EDGES)))
    frames = stream.take(8 * _JUDGED_FRAMES, _MINED_BLOCKS).to(device)
    failures = Candidates.none(frames.llr)
    sent = failures.discrepancy(frames.symbols)

    for place in range(len(ensemble.members)):
        progress.advance(place / len(ensemble.members))
        some = slice(_JUDGED_FRAMES if place else None)
        left = functools.partial(_left, ensemble, failures.take(some), sent[some])
        sizes = _sizes(code, min(_FIRST_EDGES * 2**place, _MOST_EDGES))
        variant = place * (_VARIANTS + 1)
        scores = {bases: left(member(bases, variant)) for bases in sizes}
        for bases in sorted(sizes, key=scores.__getitem__)[: None if place < 2 else 2]:
            found = _descend(member(bases, variant), tuned[bases], left, place > 0)
            tuned[bases], scores[bases] = found
        best = min(sizes, key=scores.__getitem__)
        ensemble.members[place] = chosen = min(
            (member(best, variant + x) for x in range(_VARIANTS + 1)), key=left
        )
        if place:
            failures, sent = _failures(ensemble.after(chosen, failures), sent)
        else:
            failures, sent = _mined(ensemble, stream)


def _mined(ensemble: EnsembleDecoder, stream: FrameStream) -> tuple[Candidates, Tensor]:
    """Returns the first member's failures on `stream`, and the discrepancy of each one's sent word.

    It also sets `ensemble.doubt`, so low that about 0.1% of those failures would pass as sure.
    """
    parts = []
    for block in range(0, _MINED_BLOCKS, _BLOCKS_AT_ONCE):
        frames = stream.take(_BLOCKS_AT_ONCE * BLOCK, block).to(ensemble.doubt.device)
        found = ensemble.after(ensemble.members[0], Candidates.none(frames.llr))
        own, sent = _failures(found, found.discrepancy(frames.symbols))
        parts.append((*vars(own).values(), sent))
        progress.advance()
    *state, sent = map(torch.cat, zip(*parts, strict=True))
    failures, most = Candidates(*state), ensemble.code.n  # no discrepancy is larger than that
    ratios = (failures.cost / failures.llr.abs().mean(dim=1)).nan_to_num(most, most).sort().values
    ensemble.doubt.fill_(ratios[int(_MISSED * len(ratios))] if len(ratios) else most)
    return failures, sent


def _failures(found: Candidates, sent: Tensor) -> tuple[Candidates, Tensor]:
    """Returns the rows of `found` and of `sent` for the frames that are still failures.

    Those have no codeword as likely as the sent one. `sent` [frames] is the sent word's
    discrepancy: its sum of |LLR| where it goes against the channel.
    """
    rows = (found.cost > sent).nonzero()[:, 0]
    return found.take(rows), sent[rows]


def _left(ensemble: EnsembleDecoder, failures: Candidates, sent: Tensor, member: Core) -> int:
    progress.advance()
    return int((ensemble.after(member, failures).cost > sent).sum())


def _descend(
    member: Core, start: _Weights, left: Callable[[Core], int], has_feedback: bool
) -> tuple[_Weights, int]:
    """Searches from `start` for weights that lower `left(member)`, the number of failures.

    Returns a local minimum and its number of failures. It overwrites the member's weights with each
    trial, and need not leave the best there. The feedback is searched only if `has_feedback`.
    """
    score = functools.cache(lambda weights: left(weights.given_to(member)))
    while (better := min([start, *start.near(has_feedback)], key=score)) != start:
        start = better
    return start, score(start)


def _sizes(code: Code, edges_a_bit: int) -> list[int]:
    """Lists the sizes of H to try, in multiples of n - k low-weight checks, with 0 for H as given.

    Apart from 0, they are those whose H has at most `edges_a_bit` · n ones.
    """
    enough = (x for x in _BASES[1:] if x * (code.n - code.k) <= len(light_words(code)))
    fitting = itertools.takewhile(
        lambda x: _graph(code, x, 0).edges <= edges_a_bit * code.n, enough
    )
    return [0, *fitting]


@functools.lru_cache(maxsize=64)
def _graph(code: Code, bases: int, variant: int) -> Code:
    if bases:
        return with_checks(code, bases * (code.n - code.k), variant)
    order = permutation(code.n_checks, variant, "checks")
    return on_graph(code, code.sparse().toarray()[order]) if variant else code


def _hard(stream: FrameStream, *decoders: nn.Module) -> FrameStream:
    """Returns the stream with its Eb/N0 lowered until each decoder has a FER of at least 10%.

    It goes in steps of 0.25 dB, and gives up at -20 dB. A channel with no Eb/N0 stays as it is.
    """
    while (ebn0_db := stream.channel.number("ebn0_db")) is not None and ebn0_db > -20:
        with progress.portion(0, 0):
            if all(measure(each, stream, 2 * BLOCK).fer.mean >= _HARD_FER for each in decoders):
                break
        stream = dataclasses.replace(stream, channel=stream.channel.changed(ebn0_db=ebn0_db - 0.25))
    return stream
