from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import beta
from support import gbench, rows_of
from users_data import write_image

import gbench as api
from gbench.networks.datasets.archives import read_inputs

LINE = "cnn=mlp dataset=file train.epochs=3 seeds=1 certify=holdout delta=0.1 report=false name=x"


def patients(count, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(count, 2)).round(6), columns=["dose", "age"])
    frame["site"] = random.choice(["east", "north", "west"], count)
    return frame.assign(label=(frame["dose"] + random.normal(size=count) > 0).astype(int))


def test_the_trained_networks_limit_counts_disagreements_on_the_unlabelled_rows():
    patients(500, 0).to_csv("data.csv", index=False)
    new = patients(2000, 1)
    new.loc[:9, "age"], new.loc[10:19, "site"] = np.nan, "south"
    new[["site", "age", "dose"]].to_csv("new.csv", index=False, sep=";", decimal=",")
    gbench(f"{LINE} dataset.path=data.csv")
    (before,) = rows_of("x")
    gbench("rescore x dataset.unlabelled=new.csv report=false")
    (row,) = rows_of("x")

    sites = [new["site"] == site for site in ("east", "north", "west")]
    inputs = torch.tensor(np.column_stack([new["dose"], new["age"], *sites]), dtype=torch.float32)
    first, second = (
        api.load_job(row["job_id"], certified=x)(inputs).argmax(1) for x in (False, True)
    )
    differ, wrong = int((first != second).sum()), round(40 * float(row["certified_holdout_error"]))
    expected = beta.ppf(0.95, wrong + 1, 40 - wrong) + beta.ppf(0.95, differ + 1, 2000 - differ)
    assert differ and float(row["certificate_trained"]) == pytest.approx(expected)
    assert (row["job_id"], row["certificate"]) == (before["job_id"], before["certificate"])
    assert "verified" in gbench("verify x").out

    patients(700, 2).to_csv("new.csv", index=False)
    gbench(f"{LINE} dataset.path=data.csv dataset.unlabelled=new.csv")
    assert rows_of("x")[0]["certificate_trained"] != row["certificate_trained"]


def test_a_folder_and_an_archive_of_the_same_images_agree():
    random = np.random.default_rng(0)
    images = random.integers(256, size=(500, 6, 6), dtype=np.uint8)
    np.savez("data.npz", x=images[:300], y=images[:300, 0, 0] > 128)
    np.savez("new.npz", anything=images[300:])
    for number, image in enumerate(images[300:]):
        write_image(f"new/{number}.png", image)
    gbench(f"{LINE} dataset.path=data.npz dataset.unlabelled=new.npz,new")
    assert len({row["certificate_trained"] for row in rows_of("x")}) == 1 < len(rows_of("x"))

    np.savez("new.npz", x=images[300:] / 255)
    line = f"{LINE} dataset.path=data.npz dataset.unlabelled=new.npz"
    assert "another scale" in gbench(line, status=2).err
    np.savez("new.npz", x=images[300:, :5])
    assert "shape [1, 5, 6]" in gbench(line, status=2).err


def test_a_column_of_labels_in_an_archive_is_passed_over():
    inputs, column = np.arange(24).reshape(8, 3), np.arange(8)[:, None] % 2
    np.savez("new.npz", y=column, x=inputs)
    assert np.array_equal(read_inputs(Path("new.npz")), inputs)
    np.savez("new.npz", x=inputs[:, :1])  # a table of one feature
    assert np.array_equal(read_inputs(Path("new.npz")), inputs[:, :1])
    np.savez("new.npz", x=inputs[:, 0], y=column)
    with pytest.raises(api.InputError, match="one array of inputs, and has 2"):
        read_inputs(Path("new.npz"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("dataset.unlabelled=data.csv", "copies"),
        ("dataset.unlabelled=short.csv", "no column age"),
        ("dataset.unlabelled=absent.csv", "no such file"),
        ("dataset.unlabelled=new.csv certify=fresh", "needs a method that has one"),
    ],
)
def test_refusals(words, cause):
    patients(500, 0).to_csv("data.csv", index=False)
    patients(50, 1).to_csv("new.csv", index=False)
    patients(50, 1).drop(columns="age").to_csv("short.csv", index=False)
    assert cause in gbench(f"{LINE} dataset.path=data.csv {words}", status=2).err
