"""A mean is only over seeds, and a model counts once however often it is scored or listed."""

import itertools
from pathlib import Path

import pandas as pd
import pytest
from support import gbench, rows_of

from gbench.report.analysis.results import Results
from gbench.report.plots.figures import sweep_figure
from gbench.store.table import format_csv

pytestmark = pytest.mark.usefixtures("figures", "few_draws")
DECODER = {"task": "decoder", "outcome": "ok", "decoder": "nnms", "delta": 0.05, "m": 100}
DECODER |= {"train_error": 0.01, "test_error": 0.02, "gap": 0.01, "gap_se": 1e-4, "bound": None}
DECODER |= {"theorem": None, "bound_hoeffding": 0.1, "status_hoeffding": "proved"}


def sweep(swept="m", sizes=(100, 200, 400, 800), seeds=(0, 1), **changes):
    return [
        DECODER
        | {"job_id": f"j{m}-{seed}", "score_id": "s", "swept": swept, "m": m, "seed": seed}
        | {"gap": 1 / m + seed * 1e-5, "bound_hoeffding": 2 / m**0.5}
        | changes
        for m, seed in itertools.product(sizes, seeds)
    ]


def report(rows):
    Path("t.csv").write_text(format_csv(rows))
    gbench("report t.csv")
    return Path("runs/report/report.html").read_text()


def table(name):
    lines = Path(f"runs/report/tables/{name}.md").read_text().splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("|")][2:]


def lines(axes, word):
    found = [line for line in axes.lines if word in line.get_label()]
    return {line.get_label(): line.get_ydata().tolist() for line in found}


def test_each_decoder_has_its_own_line_for_a_bound(figures):
    gbench("bound code=hamming decoder=nbp,nnms m=3000,9000 name=x")
    rows = rows_of("x")
    assert lines(figures["x"].axes[0], "Light-cone") == {
        f"{kind.upper()}: Light-cone bound (proved)": [
            float(row["bound_light_cone"]) for row in rows if row["decoder"] == kind
        ]
        for kind in ("nbp", "nnms")
    }


def test_each_method_has_its_own_line_of_certificates(figures):
    methods = {"compression": 0.2, "holdout": 0.4}
    rows = [
        row
        for method, limit in methods.items()
        for row in sweep("m certify", certify=method, certificate_method=method, certificate=limit)
    ]
    sweep_figure(Results("x", rows[1:]), None, "x")  # the first job is unfinished
    assert lines(figures["x"].axes[2], "certificate") == {
        "NNMS certificate on the BER (compression)": [0.2] * 4,
        "NNMS certificate on the BER (hold-out)": [0.4] * 4,
    }


def test_histories_that_were_scored_at_different_deltas_are_not_averaged(figures):
    network = {"task": "cnn", "cnn": "mlp", "margin_error": 0.1, "gamma": 1.0}
    rows = sweep("", sizes=[100], **network)
    history = [
        row | {"epoch": epoch, "delta": delta, "bound_hoeffding": bound}
        for row, delta, bound in zip(rows, (0.01, 0.05), (3.0, 2.0), strict=True)
        for epoch in (1, 2)
    ]
    sweep_figure(Results("x", rows, tuple(history)), None, "x")
    drawn = {axes.get_title(): lines(axes, "Hoeffding") for axes in figures["x"].axes[:2]}
    assert drawn == {
        "δ = 0.01": {"Hoeffding's inequality (proved)": [3, 3]},
        "δ = 0.05": {"Hoeffding's inequality (proved)": [2, 2]},
    }


def test_a_bounds_ratio_to_the_gap_is_a_range_and_no_average():
    report(sweep(sizes=(100, 400, 2500), seeds=[0]))
    assert table("usefulness")[0][3] == "from 20 to 100"  # 2√m


