"""Maurer's PAC-Bayes inequality, with the posterior's train error estimated by sampling.

- Once the posterior is final, its train error is estimated from r passes over the data, with fresh
  weights for each prediction, and replaced by kl⁻¹(estimate, ln(1/0.1δ) / rm). A linear model has r
  = 32, and others r = 1.
- Each tensor's prior takes one of 256 deviations, which adds ln 256 to `certified_kl`.
- Batch normalisation keeps its initial statistics.
- A linear model's posterior is diagonal along the principal axes of the features. The prior is the
  same in every orthonormal basis, so that is free.
- `verify` repeats the draws from the same seeds. Another release of torch may draw other numbers,
  so the count need only agree within six standard errors.
"""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.bounds.limits import LEAST_FOR_MAURER, NO_LIMIT, Limit
from gbench.certificates.certifier import Assessment, Certifier
from gbench.certificates.risks import Risk, limits_of
from gbench.core import progress
from gbench.core.files import Json, pack_arrays, read_arrays
from gbench.core.generators import seeded
from gbench.core.modules import outputs_of
from gbench.errors import DamagedFileError
from gbench.networks.certificates.pac_bayes import gibbs, training
from gbench.networks.margins import Examples, errors_at, margins_of, with_input
from gbench.networks.problem import NetworkProblem
from gbench.networks.sequences import is_fixed, is_linear, split_front
from gbench.networks.standardising import standardisation_cost

_LARGEST_BASIS = 4096
_LINEAR_PASSES = 32  # they are cheap, and its certificate is small enough for them to matter


