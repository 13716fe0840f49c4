"""An ensemble of decoders as a torch module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from gbench.decoding.code import Code
from gbench.decoding.decoders.message_passing import MessagePassing
from gbench.decoding.decoders.module import Core
from gbench.decoding.kernels.saturation import BP_LIMIT
from gbench.decoding.light_checks import on_graph


@dataclass
class Candidates:
    """The best that the members so far have found for each of some frames.

    Attributes:
        llr: The channel's LLRs [frames, n].
        output: The likeliest codeword as LLRs of ±40. Without one, it is the channel's LLRs plus
            each member's output, clamped to ±1.
        cost: That codeword's Σ |LLR| against the channel [frames], or infinity if there is none.
        votes: How many members have found that codeword [frames].
    """

    llr: Tensor
    output: Tensor
    cost: Tensor
    votes: Tensor

    @classmethod
    def none(cls, llr: Tensor) -> "Candidates":
        """Returns the state before any member has run."""
        return cls(llr, llr, llr.new_full([len(llr)], torch.inf), llr.new_zeros(len(llr)))

    def take(self, rows: Tensor | slice) -> "Candidates":
        """Returns the state of the frames that `rows` selects."""
        return Candidates(*(part[rows] for part in vars(self).values()))

    def discrepancy(self, symbols: Tensor) -> Tensor:
        """Returns each frame's sum of |LLR| over the bits where `symbols` go against the channel.

        `symbols` [frames, n] are +1 for 0 and -1 for 1. The likeliest word has the least sum.
        """
        return (self.llr * symbols).clamp_(max=0).sum(dim=1).neg_()


class EnsembleDecoder(nn.Module):
    """Runs its members in turn, and returns the likeliest of their outputs that is a codeword.

    A member's input is the channel's LLRs, pushed towards or away from the best output so far by
    its `feedback`. That has one step for frames with a codeword, and one for those without.

    A frame needs no more members once its best codeword has a discrepancy of at most `doubt` times
    the frame's mean |LLR|, for each member that found it. A frame that ends with no codeword meets
    all but the first member once more, now with other feedback. The members always stop early. Each
    has its H as the buffer `checks`, so the weights' file holds all that training chose.
    """

    doubt: Tensor
    _h: Tensor
    is_compiled = True

    def __init__(self, code: Code, member: MessagePassing, count: int, backend: str) -> None:
        super().__init__()
        self.code, self._member, self._backend = code, member, backend
        self.members = nn.ModuleList([self.new_member(code) for _ in range(count)])
        self.register_buffer("doubt", torch.zeros(()))
        h = torch.from_numpy(code.sparse().toarray().T.astype(np.float32))
        self.register_buffer("_h", h, persistent=False)

    def new_member(self, graph: Code) -> Core:
        """Returns an untrained member on the H of `graph`, without adding it to the ensemble.

        Its buffers are that H, as `checks`, and a `feedback` of zeros.
        """
        member = cast(Core, self._member.build(graph, self._backend))
        member.register_buffer(
            "checks", torch.from_numpy(graph.sparse().toarray().astype(np.uint8))
        )
        member.register_buffer("feedback", torch.zeros(2))
        return member

    def _load_from_state_dict(self, state: Mapping[str, Tensor], prefix: str, *more: Any) -> None:
        for place in range(len(self.members)):
            checks = state[f"{prefix}members.{place}.checks"].numpy(force=True)
            self.members[place] = self.new_member(on_graph(self.code, checks)).to(self._h.device)
        super()._load_from_state_dict(state, prefix, *more)

    def forward(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """Decodes LLRs [..., n] into each frame's likeliest codeword found, as LLRs of ±40.

        A frame with no codeword gets a soft output. `early_stop` is ignored: members always do so.
        """
        llr = torch.as_tensor(llr)
        return self.search(llr.reshape(-1, llr.shape[-1])).output.reshape(llr.shape)

    @torch.no_grad()
    def search(
        self, llr: Tensor, watch: Callable[[Core, Tensor], None] = lambda member, llr: None
    ) -> Candidates:
        """Runs the members on LLRs [frames, n], and returns each frame's best output and its cost.

        The result's `votes` are those after the first member only. Before a member runs, `watch`
        gets it and the channel's LLRs of the frames that are still in doubt.
        """
        whole = found = Candidates.none(llr)
        rows, enough = torch.arange(len(llr), device=llr.device), self.doubt * llr.abs().mean(dim=1)
        for turn, member in enumerate([*self.members, *self.members[1:]], start=1):
            watch(cast(Core, member), found.llr)
            found = self.after(member, found)
            if turn == 1:
                whole = found
            else:
                whole.output[rows], whole.cost[rows] = found.output, found.cost
            is_sure = found.cost.isfinite()
            if turn < len(self.members):
                is_sure &= found.cost <= found.votes * enough[rows]
            in_doubt = (~is_sure).nonzero()[:, 0]
            rows, found = rows[in_doubt], found.take(in_doubt)
            if not len(rows):
                break
        return whole

    @torch.no_grad()
    def after(self, member: nn.Module, earlier: Candidates) -> Candidates:
        """Runs a member on the frames of `earlier`, and returns new candidates.

        The member's output replaces a frame's best if it is a codeword of lower discrepancy.
        """
        llr, feedback = earlier.llr, member.get_buffer("feedback")
        if feedback.any():
            step = feedback[earlier.cost.isinf().long(), None]
            llr = llr.addcmul(earlier.output.clamp(-1, 1), step)
        soft = member(llr, early_stop=True)
        symbols = soft.sign()
        # Each check's count of ones is whole and even. A tie counts a half, and so is ruled out.
        syndrome = (((1 - symbols) / 4) @ self._h.to(soft.dtype)).frac_().sum(dim=1)
        is_word = (syndrome == 0) & (symbols.abs().amin(dim=1) > 0)
        cost = earlier.discrepancy(symbols).masked_fill_(~is_word, torch.inf)
        output, others = symbols.mul_(BP_LIMIT), (~(cost < earlier.cost)).nonzero()[:, 0]
        is_open = earlier.cost[others].isinf()[:, None]
        output[others] = earlier.output[others] + is_open * soft[others].clamp(-1, 1)
        votes = earlier.votes * (cost >= earlier.cost) + (is_word & (cost <= earlier.cost))
        return Candidates(earlier.llr, output, torch.minimum(cost, earlier.cost), votes)
