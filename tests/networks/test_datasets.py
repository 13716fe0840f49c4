import functools
import gzip
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest
from support import gbench, shared_data

from gbench.errors import InputError
from gbench.networks.datasets import named
from gbench.networks.datasets.idx import idx_bytes
from gbench.networks.datasets.spec import DatasetSpec

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(256, size=(30, 7, 6, 3), dtype=np.uint8)
LABELS = np.arange(30) % 3
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


FILES = [name.removesuffix(".gz") for name in named.Mnist.files]


def load(name, path=None, **settings):
    return DatasetSpec.named(name, **({"path": str(path)} if path else {}), **settings).build()


def write_idx(folder, zipped=False):
    folder.mkdir(parents=True)
    for name, array in zip(FILES, [PIXELS[..., 0], LABELS.astype(np.uint8)] * 2, strict=True):
        content = idx_bytes(array)
        (folder / (name + ".gz" * zipped)).write_bytes(
            gzip.compress(content) if zipped else content
        )
    return folder


def test_mnist5k_is_shuffled_before_it_is_split():
    data = load("mnist5k")
    assert (len(data.train.labels), len(data.test.labels), data.shape) == (4000, 1000, (1, 28, 28))
    assert np.bincount(data.test.labels).min() > 70


def test_subsets_are_seeded_and_nested_and_noise_hits_both_sets():
    config = DatasetSpec.named("mnist5k")
    data = config.data

    def images(m, seed):
        return {image.tobytes() for image in config.sample(m, seed).train.images}

    assert len(images(50, 0)) == 50 and images(50, 0) < images(200, 0) != images(200, 1)
    noisy = config.changed(label_noise=0.5)
    samples = [(x.train, x.test) for x in (noisy.sample(None, seed) for seed in range(40))]
    for splits, clean in zip(zip(*samples, strict=True), (data.train, data.test), strict=True):
        changed = np.array([split.labels != clean.labels for split in splits])
        assert changed.mean() == pytest.approx(0.45, abs=4 * 0.5 / changed.size**0.5)
        assert (splits[0].images.min(), splits[0].images.max()) == (0, 1)


def test_idx_layouts_give_the_same_data(tmp_path):
    write_idx(tmp_path / "plain")
    write_idx(tmp_path / "zipped", zipped=True)
    write_idx(tmp_path / "torchvision/MNIST/raw")
    for name in ("plain", "zipped", "torchvision"):
        data = load("mnist", name)
        assert np.array_equal(data.train.images[:, 0], PIXELS[..., 0])
        assert data.name == "mnist (other content)"


def test_a_group_that_the_data_lacks_is_never_passed_over(tmp_path):
    write_idx(tmp_path / "own")
    for words in ("dataset=mnist5k", "dataset=mnist dataset.path=own m=null"):
        error = gbench(f"plan {words} dataset.group=writer", status=2).err
        assert "no column or array writer" in error


@pytest.mark.parametrize(
    ("zipped", "file", "change", "message"),
    [
        (False, 0, lambda content: content[:-5], "truncated"),
        (True, 0, lambda content: content[:-20], "truncated"),
        (False, 1, lambda _: idx_bytes(np.zeros(29, np.uint8)), "29 labels"),
        (False, 2, lambda _: b"<html>Not found</html>", "not an IDX file"),
        (False, 0, lambda content: content[:4] + b"\x7f" * 12, "memory"),
    ],
)
def test_bad_idx_files_get_one_message(tmp_path, zipped, file, change, message):
    path = write_idx(tmp_path / "data", zipped) / (FILES[file] + ".gz" * zipped)
    path.write_bytes(change(path.read_bytes()))
    error = gbench("dataset=mnist dataset.path=data", status=2).err
    assert message in error and error.count("\n") == 1 and not Path("runs").exists()


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": PIXELS.transpose(0, 3, 1, 2), "labels": LABELS},
        {"images": PIXELS.astype(float), "labels": LABELS[:, None] + 1.0},
        {"X": PIXELS.astype(np.int64), "y": np.eye(3)[LABELS]},
        {"x": PIXELS, "y": np.array(["ant", "bee", "cat"])[LABELS]},
    ],
)
def test_users_arrays_as_they_are_really_saved(arrays):
    np.savez("clean.npz", images=PIXELS, labels=LABELS)
    np.savez_compressed("theirs.npz", **arrays)
    clean, theirs = load("file", "clean.npz"), load("file", "theirs.npz")
    assert (theirs.shape, theirs.classes) == ((3, 7, 6), 3)
    assert (theirs.train.digest, theirs.test.digest) == (clean.train.digest, clean.test.digest)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.where(PIXELS > 250, np.nan, PIXELS), "labels": LABELS}, "NaN"),
        ({"images": PIXELS, "labels": LABELS[1:]}, "30 images but 29 labels"),
        ({"images": PIXELS, "labels": LABELS / 2}, "whole number"),
        ({"images": PIXELS, "labels": LABELS * 0}, "all the same"),
        ({"images": PIXELS, "labels": LABELS.astype(object)}, "pickled"),
        ({"images": PIXELS.reshape(30, -1), "labels": LABELS}, "shape"),
        ({"images": PIXELS[:, :3, :3], "labels": LABELS}, "dataset.channels"),
        ({"images": PIXELS / 50, "labels": LABELS}, "dataset.scaling"),
        ({"images": PIXELS, "labels": LABELS, "x_test": PIXELS}, "x_train"),
        ({"data": PIXELS}, "images and labels"),
    ],
)
def test_bad_arrays_get_one_message(arrays, message):
    np.savez("data.npz", **arrays)
    error = gbench("dataset=file dataset.path=data.npz", status=2).err
    assert message in error and error.count("\n") == 1


def test_fetch_checks_what_it_downloads(tmp_path, monkeypatch):
    assert "gbench fetch mnist" in gbench("dataset=mnist", status=2).err
    served = write_idx(tmp_path / "served", zipped=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert "checksum" in gbench(f"fetch mnist --mirror {url}", status=2).err
        assert "404" in gbench(f"fetch mnist --mirror {url}/absent", status=2).err
        assert not list(Path("cache/mnist").iterdir())
        contents = (gzip.decompress((served / f"{name}.gz").read_bytes()) for name in FILES)
        checksums = tuple(hashlib.sha256(content).hexdigest() for content in contents)
        monkeypatch.setattr(named.Mnist, "checksums", checksums)
        monkeypatch.setattr(named.Mnist, "url", url)
        gbench("fetch mnist")
        server.shutdown()
    gbench("fetch mnist")  # from the cache alone
    assert load("mnist", None).name == "mnist"


def test_full_mnist_has_its_checksums_and_pixel_energy():
    data = load("mnist", str(shared_data("mnist")))
    energy = np.square(data.train.images, dtype=np.uint16).sum(axis=0).max() / 255**2
    assert data.name == "mnist" and energy == pytest.approx(29038.29, abs=0.01)


@pytest.mark.skipif(not DEBIAN_FASHION.exists(), reason="dataset-fashion-mnist is not installed")
def test_debians_fashion_mnist():
    assert load("fashion_mnist", str(DEBIAN_FASHION)).name == "fashion_mnist"
    with pytest.raises(InputError, match="holds fashion_mnist"):
        load("mnist", str(DEBIAN_FASHION))
