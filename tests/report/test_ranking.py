import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import SMALL, gbench

from gbench.report.analysis.ranking.runs import Runs
from gbench.report.text.ranking import rank

KEYS = ["width", "depth", "m"]
SETTINGS = list(itertools.product((1, 2, 3, 4), (1, 2, 3), (100, 400)))


def runs(noise=0.01, seeds=3, spread=0.1):
    rng, rows = np.random.default_rng(0), []
    for setting in SETTINGS:
        level = 0.2 + spread * rng.random()
        for seed in range(seeds):
            gap = level + noise * rng.normal()
            rows.append(
                dict(zip(KEYS, setting, strict=True))
                | {"seed": seed, "gap": gap, "gap_se": noise, "n_params": setting[0] * setting[1]}
                | {"measure_perfect": gap, "measure_reversed": -gap}
                | {"measure_rough": round(gap + 0.03 * rng.normal(), 2)}
            )
    return rows


def scores(rows):
    return {row["name"]: row for row in rank([Runs(rows, KEYS, {})]).rows}


def slow_scores(rows, column):
    own = {s: [row for row in rows if tuple(row[key] for key in KEYS) == s] for s in SETTINGS}

    def tau(settings):
        means = [[np.mean([row[c] for row in own[s]]) for c in (column, "gap")] for s in settings]
        pairs = itertools.combinations(np.array(means), 2)
        return np.mean([np.sign(a - b).prod() for a, b in pairs])

    by_key, errors = [], []
    for k in range(len(KEYS)):
        rests = {s[:k] + s[k + 1 :] for s in SETTINGS}
        groups = [[s for s in SETTINGS if s[:k] + s[k + 1 :] == rest] for rest in rests]
        by_key.append(np.mean([tau(group) for group in groups]))
        for first, second in (
            pair for group in groups for pair in itertools.combinations(group, 2)
        ):
            wrong = [
                (1 - np.sign(a[column] - b[column]) * np.sign(a["gap"] - b["gap"])) / 2
                for a, b in itertools.product(own[first], own[second])
                if abs(a["gap"] - b["gap"]) > np.hypot(a["gap_se"], b["gap_se"])
            ]
            errors += [np.mean(wrong)] if 2 * len(wrong) >= len(own[first]) ** 2 else []
    return [tau(SETTINGS), np.mean(by_key), np.mean(errors), max(errors), *by_key]


@pytest.mark.parametrize(("name", "column"), [("rough", "measure_rough"), ("n_params", "n_params")])
def test_the_statistics_match_a_brute_force_loop(name, column):
    names = ["kendall_tau", "granulated_tau", "sign_error", "worst_sign_error"]
    row = scores(runs())[name]
    found = [row[key] for key in (*names, *(f"tau_{key}" for key in KEYS))]
    assert found == pytest.approx(slow_scores(runs(), column), abs=1e-6)


def test_a_perfect_a_reversed_and_a_random_measure():
    found = scores(runs())
    for name, tau in (("perfect", 1), ("reversed", -1), ("random", 0)):
        row = found[name]
        expected = pytest.approx([tau, tau, (1 - tau) / 2], abs=0 if tau else 0.04)
        assert [row["kendall_tau"], row["granulated_tau"], row["sign_error"]] == expected
    rough = found["rough"]
    assert rough["kendall_tau_lo"] < rough["kendall_tau"] < rough["kendall_tau_hi"]
    assert next(iter(found)) == "perfect"


def test_chance_follows_the_keys_too():
    rows = [row | {"gap": row["width"] + row["depth"] / 10 + row["m"] / 1e4} for row in runs()]
    found = scores(rows)
    # A guess at each key's direction gets all three right 1 time in 8, and so scores 1.
    assert [found["random_keys"][f"granulated_tau{end}"] for end in ("_lo", "", "_hi")] == [
        -1,
        0,
        1,
    ]
    assert found["random"]["granulated_tau_hi"] < 0.5


