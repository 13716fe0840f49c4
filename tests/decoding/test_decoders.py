import copy
import itertools

import numpy as np
import pytest
import torch
from support import (
    channel_of,
    code_of,
    decoder_of,
    dense,
    encode,
    irregular,
    randomise,
    slow_decode,
    tanner,
    trained,
)

from gbench.decoding.code import Code
from gbench.decoding.decoders.sum_product import sum_product
from gbench.decoding.export import weight_tables
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.measure import errors_on, measure, measure_together

every_decoder = pytest.mark.parametrize("kind", ["nnms", "noms", "nnoms", "nbp", "minsum", "bp"])
every_backend = pytest.mark.parametrize("backend", ["torch", "fused"])


def stream(name="train", **channel):
    return FrameStream(tanner(), channel_of(**channel or {"kind": "awgn", "ebn0_db": 2.0}), 0, name)


@every_decoder
def test_the_reference_follows_the_papers_equations(kind):
    code = code_of("bch", 15, 7)
    decoder = randomise(decoder_of(code, kind, 3, scale=0.75, offset=0.125))
    tables = weight_tables(decoder)
    weights = {(name, *row[:4]): row[4] for name, table in tables.items() for row in table}
    llr = np.random.default_rng(0).normal(1, 2, (4, 15))
    rule = "sum-product" if "bp" in kind else "min-sum"

    def weight(name, default, *index):
        return weights.get((name, *index), default)

    expected = [slow_decode(dense(code), frame, 3, rule, weight) for frame in llr]
    assert decoder.double()(torch.tensor(llr)).detach().numpy() == pytest.approx(np.array(expected))


@every_backend
def test_bp_on_a_tree_gives_the_exact_posterior(backend):
    code = Code.from_matrix([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 0, 0], [0, 0, 0, 1, 1, 1]])
    words = encode(code, np.array(list(itertools.product((0, 1), repeat=3)), np.uint8))
    llr = np.array([0.3, -1.2, 2.0, 0.7, -0.1, 1.5])
    odds = np.exp(-(words @ llr))
    output = decoder_of(code, "bp", backend=backend)(torch.tensor(llr).float())
    assert output.numpy() == pytest.approx(np.log(odds @ (1 - words) / (odds @ words)), abs=1e-5)


@every_backend
def test_single_checks(backend):
    def messages(llr, kind, **settings):
        decoder = decoder_of(Code.from_matrix([[1, 1, 1]]), kind, 1, **settings, backend=backend)
        return (decoder(torch.tensor(llr)) - torch.tensor(llr)).tolist()

    assert messages([2.0, -3.0, 5.0], "minsum") == [-3, 2, -2]
    assert messages([0.1, 3.0, 5.0], "minsum", offset=0.2)[1:] == [0, 0]
    assert messages([1.0, 2.0, 0.0], "bp")[2] == pytest.approx(0.735326, abs=1e-6)


def test_the_tanh_rule_keeps_its_precision_where_tanh_rounds_to_one():
    message = sum_product(torch.tensor([[[25.0], [25.0], [1.0]]]))[0, 2]
    assert message.item() == pytest.approx(25 - np.log(2), abs=1e-4)


@every_decoder
@every_backend
def test_a_check_of_degree_one(kind, backend):
    decoder = decoder_of(Code.from_matrix([[1, 0, 0], [0, 1, 1]]), kind, backend=backend)
    output = decoder(torch.tensor([-1.0, 2.0, 3.0]))
    assert output.isfinite().all() and (output > 0).all()


@every_decoder
@every_backend
def test_permuted_hamming_codewords_survive_noiseless_decoding(kind, backend):
    h = dense(code_of("hamming", 7))[:, [4, 0, 6, 2, 5, 1, 3]]
    code = Code.from_matrix(h)
    words = encode(code, np.array(list(itertools.product((0, 1), repeat=4)), np.uint8))
    assert len(np.unique(words, axis=0)) == 16 and not (words @ h.T % 2).any()
    output = decoder_of(code, kind, backend=backend)(20 - 40 * torch.tensor(words).float())
    assert np.array_equal(output < 0, words)


