import math
import re

import numpy as np
import pytest
from support import FIXTURES

from gbench.report.analysis.power_law import PowerLaw
from gbench.report.analysis.results import Results
from gbench.report.analysis.usefulness import usefulness_rows
from gbench.report.papers import claims_on
from gbench.report.papers.claim import UNSETTLED
from gbench.report.papers.verdicts import verdicts_on
from gbench.report.text.sample_size import measured_size, sample_size_rows

DECODER = {"task": "decoder", "w": 2, "b_lambda": 20, "delta": 0.05, "n": 155, "d_v": 3, "T": 5}
DECODER |= {"m": 1000, "train_error": 0.03, "test_error": 0.04}
DECODER |= {"theorem_status": "published", "status_adiga_nnms": "published"}


def decoder_sweep(gap, noise=0.02, key="m", values=(100, 1000, 10_000, 100_000), kind="nnms"):
    """Rows whose gap is gap(x), with relative noise."""
    rng, column = np.random.default_rng(0), key.split(".")[-1]
    rows = [
        DECODER
        | {"swept": key, "decoder": kind, "theorem": f"adiga_{kind}", key: x, column: x}
        | {"seed": seed, "bound": 50 / x**0.5, "bound_adiga_nnms": 50 / x**0.5}
        | {"gap": gap(x) * (1 + noise * rng.normal()), "gap_se": noise * abs(gap(x))}
        for x in values
        for seed in range(4)
    ]
    return Results("s", rows)


def on_the_gap(sweep):
    (claim,) = claims_on(sweep)
    return claim


@pytest.mark.parametrize(
    ("scale", "exponent", "noise", "verdict", "tightness"),
    [
        (0.3, -0.5, 0.02, "not violated", "tight in rate"),
        (0.3, -1, 0.02, "not violated", "tightness unknown: the mean falls faster"),
        (0.1, 0, 0.02, "not violated", "not tight: it falls more slowly"),
        (0.3, 0, 0.02, "violated", "not tight: it falls more slowly"),
        (0.3, -0.5, 5, "not violated", "tightness too noisy to say"),
    ],
)
def test_only_a_gap_above_its_bound_violates_big_o(scale, exponent, noise, verdict, tightness):
    claim = on_the_gap(decoder_sweep(lambda m: scale * m**exponent, noise))
    assert (claim.verdict, claim.tightness) == (verdict, tightness)
    assert claim.figure == "2a"


def test_the_quantile_of_the_gap_is_that_of_simulated_training_sets():
    rng, sigma, frames = np.random.default_rng(0), math.sqrt(0.03 * 0.97), 50_000
    rows = decoder_sweep(lambda m: 17 / m).rows
    rows = [
        r | {"test_frames": frames, "gap_se": sigma * (1 / r["m"] + 1 / frames) ** 0.5}
        for r in rows
    ]
    claim = on_the_gap(Results("s", rows))
    measured = claim.measured
    assert claim.tightness == "tight in rate"
    shrinking = [row | {"gap_se": row["gap_se"] / row["m"] ** 0.5} for row in rows]
    for other in (shrinking, [row | {"train_error": 1e-5, "test_error": 2e-5} for row in rows]):
        found = on_the_gap(Results("s", other)).tightness
        assert found == "tightness unknown: the mean falls faster"
    scale = float(re.search(r"95% quantile by about ([\d.]+)/√m", measured)[1])
    gaps = 0.03 - rng.binomial(100_000, 0.03, 20_000) / 100_000
    assert scale / 100_000**0.5 == pytest.approx(np.quantile(gaps, 0.95), rel=0.04)


def test_a_run_of_few_steps_says_nothing_of_tightness():
    rows = [row | {"steps": 40} for row in decoder_sweep(lambda m: 1 / m).rows]
    assert on_the_gap(Results("s", rows)).tightness == ""


def test_a_gap_that_is_flat_in_n_does_not_contradict_the_paper():
    claim = on_the_gap(decoder_sweep(lambda n: 0.007, key="code.n", values=(96, 384, 1536)))
    assert (claim.verdict, claim.tightness) == ("not violated", "not tight: it grows more slowly")


def test_nbp_has_its_own_exponent_in_d_v_and_no_claim_in_m():
    for kind, is_tight in (("nbp", True), ("nnms", False)):
        sweep = decoder_sweep(lambda d: 0.01 * d, key="code.d_v", values=(2, 3, 4, 6), kind=kind)
        claim = on_the_gap(sweep)
        assert (claim.tightness == "tight in rate") == is_tight and "row weight" in claim.measured
    assert on_the_gap(decoder_sweep(lambda m: 1 / m, kind="nbp")).figure == ""


