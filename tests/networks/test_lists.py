"""The lists of classes and categories owe nothing to test rows or to held-out rows."""

import numpy as np
import pandas as pd
import torch
from support import gbench, job_folders, rows_of, run_here

import gbench as api
from gbench.core.seeds import permutation
from gbench.networks.datasets.spec import DatasetSpec

LINE = "cnn=mlp cnn.depth=1 train.lr=0.05 train.epochs=3 seeds=1 threads=1 report=false"
LINE += " dataset=file dataset.path=train.csv dataset.test=test.csv dataset.label=y"
HELD_OUT = permutation(200, 0, "hold-out")[180:]


def table(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    return pd.DataFrame({"x": x, "hue": rng.choice(["blue", "red"], 200), "y": (x > 0) + 1})


def saved(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


def test_what_only_test_rows_have_changes_no_job_and_such_a_class_is_an_error():
    line, rows = LINE.replace(" dataset.test=test.csv", ""), table(0)
    saved(rows, rows)
    (plain,) = run_here(line)
    tested = DatasetSpec.named("file", path="train.csv", label="y").data.test.images[:10, 0]
    rows.loc[np.isclose(rows["x"].to_numpy()[:, None], tested).any(1), ["hue", "y"]] = "amber", 0
    saved(rows, rows)
    (odd,) = run_here(line)
    assert odd["train_loss"] == plain["train_loss"]
    assert plain["test_error"] < 0.25 <= odd["test_error"]


def test_a_hold_outs_predictor_is_the_same_whatever_the_held_out_rows_hold():
    saved(train := table(0), table(1))
    drawn = DatasetSpec.named("file", path="train.csv", test="test.csv", label="y").rows(None, 0)[0]
    weights = []
    for root in ("plain", "odd"):
        gbench(f"{LINE} certify=holdout root={root} name=x")
        predictor = api.load_job(job_folders(root)[0], certified=True)
        weights.append(torch.cat([x.flatten() for x in predictor.parameters()]))
        train.loc[drawn[HELD_OUT[:5]], ["hue", "y"]] = "amber", 0
        saved(train, table(1))
    assert torch.equal(*weights)
    assert float(rows_of("x", "odd")[0]["certified_holdout_error"]) >= 5 / 20
    assert "verified" in gbench("verify x root=odd").out


def test_a_certificate_on_training_rows_pays_for_a_category_that_only_they_show():
    saved(train := table(0), table(1))
    drawn = DatasetSpec.named("file", path="train.csv", test="test.csv", label="y").rows(None, 0)[0]
    (plain,) = run_here(f"{LINE} certify=compression")
    train.loc[drawn[HELD_OUT[0]], "hue"] = "amber"
    saved(train, table(1))
    (odd,) = run_here(f"{LINE} certify=compression")
    # Elias's codes of the count 2 and of the 161st counted row, and 7 bits for that row.
    assert (plain["certified_list_bits"], odd["certified_list_bits"]) == (1, 3 + 15 + 7)
