import dataclasses
import math

import numpy as np
import pytest
import torch

from gbench.audit.attempt import network_of
from gbench.bounds import DecoderFacts
from gbench.bounds.catalogue import score_all
from gbench.networks.facts import network_facts

NNMS = DecoderFacts("nnms", 155, 3, 5, 10**4, 2, 20, 0.05)


@pytest.mark.parametrize(
    ("settings", "nnms", "nbp"),
    [
        ((155, 3, 5, 10**4, 2, 20, 0.05), 63.10913, 91.85186),
        ((1000, 4, 10, 10**9, 1, 10, 0.01), 1.267185, 2.227907),
    ],
)
def test_decoder_bounds_match_worked_values(settings, nnms, nbp):
    for decoder, expected in (("nnms", nnms), ("nbp", nbp)):
        score = score_all(DecoderFacts(decoder, *settings))[f"adiga_{decoder}"]
        assert score.value == pytest.approx(expected, rel=1e-6)


def test_decoder_bounds_decline_outside_their_hypotheses():
    def applicable(**changes):
        scores = score_all(dataclasses.replace(NNMS, **changes))
        assert all(score.reason for score in scores.values() if score.value is None)
        return {name: score.status for name, score in scores.items() if score.value is not None}

    assert applicable() == {"adiga_nnms": "published"}
    assert applicable(decoder="noms") == {"adiga_nnms": "approximate"}
    assert applicable(decoder="bp", w=None) == {"hoeffding": "proved"}
    assert applicable(largest_weight=2.5) == {}
    assert applicable(w=1e-9) == {}
    untrained = dataclasses.replace(NNMS, decoder="bp", w=None)
    assert score_all(untrained)["hoeffding"].value == pytest.approx(math.sqrt(math.log(20) / 2e4))


@pytest.fixture
def worked_example():
    i, u, v = np.ogrid[:50, :6, :6]
    images = torch.tensor((7 * i + 3 * u + 5 * v) % 11 / 10)[:, None]

    def network(scale, wave):
        shapes = enumerate([(3, 1, 2, 2), (3, 3, 2, 2), (4, 48)], start=1)
        angles = [100 * k + np.arange(math.prod(shape)).reshape(shape) for k, shape in shapes]
        return network_of([torch.tensor(scale * wave(angle)) for angle in angles])

    return network_facts(network(0.5, np.sin), network(0.1, np.cos), images, 0.5, 0.001)


def test_network_bounds_match_the_worked_example(worked_example):
    facts = worked_example
    found = [facts.rho, facts.pixel_energy, facts.data_norm, facts.largest_input]
    assert found == pytest.approx([12.46289, 18.19, 25.10418, 3.676955], rel=1e-6)
    assert facts.each("operator_norm") == pytest.approx([1.693553, 2.940758, 3.686501], rel=1e-6)
    expected = {
        "galanti": 118.8485,
        "galanti_corrected": 1543.092,
        "golowich": 2583.417,
        "golowich_corrected": 7304.637,
        "long_sedghi": 37.65715,
        "graf": 250157.3,
        "graf_counting": 328.0673,
        "ledent": 9706487,
        "bartlett": 5844189,
    }
    values = {name: x.value for name, x in score_all(facts).items() if "plotted" not in name}
    assert values == pytest.approx(expected, rel=1e-6)


def test_no_network_bound_grows_with_the_margin_or_with_delta(worked_example):
    before = score_all(worked_example)
    for change in ({"gamma": 1.0}, {"delta": 0.05}):
        after = score_all(dataclasses.replace(worked_example, **change))
        # Three of the formulas in the CNN paper's code have no δ.
        falling = [name for name in before if "gamma" in change or "plotted" not in name]
        assert all(after[name].value < before[name].value for name in falling)
