"""The audit's searches: what they break, what they spend, and that their cases are genuine."""

import dataclasses

import numpy as np
import pytest
import torch
from support import write

from gbench.audit import network_searches
from gbench.audit.attempt import DELTA, network_of
from gbench.audit.decoder_searches import DECODER_SEARCHES
from gbench.audit.least_squares import least_squares
from gbench.audit.network_searches import NETWORK_SEARCHES, lookup_table, rescaled, table_weights
from gbench.audit.search import forecast, search_attempts
from gbench.bounds.catalogue import Bound
from gbench.networks.facts import network_facts

MLP, LINEAR, TABLE = NETWORK_SEARCHES
ITERATIONS, FRAMES, LONGER = DECODER_SEARCHES


def seeded():
    return torch.Generator().manual_seed(0)


def numbers(facts):
    layers, *rest = dataclasses.astuple(facts)
    return [*(x for layer in layers for x in layer), *rest]


def searched(search, bounds):
    """The attempts, and the sizes that were built for them."""
    built = []

    def fit(m, generator):
        built.append(m)
        return search.fit(m, generator)

    return list(search_attempts(dataclasses.replace(search, fit=fit), bounds, 0)), built


def bound_of(folder, search, formula):
    kind = "network" if search in NETWORK_SEARCHES else "decoder"
    write(folder / "bound/mine.py", f"from math import log\ndef bound(f):\n    return {formula}\n")
    write(folder / "bound/mine.yaml", f"_target_: mine.bound\napplies_to: {kind}\nstatus: proved")
    return tuple(Bound.users(folder))


# Where the claim has only m, the last size is the first at which it is below the model's gap:
# 0.9 for the MLP, 0.8 for the table, and just under ½ for the longer code.
@pytest.mark.parametrize(
    ("search", "formula", "last"),
    [
        (MLP, "17 / f.m**0.5", 512),
        (TABLE, "150 / f.m**0.5", 65536),
        (TABLE, "min(1, 8 / f.m**0.25)", 16384),
        (TABLE, "4 * log(f.m) / f.m**0.5", 4096),
        (TABLE, "5 * (f.widest / f.m) ** 0.5", 65536),
        (LINEAR, "12 * f.rho * f.largest_input / (f.gamma * f.m)", 1024),  # too fast a rate
        (LINEAR, "100 * f.rho / (f.gamma * f.m**0.5)", 128),  # forgets the inputs' size
        (LINEAR, "50 * f.rho * f.data_norm / f.m", 128),  # forgets γ
        (LONGER, "14 / f.m**0.5", 1024),
        (LONGER, "(f.d_v * f.T / f.m) ** 0.5", 512),  # forgets n
        (FRAMES, "3 * f.d_v * f.T / f.m", 1024),
        (ITERATIONS, "2.6 / f.m**0.5", 128),
    ],
)
def test_a_search_grows_until_a_false_bound_breaks(tmp_path, search, formula, last):
    (attempt,), built = searched(search, bound_of(tmp_path, search, formula))
    assert attempt.is_broken and attempt.reached.startswith(f"m = {last:,},") and built[-1] == last


@pytest.mark.parametrize("search", NETWORK_SEARCHES + DECODER_SEARCHES, ids=lambda s: s.name)
def test_nothing_is_spent_on_claims_that_stay_out_of_reach(tmp_path, search):
    (mine,) = bound_of(tmp_path, search, "5000 / f.m**0.5")
    proved = [
        bound for bound in Bound.available(mine.applies_to).values() if bound.status == "proved"
    ]
    attempts, built = searched(search, [*proved, mine])
    assert built == list(search.sizes[:2]) and not any(attempt.is_broken for attempt in attempts)
    assert attempts[-1].forecast == pytest.approx(5000 / search.sizes[-1] ** 0.5)
    assert searched(search, []) == ([], [])


def test_the_forecast_norms_are_near_those_that_are_then_reached():
    small, larger, largest = (LINEAR.fit(m, seeded()) for m in (128, 256, 1024))
    expected = forecast(small, larger, 2).facts[""]
    assert numbers(expected) == pytest.approx(numbers(largest.facts[""]), rel=0.25)


@pytest.mark.parametrize("shape", [(30, 60), (60, 30)])
def test_least_squares_agrees_with_numpy(shape):
    inputs, targets = torch.randn(shape, generator=seeded()), torch.arange(shape[0]).cos()
    expected = np.linalg.lstsq(inputs.double(), targets.double())[0]
    assert least_squares(inputs, targets).numpy() == pytest.approx(expected, abs=1e-4)


def test_the_tables_shortcuts_give_what_its_network_gives_on_all_inputs(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        network_searches, "table_weights", lambda *x: drawn.extend(x) or table_weights(*x)
    )
    fit = lookup_table(256, seeded())
    side, rows, columns, labels = drawn
    inputs = torch.cat([torch.eye(side)[rows], torch.eye(side)[columns]], dim=1)
    weights = table_weights(*drawn)
    network, initial = network_of(weights), network_of([0 * weight for weight in weights])
    best, guesses = network(inputs).topk(2)
    right = (guesses[:, 0] == labels) & (best[:, 0] - best[:, 1] > 1)
    assert fit.gap == pytest.approx(right.float().mean().item() - 0.1) and fit.gap > 0.7
    facts = network_facts(network, initial, inputs, 1.0, DELTA)
    assert numbers(fit.facts[""]) == pytest.approx(numbers(facts))


@pytest.mark.parametrize("shapes", [[(3, 5)], [(7, 5), (3, 7)]])
def test_rescaled_facts_are_those_of_the_rescaled_network(shapes):
    def facts(scale, gamma):
        generator, networks = seeded(), []
        for _ in ("trained", "initial"):
            weights = [torch.randn(shape, generator=generator) for shape in shapes]
            weights[0] /= scale
            weights[-1] *= gamma
            networks.append(network_of(weights))
        inputs = scale * torch.randn(20, 5, generator=generator)
        return network_facts(*networks, inputs, gamma, DELTA)

    assert numbers(rescaled(facts(1.0, 1.0), 4.0, 0.5)) == pytest.approx(numbers(facts(4.0, 0.5)))


def test_a_decoders_facts_have_its_largest_weight():
    assert LONGER.fit(128, seeded()).facts[""].largest_weight == 1
