"""Certifies the kernel model that Pick-to-Learn fits on a network's fixed features.

The model is kernel ridge regression, with the kernel exp(⟨x, x′⟩ − 1) on features of norm 1 and a
ridge of 1e-3. `gbench.bounds.sample_compression` has the limit for k picks of N samples.

- The theorem needs any subset that contains the k samples to give the same k samples and the same
  model. So each step picks by the margin under the current model, and breaks ties by a hash of the
  sample, never by its position.
- Picking may stop at any of 17 numbers of steps that are fixed in advance, so the limit is taken at
  δ/17. Samples that are still wrong then count in k. The last stop has about 4,900 picks, or fewer
  where their kernel values would pass 2 GiB.
- The warm form first fits a model to a random tenth of the samples, at most 6,000, which count in
  neither k nor N. If no pick helps, k counts that model's errors, and the result is a little looser
  than a hold-out's.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.bounds.limits import Limit
from gbench.certificates.certifier import Assessment, Certifier
from gbench.core import progress
from gbench.core.files import pack_arrays, read_arrays
from gbench.core.modules import outputs_of
from gbench.core.seeds import permutation
from gbench.core.settings import Share
from gbench.errors import DamagedFileError
from gbench.networks.certificates.pick_to_learn import picking
from gbench.networks.certificates.pick_to_learn.kernel import (
    KernelModel,
    UnitFeatures,
    expansion,
    ridge_coefficients,
)
from gbench.networks.margins import margins_of
from gbench.networks.problem import NetworkProblem
from gbench.networks.sequences import is_linear, split_front

_LARGEST_START = 6000  # its Gram matrix takes 288 MB


class PickToLearn(Certifier):
    """Certifies a kernel model by the number of samples that had to be picked to fit it.

    The model reads the network's fixed features, and replaces its one linear layer. `start` is the
    share of the samples, 6,000 at most, that train a first model and are never picked.
    """

    problem: NetworkProblem

    def __init__(self, problem: NetworkProblem, start: Share = 0.0) -> None:
        super().__init__(problem)
        self.started_on = min(int(start * problem.m), _LARGEST_START)

    @classmethod
    @override
    def check(cls, skeleton: Callable[[], nn.Module]) -> None:
        _features_of(skeleton())

    @override
    def make(self) -> bytes:
        pool = self._pool
        with progress.portion(0.3, 1):
            states = picking.pick(pool, picking.last_stop(len(pool.labels)))
        best = min(states, key=lambda state: len(state.compression))
        arrays = {name: value.cpu().numpy() for name, value in self._stored(best).items()}
        return pack_arrays(arrays, {"steps": best.steps})

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        stored, _ = _read(evidence)
        return KernelModel(self._front(), stored["centres"], stored["coefficients"]).eval()

    @override
    def assess(self, evidence: Path) -> Assessment:
        stored, _ = _read(evidence, self._features.device)
        outputs = expansion(self._features, stored["centres"], stored["coefficients"])
        wrong = ~(margins_of(outputs, self.problem.examples.labels) > 0)
        paid_for = wrong.index_fill(0, stored["picked"], True)[self._parts[1]]
        k = int(paid_for.sum())
        counts = {"k": k, "total": len(paid_for)}
        limit = Limit("sample_compression", counts, share=1 / len(picking.STOPS))
        columns = {
            "certified_train_error": int(wrong.sum()) / len(wrong),
            "certified_compression_size": k,
        }
        declined = "Pick-to-Learn limits the plain error alone" if self.problem.risks[1:] else ""
        return Assessment({"certificate": limit}, columns, declined, counted_from=0)

    @override
    def check_evidence(self, evidence: Path) -> None:
        stored, steps = _read(evidence, self._features.device)
        again = picking.pick(self._pool, steps)[-1]
        for name, expected in self._stored(again).items():
            found = stored[name]
            if found.shape != expected.shape or not found.allclose(expected, rtol=0, atol=1e-5):
                raise DamagedFileError(f"{evidence}: picking again does not give its `{name}`.")
        alone = picking.pick(self._pool.take(again.compression), steps)[-1]
        hashes = self._pool.tie_breaks  # copies of one sample may stand in for each other
        if not torch.equal(hashes[again.compression[alone.rows]], hashes[again.rows]):
            raise DamagedFileError(f"{evidence}: the picked samples alone give other picks.")

    def _front(self) -> UnitFeatures:
        return _features_of(self.problem.initial())

    @cached_property
    def _features(self) -> Tensor:
        """The fixed features [m, size] of the samples, of norm 1. NotApplicable if not finite.

        The inputs are not standardised, as that would depend on every sample.
        """
        images = self.problem.examples.images
        with progress.portion(0, 0.3):
            features = outputs_of(self._front().to(images.device), images)
        if not features.isfinite().all():
            raise NotApplicable("some of the fixed features are not finite")
        return features

    @cached_property
    def _parts(self) -> tuple[Tensor, Tensor]:
        """The rows that train the first model, and those that may be picked."""
        order = permutation(self.problem.m, self.problem.seed, "first model")
        rows = torch.from_numpy(order).to(self._features.device)
        return rows[: self.started_on], rows[self.started_on :]

    @cached_property
    def _first_model(self) -> tuple[Tensor, Tensor]:
        rows = self._parts[0]
        targets = nn.functional.one_hot(self.problem.examples.labels[rows], self.problem.classes)
        return self._features[rows], ridge_coefficients(self._features[rows], targets.double())

    @cached_property
    def _pool(self) -> picking.Pool:
        rows = self._parts[1]
        data, features = self.problem.examples.take(rows), self._features[rows]
        hashes = picking.content_hashes(data.images, data.labels)
        return picking.Pool(features, data.labels, expansion(features, *self._first_model), hashes)

    def _stored(self, state: picking.Picked) -> dict[str, Tensor]:
        centres, coefficients = self._first_model
        return {
            "picked": self._parts[1][state.rows],
            "centres": torch.cat([centres, self._pool.features[state.rows]]),
            "coefficients": torch.cat([coefficients, state.coefficients]),
        }


def _features_of(network: nn.Module) -> UnitFeatures:
    front, rest = split_front(network)
    if not is_linear(rest):
        raise NotApplicable(
            "it needs fixed features followed by one linear layer, such as cnn=features. "
            "certify=holdout and certify=pac_bayes take any network"
        )
    return UnitFeatures(front)


def _read(evidence: Path, device: torch.device | None = None) -> tuple[dict[str, Tensor], int]:
    arrays, notes = read_arrays(evidence)
    has_arrays = set(arrays) == {"picked", "centres", "coefficients"}
    if not has_arrays or notes.get("steps") not in picking.STOPS:
        raise DamagedFileError(f"{evidence} does not hold a picked set.")
    tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
    return tensors, notes["steps"]