def synthetic(rng, exponent, misfit, slopes, seeds=5):
    """Seeds differ in level and slope, each point strays from the law, and m = 30 saturates."""
    sizes = np.array([30, 100, 300, 1000, 3000, 10_000, 30_000])
    law = 0.01 * (sizes / 1000.0) ** exponent * (1 + misfit * rng.normal(size=len(sizes)))
    law[0] = law[1]
    rows = []
    for seed in range(seeds):
        own = 1 + 0.1 * rng.normal() + slopes * rng.normal() * np.log(sizes / 1000)
        for m, gap in zip(sizes, law * (own + 0.03 * rng.normal(size=len(sizes))), strict=True):
            train = 0.0 if m == 30 else 0.3
            rows.append(
                DECODER
                | {"swept": "m", "m": m, "seed": seed, "gap": gap, "gap_se": 0.03 * abs(gap)}
                | {"train_error": train, "test_error": train + gap}
            )
    return Results("s", rows).frame


@pytest.mark.parametrize(("misfit", "slopes"), [(0, 0), (0.1, 0), (0, 0.04), (0.1, 0.04)])
def test_the_exponents_interval_covers_the_true_one_about_95_times_in_100(misfit, slopes):
    rng, covered = np.random.default_rng(0), []
    for exponent in rng.uniform(-1, 0, 120):
        law = PowerLaw.fit(synthetic(rng, exponent, misfit, slopes), "m")
        assert law.saturated == (30,) and law.exponent.high - law.exponent.low < 0.5
        covered.append(law.exponent.low <= exponent <= law.exponent.high)
    assert 0.9 <= np.mean(covered) < 1
    assert "without m = 30" in law.described("m")


def test_usefulness_and_the_samples_for_a_target():
    sweep = decoder_sweep(lambda m: 0.5 / m**0.5, 1e-4)
    (row,) = usefulness_rows(sweep)
    assert row[2:4] == ["100", "4 of 16"]
    ((_, measured, _, by_bound),) = sample_size_rows(sweep, 0.01)
    assert float(measured) == 2500
    m = float(by_bound)
    theorem = 12 * math.sqrt(465 * 36 / m * math.log(8 * math.sqrt(m) * 465 * 40))
    assert theorem == pytest.approx(0.01, rel=0.02)


def test_gaps_within_noise_get_no_ratio():
    sweep = decoder_sweep(lambda m: 1e-4 / m**0.1, 0)
    (row,) = usefulness_rows(Results("s", [row | {"gap_se": 0.01} for row in sweep.rows]))
    assert row[2] == "gap in noise"


def test_an_extrapolated_sample_size_agrees_with_the_sweep_that_gets_there():
    rows = Results.load(FIXTURES / "gaps-against-m.csv").frame
    for last, target in ((3162, 1e-3), (10_000, 3e-4), (31_623, 1e-4)):
        guess = measured_size(rows[rows["m"] <= last], target)
        assert guess.endswith("(extrapolated)")
        assert 1 / 1.5 < float(guess.split()[0]) / float(measured_size(rows, target)) < 1.5
    assert measured_size(rows[rows["m"] <= 3162], 1e-5).startswith("far more than 3,162")


NETWORK = {"task": "cnn", "cnn": "conv", "dataset": "mnist", "m": 60_000, "depth": 3}
NETWORK |= {"weight_decay": 3e-3, "converged": True, "margin_error": 0.9, "test_error": 0.03}


def network_sweep(key, values, bound, gap=lambda x: 0.02, rival=lambda x: 1e3, noise=0.01, **fixed):
    rng, column = np.random.default_rng(0), key.split(".")[-1]
    preset = "sharing" if key == "cnn" else column
    rows = []
    for x in values:
        for seed in range(4):
            value = bound(x) * math.exp(noise * rng.normal())
            rows.append(
                NETWORK
                | {"sweep": preset, "swept": key, key: x, column: x, "seed": seed}
                | {"bound": value, "bound_galanti": value, "bound_golowich": rival(x)}
                | {"gap": gap(x), "gap_se": noise / 20, **fixed}
            )
    return Results("s", rows)


WIDTHS, DEPTHS = ("cnn.width", (8, 16, 64)), ("cnn.depth", (2, 3))
DECAYS = ("train.weight_decay", (1e-4, 1e-3, 1e-2))
LAYERS = ("cnn.depth", (2, 3, 4, 5, 6))
FIGURE_1 = {"sweep": "epochs"}
BY_DECAY = network_sweep(*DECAYS, lambda w: 1 / w, lambda w: w**0.5)
BY_SHARING = network_sweep("cnn", ("conv", "local"), {"conv": 1, "local": 5}.get)


