import copy
import os
import platform
import subprocess
import sys

import pytest
import torch
from support import REPOSITORY, channel_of, code_of, decoder_of, dense, irregular, randomise, tanner

from gbench.decoding.code import Code
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure

CODES = {
    "tanner": tanner(),
    "irregular": irregular(),
    "bch": code_of("bch", 31, 16),
    "one check a bit": Code.from_matrix([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]]),
}


def assert_matches_autograd(decoder, llr):
    exact = copy.deepcopy(decoder).double()
    upstream = torch.randn(llr.shape, generator=torch.Generator().manual_seed(1))
    ours, theirs = decoder(llr), exact.reference(llr.double())
    pairs = [(ours, theirs)]
    if decoder.weights:
        ours.backward(upstream)
        theirs.backward(upstream.double())
        pairs += [
            (a.grad, b.grad) for a, b in zip(decoder.parameters(), exact.parameters(), strict=True)
        ]
    for found, expected in pairs:
        if expected.numel():
            typical = expected.abs().median().item()
            torch.testing.assert_close(
                found.double(), expected, rtol=1e-3, atol=1e-3 * typical + 2e-4
            )


@pytest.mark.parametrize("batch", [1, 17, 300])
@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("kind", ["nnms", "noms", "nbp", "minsum", "bp"])
def test_fused_outputs_and_gradients_match_float64(kind, code, batch):
    generator = torch.Generator().manual_seed(batch)
    llr = 1 + 2 * torch.randn(batch, CODES[code].n, generator=generator)
    # Min-sum's gradient jumps where two inputs cross, so its inputs are exact in float32.
    is_min_sum = "bp" not in kind
    decoder = decoder_of(CODES[code], kind, 3, scale=0.75, offset=0.25, backend="fused")
    llr = (llr * 16).round() / 16 if is_min_sum else llr
    assert_matches_autograd(randomise(decoder, eighths=is_min_sum), llr)


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("share", ["none", "iterations", "edges", "all"])
@pytest.mark.parametrize("kind", ["nnms", "noms", "nbp"])
def test_ties_zeros_and_sharing(kind, share, code):
    llr = torch.randint(-2, 3, (21, CODES[code].n), generator=torch.Generator().manual_seed(0))
    decoder = decoder_of(CODES[code], kind, 3, share=share, backend="fused")
    assert_matches_autograd(
        decoder if share == "none" else randomise(decoder, eighths=True), llr.float()
    )


@pytest.mark.parametrize("kind", ["nnms", "nbp"])
def test_results_do_not_depend_on_the_thread_count(kind):
    stream, results = FrameStream(tanner(), channel_of("awgn", 2.0), 0, "test"), []
    for threads in (1, 2, 3):
        torch.set_num_threads(threads)
        decoder = randomise(decoder_of(tanner(), kind))
        output = decoder(stream.take(1100).llr)
        output.backward(torch.ones_like(output))
        gradients = [weight.grad.tolist() for weight in decoder.parameters()]
        results.append((output.tolist(), gradients, measure(decoder, stream, 3000)))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("kind", ["minsum", "bp", "nbp"])
def test_early_stopping_keeps_each_frames_first_codeword(kind):
    llr = FrameStream(tanner(), channel_of("awgn", 3.0), 0, "test").take(70).llr
    h, expected = torch.tensor(dense(tanner())).float(), None
    with torch.no_grad():
        for iterations in range(8, 0, -1):
            output = decoder_of(tanner(), kind, iterations)(llr)
            valid = ((output < 0).float() @ h.T % 2 == 0).all(dim=1, keepdim=True)
            expected = output if expected is None else torch.where(valid, output, expected)
        for backend in ("fused", "torch"):
            found = decoder_of(tanner(), kind, 8, backend=backend)(llr, early_stop=True)
            assert torch.allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("channel", [channel_of("bsc", p=0.08), channel_of("bec", p=0.5)])
def test_backends_agree_on_every_tie_of_a_hard_channel(channel):
    stream = FrameStream(tanner(), channel, 0, "test")
    fused, plain = (
        measure(decoder_of(tanner(), "minsum", backend=backend), stream, 600).ber
        for backend in ("fused", "torch")
    )
    assert fused == plain and fused.mean > 0


def test_a_baseline_cpu_with_no_cache_computes_the_same_bits(tmp_path, capsys):
    program = """
from support import channel_of, code_of, decoder_of
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
code = code_of("tanner")
stream = FrameStream(code, channel_of("rayleigh", 4.0), 0, "test")
print([measure(decoder_of(code, kind), stream, 600) for kind in ("nnms", "nbp")])
print(measure(decoder_of(code, "minsum", offset=0.5, bits=5), stream, 600))
"""
    (blocker := tmp_path / "file").touch()
    baseline = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(blocker / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    environment = os.environ | baseline | {"PYTHONPATH": str(REPOSITORY / "tests")}
    found = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    exec(program, {})
    assert found == capsys.readouterr().out and "Measurement" in found


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's instructions")
@pytest.mark.parametrize("features", ["+ssse3", "+avx2,+fma"])
def test_older_instruction_sets_look_up_the_same_bytes(features):
    program = """
import numpy as np
from gbench.simd.memory import load, store, tiles
from gbench.simd.tables import look_up
from numba import njit

@njit
def look(tables, entries):
    store(entries, 0, look_up(tables, 2, load(entries, 0)))

rng, entries = np.random.default_rng(0), tiles(1, np.int8)
tables, entries[0] = rng.integers(-128, 128, (3, 16), np.int8), rng.integers(16, size=64)
expected = tables[2, entries[0]]
look(tables, entries)
print((entries[0] == expected).sum())
"""
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    found = subprocess.check_output([sys.executable, "-c", program], env=os.environ | target)
    assert int(found) == 64


def long_checks():
    """Checks of 12 bits in four layers, where only the first of each meets the check before it."""
    checks = torch.arange(60) % 5 == torch.arange(5)[:, None]
    orders = [torch.randperm(60, generator=torch.Generator().manual_seed(i)) for i in range(4)]
    return Code.from_matrix(torch.cat([checks[:, order] for order in orders]).int().numpy())


@pytest.mark.parametrize("code", [code_of("nr", 90, 30), long_checks()], ids=["nr", "long"])
@pytest.mark.parametrize("bits", [None, 5, 7])
@pytest.mark.parametrize("schedule", ["flooding", "layered"])
def test_weights_shared_by_all_edges_give_the_bits_of_the_same_weights_on_each(
    schedule, bits, code
):
    shared, apart = (
        decoder_of(code, "nnoms", 9, schedule=schedule, bits=bits, share=share)
        for share in ("edges", "none")
    )
    llr = FrameStream(code, channel_of("awgn", 3), 0, "test").take(300).llr.round(decimals=1)
    assert shared.kernels.decoding.long_rule.is_uniform()
    assert not apart.kernels.decoding.long_rule.is_uniform()
    with torch.no_grad():
        for name, weight in randomise(shared).weights.items():
            apart.weights[name].copy_(weight)
        for early_stop in (False, True):
            assert torch.equal(shared(llr, early_stop), apart(llr, early_stop))
