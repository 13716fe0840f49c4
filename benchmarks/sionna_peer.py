"""Sionna's weighted decoders, run by the Python of their own environment.

Each line of input names a case file and what to do with it; each line of output is a time.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from sionna.phy.fec.ldpc import LDPCBPDecoder
from sionna.phy.fec.ldpc.utils import WeightedBPCallback

from benchmarks.timing import timer


def prepare(path: str, rule: str, backward: bool):
    case = np.load(path)
    h, llr = case["H"].astype(np.int64), torch.from_numpy(case["llr"])
    weights = WeightedBPCallback(int(h.sum()), pcm=h)
    decoder = LDPCBPDecoder(
        h, cn_update=rule, hard_out=False, num_iter=5, llr_max=1e4, v2c_callbacks=[weights]
    )
    bits = (1 - torch.from_numpy(case["symbols"])) / 2

    def work() -> torch.Tensor:
        with torch.set_grad_enabled(backward):
            logits = decoder(-llr)  # Sionna's LLRs have the other sign
        if backward:
            torch.nn.functional.binary_cross_entropy_with_logits(logits, bits).backward()
        return -logits.detach()

    np.save(Path(path).with_name("sionna.npy"), work().numpy())
    return timer(work)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        if request := json.loads(line):
            measure = prepare(*request)
        print(0 if request else measure(), flush=True)
