"""Tables with missing cells, and tables that are no CSV files."""

import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import gbench, job_folders, rows_of
from users_data import load, refusal, saved, table

import gbench as api
from gbench.core.files import read_arrays
from gbench.core.seeds import permutation

LINE = "cnn=mlp cnn.depth=1 train.lr=0.05 train.epochs=5 seeds=1 threads=1 report=false name=x"
LINE += " dataset=file dataset.path=table.csv"


def with_gaps(rows=200):
    rng = np.random.default_rng(rows)
    frame = table(rows, a=rng.normal(5, 1, rows), kind=rng.choice(["u", "v", None], rows))
    frame["label"] = np.where(frame["a"] > 5, "high", "low")
    frame.loc[::10, "a"] = frame.loc[5::20, "b"] = np.nan
    return frame


@pytest.mark.parametrize("mark", ["NA", "?", "n/a", "#N/A"])
def test_any_mark_of_a_missing_number_reads_as_an_empty_cell(mark):
    frame = with_gaps().drop(columns="kind")
    plain = load(saved(frame))
    assert load(saved(frame, na_rep=mark)).train.digest == plain.train.digest
    assert plain.notes[0].startswith("Some cells have no value (20 of a, 10 of b)")


def test_a_missing_cell_gets_the_mean_of_the_rows_that_trained_its_network():
    train = with_gaps()
    saved(train), saved(with_gaps(50).assign(a=1000.0), "test.csv")
    line = f"{LINE} dataset.test=test.csv dataset.ignore=kind"
    gbench(f"{line} certify=holdout holdout=0.25")
    network = api.load_job(job_folders()[0])
    gap, mean = (network(torch.tensor([[a, 0.5]])) for a in (np.nan, train["a"].mean()))
    assert torch.allclose(gap, mean, atol=1e-5)
    means, _ = read_arrays(job_folders()[0] / "holdout-0.25.safetensors")[1]["standardisation"]
    assert means[0] == pytest.approx(train["a"][permutation(200, 0, "hold-out")[:150]].mean())
    assert "dataset.scaling=standard" in gbench(f"{line} dataset.scaling=none", status=2).err


def test_every_method_certifies_such_a_table():
    saved(with_gaps(1000))
    gbench(f"{LINE} certify=holdout,compression,pac_bayes,laplace measures=norms delta=0.05")
    for row in rows_of("x"):
        assert float(row["certified_test_error"]) < float(row["certificate"]) < 1
        assert float(row["test_error"]) < 0.15
    assert gbench("verify x").out.count("verified") == 4


def test_a_workbook_and_parquet_and_arff_read_as_their_csv_does():
    frame = with_gaps().round(6)
    frame.to_excel("t.xlsx", index=False, startrow=2)
    frame.to_parquet("t.parquet")
    types = "a numeric", "b real", "label {high,low}", "kind {u,v}"
    header = "@relation t\n" + "".join(f"@attribute {x}\n" for x in types) + "@data\n"
    Path("t.arff").write_text(header + frame.to_csv(index=False, header=False, na_rep="?"))
    digests = {load(x).train.digest for x in (saved(frame), "t.xlsx", "t.parquet", "t.arff")}
    assert len(digests) == 1


def test_what_keeps_such_a_file_from_being_read_is_named(monkeypatch):
    with pd.ExcelWriter("two.xlsx") as book:
        for name in ("train", "test"):
            table().to_excel(book, sheet_name=name)
    assert "the sheets train, test" in refusal("two.xlsx")
    Path("cut.parquet").write_text("PAR1")
    assert "cannot be read as .parquet" in refusal("cut.parquet")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install openpyxl" in refusal("two.xlsx")
