"""What every data set component is, and how a user's function becomes one."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from gbench.core.seeds import derive_seed, permutation
from gbench.core.settings import Neutral, Role, Share
from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.arrays import Contents, dataset_from
from gbench.networks.datasets.dataset import Dataset, Labels, Sample, Split, filled
from gbench.networks.datasets.groups import kept_apart
from gbench.networks.datasets.lists import with_training_lists
from gbench.networks.datasets.mappings import choose_arrays, parts_of
from gbench.networks.datasets.options import COPIES, Options
from gbench.plugins.components import Adapter, Component, input_cache
from gbench.plugins.sources import blamed

# The shift and the scale of a network's inputs: two numbers, or two lists for a table's columns.
Standardisation = tuple[Any, Any]
UNCHANGED: Standardisation = (0.0, 1.0)

Location = Annotated[str | None, Role.CONTENT]


class DatasetSpec(Component):
    """A data set's settings. A job is identified by the content that they give."""

    config_group = "dataset"
    by_content = True

    scaling: Literal["unit", "standard", "none", "auto"] = "unit"
    label_noise: Share = 0.0
    split: Annotated[Literal["given", "random"], Neutral("given")] = "given"
    independent: Annotated[bool, Role.SCORING, Neutral(False)] = False
    # The columns or arrays that say which samples belong together, which `build` reads; or copies.
    group: Annotated[str | tuple[str, ...] | None, Role.CONTENT] = None
    unlabelled: Annotated[str | None, Role.SCORING, Neutral(None)] = None
    # The shares of the training units for validation and for a search's hold-out. The job sets it.
    aside: Annotated[tuple[float, float], Role.CONTENT] = (0.0, 0.0)

    @abstractmethod
    def build(self) -> Dataset:
        """Reads the data. Call `data` instead, which remembers it."""

    @property
    def data(self) -> Dataset:
        common = {key: DatasetSpec.model_fields[key].default for key in _COMMON}
        plain = self.changed(**common) if not self.origin.source else self
        return _prepared(plain, self.independent, self.split, self.aside)

    @property
    def options(self) -> Options:
        """The keys that say how its files are read."""
        return Options(group=self.group_columns, is_file=False)

    @property
    def unlabelled_inputs(self) -> Split | None:
        """The inputs at the path `unlabelled`, unscaled and labelled 0, or None if it is unset."""
        return _unlabelled(self) if self.unlabelled else None

    @property
    def _group_names(self) -> tuple[str, ...]:
        return (self.group,) if isinstance(self.group, str) else self.group or ()

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns or arrays that `group` names, without the special word `copies`."""
        return tuple(name for name in self._group_names if name != COPIES)

    @property
    def groups_copies(self) -> bool:
        """Whether `group` says that the copies of a sample are one sample."""
        return COPIES in self._group_names

    @property
    def chosen_scaling(self) -> str:
        if self.scaling != "auto":
            return self.scaling
        return "standard" if len(self.data.shape) == 1 else "unit"

    def check(self, m: int | None) -> None:
        """Refuses a `scaling` that does not suit the data, and too large an `m`.

        `m` may be at most the number of training samples, or of groups if there are any.
        """
        data, available = self.data, self.data.train.size
        units = "samples" if data.train.groups is None else "groups of samples or of copies"
        require(
            (m or 0) <= available,
            f"m = {m or 0:,} is above the {available:,} training {units} of {data.name}. Lower it, "
            "or set m=null for all of them.",
        )
        require(
            self.chosen_scaling == "standard" or not data.has_gaps,
            f"{data.name} has cells with no value, which only dataset.scaling=standard fills.",
        )
        require(
            self.chosen_scaling != "unit" or data.in_unit_range,
            f"The values of {data.name} are neither in [0, 1] nor whole numbers from 0 to 255. "
            "Set dataset.scaling to standard or none.",
        )

    def rows(self, m: int | None, seed: int) -> tuple[Labels, Labels]:
        """Returns the indices of a job's training rows and test rows in `data.train + data.test`.

        `m` counts training samples, or groups if there are any. None takes them all, and a smaller
        m gives a subset. A random `split` draws from both sets, and tests on all that is left.
        """
        train, test, *_ = self.data.splits
        if self.split == "given":
            drawn = train.members(permutation(train.size, seed, "subset")[:m])
            return np.sort(drawn), len(train.labels) + np.arange(len(test.labels))
        units = np.concatenate([train.units, train.size + test.units])
        place = permutation(train.size + test.size, seed, "pooled split").argsort()[units]
        rows, count = place.argsort(kind="stable"), (place < (m or train.size)).sum()
        return np.sort(rows[:count]), rows[count:]

    def sample(self, m: int | None, seed: int) -> Sample:
        """Returns a job's training set, test set and parts set aside, with any label noise.

        `m` and `seed` choose the rows, as in `rows`, and `seed` draws the noise too. The inputs are
        in floating point, and not yet standardised.
        """
        data, scaling = self.data, self.chosen_scaling
        clean = data.train + data.test
        noisy = [self._noisy(data.train, seed, "train"), self._noisy(data.test, seed, "test")]
        whole = replace(clean, labels=np.concatenate(noisy))
        train, test = self.rows(m, seed)
        aside = {
            name: replace(part, labels=self._noisy(part, seed, name)).scaled(scaling)
            for name, part in data.aside.items()
        }
        return Sample(
            whole.take(train).scaled(scaling),
            whole.take(test).scaled(scaling),
            clean.labels[test],
            aside,
        )

    def _noisy(self, part: Split, seed: int, name: str) -> Labels:
        """Draws each label again from all classes, with probability `label_noise`."""
        stream = np.random.PCG64(derive_seed(seed, "label noise", name))
        raw = stream.random_raw((2, len(part.labels)))
        is_redrawn = (raw[0] >> 11) / 2**53 < self.label_noise
        return np.where(is_redrawn, raw[1] % self.data.classes, part.labels).astype(np.int64)

    def standardisation(self, inputs: NDArray[Any], customary: bool = True) -> Standardisation:
        """Returns the mean and standard deviation by which to standardise `inputs` [count, *shape].

        They are (0, 1) unless the scaling is "standard". Images get two numbers, and a table gets
        two lists with a value for each column. A deviation of 0 becomes 1. With `customary`, a
        well-known set gets its published constants, which come from all of its training images.
        """
        if self.chosen_scaling != "standard":
            return UNCHANGED
        inputs, axis = filled(inputs), 0 if inputs.ndim == 2 else None
        mean, spread = (customary and self.data.constants) or (
            inputs.mean(axis, np.float64),
            inputs.std(axis, np.float64),
        )
        spread = np.where(np.float32(spread) > 0, spread, 1)
        return np.asarray(mean, inputs.dtype).tolist(), np.float32(spread).tolist()

    @override
    def identity(self, role: Role = Role.MODEL) -> dict[str, Any]:
        found = super().identity(role)
        return found | {"scaling": self.chosen_scaling} if role is Role.MODEL else found

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return UsersDataset


_COMMON = ("scaling", "label_noise", "split", "independent", "aside", "unlabelled")


class UsersDataset(Adapter, DatasetSpec):
    """A data set made by a user's function, which returns arrays by name, as a .npz holds them."""

    @override
    def build(self) -> Dataset:
        arrays = self.call()
        with blamed(self.function):
            require(
                isinstance(arrays, Mapping),
                f"it must return a mapping such as dict(images=..., labels=...), not "
                f"{type(arrays).__name__}.",
            )
            by_name = {str(key): value for key, value in arrays.items()}
            chosen, notes = choose_arrays(list(by_name), self.options)
            used = {name: np.asarray(by_name[name]) for keys in chosen for name in keys.names}
            used |= {k: x for k, x in by_name.items() if isinstance(x, np.ndarray) and x.ndim == 1}
            return dataset_from(self.name, Contents(parts_of(used, chosen, self.options), notes))


@input_cache
def _prepared(
    spec: DatasetSpec, independent: bool, split: str, aside: tuple[float, float]
) -> Dataset:
    data = _remembered(spec)
    require(
        not spec.group_columns or data.train.groups is not None,
        f"{data.name} has no column or array {listed(spec.group_columns)} for dataset.group.",
    )
    data = kept_apart(data, independent=independent, groups_copies=spec.groups_copies)
    data = data.setting_aside(*aside)
    # A random split may train on any row.
    return data if split == "random" else with_training_lists(data)


@input_cache
def _unlabelled(spec: DatasetSpec) -> Split:
    from gbench.networks.datasets.unlabelled import read_unlabelled  # it needs pandas and Pillow

    return read_unlabelled(Path(str(spec.unlabelled)), spec.data, spec.options, spec.independent)


@input_cache
def _remembered(spec: DatasetSpec) -> Dataset:
    return spec.build()
