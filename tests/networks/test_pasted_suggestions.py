"""Each override that a message about data suggests is pasted into bash, and then must work."""

import re

import numpy as np
import pytest
from support import typed
from users_data import saved, sizes, table, write_classes

from gbench.errors import InputError
from gbench.networks.datasets.spec import DatasetSpec
from gbench.runner.planning.plan import plan_sweep

AWKWARD = """it's "a", [b] $(touch marker) ${x} `touch marker` *"""
NAMES = [AWKWARD, '"quoted"', "null"]
# A shell word that starts with a key: bare, or in the single quotes that shlex writes.
OVERRIDE = r"""'dataset\.\w+=(?:[^']|'"'"')*'|dataset\.\w+=\S*[^\s.,]"""


def read(path, *words):
    line = ["cnn=mlp", "seeds=1", "m=null", "dataset=file", f"dataset.path={path}", *words]
    return DatasetSpec.load(plan_sweep(line).sweep.jobs[0].config["dataset"]).data


def pasted(path, keys, *words):
    """The words that bash makes of the first override for each key in the refusal's message."""
    with pytest.raises(InputError) as caught:
        read(path, *words)
    offered = re.findall(OVERRIDE, str(caught.value))
    chosen = [next(x for x in offered if f"dataset.{key}=" in x) for key in keys.split()]
    (arguments,) = typed(f"gbench {' '.join(chosen)}")
    return arguments


@pytest.mark.parametrize("name", NAMES)
def test_leaving_a_column_out(name):
    path = saved(table(**{name: ["same"], "id": range(60)}))
    first = pasted(path, "ignore")
    # The second suggestion replaces the first, and so must repeat its name.
    assert read(path, *first, *pasted(path, "ignore", *first)).shape == (2,)


@pytest.mark.parametrize("name", NAMES)
def test_a_group_or_a_feature(name):
    path = saved(table(**{name: [f"p{i}" for i in range(30)]}))
    grouped = read(path, *pasted(path, "group"))
    assert (grouped.train.size, grouped.test.size) == (24, 6)
    kept = read(path, *pasted(path, "keep"))
    assert kept.shape == (2 + 29,)  # one of the 30 names is in test rows alone


def test_a_column_that_splits_the_rows():
    path = saved(table(**{AWKWARD: ["train", "train", "test"]}))
    assert sizes(read(path, *pasted(path, "test"))) == (40, 20)


def test_labels():
    path = saved(table(**{AWKWARD: ["Co", "CO"]}).drop(columns="label"))
    label = f"dataset.label={AWKWARD}"
    assert read(path, label, *pasted(path, "keep", label)).class_names == ("CO", "Co")
    path = saved(table(y=[0.5, 0.25, 2]))
    assert read(path, *pasted(path, "label")).class_names == ("no", "yes")


def test_no_header():
    path = saved(table(a=[3, 4]), header=False)
    words = pasted(path, "header", "dataset.label=3")
    assert sum(sizes(read(path, "dataset.label=3", *words))) == 60


def test_arrays():
    x, y = np.random.default_rng(0).random((30, 2)), np.arange(30) % 2
    np.savez("a.npz", x=x, y=y, **{f"test {AWKWARD}": x})
    assert sizes(read("a.npz", *pasted("a.npz", "ignore"))) == (24, 6)
    np.savez("b.npz", data=x, features=x[:, :1], target=y)
    assert read("b.npz", *pasted("b.npz", "ignore")).shape == (2,)
    np.savez("c.npz", x=x, y=y / 2)
    assert read("c.npz", *pasted("c.npz", "keep")).class_names == ("0", "0.5")
    tests = {f"x_test {AWKWARD}": x[:3] / 2, f"y_test {AWKWARD}": y[:3]}
    np.savez("d.npz", x=x, y=y, **tests, x_test_b=x, y_test_b=y)
    assert sizes(read("d.npz", *pasted("d.npz", "test"))) == (30, 3)


@pytest.mark.parametrize(
    ("folders", "keys", "expected"),
    [
        (["train", f"test {AWKWARD}", "test b"], "test", (10, 2)),
        ([f"a {AWKWARD}", f"b {AWKWARD}"], "layout", (12, 4)),
    ],
)
def test_folders(folders, keys, expected):
    for folder, count in zip(folders, (5, 3, 1), strict=False):
        write_classes(f"set/{folder}", count)
    assert sizes(read("set", *pasted("set", keys))) == expected