class PacBayes(Certifier):
    """Certifies, by PAC-Bayes, a network that draws its weights afresh for each input.

    It trains a Gaussian posterior of its own, from a prior about the initial weights. The job's
    trained weights play no part.
    """

    problem: NetworkProblem

    @override
    def make(self) -> bytes:
        aside = self.problem.set_aside
        if self.problem.m - aside < LEAST_FOR_MAURER:
            raise NotApplicable("Maurer's inequality needs m of at least 8")
        if is_fixed(self.problem.initial()):
            raise NotApplicable("the network has no weights to train")
        with progress.portion(0, 0.1):
            basis = self._principal_axes(aside)
            front, posterior = self._prior(basis, aside)
            data = self._through(front, aside)
        with progress.portion(0.1, 0.7):
            checkpoints = self.problem.checkpoints("pac_bayes")
            training.train(posterior.to(data.images.device), data, self.problem.seed, checkpoints)
        stored = _weights(posterior) | ({} if basis is None else {"basis": basis})
        if not all(value.isfinite().all() for value in stored.values()):
            raise NotApplicable("the training of its posterior diverged")
        with progress.portion(0.7, 1):
            notes = self._sampled(posterior, data) | ({"set_aside": aside} if aside else {})
        return pack_arrays({k: value.detach().cpu().numpy() for k, value in stored.items()}, notes)

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return nn.Sequential(*self._read(evidence)).eval()

    @override
    def assess(self, evidence: Path) -> Assessment:
        notes, problem = read_arrays(evidence, notes_only=True)[1], self.problem
        with torch.no_grad():
            divergence = float(gibbs.divergence(self._read(evidence)[1], torch.float64))
        wrong, draws, aside = notes["wrong"], notes["draws"], notes.pop("set_aside", 0)
        divergence += standardisation_cost(problem.standardisation, aside)
        others = problem.losses(self.predictor(evidence), aside) if len(problem.risks) > 1 else {}

        def limit_of(risk: Risk) -> Limit:
            if risk.name == "error":
                counts = {"divergence": divergence, "m": problem.m - aside}
                return Limit("pac_bayes", notes | counts)
            total, count = others[risk.name].total, others[risk.name].count
            counts = {"wrong": total, "draws": count, "divergence": divergence, "m": count}
            return Limit("pac_bayes", counts) if count >= LEAST_FOR_MAURER else NO_LIMIT

        columns = {"certified_train_error": wrong / draws, "certified_kl": divergence}
        return Assessment(limits_of(problem.risks, limit_of), columns, counted_from=aside)

    @override
    def check_evidence(self, evidence: Path) -> None:
        front, posterior = self._read(evidence)
        stored = read_arrays(evidence, notes_only=True)[1]
        data = self._through(front, stored.get("set_aside", 0))
        again = self._sampled(posterior.to(data.images.device), data)
        # The draws are the same, unless another release of torch generates them.
        allowed = 6 * math.sqrt(again["wrong"] + stored["wrong"])
        if again["draws"] != stored["draws"] or abs(again["wrong"] - stored["wrong"]) > allowed:
            raise DamagedFileError(
                f"The posterior in {evidence} makes {again['wrong']} errors in {again['draws']} "
                f"draws, not {stored['wrong']} in {stored['draws']}."
            )

    def _prior(self, basis: Tensor | None, aside: int) -> tuple[nn.Module, nn.Sequential]:
        """Returns the fixed layers, which take plain inputs, and the untrained random ones.

        The first `aside` samples give the standardisation, or the job does for 0. With a `basis`,
        the features and the first random layer's weight are both rotated into it.
        """
        front, layers = split_front(self.problem.initial())
        if basis is not None:
            front.append(gibbs.Rotation(basis))
            weight = layers[0].get_parameter("weight")
            weight.data = gibbs.Rotation(basis)(weight.data)
        standardisation = self.problem.standardisation_from(aside)
        return with_input(front, standardisation), gibbs.randomised(layers).eval()

    def _through(self, front: nn.Module, aside: int) -> Examples:
        data = self.problem.part(aside)
        features = self.problem.outputs(front.to(data.images.device), data.images)
        return Examples(features, data.labels)

    def _principal_axes(self, aside: int) -> Tensor | None:
        """Returns the principal axes of a linear model's features, as the columns of a matrix.

        A diagonal posterior fits best along them. Any other model gives None, as does one with more
        than 4,096 features. The features are those of the first 10,000 training inputs, under the
        prior for which `aside` samples are set aside.
        """
        layers = split_front(self.problem.initial())[1]
        if not is_linear(layers) or layers[0].get_parameter("weight").shape[1] > _LARGEST_BASIS:
            return None
        some = self.problem.examples.images[:10_000]
        front = self._prior(None, aside)[0].to(some.device)
        features = self.problem.outputs(front, some).double().cpu()
        axes: Tensor = torch.linalg.eigh(features.T @ features).eigenvectors
        return axes

    def _sampled(self, posterior: nn.Sequential, data: Examples) -> Json:
        """Returns the counts of `wrong` predictions and all `draws`, with fresh weights for each.

        A single linear layer makes 32 passes over `data`, and others one. The job's seed fixes
        them.
        """
        passes, wrong = _LINEAR_PASSES if gibbs.is_one_linear(posterior) else 1, 0.0
        for index in range(passes):
            with (
                seeded(self.problem.seed, "train error of the posterior", index),
                progress.portion(index / passes, (index + 1) / passes),
            ):
                outputs = outputs_of(posterior, data.images)
            wrong += errors_at(margins_of(outputs, data.labels)).total
        return {"wrong": int(wrong), "draws": passes * len(data)}

    def _read(self, evidence: Path) -> tuple[nn.Module, nn.Sequential]:
        arrays, notes = read_arrays(evidence)
        stored = {name: torch.from_numpy(array) for name, array in arrays.items()}
        basis = stored.pop("basis", None)
        if basis is not None and not torch.allclose(
            basis.T @ basis, torch.eye(len(basis), dtype=basis.dtype), rtol=0, atol=1e-10
        ):
            raise DamagedFileError(f"The basis in {evidence} is not orthonormal.")
        if (aside := notes.pop("set_aside", 0)) not in (0, self.problem.set_aside):
            raise DamagedFileError(f"{evidence} was made for another split of the samples.")
        front, posterior = self._prior(basis, aside)
        shapes = [{k: v.shape for k, v in each.items()} for each in (stored, _weights(posterior))]
        if shapes[0] != shapes[1] or set(notes) != {"wrong", "draws"}:
            raise DamagedFileError(f"{evidence} does not hold a posterior for this network.")
        posterior.load_state_dict(stored, strict=False)
        return front, posterior


def _weights(posterior: nn.Module) -> dict[str, Tensor]:
    """Returns the Gaussians' parameters by name. All else must stay as it was before any data."""
    return {
        f"{prefix}.{name}": weight
        for prefix, part in gibbs.posteriors_of(posterior).items()
        for name, weight in part.named_parameters()
    }
