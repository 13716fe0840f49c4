"""OSD as a step after a decoder."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gbench.core import progress
from gbench.core.files import Json
from gbench.decoding.code import Code
from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.protocol import as_decoder
from gbench.decoding.kernels.saturation import BP_LIMIT
from gbench.decoding.osd import kernel
from gbench.simd.threads import spread

_CANDIDATES_AT_ONCE = 10**9  # between two chances to stop


class WithOsd(nn.Module):
    """A decoder followed by ordered-statistics decoding (OSD) of the given order.

    Where the `inner` decoder's output is no codeword, OSD gives one, as LLRs of ±40. That output
    ranks the bits and decides those of the basis. The channel's LLRs then choose among the
    candidates. It meets the protocol `Decodes`.
    """

    is_compiled = True

    def __init__(self, inner: nn.Module, code: Code, order: int) -> None:
        super().__init__()
        self.inner, self.code, self.order = inner, code, order
        self._h = code.sparse().astype(np.uint8)  # its sums wrap, which keeps their parity
        self._columns = np.zeros((-(-code.n_checks // 64), code.n), np.uint64)
        word, row = np.divmod(code.check, 64)
        np.bitwise_or.at(self._columns, (word, code.variable), 1 << row.astype(np.uint64))

    def forward(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """Decodes channel LLRs [..., n] to LLRs of that shape. `early_stop` goes to `inner`."""
        given = torch.as_tensor(llr).reshape(-1, llr.shape[-1])
        inner = as_decoder(self.inner)
        output = inner(given, early_stop=True) if early_stop else inner(given)
        rows = torch.from_numpy(np.flatnonzero(self.runs_on(output))).to(output.device)
        if len(rows):
            ones = self._codewords(_array(given[rows]), _array(output[rows]))
            found = torch.from_numpy(np.where(ones, np.float32(-BP_LIMIT), np.float32(BP_LIMIT)))
            output = output.index_copy(0, rows, found.to(output))
        return output.reshape(llr.shape)

    def runs_on(self, output: Tensor) -> NDArray[np.bool_]:
        """Returns a mask [frames] of the inner decoder's outputs [frames, n] that need OSD.

        Those break a parity check, or have an LLR of 0 or NaN.
        """
        values = _array(output)
        syndromes = self._h @ np.ascontiguousarray((values < 0).T).view(np.uint8)
        return np.asarray((syndromes & 1).any(axis=0) | (values == 0).any(axis=1))

    def _codewords(self, llr: NDArray[np.float32], soft: NDArray[np.float32]) -> NDArray[np.bool_]:
        code, ones, order = self.code, soft < 0, min(self.order, self.code.k)

        def run(rows: Sequence[int]) -> None:
            own = slice(rows[0], rows[-1] + 1)
            # Sizes of floats rise with their bits. The bit's number below them breaks each tie.
            keys = np.abs(soft[own]).view(np.int32).astype(np.int64) << 32 | np.arange(code.n)
            ranking = np.sort(keys).astype(np.int32)
            work = kernel.Scratch.of(len(self._columns), code.n, code.k, order)
            kernel.decode(self._columns, ranking, llr[own], ones[own], work)

        size = max(1, _CANDIDATES_AT_ONCE // (code.k**order + code.n**2))
        for start in range(0, len(llr), size):
            spread(run, range(start, min(start + size, len(llr))))
            progress.advance()
        return ones

    def core(self) -> Core | None:
        """Returns the inner decoder's core, if it has one."""
        return as_decoder(self.inner).core()

    def around(self, core: Core) -> nn.Module:
        """Returns this decoder rebuilt around another core, with OSD for that core's code."""
        return WithOsd(as_decoder(self.inner).around(core), core.code, self.order)

    def steps_after(self) -> list[Json]:
        """Lists the steps that follow the core: the inner decoder's, and then OSD."""
        return [*as_decoder(self.inner).steps_after(), {"name": "osd", "order": self.order}]

    def clamp_weights(self) -> None:
        """Clamps the inner decoder's weights to their range."""
        as_decoder(self.inner).clamp_weights()


def _array(llr: Tensor) -> NDArray[np.float32]:
    """Converts LLRs to NumPy. NaN becomes 0, which is no evidence either way."""
    return llr.detach().float().nan_to_num().contiguous().cpu().numpy()