@pytest.mark.parametrize("seeds", [2, 5])
def test_the_intervals_cover_the_scores_of_the_true_means(monkeypatch, seeds):
    monkeypatch.setattr("gbench.report.text.ranking.chance_scores", lambda grid: {})  # slow
    rng, noise, trials = np.random.default_rng(0), 0.3, 150
    settings = list(itertools.product(range(3), range(2)))
    pairs = np.array(list(itertools.combinations(range(6), 2)))
    differing = np.not_equal(*np.array(settings)[pairs.T])
    by_key = [(differing == only).all(axis=1) for only in ([True, False], [False, True])]
    covered, widths = [], []
    for _ in range(trials):
        gaps = rng.normal(size=6)
        values = gaps + rng.normal(size=6)
        agree = np.sign(np.subtract(*gaps[pairs.T]) * np.subtract(*values[pairs.T]))
        truth = {"kendall_tau": agree.mean()}
        truth["granulated_tau"] = np.mean([agree[chosen].mean() for chosen in by_key])
        gap_up, value_up = (
            stats.norm.cdf(np.subtract(*means[pairs.T]) / noise / 2**0.5)
            for means in (gaps, values)
        )
        wrong = gap_up * (1 - value_up) + value_up * (1 - gap_up)
        truth["sign_error"] = wrong[by_key[0] | by_key[1]].mean()
        rows = [
            {"a": a, "b": b, "seed": seed, "gap": rng.normal(gap, noise)}
            | {"measure_x": rng.normal(value, noise)}
            for (a, b), gap, value in zip(settings, gaps, values, strict=True)
            for seed in range(seeds)
        ]
        found = rank([Runs(rows, ["a", "b"], {})]).rows[0]
        if found["kendall_tau"] is not None:
            ends = {name: (found[f"{name}_lo"], found[f"{name}_hi"]) for name in truth}
            covered.append([lo - 1e-6 <= truth[n] <= hi + 1e-6 for n, (lo, hi) in ends.items()])
            widths.append(np.ptp(ends["kendall_tau"]))
    # An interval that covers 95% falls below this by chance once in 100.
    assert (np.sum(covered, axis=0) >= stats.binom.ppf(0.01, len(covered), 0.95)).all()
    assert len(covered) > trials / 2 and (seeds == 2 or np.mean(widths) < 1)


def test_runs_of_different_m_are_compared_per_sample():
    rows = [
        row
        | {"measure_param_norm": row["gap"] ** 2 * row["m"]}
        | {"measure_log_prod_fro": 2 * row["gap"] + np.log(row["m"])}
        for row in runs(seeds=1)
    ]
    found = scores(rows)
    assert found["param_norm"]["kendall_tau"] == found["log_prod_fro"]["kendall_tau"] == 1
    assert found["param_norm"]["kendall_tau_lo"] is None


def test_gaps_that_differ_by_noise_alone_get_no_score():
    ranking = rank([Runs(runs(spread=0), KEYS, {})])
    assert not ranking.is_scored and "no more than their noise" in ranking.note


def test_runs_that_missed_the_loss_are_left_out():
    rows = runs()
    spoilt = rows[0] | {"seed": 9, "gap": 5, "stop_loss": 0.01, "converged": False}
    assert scores([*rows, spoilt]) == scores(rows)


def ranking_of(name):
    with Path("runs", name, "ranking.csv").open() as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def test_a_table_of_ones_own_is_ranked():
    with Path("mine.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(runs()[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(runs()[::-1])
    for _ in range(2):
        gbench("rank mine.csv")
    expected = scores(runs())["rough"]["granulated_tau"]
    assert float(ranking_of("ranking")["rough"]["granulated_tau"]) == expected
    assert "same keys" in gbench("rank mine.csv keys=width,depth", status=2).err
    assert "depth" in gbench("rank mine.csv keys=dept", status=2).err


def test_the_latest_sweep_is_ranked_and_its_report_shows_it():
    assert "sweep=measures" in gbench("rank", status=2).err
    gbench(f"{SMALL} code=tanner m=100,300,3000 train.steps=100 seeds=2 name=x report=true")
    out = gbench("rank").out
    assert "Ranking x" in out and Path("runs/x/figures/ranking.png").exists()
    assert float(ranking_of("x")["adiga_nnms"]["kendall_tau"]) == 1
    assert {"random", "n_params", "light_cone"} <= ranking_of("x").keys()
    assert 'href="#rankings"' in Path("runs/x/report.html").read_text()
