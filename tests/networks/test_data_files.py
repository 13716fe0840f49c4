"""Users' data in the forms that are not .npz."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import shared_data, write

from gbench.errors import InputError
from gbench.networks.datasets.idx import idx_bytes
from gbench.networks.datasets.spec import DatasetSpec

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(256, size=(30, 7, 6), dtype=np.uint8)
TABLE = pd.DataFrame({"a": RNG.normal(size=30).round(4), "b": RNG.integers(9, size=30)})
TABLE["label"] = ["cat", "dog", "eel"] * 10


def load(path, name="file", **settings):
    return DatasetSpec.named(name, path=str(path), **settings).build()


def test_emnists_letters():
    data = load(shared_data("cases") / "letters")
    assert (data.classes, len(data.train.labels), len(data.test.labels)) == (26, 104, 52)


def write_set(prefix, labels=None):
    Path("idx").mkdir(exist_ok=True)
    for part in ("train", "test"):
        Path(f"idx/{prefix}-{part}-images-idx3-ubyte").write_bytes(idx_bytes(PIXELS))
        if labels is None:
            content = idx_bytes(1 + np.arange(30) % 3)
            Path(f"idx/{prefix}-{part}-labels-idx1-ubyte").write_bytes(content)
        else:
            header = bytes([0, 0, 12, 2]) + np.array(labels.shape, ">u4").tobytes()
            Path(f"idx/{prefix}-{part}-labels-idx2-int").write_bytes(header + labels.tobytes())


def test_idx_sets_are_told_apart_and_their_labels_start_at_0():
    write_set("emnist-letters")
    assert (load("idx").classes, load("idx").train.labels[:4].tolist()) == (3, [0, 1, 2, 0])
    assert load("idx").class_names == ("1", "2", "3")
    write_set("qmnist", (np.arange(240).reshape(30, 8) // 8 % 5).astype(">i4"))
    with pytest.raises(InputError, match="several IDX sets"):
        load("idx")
    assert load("idx/qmnist-train-images-idx3-ubyte").classes == 5


def test_idx_files_that_are_hidden_are_passed_over_and_rivals_are_refused():
    write_set("plain")
    write("idx/._plain-train-images-idx3-ubyte", "what macOS leaves beside a file")
    assert load("idx").classes == 3
    with pytest.raises(InputError, match="no form that is known"):
        load("idx/._plain-train-images-idx3-ubyte")
    Path("idx/plain-t10k-images-idx3-ubyte").write_bytes(idx_bytes(PIXELS // 2))
    with pytest.raises(InputError, match="one IDX file of test images, and has 2"):
        load("idx")


def test_a_folder_that_holds_no_data_is_called_a_folder():
    Path("images.npz").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        load("images.npz")


@pytest.mark.parametrize(
    "options",
    [
        {"index": True},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t", "quoting": 1},
        {"columns": ["label", "a", "b"], "header": [" Label", "A", "B"]},
    ],
)
def test_a_table_as_it_is_really_saved(options):
    TABLE.to_csv("clean.csv", index=False)
    TABLE.to_csv("saved.csv", **{"index": False} | options)
    clean = load("clean.csv")
    assert (clean.shape, clean.classes, len(clean.test.labels)) == ((2,), 3, 6)
    values = np.concatenate([clean.train.images, clean.test.images])
    assert sorted(values[:, 0]) == pytest.approx(sorted(TABLE["a"]))
    assert load("saved.csv").train.digest == clean.train.digest


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(town="Oslo"), r"dataset\.ignore=\[town\]"),
        (TABLE.assign(id=range(30)), "numbers the rows"),
        (TABLE.rename(columns={"label": "species"}), r"dataset\.label"),
        (TABLE.assign(label=TABLE["a"]), "label of its own"),
        (TABLE.assign(label=["Cat", *TABLE["label"][1:]]), "others have 'Cat'"),
    ],
)
def test_an_unclear_table_names_the_cause(table, message):
    table.to_csv("table.csv", index=False)
    with pytest.raises(InputError, match=message):
        load("table.csv")


def write_images(folder, modes=("L",), suffixes=(".png",)):
    for index, pixels in enumerate(PIXELS):
        path = Path(folder, "abc"[index % 3], f"{index:02}{suffixes[index % len(suffixes)]}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).convert(modes[index % len(modes)]).save(path)


def test_image_folders_with_mixed_modes_and_stray_files():
    write_images("clean")
    write_images("mixed", ("L", "RGB", "P", "RGBA"), (".PNG", ".Tif"))
    for stray in (".DS_Store", "a/.DS_Store", "a/Thumbs.db", "b/._00.png", "README.txt"):
        write(f"mixed/{stray}", "not an image")
    assert (load("clean").shape, load("clean").classes) == ((1, 7, 6), 3)
    assert load("mixed").train.digest == load("clean").train.digest

    Image.new("RGB", (9, 9), "red").save("mixed/c/large.JPG")
    with pytest.raises(InputError, match=r"large\.JPG is 9×9.*dataset\.size"):
        load("mixed")
    assert load("mixed", size=8).shape == (3, 8, 8)
    write("mixed/c/cut.png", "")
    with pytest.raises(InputError, match=r"cut\.png cannot be read"):
        load("mixed", size=8)


def test_folders_named_train_and_test_keep_their_split():
    write_images("set/Train")
    write_images("set/test")
    assert (len(load("set").train.labels), len(load("set").test.labels)) == (30, 30)


def test_cifars_binary_form():
    records = RNG.integers(10, size=(6, 4, 3073), dtype=np.uint8)
    names = [*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin"]
    with tarfile.open("cifar-10-binary.tar.gz", "w:gz") as archive:
        for name, batch in zip(names, records, strict=True):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = batch.size
            archive.addfile(member, io.BytesIO(batch.tobytes()))
    data = load(".", "cifar10")
    assert (data.name, data.shape, len(data.train.labels)) == (
        "cifar10 (unchecked)",
        (3, 32, 32),
        20,
    )
    assert data.test.labels.tolist() == records[5, :, 0].tolist()
    assert data.class_names[3] == "cat"
    # The green plane follows the red one, and a plane goes row by row.
    assert data.train.images[5, 1, 2, 3] == records[1, 1, 1 + 1024 + 2 * 32 + 3]
