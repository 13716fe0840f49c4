"""A user's own data: a CSV table, a .npz or .mat file, a set of IDX files, or folders of images."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator
from typing_extensions import override

from gbench.core.settings import Count, Role
from gbench.core.table_formats import FORMATS
from gbench.core.tables import COMPRESSIONS
from gbench.errors import InputError, require
from gbench.networks.datasets.archives import read_archives
from gbench.networks.datasets.arrays import dataset_from
from gbench.networks.datasets.dataset import Dataset
from gbench.networks.datasets.folders import read_image_folders
from gbench.networks.datasets.idx import find_idx_files, is_idx_name, read_idx_set
from gbench.networks.datasets.options import Options
from gbench.networks.datasets.spec import DatasetSpec, Location
from gbench.networks.datasets.table import read_feature_table

_TABLE, _ARRAYS, _FOLDERS, _IDX = "a table", "arrays", "folders of images", "IDX files"
# The forms that each key is for. With another form it is refused, and never passed over.
_KEYS = {
    "label": (_TABLE, _ARRAYS),
    "ignore": (_TABLE, _ARRAYS),
    "keep": (_TABLE, _ARRAYS),
    "group": (_TABLE, _ARRAYS),
    "shape": (_TABLE, _ARRAYS),
    "test": (_TABLE, _ARRAYS, _FOLDERS),
    "header": (_TABLE,),
    "size": (_FOLDERS,),
    "layout": (_FOLDERS,),
}
_TAKEN = (
    "gbench reads a table (.xlsx, .parquet, .arff, or .csv, .tsv or .txt, also as .gz, .bz2 or "
    ".xz), arrays (.npz or .mat), IDX files, and a folder with a folder of images for each class."
)


class DatasetFile(DatasetSpec):
    """A user's data at `path`. conf/dataset/file.yaml describes each key."""

    path: Location = None
    test: Location = None
    channels: Annotated[Literal["auto", "first", "last"], Role.CONTENT] = "auto"
    label: Annotated[str | None, Role.CONTENT] = None
    ignore: Annotated[tuple[str, ...], Role.CONTENT] = ()
    keep: Annotated[tuple[str, ...], Role.CONTENT] = ()
    header: Annotated[bool | None, Role.CONTENT] = None
    shape: Annotated[tuple[Count, ...], Role.CONTENT] = ()
    size: Annotated[int | None, Field(ge=1, le=4096), Role.CONTENT] = None
    layout: Annotated[Literal["auto", "classes"], Role.CONTENT] = "auto"

    @field_validator("test")
    @classmethod
    def _anchored(cls, test: str | None, info: ValidationInfo) -> str | None:
        """Makes `test` absolute if it is found from the working directory, and not near `path`.

        Any other value, such as the name of a column, stays as it is.
        """
        path = Path(info.data.get("path") or "")
        if test is None or _near(path, test):
            return test
        typed = Path(os.path.expanduser(test))  # noqa: PTH111 (Path's raises on a name like ~x)
        return str(typed.absolute()) if _is_like(typed, path) else test

    @override
    def build(self) -> Dataset:
        require(self.path, "dataset=file needs dataset.path, a file or a folder.")
        require(
            len(self.shape) in (0, 2, 3),
            "dataset.shape is a height and a width, as in [28,28], with or without channels.",
        )
        path = Path(str(self.path))
        try:
            require(path.exists(), "there is no such file. Check dataset.path.")
            return self._read(path)
        except InputError as error:
            named = str(error).startswith(str(path))
            raise InputError(str(error) if named else f"{path}: {error}") from error

    @property
    @override
    def options(self) -> Options:
        keys = ("label", "test", "ignore", "keep", "header", "shape", "size", "channels")
        return Options(group=self.group_columns, **{key: getattr(self, key) for key in keys})

    def _read(self, path: Path) -> Dataset:
        if (path.is_dir() or is_idx_name(path)) and (files := find_idx_files(path)):
            self._check_keys(_IDX)
            return read_idx_set(path.name if path.is_dir() else path.parent.name, files)
        form = _form(path)
        self._check_keys(form)
        test = _near(path, self.test) if self.test else None
        if test is not None:
            require(not test.samefile(path), "dataset.test is the training set itself.")
            require(_form(test) == form, f"dataset.test must be {form} too, and {test} is not.")
        if form == _FOLDERS:
            require(test or not self.test, f"there is no folder {self.test}. Check dataset.test.")
            contents = read_image_folders(path, test, self.size, self.layout == "classes")
            name, channels = path.name, "first"
        else:
            read = read_feature_table if form == _TABLE else read_archives
            contents = read(path, test, self.options)
            name, channels = _unpacked(path).stem, self.channels
        if test is not None:
            contents.notes.insert(0, f"The test set is {test}.")
        return dataset_from(name, contents, channels, self.shape)

    def _check_keys(self, form: str) -> None:
        for key, forms in _KEYS.items():
            value = (self.group_columns or None) if key == "group" else getattr(self, key)
            require(
                form in forms or value == type(self).model_fields[key].default,
                f"dataset.{key} is for {' or '.join(forms)}, and not for {form}.",
            )


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _form(path: Path) -> str:
    if path.is_dir():
        return _FOLDERS
    if _unpacked(path).suffix.lower() in (".csv", ".tsv", ".txt", *FORMATS):
        return _TABLE
    is_archive = path.suffix.lower() in (".npz", ".mat")
    require(is_archive, f"{path} is in no form that is known. {_TAKEN}")
    return _ARRAYS


def _near(path: Path, test: str) -> Path | None:
    """Finds `test` in `path` or beside it, or as an absolute path, or else returns None.

    It must be a folder if `path` is one, and else a file.
    """
    return next((p for p in (path / test, path.parent / test) if _is_like(p, path)), None)


def _is_like(other: Path, path: Path) -> bool:
    """Whether `other` is a folder if `path` is one, and else whether it is a file.

    Unlike Path's, these tests take any text.
    """
    is_kind = os.path.isdir if os.path.isdir(path) else os.path.isfile  # noqa: PTH112
    return is_kind(other)
