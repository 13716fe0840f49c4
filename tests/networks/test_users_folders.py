"""Folders of images as people really have them."""

import struct
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from users_data import load, pooled, refusal, sizes, write_classes, write_image


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Training Data", "Testing Data"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("archive/trainset", "archive/testset"),
    ],
)
def test_split_folders_are_not_the_classes(train, test):
    write_classes(f"set/{train}", 5)
    write_classes(f"set/{test}", 2)
    data = load("set")
    assert (data.class_names, sizes(data), data.notes) == (("ant", "bee"), (10, 4), ())


@pytest.mark.parametrize("train", ["learn", "."])
def test_a_test_folder_beside_no_training_folder_needs_a_key(train):
    write_classes(f"set/{train}", 5)
    write_classes("set/test", 2)
    assert "dataset.test" in refusal("set")
    assert (load("set", test="test").class_names, sizes(load("set", test="test"))) == (
        ("ant", "bee"),
        (10, 4),
    )


def test_classes_that_each_hold_a_split_are_never_merged_in_silence():
    for name in ("ant", "bee"):
        write_classes(f"set/{name}", 4, ["train", "test"])
    assert "may be parts of a data set" in refusal("set")


def test_folders_that_could_be_parts_or_classes_need_a_key():
    write_classes("set/june", 5)
    write_classes("set/july", 2)
    assert "dataset.layout=classes" in refusal("set")
    assert load("set", layout="classes").class_names == ("july", "june")
    data = load("set", test="july")
    assert (data.class_names, sizes(data)) == (("ant", "bee"), (10, 4))
    assert "no folder august" in refusal("set", test="august")


def test_a_class_with_folders_of_its_own_needs_a_key():
    write_classes("set", 5, ["ant/red", "ant/black", "bee"])
    assert "dataset.layout=classes" in refusal("set")
    assert load("set", layout="classes").class_names == ("ant", "bee")


def test_split_folders_with_no_classes_are_refused():
    write_classes("set", 5, ["train_images", "test_images"])
    assert "each with a folder for each class" in refusal("set")


def test_another_name_is_the_test_set_or_is_named_as_unused():
    write_classes("set/train", 5)
    write_classes("set/eval", 3)
    assert sizes(load("set")) == (10, 6)
    write_classes("set/test", 1)
    write_image("set/train/stray.png", np.zeros((5, 4), np.uint8))
    assert sizes(load("set")) == (10, 2) and sizes(load("set", test="eval")) == (10, 6)
    assert load("set").notes == ("These folders and files are not used: eval, train/stray.png.",)


@pytest.mark.parametrize("unlabelled", ["test", "test/unknown"])
def test_an_unlabelled_test_folder_gives_way_to_validation(unlabelled):
    write_classes("set/train", 5)
    write_classes("set", 7, [unlabelled])
    assert sizes(load("set")) == (8, 2) and load("set").is_held_out
    write_classes("set/valid", 3)
    assert sizes(load("set")) == (10, 6)
    assert "These folders and files are not used: test." in load("set").notes


def test_a_class_may_be_named_train():
    write_classes("set", 5, ["boat", "plane", "train"])
    assert (load("set").class_names, sizes(load("set"))) == (("boat", "plane", "train"), (12, 3))
    write_classes("set/train", 5, ["steam", "diesel"])
    assert "dataset.layout=classes" in refusal("set")
    assert np.bincount(pooled(load("set", layout="classes"), "labels")).tolist() == [5, 5, 15]


def test_folders_from_two_systems_share_a_class_with_an_accent():
    write_classes("set/train", 3, ["pré", "bois"])
    write_classes("set/test", 1, [unicodedata.normalize("NFD", "pré"), "bois"])
    assert (load("set").class_names, load("set").test.labels.tolist()) == (("bois", "pré"), [0, 1])


def write_pair(one, other, suffix="png"):
    """A set whose training images are these two."""
    for part in ("train", "test"):
        write_image(f"set/{part}/a/0.{suffix}", one)
        write_image(f"set/{part}/b/0.{suffix}", other)
    return "set"


@pytest.mark.parametrize(("bits", "suffix"), [(10, "png"), (12, "tif"), (16, "png")])
def test_deep_images_keep_every_level(bits, suffix):
    levels = np.arange(2**bits, dtype=np.uint16).reshape(32, -1)
    data = load(write_pair(levels, levels % 200, suffix))
    assert np.array_equal((data.train.images[:, 0] * (2**bits - 1)).round(), [levels, levels % 200])
    assert data.in_unit_range and load("set", size=8).in_unit_range


def test_bytes_that_were_widened_to_16_bits_are_still_bytes():
    levels = np.arange(256, dtype=np.uint16).reshape(16, 16)
    images = load(write_pair(levels * 257, levels * 256)).train.images
    assert images.dtype == np.uint8 and np.array_equal(images[:, 0], [levels, levels])


def test_colour_images_of_16_bits_are_refused():
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0))
    pixel = chunk(b"IDAT" + zlib.compress(struct.pack(">BHHH", 0, 900, 40, 4000)))
    write_pair(*np.zeros((2, 1, 1), np.uint8))
    Path("set/train/a/0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixel + chunk(b"IEND"))
    assert "16 bits for each colour" in refusal("set")


@pytest.mark.parametrize(("inks", "background"), [((255, 250), 0), ((0, 90), 255), ((255, 0), 128)])
def test_shapes_on_a_clear_background_are_visible(inks, background):
    shape = np.eye(4, dtype=bool)
    pair = [np.dstack([np.full((4, 4, 3), ink), 255 * shape]).astype(np.uint8) for ink in inks]
    images = load(write_pair(*pair)).train.images[:, 0]
    assert np.array_equal(images, [np.where(shape, ink, background) for ink in inks])


def test_further_frames_are_named_as_unused():
    write_classes("set", 5)
    frames = [Image.new("L", (4, 5), level) for level in (0, 9)]
    frames[0].save("set/ant/stack.tif", save_all=True, append_images=frames[1:])
    assert load("set").notes == (
        "Only the first frame is used of files such as set/ant/stack.tif.",
    )


def test_keys_for_other_forms_are_refused():
    write_classes("set", 5)
    assert "dataset.group is for a table or arrays" in refusal("set", group="patient")
