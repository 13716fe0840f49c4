import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import gbench

pytestmark = pytest.mark.usefixtures("figures", "few_draws")


def runs(seeds=3):
    """`both` follows both keys, and `half` gets one of the two backwards."""
    points = itertools.product((2, 4, 8), (0.0, 0.5), range(seeds))
    table = pd.DataFrame(points, columns=["heads", "dropout", "seed"])
    noise = np.random.default_rng(0).normal(0, 1e-4, len(table))
    table["gap"] = table["heads"] / 50 - table["dropout"] / 20 + noise
    table["measure_both"] = table["heads"] - table["dropout"]
    table["measure_half"] = table["heads"] + table["dropout"]
    return table


def granulated(table, *words, name="t.csv"):
    table.to_csv(name, index=False)
    gbench("rank", name, *words)
    found = pd.read_csv("runs/ranking/ranking.csv", index_col="name")
    assert found["settings"].eq(6).all()
    return found.loc[["both", "half"], "granulated_tau"].tolist()


TABLES = {
    "pandas' index, and no seeds": runs().drop(columns="seed").reset_index(names="Unnamed: 0"),
    "upper case": runs().rename(columns=str.upper),
    "title case": runs().rename(columns=str.title),
    "repeated rows": pd.concat([runs(), runs().head(4)]),
    "a scheduler's job ids": runs().assign(job_id=runs()["heads"] + 9000),
    "an empty gap": runs().assign(gap=runs()["gap"].mask(runs().index == 4)),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=list(TABLES))
def test_what_is_no_key_changes_no_score(table):
    assert granulated(table) == [1, 0]


def test_a_users_table_may_be_called_results_csv():
    assert granulated(runs(), name="results.csv") == [1, 0]


def test_keys_are_named_in_any_letter_case():
    assert granulated(runs().rename(columns=str.upper), "keys=Heads,dropout") == [1, 0]


def test_runs_with_a_seed_each_are_the_seeds_of_their_setting():
    runs().assign(seed=np.arange(18) * 7).to_csv("t.csv", index=False)
    assert "6 settings with 3 seeds" in gbench("rank t.csv").out


UNCLEAR = {
    "a result of each run": runs().assign(minutes=np.arange(18) * 1.5),
    "a result that sometimes repeats": runs().assign(stopped_at=np.arange(18) % 11),
    "a result, and one seed": runs(1).assign(minutes=np.arange(6) * 1.5),
    "a result, and no seeds": runs().drop(columns="seed").assign(minutes=np.arange(18) * 1.5),
    "a numbered row": runs().assign(run=np.arange(18)),
    "a function of a key": runs().assign(size=runs()["heads"] * 64),
    "a machine": runs().assign(node=np.arange(18) % 2),
    "seeds that follow a key": runs().assign(seed=runs()["seed"] + 6 * runs()["dropout"]),
}


@pytest.mark.parametrize("table", UNCLEAR.values(), ids=list(UNCLEAR))
def test_a_column_that_may_be_a_key_or_not_needs_the_keys_named(table):
    table.to_csv("t.csv", index=False)
    assert "keys=[heads,dropout" in gbench("rank t.csv", status=2).err
    assert granulated(table, "keys=[heads,dropout]") == [1, 0]


@pytest.mark.parametrize(("cell", "shown"), [(None, "empty"), ("#REF!", "'#REF!'")])
def test_a_spoilt_cell_of_a_key_makes_no_new_setting(cell, shown):
    table = runs().astype({"dropout": object})
    table.loc[7, "dropout"] = cell
    table.to_csv("t.csv", index=False)
    assert f"dropout is {shown} in one row" in gbench("rank t.csv", status=2).err


def test_a_table_with_no_measure_says_how_to_name_one():
    Path("t.csv").write_text("heads,gap,sharpness\n2,0.1,5\n4,0.2,6\n")
    assert "measure_<name>" in gbench("rank t.csv", status=2).err