def test_a_tie_counts_as_0_in_the_reports_tau():
    rows = [row | {"bound_hoeffding": 0.5 if row["m"] < 800 else 0.1} for row in sweep()]
    report([row | {"measure_a": 1} for row in rows])
    ranked = {row[0]: row[3] for row in table("ranking")}
    # Of the 6 pairs, 3 are ordered rightly and 3 are tied.
    assert ranked["hoeffding"].split()[0] == "0.50"


@pytest.mark.parametrize(
    ("key", "values"),
    [("delta", (0.1, 0.02)), ("holdout", (0.1, 0.3))],
)
def test_an_axis_that_only_rescores_counts_each_model_once(key, values):
    def rows(swept, **scoring):
        own = sweep(swept, **scoring)
        return [own[0] | {"outcome": "diverged", "gap": None}, *own[1:]]

    twice = [row for x in values for row in rows(f"m {key}", score_id=f"s{x}", **{key: x})]
    page = report(twice)
    assert "7 decoders were tested" in page
    assert "1 run diverged" in page
    out = " ".join(gbench("rank t.csv").out.split())
    assert f"4 settings with 2 seeds. Each model counts once, as it was scored with {key}=" in out
    assert "1 run that diverged" in out


def test_a_ranking_keeps_the_measures_of_the_scoring_that_has_them():
    bare = sweep("m measures", measures="none", score_id="a")
    full = [row | {"measures": "all", "score_id": "b", "measure_a": row["gap"]} for row in bare]
    Path("t.csv").write_text(format_csv(bare + full))
    gbench("rank t.csv")
    assert pd.read_csv("runs/ranking/ranking.csv", index_col=0).at["a", "kendall_tau"] == 1


def test_sweeps_that_share_some_seeds_of_a_setting_share_the_setting():
    Path("a.csv").write_text(format_csv(sweep()))
    Path("b.csv").write_text(format_csv(sweep(seeds=(0, 1, 2))))
    assert "4 settings with 3 seeds" in gbench("rank a.csv b.csv").out


def test_rank_says_that_bounds_alone_have_no_gap():
    gbench("bound code=hamming m=70,80,90 name=x report=false")
    Path("copy.csv").write_text(Path("runs/x/results.csv").read_text())
    for source in ("x", "copy.csv"):
        out = " ".join(gbench("rank", source).out.split())
        assert "3 runs that had no measured gap" in out and "diverged" not in out


def test_repeated_rows_count_once_in_a_report():
    rows = sweep(wall_s=1.0)
    assert report(rows + sweep(wall_s=2.0) + rows[:3]) == report(rows)
    assert {row[1] for row in table("means-t")} == {"2"}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (sweep(seeds=(2, 3), decoder="nbp"), "differ in decoder"),
        (sweep(test_error=0.03), "two rows for m=100, seed=0, which differ in test_error"),
    ],
)
def test_rows_that_differ_in_more_than_the_seed_are_not_averaged(other, cause):
    Path("t.csv").write_text(format_csv(sweep() + other))
    for command in ("report", "rank"):
        assert cause in gbench(f"{command} t.csv", status=2).err


def test_a_certificate_is_ranked_by_what_it_adds_to_the_trained_models_error():
    rows = [
        row
        | {"certificate_method": "laplace", "certificate": 0.3 + 60 * row["gap"]}
        | {"certified_train_error": 0.1 + 75 * row["gap"]}
        for row in sweep()
    ]
    Path("t.csv").write_text(format_csv(rows))
    gbench("rank t.csv")
    assert pd.read_csv("runs/ranking/ranking.csv", index_col=0).at["laplace", "kendall_tau"] == 1


def test_a_report_of_other_sweeps_moves_the_earlier_one_aside():
    report(sweep())
    figures = {path.name for path in Path("runs/report/figures").iterdir()}
    report(sweep())
    assert not Path("runs/report.1").exists()
    Path("other.csv").write_text(format_csv(sweep(sizes=(100,))))
    assert "runs/report.1" in gbench("report other.csv").out
    assert {path.name for path in Path("runs/report.1/figures").iterdir()} == figures
    assert not figures & {path.name for path in Path("runs/report").glob("figures/*")}
