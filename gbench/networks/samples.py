"""One job's samples as tensors, and what its folder keeps of them."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from gbench.core.files import Json, read_json, write_json
from gbench.errors import DamagedFileError
from gbench.job.files import INPUTS
from gbench.networks.config import Config
from gbench.networks.datasets.dataset import Sample, Shape, Split
from gbench.networks.datasets.spec import Standardisation
from gbench.networks.margins import Examples


class Samples:
    """A job's training and test samples.

    Each part is loaded when it is first needed, so a stored model needs no data set.
    """

    def __init__(self, config: Config, folder: Path, device: Callable[[], torch.device]) -> None:
        self.config, self._path, self._device = config, folder / INPUTS, device

    @property
    def shape(self) -> Shape:
        return tuple(self._inputs["shape"])

    @property
    def classes(self) -> int:
        return int(self._inputs["classes"])

    @property
    def standardisation(self) -> Standardisation:
        mean, spread = self._inputs["standardisation"]
        return mean, spread

    @cached_property
    def _inputs(self) -> Json:
        try:
            return read_json(self._path)
        except (FileNotFoundError, DamagedFileError):
            spec = self.config.dataset
            return {
                "shape": spec.data.shape,
                "classes": spec.data.classes,
                "standardisation": spec.standardisation(self.drawn.train.images),
            }

    def save(self) -> None:
        """Writes the input shape, the class count and the standardisation to the job's folder."""
        write_json(self._path, self._inputs)

    @cached_property
    def drawn(self) -> Sample:
        return self.config.dataset.sample(self.config.m, self.config.seed)

    def on_device(self, split: Split) -> Examples:
        """Returns a split as tensors on the job's device, not yet standardised.

        The inputs become int64 if the network takes token ids.
        """
        inputs = torch.from_numpy(split.images)
        if self.config.cnn.takes_tokens(self.shape, self.classes):
            inputs = inputs.long()
        return Examples(inputs, torch.from_numpy(split.labels)).to(self._device())

    @cached_property
    def counted(self) -> Tensor | slice:
        """The index of the m training rows on which guarantees rest.

        It picks one random member of each group, or is a slice of all rows if there are no groups.
        """
        if self.drawn.train.groups is None:
            return slice(None)
        rows = self.drawn.train.representatives(self.config.seed)
        return torch.from_numpy(rows).to(self._device())

    @cached_property
    def examples(self) -> Examples:
        """The `counted` training rows, not yet standardised."""
        return self.on_device(self.drawn.train).take(self.counted)

    @cached_property
    def seen(self) -> Examples:
        """The standardised training set on the job's device, with every member of each group."""
        is_whole = self.drawn.train.groups is None
        whole = self.examples if is_whole else self.on_device(self.drawn.train)
        return whole.standardised(*self.standardisation)

    @cached_property
    def unseen(self) -> Examples:
        """The standardised test set on the job's device."""
        return self.on_device(self.drawn.test).standardised(*self.standardisation)
