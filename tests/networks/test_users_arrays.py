"""Named arrays as people really save them."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import gbench, write
from users_data import load, pooled, refusal, sizes

from gbench.networks.datasets.spec import DatasetSpec
from gbench.runner.planning.plan import plan_sweep

X = np.random.default_rng(0).integers(256, size=(30, 7, 6, 3), dtype=np.uint8)
Y = np.arange(30) % 3


def npz(path="data.npz", **arrays):
    np.savez(path, **arrays)
    return path


def test_validation_arrays_are_the_test_set_or_are_named_as_unused():
    arrays = {"x_train": X, "y_train": Y, "x_val": X[:9] // 2, "y_val": Y[:9]}
    data = load(npz(**arrays))
    assert np.array_equal(data.test.images, X[:9].transpose(0, 3, 1, 2) // 2)
    assert (sizes(data), data.is_held_out) == ((30, 9), False)
    both = npz(**arrays, X_test=X[:4], y_test=Y[:4])
    assert sizes(load(both)) == (30, 4)
    assert load(both).notes == ("These arrays are not used: x_val, y_val.",)
    for named in ("val", "x_val", "[x_val,y_val]"):
        assert sizes(load(both, test=named)) == (30, 9)
    assert sizes(load(npz(x=X, y=Y, later=X[:5], truth=Y[:5]), test="later,truth")) == (30, 5)


@pytest.mark.parametrize(
    "names", [("images", "target"), ("data", "label"), ("Xtrain", "ytrain"), ("trainX", "trainY")]
)
def test_other_usual_names(names):
    data = load(npz(**dict(zip(names, (X, Y + 1.0), strict=True))))
    assert data.train.digest == load(npz(images=X, labels=Y)).train.digest
    assert data.class_names == ("1", "2", "3")


def test_two_arrays_that_could_be_the_labels_need_a_key():
    path = npz(x=X, y=Y, target=Y % 2)
    assert "dataset.ignore=[target]" in refusal(path)
    assert (load(path, ignore=["target"]).classes, load(path, label="target").classes) == (3, 2)


def test_what_is_not_taken_gets_a_list_of_what_is():
    assert "it holds images, kind. Give images and labels" in refusal(npz(images=X, kind=Y))
    assert load("data.npz", label="kind").classes == 3
    Path("data.ods").write_text("cells")
    assert all(form in refusal("data.ods") for form in (".csv", ".gz", ".npz", ".mat", "IDX"))


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X.transpose(1, 2, 3, 0), "y": Y[:, None]},
        {"X": X.transpose(1, 2, 3, 0), "y": np.eye(3)[Y].T},
        {"X": X.astype(float), "y": np.array(["ant", "beetle", "cat"])[Y]},
        {"X": X, "y": np.array(["ant", "beetle", "cat"], object)[Y]},
    ],
)
def test_matlabs_files(arrays):
    scipy.io.savemat("data.mat", arrays)
    assert load("data.mat").train.digest == load(npz(images=X, labels=Y)).train.digest


def test_a_second_matlab_file_is_the_test_set():
    rows = X[:, 0, :, 0].astype(float)
    scipy.io.savemat("train.mat", {"X": scipy.sparse.csc_array(rows), "y": Y})
    scipy.io.savemat("test.mat", {"X": rows[:4], "y": Y[:4]})
    data = load("train.mat", test="test.mat")
    assert np.array_equal(data.train.images, rows) and np.array_equal(data.test.images, rows[:4])


def test_a_regressions_target_is_refused_in_arrays_too():
    assert "regression" in refusal(npz(x=X, y=np.arange(30) ** 2))


def test_values_beyond_float32_are_refused_before_any_work():
    rows = X[:, 0, :, 0].astype(float)
    rows[4, 2] = -1e39
    error = gbench(f"cnn=mlp dataset=file dataset.path={npz(x=rows, y=Y)}", status=2).err
    assert "sample 4 has a value beyond" in error and not Path("runs").exists()


def test_large_whole_numbers_keep_their_last_digits():
    rows = X[:, 0, :, 0].astype(np.int64) + 2**31
    assert sorted(pooled(load(npz(x=rows, y=Y)))[:, 0].tolist()) == sorted(rows[:, 0])


def test_groups_of_separate_arrays_share_their_numbers():
    arrays = {"x_train": X, "y_train": Y, "x_test": X[:2], "y_test": Y[:2]}
    arrays["site_train"] = np.repeat(["b", "c", "d"], 10)
    assert "no array site_test" in refusal(npz(**arrays), group="site")
    for named in ("site", "site_train"):
        data = load(npz(**arrays, test_site=["d", "a"]), group=named)
        assert (data.train.groups[::10].tolist(), data.test.groups.tolist()) == ([1, 2, 3], [3, 0])
    assert "30 images but 29 groups" in refusal(npz(x=X, y=Y, site=Y[1:]), group="site")


def test_a_users_function_gives_groups_and_names():
    write("conf/dataset/mine.yaml", "_target_: mine.make")
    write(
        "conf/dataset/mine.py",
        """
        import numpy as np

        def make():
            x = np.arange(40).reshape(20, 2) / 40
            return dict(x=x, y=["off", "on"] * 10, who=np.arange(20) // 4 * 10, spare=x)
        """,
    )
    line = "--config-dir conf cnn=mlp seeds=1 m=null dataset=mine dataset.group=who"
    data = DatasetSpec.load(plan_sweep(line.split()).sweep.jobs[0].config["dataset"]).data
    assert pooled(data, "groups").tolist() == ((pooled(data)[:, 0] * 40).round() // 8).tolist()
    assert (data.class_names, data.notes) == (("off", "on"), ("These arrays are not used: spare.",))
