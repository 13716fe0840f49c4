"""Tables as people really have them."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from users_data import in_file_order, load, pooled, refusal, saved, sizes, table

from gbench.runner.planning.plan import plan_sweep


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_table_with_no_header_keeps_its_first_row(options):
    # The first row has a 3, as the name of a column, and the third row repeats it.
    frame = table(40, a=[3, 5, 3, 8], b=[0.5, 2.5], label=[1, 2])
    path = saved(frame, header=False, **options)
    assert "dataset.header=false" in refusal(path, label="3")
    data = load(path, label="3", header=False)
    assert (sum(sizes(data)), data.class_names) == (40, ("1", "2"))
    assert pooled(data).sum(axis=0).tolist() == [190, 60]
    assert "no column 4 among 1, 2, 3" in refusal(path, label="4", header=False)


def test_a_first_row_whose_label_is_y_is_no_header():
    path = saved(table(label=["y", "n"]), header=False)
    assert "dataset.header=false" in refusal(path)


@pytest.mark.parametrize("names", [["0", "1", "2"], ["2019", "2020", "2024"]])
def test_headers_that_are_numbers(names):
    path = saved(table().set_axis(names, axis=1))
    assert "dataset.header=true" in refusal(path, label=names[2])
    assert sum(sizes(load(path, label=names[2], header=True))) == 60


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ref", np.delete(np.arange(93), [7, 40, 41])),
        ("ref", np.random.default_rng(0).permutation(130)[:90]),
        ("ref", np.random.default_rng(0).integers(1, 900, 90).cumsum()),
        ("CaseID", np.random.default_rng(0).integers(10**6, size=90)),
    ],
)
def test_an_id_with_gaps_gets_the_message_of_one_without(name, values):
    frame = table(90, label=np.repeat(["p", "q", "r"], 30))
    plain = refusal(saved(frame.assign(**{name: range(90)})))
    assert f"the column {name} numbers the rows" in plain
    assert refusal(saved(frame.assign(**{name: values}))) == plain
    assert load("table.csv", keep=[name]).shape == (3,)


def test_measured_whole_numbers_are_no_ids():
    rng = np.random.default_rng(1)
    frame = table(200, age=np.sort(rng.integers(18, 90, 200)), price=rng.integers(10**6, size=200))
    frame["time"] = rng.integers(1, 10**5, 200).cumsum()
    assert load(saved(frame)).shape == (5,)


@pytest.mark.parametrize("ids", [np.arange(20) * 7, [f"P{i}" for i in range(20)]])
def test_an_id_that_repeats_is_offered_as_the_group(ids):
    path = saved(table(patient=np.repeat(ids, 3)))
    assert "dataset.group=patient" in refusal(path)
    data = load(path, group="patient")
    groups = in_file_order(data, "groups").reshape(20, 3)
    assert data.shape == (2,) and data.is_held_out and groups.dtype == np.int64
    assert (groups == groups[:, :1]).all() and len(set(groups[:, 0])) == 20


def test_groups_are_the_same_in_both_files_and_long_ids_stay_apart():
    first, second = str(2**60), str(2**60 + 1)
    saved(table(12, who=[first, second, "7"]), "train.csv")
    saved(table(2, who=["7.0", second]), "test.csv")
    data = load("train.csv", test="test.csv", group="who")
    assert (data.train.groups[:3].tolist(), data.test.groups.tolist()) == ([0, 1, 2], [2, 1])
    assert "line 3 has no group" in refusal(saved(table(who=["x", ""])), group="who")


def test_unix_times_keep_every_second():
    times = 1_650_000_000 + np.random.default_rng(0).integers(40, size=60)
    data = load(saved(table(b=times)))
    assert in_file_order(data)[:, 1].tolist() == times.tolist()
    # Over years, float32 moves a time by nothing that matters. Nor does a constant need more.
    years = load(saved(table(b=(times - 1_649_999_990) * 10**7 + 1, c=[0.1], d=[0.3, 0.1 + 0.2])))
    assert years.train.images.dtype == np.float32


def test_both_spellings_of_an_accent_are_one_class():
    apart = unicodedata.normalize("NFD", "éclair")
    data = load(saved(table(label=["éclair", "flan", apart])))
    assert data.class_names == ("flan", "éclair")
    assert in_file_order(data, "labels")[:3].tolist() == [1, 0, 1]
    # With one spelling the classes keep the order of the file's own text, and so the job's id.
    assert load(saved(table(label=["flan", apart]))).class_names == ("éclair", "flan")


def test_a_regressions_target_is_refused():
    rng = np.random.default_rng(0)
    for target in (rng.integers(30, 200, 400), rng.normal(size=400).round(1)):
        assert "regression" in refusal(saved(table(400, label=target)))
    assert load("table.csv", keep=["label"]).classes == len(set(target))


@pytest.mark.parametrize(
    "labels", [np.arange(100, 150), np.random.default_rng(0).integers(40, size=400), [3, 70, 900]]
)
def test_many_classes_are_no_regression(labels):
    names = tuple(str(label) for label in np.unique(labels))
    assert load(saved(table(400, label=np.float64(labels)))).class_names == names


def test_labels_that_differ_by_case():
    assert load(saved(table(label=[*"sSxX"]))).class_names == ("S", "X", "s", "x")
    for labels in (["AA", "Aa", "aa"], [*"yYnN"]):
        assert "dataset.keep=[label]" in refusal(saved(table(label=labels)))
        assert load("table.csv", keep=["label"]).class_names == tuple(sorted(labels))


def test_columns_that_differ_by_case():
    path = saved(table(t=[1.5], T=[300.5]))
    assert in_file_order(load(path))[0, 2:].tolist() == [1.5, 300.5]
    assert in_file_order(load(path, ignore=["t"]))[0, 2:].tolist() == [300.5]
    assert "two columns named a" in refusal(saved(table().set_axis(["a", "a", "label"], axis=1)))


def test_labels_that_look_missing():
    assert load(saved(table(label=["-", "+"]))).class_names == ("+", "-")
    assert "line 3 has no label" in refusal(saved(table(label=["EU", "NA"])))
    assert load("table.csv", keep=["label"]).class_names == ("EU", "NA")
    assert "line 4 has no label" in refusal(saved(table(label=["+", "-", ""])), keep=["label"])


def test_rows_of_pixels_become_images():
    pixels = np.random.default_rng(0).integers(256, size=(20, 16, 18), dtype=np.uint8)
    np.savez("same.npz", images=pixels, labels=np.arange(20) % 2)
    path = saved(pd.DataFrame(pixels.reshape(20, -1)).assign(label=np.arange(20) % 2))
    assert load(path, shape=[16, 18]).train.digest == load("same.npz").train.digest
    assert load(path, shape=[16, 6, 3]).shape == (3, 16, 6)
    assert "256 values, but a row has 288" in refusal(path, shape=[16, 16])
    line = f"cnn=lenet seeds=1 m=null dataset=file dataset.path={path} dataset.shape=[16,18]"
    assert len(plan_sweep(line.split()).sweep.jobs) == 1


@pytest.mark.parametrize("name", ["t.csv.gz", "t.CSV.bz2", "t.txt.xz"])
def test_a_compressed_table(name):
    data = load(saved(table(), name))
    assert (data.name, data.train.digest) == ("t", load(saved(table())).train.digest)
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    assert "cannot be unpacked" in refusal(name)


def test_categories_become_one_hot():
    data = load(saved(table(size=["small", "large", "average"])))
    assert in_file_order(data)[:3, 2:].tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert data.notes == ("The column size became one-hot, for average, large, small.",)
    assert "gives the label away" in load(saved(table(verdict=["ill", "well"]))).notes[1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "3", "x"], "line 5: c is 'x'"),
        (["5 kg", "7 kg"], "line 2: c is '5 kg'"),
        (["NA", ""], "line 2: c has no value"),
        (["red", "Red", "blue"], "others have 'red'"),
        ([f"name {i}" for i in range(58)], "58 different texts in 60 rows"),
    ],
)
def test_text_that_is_no_plain_category_gets_a_message(values, message):
    assert message in refusal(saved(table(c=values)))


def test_a_second_file_is_the_test_set():
    saved(table(c=["u", "v", "w"]), "train.csv")
    saved(table(2, c=["w"], extra=[1]).iloc[:, ::-1], "test.csv", sep=";", decimal=",")
    data = load("train.csv", test="test.csv")
    assert (sizes(data), data.is_held_out) == ((60, 2), False)
    assert data.test.images[1, [0, 2, 3, 4]].tolist() == [0.125, 0, 0, 1]
    assert "These columns of test.csv are not used: extra." in data.notes
    saved(table(2, c=["w"], b=["1", "two"]), "test.csv")
    assert "line 3 of test.csv: b is 'two'" in refusal("train.csv", test="test.csv")
    assert "training set itself" in refusal("train.csv", test="train.csv")


def test_a_test_file_is_found_again_from_another_directory(monkeypatch):
    Path("data").mkdir()
    saved(table(), "data/train.csv")
    saved(table(7), "data/test.csv")
    line = "cnn=mlp seeds=1 m=null dataset=file dataset.path=data/train.csv dataset.test="
    planned = [plan_sweep((line + test).split()) for test in ("data/test.csv", "test.csv")]
    monkeypatch.chdir("data")
    for plan in planned:
        stored = plan.sweep.jobs[0].config["dataset"]
        assert sizes(load(stored["path"], test=stored["test"])) == (60, 7)


def test_a_column_that_splits_the_rows():
    path = saved(table(fold=["train", "train", "train", "val", "Test"]))
    assert "dataset.test=fold" in refusal(path)
    data = load(path, test="fold")
    assert (sizes(data), data.shape, data.test.images[0, 0]) == ((36, 12), (2,), 0.5)
    assert data.notes == ("The 12 rows whose fold is val are not used.",)


def test_a_title_and_an_index_are_named_as_unused():
    Path("table.csv").write_text("Survey of ponds\n\n" + table().to_csv())
    assert load("table.csv").notes == (
        "These lines above the header of table.csv are not used: 1.",
        "The first column of table.csv has no name, and is not used.",
    )