@pytest.mark.parametrize(
    ("wording", "sweep", "expected"),
    [
        ("close to 1", network_sweep(*WIDTHS, lambda h: 1.4, **FIGURE_1), ["holds"]),
        ("close to 1", network_sweep(*WIDTHS, lambda h: h, **FIGURE_1), ["does not hold"]),
        (
            "close to 1",
            network_sweep(*WIDTHS, lambda h: h, converged=False, **FIGURE_1),
            [UNSETTLED],
        ),
        ("close to 1", network_sweep(*WIDTHS, lambda h: h, depth=5, **FIGURE_1), []),
        ("close to 1", network_sweep(*WIDTHS, lambda h: h, updates=280, **FIGURE_1), [UNSETTLED]),
        ("close to 1", BY_DECAY, []),
        ("is below", network_sweep(*WIDTHS, lambda h: h, **FIGURE_1), ["holds"]),
        ("is below", network_sweep(*WIDTHS, lambda h: h * h, **FIGURE_1), ["does not hold"]),
        ("flat", network_sweep(*WIDTHS, lambda h: h), ["does not hold", "holds", "holds"]),
        ("rival", network_sweep(*WIDTHS, lambda h: 2, rival=lambda h: h), ["does not hold"]),
        ("3.2 is flat", network_sweep(*WIDTHS, lambda h: 2, noise=2), ["too noisy to say"]),
        ("slowly", network_sweep(*DEPTHS, lambda d: 2**d, rival=lambda d: 9**d), ["holds"]),
        ("slowly", network_sweep(*DEPTHS, lambda d: 2**d), ["does not hold"]),
        ("exponentially", network_sweep(*LAYERS, lambda d: 2**d), ["holds"]),
        ("exponentially", network_sweep(*LAYERS, lambda d: d**3), ["does not hold"]),
        ("exponentially", network_sweep(*DEPTHS, lambda d: 2**d), []),
        ("decay", BY_DECAY, ["holds", "does not hold", "does not hold"]),
        (
            "rival",
            network_sweep(*DECAYS, abs, rival=math.exp),
            ["does not hold"],
        ),
        (
            "rival",
            network_sweep(*DECAYS, abs, rival=lambda w: 1 / w),
            ["holds"],
        ),
        ("sharing", BY_SHARING, ["does not hold", "holds"]),
    ],
)
def test_cnn_claims(wording, sweep, expected):
    assert [c.verdict for c in claims_on(sweep) if wording in c.statement] == expected


def test_the_paper_answers_only_for_what_it_claims():
    claims = [c for c in claims_on(BY_DECAY) if "by its source" not in c.statement]
    assert {(c.figure, c.is_papers_setting) for c in claims} == {("4", True)}
    assert [c.figure for c in claims_on(BY_DECAY) if c not in claims] == [""]
    assert {claim.figure for claim in claims_on(BY_SHARING)} == {""}
    other = network_sweep(*WIDTHS, lambda h: 2, dataset="mnist5k")
    assert verdicts_on(other, claims_on(other))[0].verdict == "holds; not the paper's setting"


def test_a_claim_fails_if_it_fails_in_one_panel():
    rows = [
        row | {"swept": "cnn.depth cnn.width", "cnn.depth": depth}
        for depth, bound in ((3, lambda h: 2), (4, lambda h: h))
        for row in network_sweep(*WIDTHS, bound, depth=depth).rows
    ]
    sweep = Results("s", rows)
    first = verdicts_on(sweep, claims_on(sweep))[0]
    assert first.verdict == "does not hold at L = 4" and first.measured.startswith(
        "L = 3: exponent"
    )


def test_figure_1_is_judged_at_the_end_and_along_training():
    sweep = network_sweep(*WIDTHS, lambda h: 1.4, bound_graf_as_plotted=5.0, **FIGURE_1)
    rows = [row | {"job_id": str(index)} for index, row in enumerate(sweep.rows)]
    history = [
        {
            "job_id": row["job_id"],
            "epoch": epoch,
            "bound_galanti": own,
            "bound_graf_as_plotted": 5.0,
        }
        for row in rows
        for epoch, own in ((0.5, 9.0), (2, 1.4))
    ]
    found = [c for c in claims_on(Results("s", rows, tuple(history))) if "plotted" in c.statement]
    assert [(c.statement.split(",")[0], c.verdict) for c in found] == [
        ("At the end of training", "holds"),
        ("Throughout training", "does not hold"),
    ]


def test_a_run_that_had_not_settled_is_left_out_of_a_verdict():
    sweep = network_sweep(*WIDTHS, lambda h: 1000 if h == 64 else 2)
    rows = [row | {"converged": row["width"] < 64} for row in sweep.rows]
    claim = next(c for c in claims_on(Results("s", rows)) if "flat" in c.statement)
    assert claim.verdict == "holds" and "4 of 12 runs had not settled" in claim.measured


def test_a_networks_bound_is_vacuous_with_its_margin_error():
    sweep = network_sweep("cnn.width", (1, 4), lambda h: h / 20)
    assert {row[0]: row[3] for row in usefulness_rows(sweep)}["galanti"] == "4 of 8"
