import numpy as np
import pytest
import torch
from support import code_of, decoder_of, irregular, randomise, tanner

from gbench.bounds import DecoderFacts, light_cone
from gbench.decoding.decoders import light_cone as counting
from gbench.decoding.decoders.spec import DecoderSpec


@pytest.mark.parametrize(
    ("share", "weights", "limits"),
    [("none", 1270, (0.968, 0.921, 0.298, 0.0600)), ("edges", 7, (0.202, 0.0424, 0.0111, 0.0033))],
)
def test_the_tanner_codes_known_values(share, weights, limits):
    bits = DecoderSpec.named("nnms", T=5, share=share).bits_in_view(tanner())
    assert bits == 32 * weights
    for m, limit in zip((1e3, 1e4, 1e5, 1e6), limits, strict=True):
        facts = DecoderFacts(
            "nnms", 155, 3, 5, int(m), 2, 20, 0.05, bits_in_view=bits, train_error=0.032
        )
        assert light_cone.bound(facts) == pytest.approx(limit, rel=0.01)


@pytest.mark.parametrize("backend", ["torch", "auto"])
@pytest.mark.parametrize("schedule", ["flooding", "layered"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("nnms", {}),
        ("nbp", {}),
        ("nnoms", {"bits": 5}),
        ("nnms", {"share": "iterations"}),
        ("nnms", {"channel_weights": True}),
        ("noms", {"channel_weights": True, "bits": 5}),
    ],
)
@torch.no_grad()
def test_no_weight_changes_an_output_outside_its_cone(kind, settings, schedule, backend):
    code = irregular()
    decoder = randomise(decoder_of(code, kind, 2, backend, schedule=schedule, **settings))
    llr = 2 * torch.randn(64, code.n, generator=torch.Generator().manual_seed(0))
    before, seen = decoder(llr), {}
    for name, t, readers in counting.cones(decoder.config, code, np.arange(code.n)):
        cone = np.unpackbits(readers, axis=1, count=code.n).astype(bool)
        place = name, t % len(torch.atleast_2d(decoder.weights[name]))
        seen[place] = cone | seen.get(place, False)
    moved = np.zeros(code.n)
    for name, weights in decoder.weights.items():
        for (t, index), value in np.ndenumerate(torch.atleast_2d(weights).numpy().copy()):
            torch.atleast_2d(weights)[t, index] = 0.77 + abs(float(value))
            changed = (decoder(llr) != before).any(dim=0).numpy()
            torch.atleast_2d(weights)[t, index] = float(value)
            assert not (changed & ~seen[name, t][index]).any()
            moved += changed
    counted = counting.weights_in_view(decoder.config, code)
    assert (counted == sum(cone.sum(axis=0) for cone in seen.values())).all()
    assert code.edges < moved.sum() <= counted.sum()


@pytest.mark.parametrize("kind", ["nnms", "nbp"])
def test_the_count_stops_growing_with_n_and_the_cheap_limit_is_above_it(kind, monkeypatch):
    spec = DecoderSpec.named(kind, T=2)
    codes = [code_of("regular", n, None, 3, 6) for n in (600, 2400)]
    exact = [counting.weights_in_view(spec, code) for code in codes]
    assert exact[1].mean() == pytest.approx(exact[0].mean(), rel=0.05)
    monkeypatch.setattr(counting, "_EXACT_WORK", 0)
    assert (counting.weights_in_view(spec, codes[0]) >= exact[0]).all()


@pytest.mark.parametrize("code", [code_of("regular", 2400, None, 3, 6), irregular()])
def test_the_cheap_limit_counts_channel_weights(code, monkeypatch):
    spec = DecoderSpec.named("nnms", T=2, channel_weights=True)
    exact = counting.weights_in_view(spec, code)
    monkeypatch.setattr(counting, "_EXACT_WORK", 0)
    assert (counting.weights_in_view(spec, code) >= exact).all()
