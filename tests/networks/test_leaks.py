"""A column that fixes the label withholds the guarantees, and an honest category does not."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from support import gbench, rows_of

from gbench.errors import InputError
from gbench.networks.copies.leaks import fixes_label
from gbench.networks.datasets.spec import DatasetSpec

LINE = "cnn=mlp cnn.depth=1 train.lr=0.05 train.epochs=5 seeds=1 threads=1 report=false name=x"
LINE += " dataset=file dataset.path=t.csv dataset.label=y certify=holdout"


def farms(names):
    """Twelve animals on each of 50 farms, whose label is the farm's coin toss."""
    rng = np.random.default_rng(0)
    farm = rng.permutation(np.arange(600) % 50)
    table = {"farm": np.array(names)[farm], "weight": rng.normal(size=600)}
    pd.DataFrame(table | {"y": rng.integers(2, size=50)[farm]}).to_csv("t.csv", index=False)


@pytest.mark.parametrize("ignored", ["dataset.keep=farm", "'dataset.ignore=[farm]'"])
@pytest.mark.parametrize("names", [[f"farm {x}" for x in range(50)], range(100, 150)])
def test_it_is_in_doubt_whatever_it_holds_and_though_it_is_ignored(names, ignored):
    farms(names)
    out, (row,) = gbench(f"{LINE} {ignored}").out, rows_of("x")
    assert row["certificate"] == "" and "farm fix the label" in row["withheld"]
    assert "dataset.group=farm" in out and "Quote" not in out


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.uint8, np.int64, str, object])
def test_a_matlab_vector_of_any_type_raises_the_doubt(kind):
    rng, farm = np.random.default_rng(0), np.arange(600) % 50
    arrays = {"x": rng.normal(size=(600, 3)), "y": rng.integers(2, size=50)[farm]}
    scipy.io.savemat(
        "t.mat",
        arrays
        | {
            "farm": farm.astype(kind),
            "about": {"year": 2020},
            "ragged": np.array([[1, 2], [3]], object),
        },
    )
    assert "farm fix the label" in DatasetSpec.named("file", path="t.mat").data.doubt


def test_either_answer_gives_a_certificate_and_the_groups_one_covers_a_coin_toss():
    farms([f"farm {x}" for x in range(50)])
    gbench(f"{LINE} dataset.group=farm train.epochs=60")
    assert float(rows_of("x")[0]["certificate"]) > 0.5
    gbench(f"{LINE} dataset.keep=farm dataset.independent=true")
    assert rows_of("x")[0]["certificate"]


def test_a_group_of_two_columns_has_one_group_for_each_pair():
    rng, rows = np.random.default_rng(0), np.arange(300)
    table = {"ward": rows % 5, "bed": rows // 5 % 20, "x": rng.normal(size=300), "y": rows % 2}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    assert "80 training and 20 test groups" in gbench(f"plan {LINE} 'dataset.group=[ward,bed]'").out


@pytest.mark.parametrize("seed", range(5))
def test_honest_columns_fix_no_label(seed):
    rng = np.random.default_rng(seed)
    town, age, colour = rng.integers([40, 70, 4], size=(2000, 3)).T
    by_town = rng.random(2000) < rng.uniform(0.2, 0.8, 40)[town]
    assert not fixes_label(town, by_town.astype(int), is_measured=False)
    assert not fixes_label(age, (age > 40).astype(int), is_measured=True)
    assert not fixes_label(colour, colour % 2, is_measured=False)
    assert fixes_label(town, rng.integers(2, size=40)[town], is_measured=False)


def test_matlab_labels_with_an_empty_cell_are_refused():
    labels = np.array([*"ab" * 20, np.zeros(0)], object)
    scipy.io.savemat("t.mat", {"x": np.ones((41, 3)), "y": labels})
    with pytest.raises(InputError, match="each cell of y"):
        DatasetSpec.named("file", path="t.mat").build()