@pytest.mark.parametrize("kind", ["nnms", "noms", "nbp"])
@every_backend
def test_extreme_llrs_for_100_iterations_stay_finite(kind, backend):
    llr = np.random.default_rng(0).choice([0, 40, -40, 1e4, -1e4], (8, 155))
    decoder = decoder_of(tanner(), kind, 100, backend=backend)
    output = decoder(torch.tensor(llr).float())
    torch.nn.functional.softplus(-output).mean().backward()
    assert output.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in decoder.parameters())


@every_decoder
@every_backend
def test_a_tie_is_half_an_error(kind, backend):
    decoder = decoder_of(tanner(), kind, backend=backend)
    all_zero = Frames(torch.zeros(3, 155), torch.ones(3, 155))
    assert errors_on(decoder, tanner(), all_zero).tolist() == [[0.5] * 3] * 2
    assert measure(decoder, stream(kind="bsc", p=0.5), 100).ber.mean == 0.5
    if decoder.weights:
        for weight in decoder.parameters():
            weight.data.zero_()
        assert measure(decoder, stream(), 100).ber.mean == 0.5


@every_decoder
def test_decoding_treats_every_codeword_alike(kind):
    decoder, frames = randomise(decoder_of(tanner(), kind)), stream().take(50)
    as_if_zeros = decoder(frames.llr * frames.symbols) * frames.symbols
    assert torch.allclose(decoder(frames.llr), as_if_zeros, atol=1e-4)


@pytest.mark.parametrize(
    ("share", "count"), [("none", 2945), ("iterations", 1085), ("edges", 7), ("all", 3)]
)
def test_sharing_sets_the_number_of_weights(share, count):
    decoder = decoder_of(tanner(), "nnms", share=share)
    assert sum(weight.numel() for weight in decoder.parameters()) == count


@pytest.mark.parametrize("kind", ["nnms", "noms", "nbp"])
def test_training_keeps_weights_within_w(kind):
    decoder = decoder_of(tanner(), kind, 3, w=0.3)
    trained(decoder, stream().take(40), 30, 0.5, 16)
    assert 0.29 < max(weight.abs().max().item() for weight in decoder.parameters()) <= 0.3
    assert kind != "noms" or decoder.weights["offset"].min() == 0


@pytest.mark.parametrize("clip", [None, 1e-6])
def test_training_matches_a_plain_torch_loop(clip):
    code, channel = irregular(), channel_of("awgn", 2.0)
    frames = FrameStream(code, channel, 0, "train").take(37)
    ours = decoder_of(code, "nbp", 2)
    plain = copy.deepcopy(ours).double()
    trained(ours, frames, 5, 0.01, 64, milestones=(3,), clip=clip)
    optimiser = torch.optim.Adam(plain.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [3])
    for _ in range(5):
        optimiser.zero_grad()
        logits, bits = -plain(frames.llr.double()), (frames.symbols < 0).double()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, bits).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), clip or torch.inf)
        optimiser.step()
        schedule.step()
    for name, weight in plain.weights.items():
        assert torch.allclose(ours.weights[name].double(), weight, atol=2e-4), name


def test_statistics_are_those_of_the_frames():
    decoder = randomise(decoder_of(tanner(), "nnms"))
    plain, frames = decoder_of(tanner(), "minsum"), stream().take(1111)
    with torch.no_grad():
        outputs = [d.reference(frames.llr.double()) * frames.symbols for d in (decoder, plain)]
    ber, base = ((output < 0).numpy().mean(axis=1) for output in outputs)
    found = measure_together([decoder, plain], stream(), 1111)[1]
    assert found.ber.count == 1111
    assert (found.ber.mean, found.ber.variance) == pytest.approx(
        (ber.mean(), ber.var(ddof=1)), rel=1e-3
    )
    assert found.paired.variance == pytest.approx((ber - base).var(ddof=1), rel=1e-3)
    assert found.fer.mean == pytest.approx((ber > 0).mean(), rel=1e-3)
    assert found.soft.mean == pytest.approx(torch.sigmoid(-outputs[0]).mean().item(), rel=1e-5)
