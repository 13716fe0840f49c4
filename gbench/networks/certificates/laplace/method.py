"""Certifies one network that is drawn from a posterior about the trained one."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.bounds.limits import LEAST_FOR_MAURER, Limit
from gbench.certificates.certifier import Assessment, Certifier
from gbench.certificates.risks import limits_of
from gbench.core import progress
from gbench.core.files import digest_arrays, pack_arrays, read_arrays
from gbench.core.modules import as_input
from gbench.errors import DamagedFileError
from gbench.networks.certificates.laplace.fronts import NO_HEAD, Tensors
from gbench.networks.certificates.laplace.head import Head
from gbench.networks.certificates.laplace.merged import MergedFronts
from gbench.networks.certificates.laplace.noisy import NoisyFronts
from gbench.networks.certificates.laplace.posterior import Gaussian, standard_normal
from gbench.networks.certificates.priors import SCALES
from gbench.networks.layers import Layer
from gbench.networks.problem import NetworkProblem
from gbench.networks.sequences import unrolled
from gbench.networks.standardising import standardisation_cost

_TRIED_ON = 10_000  # samples, on which fronts are compared
_HEAD = "head:"  # starts the names of its arrays
_HASHED = {"draw": "hashed"}
_PASSIVE = (nn.Identity, nn.Dropout, nn.Flatten)


class Laplace(Certifier):
    """Certifies, by PAC-Bayes, one network that is drawn from a posterior about the trained one.

    It draws the front, which is all but the last layer, and then that layer from a posterior that
    is fitted to that very front. Each is drawn once, by noise that is seeded from a hash of its
    posterior. So no posterior can be built around its own draw.
    """

    problem: NetworkProblem

    @classmethod
    @override
    def check(cls, skeleton: Callable[[], nn.Module]) -> None:
        layers = [layer for layer in unrolled(skeleton()) if not isinstance(layer, _PASSIVE)]
        if not any(isinstance(part, nn.Linear | Layer) for part in layers[-1].modules()):
            raise NotApplicable(NO_HEAD)

    @override
    def make(self) -> bytes:
        fronts, inputs = self._fronts, self.problem.part(self.problem.set_aside).images
        if (m := len(inputs)) < LEAST_FOR_MAURER:
            raise NotApplicable("Maurer's inequality needs m of at least 8")
        with progress.portion(0, 0.2):
            trained = self.problem.job.usable().to(inputs.device)
            outputs = self.problem.outputs(trained, inputs).cpu()
        some = slice(None, None, -(-m // _TRIED_ON))

        def cost(option: Tensors) -> float:
            front, price = fronts.drawn(option, "trial")
            found = Head(self._features(front, inputs[some]), outputs[some], m).cost + price / m
            return found if math.isfinite(found) else math.inf

        with progress.portion(0.2, 0.2):
            options = list(fronts.options(inputs))
            best = min(options, key=cost) if options[1:] else options[0]
        with progress.portion(0.6, 0.8):
            head = Head(self._features(fronts.drawn(best, _stream(best))[0], inputs), outputs, m)
        with progress.portion(0.8, 1):
            arrays = {_HEAD + k: x for k, x in head.refined(self.problem.seed).arrays().items()}
        if not all(x.isfinite().all() for x in (best | arrays).values()):
            raise NotApplicable("its posterior is not finite")
        return pack_arrays({name: x.numpy() for name, x in (best | arrays).items()}, _HASHED)

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return self._drawn(evidence)[0]

    @override
    def assess(self, evidence: Path) -> Assessment:
        problem, (network, divergence) = self.problem, self._drawn(evidence)
        divergence += standardisation_cost(problem.standardisation, problem.set_aside)
        losses = problem.losses(network, problem.set_aside)
        return Assessment(
            limits_of(problem.risks, lambda risk: Limit.drawn(losses[risk.name], divergence)),
            {"certified_train_error": losses["error"].mean, "certified_kl": divergence},
            counted_from=problem.set_aside,
        )

    @cached_property
    def _fronts(self) -> MergedFronts | NoisyFronts:
        """The fronts that may stand in for the trained one. Their prior owes it nothing."""
        problem, samples = self.problem, self.problem.samples
        stack = problem.config.cnn.described_as(samples.shape, samples.classes)
        if stack is not None and stack.shared:
            return MergedFronts(stack, problem.job.trained(), problem.standardisation)
        initial, trained = problem.before_and_after()
        probe = problem.config.cnn.made_up(samples.shape, samples.classes)[0]
        return NoisyFronts(initial, trained, as_input(initial, probe), problem.seed)

    def _features(self, front: nn.Module, inputs: Tensor) -> Tensor:
        features = self.problem.outputs(front.to(inputs.device), inputs).cpu()
        return nn.functional.pad(features, (0, int(self._fronts.has_bias)), value=1)

    def _drawn(self, evidence: Path) -> tuple[nn.Sequential, float]:
        """Returns the network that is drawn from the evidence, and ln(dQ/dP) at its weights.

        That includes the cost of choosing the priors, but not the standardisation's. Evidence that
        does not fit the network raises DamagedFileError.
        """
        stored, notes = read_arrays(evidence)
        arrays = {name: torch.from_numpy(x) for name, x in stored.items()}
        of_front = {name: x for name, x in arrays.items() if not name.startswith(_HEAD)}
        # Evidence without the note is drawn by the job's seed alone.
        is_hashed = _HASHED.items() <= notes.items()
        streams = [_stream(x) if is_hashed else "draw" for x in (of_front, arrays)]
        own = {name.removeprefix(_HEAD): x for name, x in arrays.items() if name.startswith(_HEAD)}
        fronts = self._fronts
        try:
            front, cost = fronts.drawn(of_front, streams[0])
            shape = (self.problem.classes, len(own["right"]))
            noise = standard_normal(shape, self.problem.seed, streams[1])
            weight, price = Gaussian.read(own).draw(noise)
        except (KeyError, ValueError, RuntimeError) as error:
            raise DamagedFileError(
                f"{evidence} does not hold a posterior for this network."
            ) from error
        size = shape[1] - fronts.has_bias
        head = nn.Linear(size, shape[0], fronts.has_bias, device="meta")
        head.weight = nn.Parameter(weight[:, :size].float())
        if fronts.has_bias:
            head.bias = nn.Parameter(weight[:, size].float())
        return nn.Sequential(*front, head).eval(), cost + price + math.log(len(SCALES))


def _stream(posterior: Tensors) -> str:
    return digest_arrays(*(posterior[name].numpy() for name in sorted(posterior)))
